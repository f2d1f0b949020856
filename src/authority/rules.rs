//! Everything but the proposal that a decision depends on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::contract::{Address, Answer, Id, Timestamp};
use crate::evidence::Answers;
use crate::policy::Policy;
use crate::signing::{Keys, Unsigned};

/// How far ahead of our clock another machine's may be.
pub(super) const CLOCK_SKEW: Duration = Duration::from_secs(5 * 60);

/// The names of the matchers that are switched off.
pub type SwitchedOff = BTreeSet<String>;

/// What an operator configures.
#[derive(Clone, Debug)]
pub struct Rules {
    /// The staleness window: an older request stays with its human.
    pub max_request_age: Duration,
    /// The `actor` of audit events.
    pub service: Address,
    /// Without one, only the holds that need no policy apply.
    pub policy: Option<Arc<Policy>>,
    /// With these, an answer backs a decision only if its decider signed it.
    pub keys: Option<Arc<Keys>>,
    /// Whether a verdict that leaves a request with its human carries its review. That takes time.
    pub disclose: bool,
}

impl Rules {
    /// Checks an answer's signature, if signatures are required.
    pub fn verify(&self, answer: &Answer) -> Result<(), Unsigned> {
        self.keys.as_ref().map_or(Ok(()), |keys| keys.verify(answer))
    }

    /// Whether policy says who may approve what.
    pub fn has_roles(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.has_section("roles"))
    }
}

impl Default for Rules {
    fn default() -> Self {
        #[expect(clippy::expect_used, reason = "the name is a constant within the limits")]
        let name: Id = "precedent".parse().expect("a valid id");
        Self {
            max_request_age: Duration::from_secs(7 * 24 * 3600),
            service: Address::Service(name),
            policy: None,
            keys: None,
            disclose: false,
        }
    }
}

/// The world at the moment of one decision.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    /// What humans have answered.
    pub answers: &'a Answers,
    /// What the operator configured.
    pub rules: &'a Rules,
    /// The matchers that may decide nothing.
    pub switched_off: &'a SwitchedOff,
    /// The latest `requestedAt` among decisions that the ledger has dropped. A request this old is
    /// stale whatever the window says now, as it may have been decided already.
    pub forgotten_until: Option<Timestamp>,
    /// The time.
    pub now: Timestamp,
}

impl<'a> Circumstances<'a> {
    /// Circumstances with no matcher switched off and nothing forgotten.
    pub fn new(answers: &'a Answers, rules: &'a Rules, now: Timestamp) -> Self {
        static NONE: SwitchedOff = SwitchedOff::new();
        Self { answers, rules, switched_off: &NONE, forgotten_until: None, now }
    }
}
