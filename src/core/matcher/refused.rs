//! `builtin-refused-v1`: deny a request that lies wholly inside a refusal for the same parties, whatever its purpose.
//!
//! Paths are compared exactly. The loose reading is for holding an allow, and would deny what nobody refused.

use super::Builtin;
use crate::contract::{AnswerOutcome, Capability, CapabilityRequest, Proposal, Proposed, Region};
use crate::evidence::{Evidence, Stance};

/// Cites the newest such refusal. If the owner has approved the request since, the judgement holds the deny.
pub(super) fn propose(request: &CapabilityRequest, evidence: &Evidence) -> Option<Proposal> {
    let first = Region::of(request.capabilities.first()?, &request.owner);
    let refusal = evidence.near(Stance::Refuses, request.into(), &first).find(|answer| {
        answer.outcome == AnswerOutcome::Refused
            && Capability::all_within(&request.capabilities, &answer.key.capabilities, &request.owner)
    })?;
    Builtin::Refused.citing(request, &refusal, Proposed::Deny)
}
