//! Undoing: revoking grants that have lost their support, rolling matchers back, and forgetting
//! decisions that can no longer matter.
//!
//! Changes only say where to look. What is done follows from the state found there, and a book
//! that was just restored is looked at in full, so a change that nobody saw is still acted on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::deletions::{DeletionGuard, GrantKey};
use super::judge::Bench;
use super::outbox::Outbox;
use crate::authority::{Loss, Support, support};
use crate::codec::Output;
use crate::contract::{Address, Cause, Command, Instruction, Timestamp, Undoing};
use crate::control::{Control, Rollback};
use crate::evidence::{Answers, Changes, Subject};
use crate::fault::Fault;
use crate::kafka::Topic;
use crate::ledger::{Book, Entry, LedgerRecord, Progress, Revoked, Summary};

const MOST_PER_TURN: usize = 2000;
const SWEEP_EVERY: Duration = Duration::from_secs(5);
const MAX_REASON_CHARS: usize = 1000;

pub(super) struct Undoer {
    /// Decisions that are due a second look.
    suspects: BTreeSet<GrantKey>,
    /// Suspects that the guard has let through.
    released: BTreeSet<GrantKey>,
    /// Looked at in this turn. They stay suspects until it commits.
    reviewed: Vec<GrantKey>,
    guard: DeletionGuard,
    control_seen: u64,
    next_scan: Instant,
    next_sweep: Instant,
}

impl Undoer {
    pub fn new(max_deletions: usize) -> Self {
        Self {
            suspects: BTreeSet::new(),
            released: BTreeSet::new(),
            reviewed: Vec::new(),
            guard: DeletionGuard::new(max_deletions),
            control_seen: 0,
            next_scan: Instant::now(),
            next_sweep: Instant::now(),
        }
    }

    /// Whether there is something to do even if no proposal has come.
    pub fn has_work(&self, answers: &Answers, control: &Control) -> bool {
        !self.suspects.is_empty()
            || control.revision() != self.control_seen
            || (answers.has_changes() && self.may_scan())
            || self.guard.has_settled(Instant::now())
    }

    /// Whether enough time has passed since the last scan to take the table's changes again.
    pub fn may_scan(&self) -> bool {
        Instant::now() >= self.next_scan
    }

    pub fn adopt(&mut self, partition: i32, book: &Book, now: Timestamp) {
        self.suspect(partition, book, |summary| summary.live_until > now);
        self.control_seen = 0;
    }

    pub fn release(&mut self, partitions: &BTreeSet<i32>) {
        for &partition in partitions {
            self.suspects.retain(|grant| grant.0 != partition);
            self.released.retain(|grant| grant.0 != partition);
            self.guard.forget_partition(partition);
        }
    }

    /// Marks the live grants that depend on something in `changes`.
    pub fn scan(&mut self, changes: &Changes, books: &BTreeMap<i32, Book>, now: Timestamp) {
        if changes.is_empty() {
            return;
        }
        let began = Instant::now();
        for (&partition, book) in books {
            self.suspect(partition, book, |summary| summary.live_until > now && changes.touch(&summary.depends_on));
        }
        // However many grants there are, scanning takes at most a tenth of the time.
        self.next_scan = Instant::now() + began.elapsed() * 9;
    }

    /// Adds this turn's share of the work to `outbox`.
    pub fn plan(&mut self, bench: &Bench, outbox: &mut Outbox) -> Result<(), Fault> {
        let now = bench.circumstances.now;
        let fresh_from = now.minus(bench.circumstances.rules.max_request_age);
        if std::mem::replace(&mut self.control_seen, bench.control.revision()) != bench.control.revision() {
            for (&partition, book) in bench.books {
                self.suspect(partition, book, |summary| {
                    let (matcher, seen) = &*summary.matcher;
                    let undoable =
                        summary.live_until > now || (!summary.reopened && summary.requested_at >= fresh_from);
                    undoable && bench.control.undoing(matcher, *seen).is_some()
                });
            }
        }

        self.reviewed.clear();
        self.guard.set_share(bench.books.len(), bench.ledger_partitions as usize);
        if self.suspects.is_empty() {
            self.wrap_up(bench, fresh_from, outbox)?;
        }
        for grant in self.suspects.iter().copied().take(MOST_PER_TURN).collect::<Vec<_>>() {
            self.review(grant, bench, fresh_from, outbox)?;
            self.reviewed.push(grant);
            if outbox.is_full() {
                break;
            }
        }
        Ok(())
    }

