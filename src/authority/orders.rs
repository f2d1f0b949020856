//! What operators have ordered.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::contract::{Address, EscalationId, Timestamp};

/// An order to switch a matcher off and undo what it decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollback {
    /// A decision is undone if its matcher's rollback is not the one that stood when it was taken.
    pub id: Uuid,
    /// The matcher.
    pub matcher: String,
    /// Who ordered it.
    pub by: Address,
    /// Why.
    pub reason: String,
    /// When.
    pub at: Timestamp,
}

/// An order to revoke one grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantRevocation {
    /// The escalation that the grant was issued for.
    pub escalation: EscalationId,
    /// Who ordered it.
    pub by: Address,
    /// Why.
    pub reason: String,
    /// When.
    pub at: Timestamp,
}

/// The orders in force.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Orders {
    /// The matchers that may decide nothing.
    pub switched_off: BTreeSet<String>,
    /// Each matcher's latest rollback, lifted or not.
    pub rollbacks: BTreeMap<String, Rollback>,
    /// Single grants to revoke.
    pub revocations: BTreeMap<EscalationId, GrantRevocation>,
    /// Says which control record can't be read, if one can't. It may be an order to switch a matcher off.
    pub unreadable: Option<String>,
}

impl Orders {
    /// The rollback that keeps `matcher` switched off.
    pub fn rollback_in_force(&self, matcher: &str) -> Option<&Rollback> {
        self.rollbacks.get(matcher).filter(|_| self.switched_off.contains(matcher))
    }

    /// The rollback that undoes a decision which `matcher` took while `seen` was its latest.
    pub fn rollback_since(&self, matcher: &str, seen: Option<Uuid>) -> Option<&Rollback> {
        self.rollbacks.get(matcher).filter(|rollback| Some(rollback.id) != seen)
    }
}
