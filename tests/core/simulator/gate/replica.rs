//! One replica's reading of the topics, each of which may lag by itself.

use std::collections::HashMap;

use fastrand::Rng;
use precedent::authority::{Circumstances, ClusterState, Rules};
use precedent::contract::{CapabilityRequest, EscalationId, LedgerEntry, Timestamp, from_json};
use precedent::engine::{ControlState, LedgerRecord};
use precedent::evidence::{Answers, Origin};
use precedent::gate::CallLog;
use strum::VariantArray;

use crate::simulator::cluster::Cluster;

#[derive(Clone, Copy, VariantArray)]
pub enum Topic {
    Resolved,
    Control,
    Ledger,
    Requests,
    Spends,
}

#[derive(Default)]
pub struct Topics {
    /// All answers are on its first partition.
    pub cluster: Cluster,
    pub requests: Vec<CapabilityRequest>,
    pub spends: Vec<Vec<u8>>,
}

impl Topics {
    fn end(&self, topic: Topic) -> usize {
        match topic {
            Topic::Resolved => self.cluster.resolved[0].len(),
            Topic::Control => self.cluster.control.len(),
            Topic::Ledger => self.cluster.ledger_writes.len(),
            Topic::Requests => self.requests.len(),
            Topic::Spends => self.spends.len(),
        }
    }
}

#[derive(Default)]
pub struct Replica {
    pub log: CallLog,
    pub answers: Answers,
    control: ControlState,
    ledger: HashMap<EscalationId, LedgerEntry>,
    read: [usize; Topic::VARIANTS.len()],
}

impl Replica {
    /// One that never sees the spends before this offset.
    pub fn from_spend(offset: usize) -> Self {
        let mut replica = Self::default();
        replica.read[Topic::Spends as usize] = offset;
        replica
    }

    pub fn circumstances<'a>(&'a self, rules: &'a Rules, now: Timestamp) -> Circumstances<'a> {
        let (orders, ledger) = (self.control.orders(), Some(&self.ledger));
        let cluster = ClusterState { orders, ledger, earlier_grants: None, missing: None, forgotten_until: None };
        Circumstances::in_cluster(&self.answers, rules, cluster, now)
    }

    pub fn catch_up(&mut self, which: &[Topic], topics: &Topics, now: Timestamp) {
        for &topic in which {
            self.read_to(topic, topics.end(topic), topics, now);
        }
    }

    pub fn read_some(&mut self, rng: &mut Rng, topics: &Topics, now: Timestamp) {
        let topic = *rng.choice(Topic::VARIANTS).unwrap();
        self.read_to(topic, rng.usize(self.read[topic as usize]..=topics.end(topic)), topics, now);
    }

    fn read_to(&mut self, topic: Topic, end: usize, topics: &Topics, now: Timestamp) {
        let cluster = &topics.cluster;
        for at in std::mem::replace(&mut self.read[topic as usize], end)..end {
            match topic {
                Topic::Resolved => {
                    let (key, entry) = cluster.resolved[0][at].clone().unwrap();
                    let origin = Origin { partition: 0, offset: at as i64, written_at: 0 };
                    self.answers.apply(Some(key.as_bytes()), origin, entry);
                }
                Topic::Control => self.control.apply(cluster.control[at].0.as_bytes(), Some(&cluster.control[at].1)),
                Topic::Ledger => {
                    let (key, value) = &cluster.ledger_writes[at];
                    match LedgerRecord::decode(key.as_bytes(), value.as_deref()).unwrap() {
                        LedgerRecord::Entry(entry) => _ = self.ledger.insert(entry.id, *entry),
                        LedgerRecord::ForgetEntry(id) => _ = self.ledger.remove(&id),
                        _ => {}
                    }
                }
                Topic::Requests => self.log.apply_request(topics.requests[at].clone(), now),
                Topic::Spends => self.log.apply_spend(at as i64, Some(from_json(&topics.spends[at]).unwrap())),
            }
        }
    }
}
