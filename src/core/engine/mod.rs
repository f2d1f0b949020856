//! The service's logic as a state machine. It knows no Kafka, disk, thread or clock.
//!
//! A driver owns an [`Engine`] and takes it through turns:
//!
//! 1. [`Engine::adopt`] and [`Engine::release`] follow which ledger partitions are the driver's.
//! 2. The driver takes some proposals, and then asks where the resolved and control topics end.
//! 3. [`Engine::observe`] is told how far those have been read, what has changed, and the time.
//! 4. [`Engine::plan_undoing`] yields [`Step`]s. The driver commits their records, and calls [`Engine::conclude`].
//! 5. [`Engine::plan_decisions`] does the same for humans' grants and the proposals, once the topics have been read
//!    to those ends.
//!
//! Undoing comes first and commits by itself, so nothing that holds a proposal up can hold up a revocation.
//! A plan changes no ledger partition until it is known to have committed.

mod changes;
mod claims;
mod control;
mod deciding;
mod deletion_guard;
mod dependents;
#[cfg(test)]
mod fixtures;
mod granting;
mod homes;
mod inputs;
mod ledger;
mod outline;
mod partition;
mod plan;
mod rechecks;
mod storage;
mod undoing;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use changes::RulesVersion;
pub use control::{Confirmation, ControlRecord, ControlState, Layout, SignOut};
pub use deciding::DecidingPlanner;
use deletion_guard::MassDeletionGuard;
pub use homes::{ClaimKey, ClaimProof, escalation_home, parties_home};
pub use inputs::{Inputs, Offsets, Positions};
pub use ledger::{AnswersSeen, Claim, LedgerRecord, Progress};
pub use partition::LedgerPartition;
pub use plan::{CommitOutcome, Forward, LedgerWrite, Plan, Step};
use rechecks::{RecheckQueue, Urgency};
pub use storage::{Span, Storage};
pub use undoing::UndoingPlanner;

use crate::contract::Timestamp;
use crate::evidence::{Changes, GrantAsk};

/// Counting a grant means reading its entry, and revocations wait for the turn.
const MOST_COUNTED_IN_A_TURN: usize = 5000;

/// One ledger partition, and what is being watched for it.
struct OwnedPartition {
    ledger: LedgerPartition,
    guard: MassDeletionGuard,
}

/// The state of one instance.
pub struct Engine {
    partitions: BTreeMap<i32, OwnedPartition>,
    rechecks: RecheckQueue,
    /// The approvals that may be owed a grant.
    asks: BTreeSet<GrantAsk>,
    /// Whether any of them may be, whatever the answers did: as after a change of rules, or with a new partition.
    all_asks_are_due: bool,
    /// An approval dated after this was too far ahead when the asks were last looked at.
    asks_seen_until: Timestamp,
    max_deletions: usize,
    /// Changed answers whose decisions have not been put in the queue of rechecks yet.
    changes: Changes,
    /// Whether the table has been fresh since it was last replaced, and since the last ledger partition came. Until
    /// then it may be older than what the ledger partitions' decisions rested on.
    answers_caught_up: bool,
    /// The revision of the control topic whose orders have been queued.
    orders_seen: Option<u64>,
    /// The time of the latest suspension that every decision has been queued for.
    suspension_seen: Option<Timestamp>,
    rules_seen: RulesVersion,
    /// Whether the last turn's rules had a draft.
    had_draft: bool,
    /// When the ledger was last searched for entries to forget.
    swept_at: Timestamp,
}

impl Engine {
    /// An engine with no partitions. Past `max_deletions` answers gone in a minute, it waits for an operator.
    pub fn new(max_deletions: usize) -> Self {
        Self {
            partitions: BTreeMap::new(),
            rechecks: RecheckQueue::default(),
            asks: BTreeSet::new(),
            all_asks_are_due: false,
            asks_seen_until: Timestamp::MIN,
            max_deletions,
            changes: Changes::none(),
            answers_caught_up: false,
            orders_seen: None,
            suspension_seen: None,
            rules_seen: RulesVersion::default(),
            had_draft: false,
            swept_at: Timestamp::MIN,
        }
    }

    /// Takes over a partition, whose ledger has been read to its end. Every decision in it will be judged again.
    ///
    /// The next [`Inputs::ends`] must be asked for after this, as the last owner may have seen more than we have.
    pub fn adopt(&mut self, partition: i32, ledger: LedgerPartition, now: Timestamp) {
        self.rechecks.extend(Urgency::Scan, partition, ledger.open_decisions(now).map(|(id, _)| id));
        self.answers_caught_up = false;
        self.orders_seen = None;
        self.all_asks_are_due = true;
        let guard = MassDeletionGuard::new(ledger.progress(), self.max_deletions);
        self.partitions.insert(partition, OwnedPartition { ledger, guard });
    }

