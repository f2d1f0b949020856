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
use super::outline::Outline;
use super::{Confirmation, Inputs, LedgerRecord, Progress};
use crate::authority::{Ending, MissingAnswers};
use crate::contract::{Address, EscalationId, LedgerEntry, Timestamp, to_json};
use crate::evidence::request_fingerprint;

/// How long deletions must have stopped before the first is acted on: more may be on their way.
const QUIET_FOR: Duration = Duration::from_secs(2);
/// A steady trickle of deletions delays a revocation by no more than this.
const LONGEST_WAIT_FOR_QUIET: Duration = Duration::from_secs(30);
/// The limit is on the deletions within this long.
const WINDOW: Duration = Duration::from_secs(60);

/// The owners are stored in one ledger record. Past this, allows are held for everyone.
const MOST_OWNER_BYTES: usize = 8000;

pub(super) struct MassDeletionGuard {
    /// How many answers may vanish within the window.
    limit: usize,
    /// Set from a mass deletion until an operator confirms it.
    missing: Option<MissingAnswers>,
    /// The table when it was last observed.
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

impl MassDeletionGuard {
    pub fn new(progress: &Progress, limit: usize) -> Self {
        Self {
            limit,
            missing: progress.missing.clone(),
            seen: progress.answers_seen.clone(),
            has_unrecorded_deletions: false,
            recent: VecDeque::new(),
            recent_answers: HashSet::default(),
            unsure: BTreeSet::new(),
            waiting: BTreeSet::new(),
            waiting_since: Timestamp::MIN,
            let_through: BTreeSet::new(),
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
        let first_unseen = |partition| before.offsets.get(&partition).copied().unwrap_or(0);
        for deletion in inputs.answers.deletions_from(first_unseen) {
            deleted += 1;
            self.has_unrecorded_deletions = true;
            if let Some((owner, answer)) = deletion.lost {
                if let Some(missing) = &mut self.missing {
                    missing.count += 1;
                }
                self.note_lost(answer, owner, inputs.now);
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
            self.note_lost(request_fingerprint(&entry.namespace_id, answer), entry.owner.clone(), inputs.now);
        }
        false
    }

    /// Stops tracking a decision, because its answers are back or it has been undone.
    pub fn clear(&mut self, id: EscalationId) {
        self.unsure.remove(&id);
        self.waiting.remove(&id);
        self.let_through.remove(&id);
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
            None => self.is_quiet(inputs.now) || self.waiting_since.plus(LONGEST_WAIT_FOR_QUIET) <= inputs.now,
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
            // One that covers too little is spent at once. A good one is spent when nothing waits for it any more.
            if !was_shown_all || self.missing.is_none() || self.waiting.is_empty() {
                progress.confirmation_done = Some(confirmation.id);
                if was_shown_all {
                    progress.missing = None;
                }
            }
        }
        // Deletions that may still be going on stay unrecorded, so that the next owner counts them with those that
        // follow.
        let may_record = self.missing.is_some() || self.is_quiet(inputs.now);
        // New answers are recorded only once they have moved the count by a sixteenth, which saves a write for each.
        let is_outdated = |(now, then): (&AnswersSeen, &AnswersSeen)| {
            self.has_unrecorded_deletions
                || now.topic_id != then.topic_id
                || now.count.abs_diff(then.count) > then.count / 16
        };
        if may_record && self.seen.as_ref().zip(progress.answers_seen.as_ref()).is_none_or(is_outdated) {
            progress.answers_seen.clone_from(&self.seen);
        }
    }

    /// Follows a record that has committed. `before` is the progress that the ledger partition had until now.
    pub fn note_written(&mut self, record: &LedgerRecord<Outline>, before: &Progress) {
        match record {
            LedgerRecord::Entry(entry) => self.clear(entry.id),
            LedgerRecord::ForgetEntry(id) => self.clear(*id),
            LedgerRecord::Progress(progress) => {
                if progress.answers_seen == self.seen {
                    self.has_unrecorded_deletions = false;
                }
                if progress.confirmation_done != before.confirmation_done && progress.missing.is_none() {
                    self.missing = None;
                    self.recent.clear();
                    self.recent_answers.clear();
                }
            }
            LedgerRecord::Claim(..) | LedgerRecord::ForgetClaim(_) => {}
        }
    }

    fn is_quiet(&self, now: Timestamp) -> bool {
        self.recent.back().is_none_or(|(at, ..)| now.millis().abs_diff(at.millis()) >= QUIET_FOR.as_millis() as u64)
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

    fn note_lost(&mut self, answer: [u8; 16], owner: Address, now: Timestamp) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Cause;
    use crate::engine::fixtures::{Topics, approval, grant};
    use crate::evidence::{Entry, Origin};

    const LIMIT: usize = 2;
    const FOLDERS: [&str; 4] = ["a", "b", "c", "d"];

    fn write(topics: &mut Topics, key: &str, entry: Entry) {
        let offset = topics.read.resolved.get_or_insert_default().entry(0).or_default();
        topics.answers.apply(Some(key.as_bytes()), Origin { offset: *offset, ..Origin::default() }, entry);
        *offset += 1;
    }

    /// A guard that has seen four approvals, and then the deletion of some at second 10.
    fn after_deleting(count: usize) -> (MassDeletionGuard, Topics) {
        let (mut guard, mut topics) = (MassDeletionGuard::new(&Progress::default(), LIMIT), Topics::default());
        topics.resolved_topic_id = Uuid::from_u128(1);
        FOLDERS.iter().for_each(|folder| write(&mut topics, folder, Entry::Answer(approval(folder))));
        guard.observe(&topics.inputs(0));
        FOLDERS.iter().take(count).for_each(|folder| write(&mut topics, folder, Entry::Deleted));
        guard.observe(&topics.inputs(10));
        (guard, topics)
    }

    /// Whether the grant on the first answer may be revoked at second 10, and at `second`.
    fn may_revoke(guard: &mut MassDeletionGuard, topics: &Topics, second: i64) -> [bool; 2] {
        let entry = grant("a", 1);
        let (cause, answer, by) = (Cause::AnswerDeleted, "a".parse().ok(), entry.owner.clone());
        let ending = Ending { cause, reason: String::new(), answer, by, from_absence: true };
        let at_once = guard.lets_through(&entry, &ending, &topics.inputs(10));
        guard.take_due(0, &topics.inputs(second), &Progress::default(), true);
        [at_once, guard.lets_through(&entry, &ending, &topics.inputs(second))]
    }

    #[test]
    fn a_few_deletions_are_acted_on_once_no_more_follow() {
        let (mut guard, topics) = after_deleting(LIMIT);
        assert_eq!(may_revoke(&mut guard, &topics, 11), [false, false]);
        assert_eq!((may_revoke(&mut guard, &topics, 12), guard.missing()), ([false, true], None));
    }

    #[test]
    fn one_too_many_waits_for_an_operator_and_holds_only_their_owner() {
        let (mut guard, topics) = after_deleting(LIMIT + 1);
        assert_eq!(may_revoke(&mut guard, &topics, 1000), [false, false]);
        let holds = |owner: &str| guard.missing().unwrap().covers(&owner.parse().unwrap());
        assert_eq!([holds("human:ann"), holds("human:bo")], [true, false]);
    }

    #[test]
    fn a_re_created_topic_holds_everyone() {
        let (mut guard, topics) = after_deleting(0);
        guard.observe(&Topics { resolved_topic_id: Uuid::from_u128(2), ..topics }.inputs(20));
        assert_eq!(guard.missing(), Some(&MissingAnswers { owners: None, count: FOLDERS.len() }));
    }
}
