//! The guard against mass deletion, for one ledger partition.
//!
//! One deleted answer is its owner's doing. Many at once, or a re-created topic, are more likely an accident. Then
//! revoking for the loss would be wrong, since revocation is final, and so would granting, since refusals may be
//! gone too. So both wait for an operator.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashSet;
use uuid::Uuid;

use super::ledger::AnswersSeen;
use super::{Confirmation, Inputs, LedgerRecord, Progress};
use crate::authority::{Ending, MissingAnswers};
use crate::contract::{Address, EscalationId, LedgerEntry, Timestamp, to_json};
use crate::evidence::request_fingerprint;

/// How long deletions must have stopped before the first is acted on: more may be on their way.
const SETTLE: Duration = Duration::from_secs(2);
/// A steady trickle of deletions delays a revocation by no more than this.
const SETTLE_AT_MOST: Duration = Duration::from_secs(30);
const WINDOW: Duration = Duration::from_secs(60);

/// The owners are stored in one ledger record. Past this, allows are held for everyone.
const MOST_OWNER_BYTES: usize = 8000;

pub(super) struct Guard {
    limit: usize,
    missing: Option<MissingAnswers>,
    seen: Option<AnswersSeen>,
    /// Whether deletions have been counted here that the ledger does not know of yet.
    has_unrecorded_deletions: bool,
    /// The answers that vanished within the window, oldest first, and the same as a set.
    recent: VecDeque<(Timestamp, [u8; 16], Address)>,
    recent_answers: HashSet<[u8; 16]>,
    /// Decisions whose answer was not found in a table that was not fresh. They are judged again once it is.
    unsure: BTreeSet<EscalationId>,
    /// Decisions whose answer is really gone. They wait for the deletions to stop, or for an operator.
    waiting: BTreeSet<EscalationId>,
    waiting_since: Timestamp,
    /// Decisions whose wait is over, and that may be undone when they are next judged.
    let_through: BTreeSet<EscalationId>,
}

impl Guard {
    pub fn new(progress: &Progress, limit: usize) -> Self {
        let (recent, recent_answers, unsure, waiting, let_through) = Default::default();
        let (missing, seen) = (progress.missing.clone(), progress.answers_seen.clone());
        Self {
            limit,
            missing,
            seen,
            has_unrecorded_deletions: false,
            recent,
            recent_answers,
            unsure,
            waiting,
            waiting_since: Timestamp::MIN,
            let_through,
        }
    }

    pub fn missing(&self) -> Option<&MissingAnswers> {
        self.missing.as_ref()
    }

    pub fn has_recorded_deletions(&self) -> bool {
        !self.has_unrecorded_deletions
    }

    /// Takes stock of a fresh table: what has gone from it since the last time, whether or not anything cites it?
    pub fn observe(&mut self, inputs: &Inputs) {
        while let Some((_, answer, _)) = self.recent.pop_front_if(|(at, ..)| *at < inputs.now.minus(WINDOW)) {
            self.recent_answers.remove(&answer);
        }
        // An answer that can no longer be read is as good as gone, as for an instance that lacks its schema.
        let (topic_id, count) = (inputs.resolved_topic_id, inputs.answers.count() - inputs.answers.unreadable_count());
        let now = AnswersSeen { topic_id, offsets: inputs.read.resolved.clone().unwrap_or_default(), count };
        let Some(before) = self.seen.replace(now) else { return };
        if is_another_topic(before.topic_id, topic_id) {
            return self.hold_everyones_allows(before.count.max(1));
        }
        let mut deleted = 0;
        for deletion in inputs.answers.deletions_from(|partition| before.offsets.get(&partition).copied().unwrap_or(0))
        {
            (deleted, self.has_unrecorded_deletions) = (deleted + 1, true);
            if let Some((owner, answer)) = deletion.lost {
                self.missing.iter_mut().for_each(|missing| missing.count += 1);
                self.lose(answer, owner, inputs.now);
            }
        }
        // Retention, or compaction during an outage, leaves no tombstone that says whose answers they were.
        let unexplained = before.count.saturating_sub(count + deleted);
        if unexplained > self.limit {
            self.hold_everyones_allows(unexplained);
        }
    }

    /// Whether a decision that has lost an answer may be undone now. If not, the guard keeps it until it may.
    pub fn lets_through(&mut self, entry: &LedgerEntry, ending: &Ending, inputs: &Inputs) -> bool {
        if !inputs.are_fresh() {
            self.unsure.insert(entry.id);
            return false;
        }
        if self.let_through.contains(&entry.id) {
            return true;
        }
        if self.waiting.is_empty() {
            self.waiting_since = inputs.now;
        }
        if self.waiting.insert(entry.id) {
            let answer = ending.answer.as_deref().unwrap_or_default();
            self.lose(request_fingerprint(&entry.namespace_id, answer), entry.owner.clone(), inputs.now);
        }
        false
    }

    /// Stops tracking a decision, because its answers are back or it has been undone.
    pub fn clear(&mut self, id: EscalationId) {
        [&mut self.unsure, &mut self.waiting, &mut self.let_through].into_iter().for_each(|set| _ = set.remove(&id));
    }

