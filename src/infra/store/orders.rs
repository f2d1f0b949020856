//! The orders that a person can give, as records for the control topic.

use std::time::Duration;

use precedent::authority::{GrantRevocation, Rollback, Suspension};
use precedent::contract::{Address, EscalationId, Timestamp};
use precedent::engine::ControlRecord;
use uuid::Uuid;

use crate::infra::clock::now;

/// Switches a matcher off and undoes its decisions. Each partition's progress names `id` once that is done.
pub fn order_rollback(id: Uuid, matcher: &str, by: Address, reason: Option<String>) -> ControlRecord {
    let reason = reason.unwrap_or_else(|| format!("The matcher {matcher} was rolled back."));
    ControlRecord::RevokeMatcher(Rollback { id, matcher: matcher.to_owned(), by, reason, at: now() })
}

/// Lets the matcher of this rollback decide again.
pub fn order_enabling(rollback: &Rollback, by: Address) -> ControlRecord {
    ControlRecord::EnableMatcher { matcher: rollback.matcher.clone(), lifts: rollback.id, by, at: now() }
}

/// Ends one grant.
pub fn order_revocation(escalation: EscalationId, by: Address, reason: Option<String>) -> ControlRecord {
    let reason = reason.unwrap_or_else(|| format!("{by} revoked this grant."));
    ControlRecord::RevokeGrant(GrantRevocation { escalation, by, reason, at: now() })
}

/// Suspends a party. `last` is the time of the latest suspension of anyone, which this one must come after.
pub fn new_suspension(party: Address, by: Address, reason: Option<String>, last: Option<Timestamp>) -> Suspension {
    let reason = reason.unwrap_or_else(|| format!("{party} was suspended."));
    let at = last.map_or_else(now, |last| now().max(last.plus(Duration::from_millis(1))));
    Suspension { id: Uuid::new_v4(), party, by, reason, at }
}
