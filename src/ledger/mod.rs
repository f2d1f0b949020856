//! The ledger: every decision that could still be repeated or undone.
//!
//! It is a compacted topic, written in each decision's own transaction. An escalation's entry lives
//! on one partition, its *home*, and only the owner of the proposals partition with that number may
//! decide it. That is what makes a decision happen once.

mod book;
mod records;
mod restore;
mod shelf;
mod view;

pub use book::{Book, Change, Summary};
pub use records::{Entry, LedgerRecord, Progress, Revoked, State};
pub use restore::Ledger;
pub use view::LedgerView;

use crate::contract::CapabilityRequest;

/// The home of a request's escalations: where Java's partitioner sends `namespaceId/requestId`.
pub fn home_partition(request: &CapabilityRequest, partitions: i32) -> i32 {
    let key = [request.namespace_id.as_bytes(), b"/", request.id.as_bytes()].concat();
    (murmur2::murmur2(&key, murmur2::KAFKA_SEED) as i32 & i32::MAX) % partitions.max(1)
}
