//! What operators have ordered.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::contract::{Address, EscalationId, FoldedAddress, LedgerEntry, Timestamp};

/// An order to switch a matcher off and undo what it decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollback {
    /// A decision is undone if its matcher's rollback is not the one that stood when it was taken.
    pub id: Uuid,
    /// The matcher's name, as its proposals give it.
    pub matcher: String,
    /// Who ordered it.
    pub by: Address,
    /// The operator's reason, which each revocation and reopening quotes.
    pub reason: String,
    /// When it was ordered, by the operator's clock.
    pub at: Timestamp,
}

/// An order to revoke one grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantRevocation {
    /// The escalation that the grant was issued for.
    pub escalation: EscalationId,
    /// Who ordered it.
    pub by: Address,
    /// Their reason, which the revocation quotes.
    pub reason: String,
    /// When it was ordered, by their clock.
    pub at: Timestamp,
}

/// An order to end every grant that a party holds, owns or approved, and to issue none until it is lifted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspension {
    /// A grant is revoked unless its ledger entry lists this as lifted before its issue.
    pub id: Uuid,
    /// The person or agent, in any letter case and every namespace.
    pub party: Address,
    /// The operator who ordered it.
    pub by: Address,
    /// The operator's reason, which each revocation quotes.
    pub reason: String,
    /// Later than that of every suspension before it, so that one time says how many have been carried out.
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
    /// Each party's latest suspension, lifted or not.
    pub suspensions: BTreeMap<FoldedAddress, Suspension>,
    /// When each party's latest suspension was lifted, if it has been.
    pub resumed_at: BTreeMap<FoldedAddress, Timestamp>,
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

    /// The order that keeps `party` suspended.
    pub fn suspension_of(&self, party: &Address) -> Option<&Suspension> {
        self.latest_suspension(party).filter(|_| !self.resumed_at.contains_key(&party.folded()))
    }

    /// The latest suspension of each of a decision's people who has had one.
    pub fn suspensions_about(&self, entry: &LedgerEntry) -> impl Iterator<Item = &Suspension> {
        entry.people().filter_map(|party| self.latest_suspension(party))
    }

    /// The suspension that ends a grant, even if it has been lifted since.
    pub fn suspension_since(&self, entry: &LedgerEntry) -> Option<&Suspension> {
        entry.granted.as_ref()?;
        self.suspensions_about(entry).find(|suspension| !entry.after_suspensions.contains(&suspension.id))
    }

    /// The time of the latest suspension of anyone.
    pub fn last_suspended_at(&self) -> Option<Timestamp> {
        self.suspensions.values().map(|suspension| suspension.at).max()
    }

    fn latest_suspension(&self, party: &Address) -> Option<&Suspension> {
        // Most clusters have none, and then no id needs folding.
        if self.suspensions.is_empty() { None } else { self.suspensions.get(&party.folded()) }
    }
}