    /// Call once the turn has committed. Returns whether that was the last of the suspects.
    pub fn settle(&mut self) -> bool {
        let had_work = !self.reviewed.is_empty();
        for grant in self.reviewed.drain(..) {
            self.suspects.remove(&grant);
            self.released.remove(&grant);
        }
        had_work && self.suspects.is_empty()
    }

    fn suspect(&mut self, partition: i32, book: &Book, is_suspect: impl Fn(&Summary) -> bool) {
        self.suspects.extend(book.summaries().filter(|(_, it)| is_suspect(it)).map(|(id, _)| (partition, id)));
    }

    fn review(
        &mut self,
        grant: GrantKey,
        bench: &Bench,
        fresh_from: Timestamp,
        outbox: &mut Outbox,
    ) -> Result<(), Fault> {
        let book = bench.books.get(&grant.0);
        let entry = book.map(|book| book.entry(grant.1)).transpose()?.flatten();
        let Some(before) = entry else {
            self.guard.clear(grant);
            return Ok(());
        };
        let mut undo = Undo { entry: before.clone(), bench, outbox };
        let mut vanished = None;
        if let Some(rollback) = bench.control.undoing(before.auto_decided.matcher.handle(), before.after_rollback) {
            undo.roll_back(rollback, fresh_from)?;
        } else if let Some(issued) = before.grant().filter(|_| undo.is_live()) {
            match support(&issued, &bench.circumstances) {
                Support::Lost(loss) => undo.revoke_for(loss)?,
                Support::Vanished(loss) if self.released.contains(&grant) => undo.revoke_for(loss)?,
                Support::Vanished(loss) => vanished = Some(Subject::request(&before.namespace_id, &loss.request_id)),
                Support::Holds => undo.entry.resolved_topic_id = bench.resolved_topic_id,
                Support::Doubt(_) => {}
            }
        }
        match vanished {
            Some(answer) => {
                // The last owner of the partition may have seen more of the deletions than we can.
                let was_blocked = book.is_some_and(|book| book.progress().awaiting_confirmation > 0);
                let needs_operator = was_blocked || before.resolved_topic_id != bench.resolved_topic_id;
                self.guard.note(grant, answer, needs_operator, Instant::now());
            }
            None => self.guard.clear(grant),
        }
        if undo.entry != before {
            undo.outbox.write_ledger(grant.0, LedgerRecord::Entry(Box::new(undo.entry)))?;
        }
        Ok(())
    }

