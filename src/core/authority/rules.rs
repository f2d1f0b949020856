//! What an operator configures, and the one allowance that is fixed: for a difference between clocks.

use std::sync::Arc;
use std::time::Duration;

use crate::contract::{Address, Id, Timestamp};
use crate::policy::{Budget, Policy};
use crate::signing::Keys;

/// How far ahead of our clock another machine's may be.
pub const CLOCK_SKEW: Duration = Duration::from_secs(5 * 60);

/// Whether a date is further ahead of `now` than a difference between clocks explains.
pub fn is_dated_ahead(date: Timestamp, now: Timestamp) -> bool {
    date > now.plus(CLOCK_SKEW)
}

/// What an operator configures.
#[derive(Clone, Debug)]
pub struct Rules {
    /// The staleness window: an older request stays with its human.
    pub max_request_age: Duration,
    /// A grant ends no later than this after its issue.
    pub max_grant_lifetime: Duration,
    /// How many live grants one requester may have from one owner.
    pub max_live_grants: usize,
    /// The `actor` of audit events.
    pub service: Address,
    /// Without one, only the holds that need no policy apply.
    pub policy: Option<Arc<Policy>>,
    /// With these, an answer backs a decision only if its decider signed it.
    pub keys: Option<Arc<Keys>>,
    /// The rules as their files read now, if those may be half written. A proposal must pass both, and a live
    /// grant is not judged by these.
    pub draft: Option<Arc<Rules>>,
}

impl Rules {
    /// Whether policy says who may approve what.
    pub fn has_roles(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.has_section("roles"))
    }

    /// Whether policy prohibits anything.
    pub fn has_prohibitions(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.has_section("prohibitions"))
    }

    /// The earliest `requestedAt` that is inside the staleness window.
    pub fn fresh_from(&self, now: Timestamp) -> Timestamp {
        now.minus(self.max_request_age)
    }

    /// The budgets that grants must be counted for, a draft's included.
    pub fn budgets(&self) -> impl Iterator<Item = &Budget> {
        let drafted = self.draft.iter().flat_map(|draft| &draft.policy);
        self.policy.iter().chain(drafted).flat_map(|policy| policy.budgets())
    }
}

impl Default for Rules {
    fn default() -> Self {
        #[expect(clippy::expect_used, reason = "the name is a constant within the limits")]
        let name: Id = "precedent".parse().expect("a valid id");
        Self {
            max_request_age: Duration::from_secs(7 * 24 * 3600),
            max_grant_lifetime: Duration::from_secs(24 * 3600),
            max_live_grants: 200,
            service: Address::Service(name),
            policy: None,
            keys: None,
            draft: None,
        }
    }
}