    /// Gives up partitions that someone else may now write to.
    pub fn release(&mut self, partitions: &BTreeSet<i32>) {
        if !partitions.is_empty() {
            self.partitions.retain(|partition, _| !partitions.contains(partition));
            self.rechecks.retain(|partition| !partitions.contains(&partition));
        }
    }

    /// The ledger partitions that it holds, by number.
    pub fn ledgers(&self) -> impl Iterator<Item = (i32, &LedgerPartition)> + Clone {
        self.partitions.iter().map(|(&partition, it)| (partition, &it.ledger))
    }

    /// Whether a turn would have something to undo or look into, even with no new input.
    pub fn has_work(&self) -> bool {
        let has_asks = !self.partitions.is_empty() && (self.all_asks_are_due || !self.asks.is_empty());
        has_asks || !self.rechecks.is_empty() || !self.changes.is_empty() || self.is_counting()
    }

    /// Whether earlier grants are still being counted for budgets that have changed. Proposals wait for that.
    pub fn is_counting(&self) -> bool {
        self.ledgers().any(|(_, ledger)| ledger.is_counting())
    }

    /// Whether every deletion in the table is accounted for in the ledger, so that its tombstones may be dropped.
    pub fn has_recorded_deletions(&self) -> bool {
        self.partitions.values().all(|partition| partition.guard.has_recorded_deletions())
    }

    /// Starts a turn. `changes` is what has changed in the table since the last call.
    pub fn observe(&mut self, inputs: &Inputs, changes: Changes) -> io::Result<()> {
        // Taken first, or a steady flow of changed answers would mean that the engine is never found idle.
        let was_idle = self.rechecks.is_empty();
        self.observe_answers(inputs, changes);
        self.observe_rules(inputs);
        self.observe_orders(inputs);
        if self.all_asks_are_due {
            self.queue_asks(inputs, |_| true);
            self.all_asks_are_due = false;
        }
        self.queue_asks_whose_time_has_come(inputs);

        let mut most_counted = MOST_COUNTED_IN_A_TURN;
        for (&partition, OwnedPartition { ledger, guard }) in &mut self.partitions {
            most_counted -= ledger.count_for_budgets(inputs.rules, most_counted)?;
            if inputs.are_fresh() {
                guard.observe(inputs);
                let due = guard.take_due(partition, inputs, ledger.progress(), was_idle);
                self.rechecks.extend(Urgency::Parties, partition, due);
            }
        }
        Ok(())
    }

    /// Plans revocations, reopenings and the upkeep of the ledger. `None` while the control topic is not fresh.
    ///
    /// Stale answers hold back only what rests on an answer's absence. A "no" that has been read is acted on.
    pub fn plan_undoing<'a>(&'a mut self, inputs: &'a Inputs<'a>) -> Option<UndoingPlanner<'a>> {
        inputs.control_is_fresh().then(|| UndoingPlanner::new(self, inputs))
    }

    /// Plans decisions for proposals that were taken before [`Inputs::ends`] was asked for. `None` until everything
    /// up to those ends has been read, which is the freshness wait, and while [`Self::is_counting`].
    pub fn plan_decisions<'a>(&'a self, inputs: &'a Inputs<'a>) -> Option<DecidingPlanner<'a>> {
        (inputs.are_fresh() && !self.is_counting()).then(|| DecidingPlanner::new(self, inputs))
    }

    /// Tells the engine what became of a plan. Every plan must be concluded before the next is made.
    pub fn conclude(&mut self, plan: Plan, commit_outcome: CommitOutcome, inputs: &Inputs) -> io::Result<()> {
        match commit_outcome {
            CommitOutcome::Aborted => self.rechecks.put_back(plan.taken),
            // The ledger partitions may or may not lack what the plan wrote, so they must be read again.
            CommitOutcome::InDoubt => self.release(&self.partitions.keys().copied().collect()),
            CommitOutcome::Committed => self.apply_committed(plan, inputs)?,
        }
        Ok(())
    }

    fn apply_committed(&mut self, mut plan: Plan, inputs: &Inputs) -> io::Result<()> {
        for ask in &plan.asks {
            self.asks.remove(ask);
        }
        let mut left_to_humans = BTreeSet::new();
        for (partition, record, value) in plan.writes.drain() {
            let Some(OwnedPartition { ledger, guard }) = self.partitions.get_mut(&partition) else { continue };
            if let LedgerRecord::Entry(entry) = &record
                && entry.allows_human_grant
            {
                left_to_humans.insert(entry.id);
            }
            guard.note_written(&record, ledger.progress());
            ledger.apply_outlined(record, value, inputs.rules)?;
        }
        if !left_to_humans.is_empty() {
            self.queue_asks(inputs, |ask| left_to_humans.contains(&ask.escalation));
        }
        Ok(())
    }
}
