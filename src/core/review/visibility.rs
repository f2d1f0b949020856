//! Who sees what. An answer is its owner's and its giver's. Anyone else learns only that something speaks against.

use crate::authority::{Code, Hold, Layer};
use crate::contract::{Address, Answer, Capability, CapabilityRequest};
use crate::decision::Verdict;

/// Said in place of the answers that a reviewer may not see.
pub const UNSEEN_OBJECTION: &str = "An earlier answer that you may not see speaks against this.";

/// Whether `person` may be shown an answer: they own it, or gave it.
pub fn may_see(person: &Address, answer: &Answer) -> bool {
    answer.key.owner == *person || answer.decided_by.as_ref() == Some(person)
}

/// A verdict's holds as `reviewer` may read them. For anyone but the owner, one hold stands in for all of those that
/// tell of answers or grants.
pub fn holds_for(reviewer: &Address, request: &CapabilityRequest, verdict: &Verdict) -> Vec<Hold> {
    let all = verdict.outcome.holds();
    let may_read = |hold: &&Hold| *reviewer == request.owner || tells_only_of_rules(hold, request);
    let mut holds: Vec<_> = all.iter().filter(may_read).cloned().collect();
    if holds.len() < all.len() {
        holds.push(Code::EvidenceConflict.because("Something that you may not see speaks against the proposal."));
    }
    holds
}

/// It lists what is safe, so that a new kind of hold starts out hidden.
fn tells_only_of_rules(hold: &Hold, request: &CapabilityRequest) -> bool {
    // A matcher takes any other place from an answer.
    let was_asked = |part: &Capability| {
        request.capabilities.iter().any(|asked| (&asked.resource, asked.scope) == (&part.resource, part.scope))
    };
    let is_of_rules = matches!(hold.layer, Layer::Capability | Layer::Permission)
        || matches!(
            hold.code,
            Code::OutsideDelegation | Code::SampledForReview | Code::RequestStale | Code::MatcherRevoked
        );
    is_of_rules && hold.part.as_deref().is_none_or(was_asked)
}
