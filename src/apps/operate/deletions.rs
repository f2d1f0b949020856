//! Confirming that the answers which vanished may stay gone.

use anyhow::Result;
use precedent::contract::Address;
use precedent::engine::{Confirmation, ControlRecord, Progress};
use uuid::Uuid;

use crate::infra::clock::now;
use crate::infra::store::publish_control;
use crate::infra::view::Snapshot;

/// Publishes a confirmation, and returns its id. It covers only the losses in `shown`, which the operator has seen.
pub fn confirm_deletions(shown: &Snapshot, resolved_topic_id: Uuid, by: Address) -> Result<Uuid> {
    let (config, progress) = (&shown.config, shown.decisions.progress());
    let by_partition = |count: fn(&Progress) -> usize| progress.iter().map(|(&p, it)| (p, count(it))).collect();
    let id = Uuid::new_v4();
    let confirmation = Confirmation {
        id,
        resolved_topic_id,
        shown: by_partition(|progress| progress.awaiting_confirmation),
        shown_missing: by_partition(|progress| progress.missing.as_ref().map_or(0, |missing| missing.count)),
        by,
        at: now(),
    };
    publish_control(&config.connection()?, &config.topics.control, &ControlRecord::Confirm(confirmation))?;
    Ok(id)
}
