//! `builtin-exact-v1`: repeat the owner's latest answer to the identical question.

use super::Builtin;
use crate::contract::{AnswerOutcome, CapabilityRequest, Proposal, Proposed};
use crate::evidence::{Evidence, Standing};

pub(super) fn repeat_latest(request: &CapabilityRequest, evidence: &Evidence) -> Option<Proposal> {
    let latest = evidence.latest_to_question(request.key_digest());
    let latest = latest.iter().filter_map(Standing::answer).min_by_key(|answer| &answer.request_id)?;
    let proposed = match &latest.outcome {
        AnswerOutcome::Approved(approval) => Proposed::Allow(approval.capabilities.with_min().ok()?),
        AnswerOutcome::Refused => Proposed::Deny,
        AnswerOutcome::Withdrawn => return None,
    };
    Builtin::Exact.citing(request, latest, proposed)
}
