//! What the engine asks a driver to write.

use smallvec::SmallVec;

use super::outline::Outline;
use super::rechecks::Task;
use super::{Claim, ClaimProof, LedgerRecord};
use crate::authority::Rules;
use crate::contract::{Command, EscalationId, LedgerEntry};
use crate::decision::Verdict;
use crate::evidence::GrantAsk;
use crate::review::Review;

/// The records for one proposal, one human's grant or one piece of undoing. They are written together or not at all.
#[derive(Default)]
pub struct Step {
    /// The verdict on a proposal. If it is a decision, its audit event is to be published.
    pub verdict: Option<Verdict>,
    /// What the owner would see, if that was asked for and the request stays with them.
    pub review: Option<Box<Review>>,
    /// For the command topic, each with its key.
    pub commands: SmallVec<[(EscalationId, Command); 1]>,
    /// Where to send a proposal that is another instance's to judge.
    pub forward: Option<Forward>,
    /// For the ledger topic.
    pub ledger: Vec<LedgerWrite>,
    /// With its partition. The claims of a plan are written together: see [`super::DecidingPlanner::finish`].
    pub(super) claim: Option<(i32, EscalationId, Claim)>,
}

/// A proposal's next stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forward {
    /// The partition of the proposals topic.
    pub partition: i32,
    /// To go with it, once its escalation has been claimed for its parties.
    pub proof: Option<ClaimProof>,
}

/// One record of the ledger topic.
pub struct LedgerWrite {
    /// The driver must write it to just this partition, whatever its key.
    pub partition: i32,
    /// Compaction keeps the last record with this key.
    pub key: String,
    /// `None` is a tombstone.
    pub value: Option<Vec<u8>>,
    /// So that the engine need not parse what it has just written.
    pub(super) record: LedgerRecord<Outline>,
}

impl LedgerWrite {
    pub(super) fn new(partition: i32, record: LedgerRecord<&LedgerEntry>, rules: &Rules) -> Self {
        let (key, value) = record.encode(partition);
        Self { partition, key, value, record: record.outlined(rules) }
    }
}

/// What the engine must remember if some steps commit, and take up again if they don't.
#[derive(Default)]
#[must_use = "pass it to `Engine::conclude`"]
pub struct Plan {
    pub(super) writes: PlannedWrites,
    pub(super) taken: Vec<Task>,
    pub(super) asks: Vec<GrantAsk>,
}

/// The ledger records of a plan. There are thousands, so their values share one buffer.
#[derive(Default)]
pub(super) struct PlannedWrites {
    records: Vec<Planned>,
    values: Vec<u8>,
}

struct Planned {
    partition: i32,
    record: LedgerRecord<Outline>,
    value_bytes: usize,
}

impl PlannedWrites {
    pub fn add(&mut self, LedgerWrite { partition, value, record, .. }: LedgerWrite) {
        let value = value.unwrap_or_default();
        self.values.extend_from_slice(&value);
        self.records.push(Planned { partition, record, value_bytes: value.len() });
    }

    /// Each record, with its partition and its value.
    pub fn drain(&mut self) -> impl Iterator<Item = (i32, LedgerRecord<Outline>, &[u8])> {
        let mut values = self.values.as_slice();
        self.records.drain(..).map(move |Planned { partition, record, value_bytes }| {
            let value;
            (value, values) = values.split_at(value_bytes);
            (partition, record, value)
        })
    }
}

/// What became of a plan's transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitOutcome {
    /// All of it is written. So is a plan that had no records.
    Committed,
    /// None of it is.
    Aborted,
    /// The commit was asked for and not answered.
    InDoubt,
}
