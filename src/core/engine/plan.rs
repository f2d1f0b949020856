//! What the engine asks a driver to write.

use smallvec::SmallVec;

use super::rechecks::Task;
use super::{ClaimProof, LedgerRecord};
use crate::contract::{Command, EscalationId};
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
    /// The same, decoded, so that the engine need not parse what it has just written.
    pub record: LedgerRecord,
}

impl LedgerWrite {
    pub(super) fn new(partition: i32, record: LedgerRecord) -> Self {
        let (key, value) = record.encode(partition);
        // A plan keeps thousands, so none has room to spare.
        Self { partition, key, value: value.as_deref().map(Vec::from), record }
    }
}

/// What the engine must remember if some steps commit, and take up again if they don't.
#[derive(Default)]
#[must_use = "pass it to `Engine::conclude`"]
pub struct Plan {
    pub(super) writes: Vec<LedgerWrite>,
    pub(super) taken: Vec<Task>,
    pub(super) asks: Vec<GrantAsk>,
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