    /// With no suspects left: lets waiting grants through, forgets old entries and records progress.
    fn wrap_up(&mut self, bench: &Bench, fresh_from: Timestamp, outbox: &mut Outbox) -> Result<(), Fault> {
        let settled = self.guard.has_settled(Instant::now());
        let sweeping = Instant::now() >= self.next_sweep;
        if sweeping {
            self.next_sweep = Instant::now() + SWEEP_EVERY;
        }
        // An unscanned change may be one of the deletions that the operator means.
        let confirmation = bench.control.confirmation().filter(|_| !bench.circumstances.answers.has_changes());
        for (&partition, book) in bench.books {
            let mut progress = Progress {
                rollbacks_done: bench
                    .control
                    .rollbacks()
                    .iter()
                    .map(|(matcher, it)| (matcher.clone(), it.id))
                    .collect(),
                partitions: Some(bench.ledger_partitions),
                awaiting_confirmation: self.guard.blocked_in(partition),
                max_request_age_seconds: Some(bench.circumstances.rules.max_request_age.as_secs()),
                ..book.progress().clone()
            };
            let unheeded = confirmation.filter(|it| Some(it.id) != progress.confirmation_done);
            let confirmed = unheeded.is_some_and(|it| {
                it.covers(bench.resolved_topic_id, partition, self.guard.waiting_in(partition).count())
            });
            let through: Vec<_> =
                if settled || confirmed { self.guard.waiting_in(partition).collect() } else { Vec::new() };
            if through.is_empty() {
                progress.confirmation_done = unheeded.map(|it| it.id).or(progress.confirmation_done);
            }
            self.suspects.extend(&through);
            self.released.extend(&through);

            if sweeping && through.is_empty() {
                let is_over = |summary: &Summary| {
                    summary.requested_at < fresh_from && summary.live_until <= bench.circumstances.now
                };
                for (count, (id, summary)) in
                    book.summaries().filter(|(_, it)| is_over(it)).take(MOST_PER_TURN).enumerate()
                {
                    progress.forgotten_until = progress.forgotten_until.max(Some(summary.requested_at));
                    outbox.write_ledger(partition, LedgerRecord::Forget(id))?;
                    self.guard.clear((partition, id));
                    if count + 1 == MOST_PER_TURN {
                        self.next_sweep = Instant::now();
                    }
                }
            }
            if progress != *book.progress() {
                outbox.write_ledger(partition, LedgerRecord::Progress(progress))?;
            }
        }
        Ok(())
    }
}

/// The undoing of one decision.
struct Undo<'a, 'b> {
    entry: Entry,
    bench: &'a Bench<'a>,
    outbox: &'a mut Outbox<'b>,
}

impl Undo<'_, '_> {
    fn is_live(&self) -> bool {
        self.entry.live_until() > self.bench.circumstances.now
    }

    fn roll_back(&mut self, rollback: &Rollback, fresh_from: Timestamp) -> Result<(), Fault> {
        let undoing = self.undoing(rollback.by.clone(), Cause::MatcherRevoked, &rollback.reason);
        if self.is_live() {
            self.revoke(undoing.clone())?;
        }
        if self.entry.can_reopen(fresh_from) {
            self.entry.reopened_at = Some(undoing.at);
            self.outbox.effects.reopened += 1;
            self.publish(Instruction::Reopen { escalation: self.entry.escalation(), undoing })?;
        }
        Ok(())
    }

    fn revoke_for(&mut self, loss: Loss) -> Result<(), Fault> {
        self.revoke(Undoing {
            answer_request_id: Some(loss.request_id),
            ..self.undoing(loss.by, loss.cause, &loss.reason)
        })
    }

    fn revoke(&mut self, undoing: Undoing) -> Result<(), Fault> {
        self.entry.revoked = Some(Revoked { at: undoing.at, cause: undoing.cause });
        self.outbox.effects.revocations.push(undoing.cause);
        self.publish(Instruction::Revoke { grant_id: self.entry.id.grant_id(), undoing })
    }

    fn undoing(&self, by: Address, cause: Cause, reason: &str) -> Undoing {
        Undoing {
            namespace_id: self.entry.namespace_id.clone(),
            by,
            cause,
            reason: reason.chars().take(MAX_REASON_CHARS).collect(),
            answer_request_id: None,
            at: self.bench.circumstances.now,
            audit_event_id: self.entry.id.audit_id(),
        }
    }

    fn publish(&mut self, instruction: Instruction) -> Result<(), Fault> {
        let command = Command::new(self.entry.id, instruction);
        let encoded = self.bench.codec.encode(Output::Command(&command), None)?;
        self.outbox.publish(Topic::Commands, None, &encoded.keyed(self.entry.id.to_string()))
    }
}
