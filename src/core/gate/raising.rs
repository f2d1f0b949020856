//! The request that the gate makes for one question.

use std::time::Duration;

use super::log::CallLog;
use super::question::approves_all;
use crate::authority::{Circumstances, closing_answer, derived_id, replaceable_id};
use crate::contract::{
    CapabilityRequest, Constraints, Count, Digest, EscalationId, Id, PrecedentKey, Timestamp, Window,
};
use crate::evidence::Recorded;

/// A request for a human is dated at a multiple of this, so that two replicas that raise it at once raise one case.
const DATED_EVERY_MILLIS: i64 = 10_000;

const OWN_PREFIX: &str = "call-";
const SHARED_PREFIX: &str = "ask-";

/// What an operator sets for every agent.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a request, and so its grant, lasts.
    pub request_lifetime: Duration,
    /// How many of one agent's requests may wait for one owner.
    pub max_waiting: usize,
}

/// All that a step of one call is worked out from.
pub(super) struct Situation<'a> {
    /// The call's own id, or else that of its attempt.
    pub call_id: &'a str,
    pub log: &'a CallLog,
    /// A grant for a request from before this may have been spent.
    pub known_since: Timestamp,
    pub circumstances: &'a Circumstances<'a>,
    pub limits: &'a Limits,
}

impl Situation<'_> {
    /// A request that no other call shares, so that equal calls at the same moment each get a grant.
    pub fn own_request(&self, question: &PrecedentKey, unique: Digest) -> CapabilityRequest {
        self.request(question, derived_id(OWN_PREFIX, unique), self.circumstances.now.max(self.known_since), true)
    }

    /// A request that every replica would make alike.
    pub fn shared_request(&self, question: &PrecedentKey) -> CapabilityRequest {
        let Circumstances { now, ledger, .. } = *self.circumstances;
        // Any other answer must stay: it is remembered, or it keeps a wider approval from covering the question.
        let was_for_once = |it: &Recorded| it.directions().once && approves_all(it, &question.capabilities);
        let id = replaceable_id(SHARED_PREFIX, question, self.circumstances, was_for_once);
        let rounded = Timestamp::from_millis(now.millis() - now.millis().rem_euclid(DATED_EVERY_MILLIS));
        let mut requested_at = rounded.max(self.known_since);
        if let Some(answer) =
            closing_answer(&self.request(question, id.clone(), requested_at, false), self.circumstances)
        {
            requested_at = answer.closes_until().plus(Timestamp::TICK);
        }
        let is_taken = |at| {
            let escalation = EscalationId::of(&question.namespace_id, &id, at);
            let is_decided = |id| ledger.is_some_and(|ledger| ledger.contains_key(&id));
            is_decided(escalation) || is_decided(escalation.for_human_grant()) || self.log.spends.is_spent(escalation)
        };
        while is_taken(requested_at) && requested_at < Timestamp::MAX {
            requested_at = requested_at.plus(Timestamp::TICK);
        }
        self.request(question, id, requested_at, false)
    }

    /// The same asking, to be shown to its owner at once.
    pub fn for_the_owner(&self, request: CapabilityRequest) -> CapabilityRequest {
        CapabilityRequest { metadata: Some(CapabilityRequest::call_metadata(self.call_id, false)), ..request }
    }

    fn request(&self, question: &PrecedentKey, id: Id, requested_at: Timestamp, is_covered: bool) -> CapabilityRequest {
        let PrecedentKey { namespace_id, owner, requester, purpose, capabilities } = question.clone();
        let window = Window::default().ending_by(requested_at.plus(self.limits.request_lifetime));
        let constraints = Some(Constraints { window, max_uses: Some(Count::LEAST), ..Constraints::default() });
        let metadata = Some(CapabilityRequest::call_metadata(self.call_id, is_covered));
        CapabilityRequest {
            id,
            namespace_id,
            requester,
            owner,
            capabilities,
            purpose,
            requested_at,
            constraints,
            metadata,
        }
    }
}

/// Whether a request id has the form that the gate gives its own.
pub fn is_the_gates_request_id(id: &str) -> bool {
    let digits = id.strip_prefix(OWN_PREFIX).or_else(|| id.strip_prefix(SHARED_PREFIX));
    digits.is_some_and(|it| const_hex::decode_to_array::<_, 16>(it).is_ok())
}
