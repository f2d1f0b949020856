//! Everything but the proposal that a judgement depends on.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::approver::could_have_approved;
use super::{GrantCounts, Orders, Rules, is_dated_ahead};
use crate::contract::{Address, Answer, EscalationId, LedgerEntry, Timestamp};
use crate::evidence::{Answers, Evidence};

/// Many answers have vanished at once. Refusals may be among them, so allows wait for an operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissingAnswers {
    /// Whose they were. `None` is everyone's.
    pub owners: Option<BTreeSet<Address>>,
    /// How many are known to have gone. A confirmation covers no more than the operator was shown.
    pub count: usize,
}

impl MissingAnswers {
    pub(crate) fn of_nobody() -> Self {
        Self { owners: Some(BTreeSet::new()), count: 0 }
    }

    /// Whether answers of this owner may be among them.
    pub fn covers(&self, owner: &Address) -> bool {
        self.owners.as_ref().is_none_or(|owners| owners.iter().any(|it| it.folded() == owner.folded()))
    }
}

/// What a running cluster knows besides the answers. It has no default, so that no part is left out by mistake.
/// Each field is the one of that name in [`Circumstances`].
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "they are described once, in `Circumstances`")]
pub struct ClusterState<'a> {
    pub orders: &'a Orders,
    pub earlier_grants: Option<&'a GrantCounts>,
    pub ledger: Option<&'a HashMap<EscalationId, LedgerEntry>>,
    pub missing: Option<&'a MissingAnswers>,
    pub forgotten_until: Option<Timestamp>,
}

/// The world at the moment of one judgement.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Circumstances<'a> {
    /// What humans have answered.
    pub answers: &'a Answers,
    /// What the operator configured.
    pub rules: &'a Rules,
    /// What operators have ordered.
    pub orders: &'a Orders,
    /// The grants issued so far. Without them, neither the cap on live grants nor any budget holds a request.
    pub earlier_grants: Option<&'a GrantCounts>,
    /// The grants that the engine has planned and not yet written. They add to `earlier_grants`.
    pub(crate) planned_grants: Option<&'a GrantCounts>,
    /// The ledger's entries for the grants that are rechecked, if the ledger is at hand.
    pub ledger: Option<&'a HashMap<EscalationId, LedgerEntry>>,
    /// Set until an operator has confirmed a mass deletion.
    pub missing: Option<&'a MissingAnswers>,
    /// The latest `requestedAt` among decisions that the ledger has dropped. A request this old is
    /// stale whatever the window says now, as it may have been decided already.
    pub forgotten_until: Option<Timestamp>,
    /// The time by which requests are stale, and approvals and grants have ended.
    pub now: Timestamp,
}

impl<'a> Circumstances<'a> {
    /// Circumstances in which nothing has been ordered, granted, lost or forgotten, as for answers from a file.
    pub fn new(answers: &'a Answers, rules: &'a Rules, now: Timestamp) -> Self {
        static NO_ORDERS: LazyLock<Orders> = LazyLock::new(Orders::default);
        let nothing = ClusterState {
            orders: &NO_ORDERS,
            earlier_grants: None,
            ledger: None,
            missing: None,
            forgotten_until: None,
        };
        Self::in_cluster(answers, rules, nothing, now)
    }

    /// The circumstances in which a running service judges.
    pub fn in_cluster(answers: &'a Answers, rules: &'a Rules, cluster: ClusterState<'a>, now: Timestamp) -> Self {
        let ClusterState { orders, earlier_grants, ledger, missing, forgotten_until } = cluster;
        Self { answers, rules, orders, earlier_grants, planned_grants: None, ledger, missing, forgotten_until, now }
    }

    /// The answers, for one judgement to read.
    pub fn evidence(&self) -> Evidence<'a> {
        let circumstances = *self;
        Evidence::new(self.answers, self.rules.keys.as_deref())
            .taking_back_only_if(move |answer| circumstances.may_take_back(answer))
    }

    /// Whether a human's answer is one that can take back an earlier "no".
    fn may_take_back(&self, answer: &Answer) -> bool {
        let giver = answer.decided_by.as_ref().unwrap_or(&answer.key.owner);
        // One bad clock would otherwise hide every refusal of that request until the date that it gave.
        !is_dated_ahead(answer.decided_at, self.now)
            && could_have_approved(answer, self.rules)
            && self.orders.suspension_of(giver).is_none()
    }
}
