//! The one pure function that the service, `check`, `explain` and `replay` share.

mod records;
mod verdict;

use std::rc::Rc;

pub use records::Decision;
pub use verdict::{Outcome, Verdict};

use crate::admission::{Admission, Admitted, Cited, Reason, check_form, check_rules};
use crate::authority::{self, Case, Circumstances, Code};
use crate::contract::{AnswerOutcome, Approval, CapabilityRequest, Digest, EscalationId, Id, Proposal};
use crate::evidence::{Evidence, Recorded, Standing};

/// Judges one proposal: admission, then authority, then the records that a decision publishes.
pub fn decide(proposal: &Proposal, circumstances: &Circumstances) -> Verdict {
    decide_escalation(proposal.request.escalation_id(), proposal, &circumstances.evidence(), circumstances)
}

/// [`decide`], for a caller that has the id of the proposal's escalation already, or that will read
/// [`Circumstances::evidence`] again.
pub(crate) fn decide_escalation(
    id: EscalationId,
    proposal: &Proposal,
    evidence: &Evidence,
    circumstances: &Circumstances,
) -> Verdict {
    let verdict = decide_by_rules_in_force(id, proposal, evidence, circumstances);
    let draft = circumstances.rules.draft.as_deref().filter(|_| verdict.outcome.is_decided());
    let by_draft = draft.map(|rules| {
        let circumstances = Circumstances { rules, ..*circumstances };
        decide_by_rules_in_force(id, proposal, &circumstances.evidence(), &circumstances)
    });
    by_draft.filter(|by_draft| !by_draft.outcome.is_decided()).unwrap_or(verdict)
}

/// The verdict on a proposal whose escalation has been decided before. Authority is asked only if it could show.
pub(crate) fn judge_repeat(
    id: EscalationId,
    proposal: &Proposal,
    evidence: &Evidence,
    circumstances: &Circumstances,
) -> Verdict {
    let rules = circumstances.rules;
    let is_shadow = rules.policy.as_ref().is_some_and(|policy| policy.is_shadow(proposal.matcher().handle()));
    if is_shadow || rules.draft.is_some() {
        let mut verdict = decide_escalation(id, proposal, evidence, circumstances);
        verdict.mark_duplicate();
        return verdict;
    }
    let key_digest = proposal.request.key_digest();
    let admission = match admit(proposal, key_digest, evidence) {
        Ok((admitted, _)) => Admission::Admitted(admitted),
        Err(reason) => Admission::Inadmissible(reason),
    };
    let (request_id, matcher) = (proposal.request.id.clone(), proposal.matcher().clone());
    Verdict { escalation_id: id, request_id, matcher, key_digest, admission, outcome: Outcome::Duplicate }
}

fn decide_by_rules_in_force(
    id: EscalationId,
    proposal: &Proposal,
    evidence: &Evidence,
    circumstances: &Circumstances,
) -> Verdict {
    let mut verdict = admit_and_find_holds(id, proposal, evidence, circumstances);
    let Some(policy) = &circumstances.rules.policy else { return verdict };
    let matcher = proposal.matcher().handle();
    if verdict.outcome.is_decided() && policy.samples(matcher, verdict.escalation_id) {
        let message = format!(
            "It would have been {}, but a sample of this matcher's decisions is left to humans.",
            verdict.outcome.name()
        );
        verdict.outcome = Outcome::Held(vec![Code::SampledForReview.because(message)]);
    }
    if matches!(verdict.admission, Admission::Admitted(_)) && policy.is_shadow(matcher) {
        verdict.outcome = Outcome::Shadowed(Box::new(verdict.outcome));
    }
    verdict
}

fn admit_and_find_holds(
    escalation_id: EscalationId,
    proposal: &Proposal,
    evidence: &Evidence,
    circumstances: &Circumstances,
) -> Verdict {
    let request = &proposal.request;
    let key_digest = request.key_digest();
    let (admission, outcome) = match admit(proposal, key_digest, evidence) {
        Err(reason) => {
            let held = authority::incomplete(evidence).map(|hold| Outcome::Held(vec![hold]));
            (Admission::Inadmissible(reason), held.unwrap_or(Outcome::Inadmissible(reason)))
        }
        Ok((admitted, cited)) => {
            let granted = admitted.granted().map(|admitted| shortened(admitted, request, circumstances));
            let case = Case {
                parties: request.into(),
                request_id: &request.id,
                requested_at: request.requested_at,
                purpose: &request.purpose,
                key_digest,
                matcher: Some(proposal.matcher().handle()),
                r#match: admitted.marker().r#match,
                cited: &cited,
                latest: &evidence.latest_to_question(key_digest),
                granted: granted.as_ref(),
                proposal: Some(proposal),
            };
            let holds = authority::holds(&case, evidence, circumstances);
            let outcome = match holds.is_empty() {
                true => Outcome::Decided(Box::new(Decision::new(escalation_id, &admitted, &case, circumstances))),
                false => Outcome::Held(holds),
            };
            (Admission::Admitted(admitted), outcome)
        }
    };
    let (request_id, matcher) = (request.id.clone(), proposal.matcher().clone());
    Verdict { escalation_id, request_id, matcher, key_digest, admission, outcome }
}

fn admit(
    proposal: &Proposal,
    key_digest: Digest,
    evidence: &Evidence,
) -> Result<(Admitted, Vec<Rc<Recorded>>), Reason> {
    let ids = check_form(proposal)?;
    let load = |id: &Id| match evidence.standing(&proposal.request.namespace_id, id) {
        Standing::Sure(answer) if answer.outcome != AnswerOutcome::Withdrawn => Ok(answer),
        _ => Err(Reason::PrecedentUnavailable),
    };
    let loaded = ids.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let cited: Vec<_> = loaded
        .iter()
        .map(|it| Cited {
            key: &it.key,
            identical: it.is_to_question_of(&proposal.request, key_digest),
            approval: it.outcome.approval(),
        })
        .collect();
    Ok((check_rules(proposal, ids, &cited)?, loaded))
}

/// What was admitted, within the request's own bounds and the lifetime of a grant.
fn shortened(admitted: &Approval, request: &CapabilityRequest, circumstances: &Circumstances) -> Approval {
    let mut granted = admitted.clone();
    // A request whose bounds are over, or can't be met, is held for that.
    let asked = request.constraints.as_ref().filter(|asked| !asked.window.has_expired(circumstances.now));
    if let Some(tightest) = asked.and_then(|asked| granted.constraints.intersection(asked)) {
        granted.constraints = tightest;
    }
    let end = circumstances.now.plus(circumstances.rules.max_grant_lifetime);
    granted.constraints.window = granted.constraints.window.ending_by(end);
    granted
}
