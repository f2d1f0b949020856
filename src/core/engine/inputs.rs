//! What a turn decides by.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{ClaimKey, ControlState};
use crate::authority::{Circumstances, ClusterState, Rules};
use crate::contract::Timestamp;
use crate::evidence::Answers;

/// An offset for each of some partitions of one topic.
pub type Offsets = BTreeMap<i32, i64>;

/// A place in each of the two topics that decisions depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    /// In the resolved topic. `None` if it can't be had.
    pub resolved: Option<Offsets>,
    /// In the control topic.
    pub control: Offsets,
}

/// Everything that the engine is given, besides the proposals.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The resolved topic, as far as it has been read.
    pub answers: &'a Answers,
    /// That topic's id, which changes when it is re-created.
    pub resolved_topic_id: Uuid,
    /// The control topic, as far as it has been read.
    pub control: &'a ControlState,
    /// Where the two topics ended when the driver last asked.
    pub ends: &'a Positions,
    /// How far it has read them.
    pub read: &'a Positions,
    /// What the operator configured.
    pub rules: &'a Rules,
    /// How many partitions the ledger is laid out over.
    pub partitions: i32,
    /// What instances prove their claims to each other with.
    pub claim_key: ClaimKey,
    /// The engine has no clock of its own.
    pub now: Timestamp,
}

impl<'a> Inputs<'a> {
    pub(super) fn control_is_fresh(&self) -> bool {
        reaches(&self.read.control, &self.ends.control)
    }

    pub(super) fn are_fresh(&self) -> bool {
        let resolved = self.read.resolved.as_ref().zip(self.ends.resolved.as_ref());
        self.control_is_fresh() && resolved.is_some_and(|(read, ends)| reaches(read, ends))
    }

    /// The oldest `requestedAt` that is not stale.
    pub(super) fn fresh_from(&self) -> Timestamp {
        self.rules.fresh_from(self.now)
    }

    /// For judging a decision again, which the orders and the answers alone can end.
    pub(super) fn circumstances(&self) -> Circumstances<'a> {
        let orders = self.control.orders();
        let cluster = ClusterState { orders, earlier_grants: None, ledger: None, missing: None, forgotten_until: None };
        Circumstances::in_cluster(self.answers, self.rules, cluster, self.now)
    }
}

fn reaches(read: &Offsets, ends: &Offsets) -> bool {
    ends.iter().all(|(partition, end)| read.get(partition).unwrap_or(&0) >= end)
}
