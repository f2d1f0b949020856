//! The matcher that anyone could write: repeat the owner's latest answer to the identical question.
//!
//! It shows what a real matcher adds. It lives here because the service itself never searches.

use crate::authority::Rules;
use crate::contract::{Answer, AnswerOutcome, CapabilityRequest, Digest, Marker, Proposal, Proposed};
use crate::evidence::Evidence;

/// Its name, in `--baseline` and in the proposals that it makes.
pub(super) const NAME: &str = "exact-match";

/// It faces no policy, since none delegates anything to it. That also keeps it the same measure in every report.
pub(super) fn rules(rules: &Rules) -> Rules {
    Rules { policy: None, ..rules.clone() }
}

pub(super) fn propose(request: CapabilityRequest, question: Digest, evidence: &Evidence) -> Option<Proposal> {
    let latest = evidence.latest_to_question(question);
    let latest = latest.iter().filter_map(|standing| standing.answer()).min_by_key(|answer| &answer.request_id)?;
    let proposed = match &latest.outcome {
        AnswerOutcome::Approved(approval) => Proposed::Allow(approval.capabilities.to_vec().try_into().ok()?),
        AnswerOutcome::Refused => Proposed::Deny,
        AnswerOutcome::Withdrawn => return None,
    };
    Some(Proposal {
        request,
        cited_request_ids: vec![latest.request_id.clone()].try_into().ok()?,
        proposed,
        marker: Marker { matcher: NAME.parse().ok()? },
        trace_id: None,
        proposed_at: None,
        cited_versions: None,
    })
}

/// The request that an answer resolved. When it was asked is not recorded, so it is dated at the answer.
pub(super) fn request_behind(answer: Answer) -> CapabilityRequest {
    let key = answer.key;
    CapabilityRequest {
        id: answer.request_id,
        namespace_id: key.namespace_id,
        requester: key.requester,
        owner: key.owner,
        capabilities: key.capabilities,
        purpose: key.purpose,
        requested_at: answer.decided_at,
        constraints: None,
        metadata: None,
    }
}