    /// The decisions to judge again, now that the table is fresh. `is_idle` says that none is still to be looked at.
    pub fn take_due(
        &mut self,
        partition: i32,
        inputs: &Inputs,
        progress: &Progress,
        is_idle: bool,
    ) -> Vec<EscalationId> {
        let mut due = Vec::from_iter(std::mem::take(&mut self.unsure));
        let may_go = match self.missing {
            None => self.has_settled(inputs.now) || self.waiting_since.plus(SETTLE_AT_MOST) <= inputs.now,
            Some(_) => {
                is_idle
                    && pending_confirmation(inputs, progress)
                        .is_some_and(|it| self.was_shown_all(it, partition, inputs))
            }
        };
        if may_go {
            due.extend(&self.waiting);
            self.let_through.append(&mut self.waiting);
        }
        due
    }

    /// Puts its state into `progress`. `is_idle` says that every decision has been looked at, on a fresh table.
    pub fn record(&self, partition: i32, inputs: &Inputs, is_idle: bool, progress: &mut Progress) {
        progress.missing.clone_from(&self.missing);
        if is_idle {
            progress.awaiting_confirmation = if self.missing.is_some() { self.waiting.len() } else { 0 };
        }
        if let Some(confirmation) = pending_confirmation(inputs, progress).filter(|_| is_idle) {
            let was_shown_all = self.was_shown_all(confirmation, partition, inputs);
            if !was_shown_all || self.missing.is_none() || self.waiting.is_empty() {
                progress.confirmation_done = Some(confirmation.id);
                progress.missing.take_if(|_| was_shown_all);
            }
        }
        // Deletions that have not settled stay unrecorded, so that the next owner counts them with those that follow.
        let may_record = self.missing.is_some() || self.has_settled(inputs.now);
        let is_outdated = |(now, then): (&AnswersSeen, &AnswersSeen)| {
            self.has_unrecorded_deletions
                || now.topic_id != then.topic_id
                || now.count.abs_diff(then.count) > then.count / 16
        };
        if may_record && self.seen.as_ref().zip(progress.answers_seen.as_ref()).is_none_or(is_outdated) {
            progress.answers_seen.clone_from(&self.seen);
        }
    }

    /// Follows a record that has committed. `before` is the progress that the book had until now.
    pub fn note_written(&mut self, record: &LedgerRecord, before: &Progress) {
        match record {
            LedgerRecord::Entry(entry) => self.clear(entry.id),
            LedgerRecord::ForgetEntry(id) => self.clear(*id),
            LedgerRecord::Progress(progress) => {
                self.has_unrecorded_deletions &= progress.answers_seen != self.seen;
                if progress.confirmation_done != before.confirmation_done && progress.missing.is_none() {
                    self.missing = None;
                    (self.recent, self.recent_answers) = Default::default();
                }
            }
            LedgerRecord::Claim(..) | LedgerRecord::ForgetClaim(_) => {}
        }
    }

    fn has_settled(&self, now: Timestamp) -> bool {
        self.recent.back().is_none_or(|(at, ..)| now.millis().abs_diff(at.millis()) >= SETTLE.as_millis() as u64)
    }

    /// Whether the operator was shown all that is waiting and missing here.
    fn was_shown_all(&self, confirmation: &Confirmation, partition: i32, inputs: &Inputs) -> bool {
        let shown =
            |counts: &[(i32, usize)]| counts.iter().find(|(shown, _)| *shown == partition).map(|&(_, count)| count);
        confirmation.resolved_topic_id == inputs.resolved_topic_id
            && Some(self.waiting.len()) <= shown(&confirmation.shown)
            && self.missing.as_ref().map_or(0, |missing| missing.count)
                <= shown(&confirmation.shown_missing).unwrap_or(0)
    }

    fn lose(&mut self, answer: [u8; 16], owner: Address, now: Timestamp) {
        if self.missing.is_some() {
            return self.hold_allows_of([owner]);
        }
        if self.recent_answers.insert(answer) {
            self.recent.push_back((now, answer, owner));
        }
        if self.recent.len() > self.limit {
            self.missing = Some(MissingAnswers { count: self.recent.len(), ..MissingAnswers::of_nobody() });
            self.hold_allows_of(Vec::from_iter(self.recent.iter().map(|(.., owner)| owner.clone())));
        }
    }

    fn hold_allows_of(&mut self, more: impl IntoIterator<Item = Address>) {
        let Some(missing) = &mut self.missing else { return };
        if let Some(owners) = &mut missing.owners {
            let before = owners.len();
            owners.extend(more);
            if owners.len() > before && to_json(owners).len() > MOST_OWNER_BYTES {
                missing.owners = None;
            }
        }
    }

    fn hold_everyones_allows(&mut self, count: usize) {
        let count = count + self.missing.as_ref().map_or(0, |missing| missing.count);
        self.missing = Some(MissingAnswers { owners: None, count });
    }
}

/// A broker without topic ids gives nil, and an upgrade gives the same topic an id.
fn is_another_topic(then: Uuid, now: Uuid) -> bool {
    then != now && !then.is_nil() && !now.is_nil()
}

fn pending_confirmation<'a>(inputs: &Inputs<'a>, progress: &Progress) -> Option<&'a Confirmation> {
    inputs.control.confirmation().filter(|confirmation| Some(confirmation.id) != progress.confirmation_done)
}
