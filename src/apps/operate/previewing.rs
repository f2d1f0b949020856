//! What the service would revoke under other rules.

use anyhow::Result;
use precedent::authority::ending;
use precedent::contract::{Address, Approval, Cause, Id, LedgerEntry, Timestamp};
use serde::Serialize;

use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::kafka::Topic;
use crate::infra::view::Snapshot;

/// A live grant that would be revoked.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DoomedGrant {
    pub grant_id: String,
    pub issued_at: Timestamp,
    pub namespace_id: Id,
    pub owner: Address,
    pub requester: Address,
    pub granted: Approval,
    pub cause: Cause,
    pub reason: String,
}

/// The live grants that a service with this config would revoke, oldest first.
pub fn doomed_grants(config: Config) -> Result<Vec<DoomedGrant>> {
    let (snapshot, now) = (Snapshot::for_judging(config, None)?, now());
    let doomed_grant = |entry: &LedgerEntry| {
        let granted = entry.granted.as_ref().filter(|_| entry.live_until() > now)?;
        // What ends because an answer has vanished is no rule's doing, and may wait for an operator.
        let ending =
            ending(entry, &snapshot.circumstances(entry.parties(), now), false).filter(|it| !it.from_absence)?;
        Some(DoomedGrant {
            grant_id: entry.id.grant_id(),
            issued_at: entry.decided_at,
            namespace_id: entry.namespace_id.clone(),
            owner: entry.owner.clone(),
            requester: entry.requester.clone(),
            granted: granted.clone(),
            cause: ending.cause,
            reason: ending.reason,
        })
    };
    let ledger = Snapshot::read(&snapshot.config, &[Topic::Ledger], |entry| doomed_grant(entry).is_some())?;
    let mut doomed: Vec<_> = ledger.decisions.entries().filter_map(doomed_grant).collect();
    doomed.sort_by(|a, b| (a.issued_at, &a.grant_id).cmp(&(b.issued_at, &b.grant_id)));
    Ok(doomed)
}
