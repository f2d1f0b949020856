//! As much of Kafka as the engine's promises lean on: logs, compaction, and transactions that only the owner of their
//! partitions can commit.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use precedent::contract::Proposal;
use precedent::engine::{ClaimProof, Offsets, Positions};
use precedent::evidence::Entry;

pub const PARTITIONS: i32 = 4;
pub const RESOLVED_PARTITIONS: usize = 2;

#[derive(Clone)]
pub struct Proposed {
    /// Its place among all that the load has sent. A forwarded copy keeps it.
    pub number: usize,
    pub proposal: Rc<Proposal>,
    pub proof: Option<ClaimProof>,
}

#[derive(Default)]
pub struct Cluster {
    /// `None` where compaction has been.
    pub resolved: [Vec<Option<(String, Entry)>>; RESOLVED_PARTITIONS],
    /// While a writer's transaction is open, readers get no further than this.
    pub stable_end: [Option<usize>; RESOLVED_PARTITIONS],
    pub control: Vec<(String, Vec<u8>)>,
    /// Always fully compacted.
    pub ledger: [BTreeMap<String, Vec<u8>>; PARTITIONS as usize],
    /// Every write to it, for readers that follow it.
    pub ledger_writes: Vec<(String, Option<Vec<u8>>)>,
    pub proposals: [Vec<Proposed>; PARTITIONS as usize],
    pub committed: [usize; PARTITIONS as usize],
    /// Each partition's owner, and how often it has changed hands.
    pub owners: [(usize, u64); PARTITIONS as usize],
}

impl Cluster {
    pub fn ends(&self) -> Positions {
        let resolved = (0..).zip(self.resolved.iter().map(|log| log.len() as i64)).collect();
        Positions { resolved: Some(resolved), control: Offsets::from([(0, self.control.len() as i64)]) }
    }

    pub fn hand_over(&mut self, partition: usize, to: usize) {
        self.owners[partition] = (to, self.owners[partition].1 + 1);
    }

    /// Keeps the last record of each key. Tombstones stay, since a replica that may have missed one is rebuilt.
    pub fn compact_resolved(&mut self) {
        for (log, stable_end) in self.resolved.iter_mut().zip(self.stable_end) {
            let (mut seen, stable_end) = (HashSet::new(), stable_end.unwrap_or(log.len()));
            for record in log[..stable_end].iter_mut().rev() {
                record.take_if(|(key, _)| !seen.insert(key.clone()));
            }
        }
    }
}
