//! The one pure function that the stream, `check` and `replay` share.

mod records;
mod verdict;

pub use records::Decision;
pub use verdict::{Outcome, Verdict};

use crate::admission::{Admission, Admitted, Cited, Reason, check_form, check_rules};
use crate::authority::{self, Case, Circumstances, Code};
use crate::contract::{self, Digest, Proposal};
use crate::evidence::{Answers, Recorded, Standing};

/// Judges one proposal: admission, then authority, then the records that a decision publishes.
pub fn decide(proposal: &Proposal, circumstances: &Circumstances) -> Verdict {
    let Rehearsal { mut verdict, sampled, shadow } = rehearse(proposal, circumstances);
    if sampled {
        let message = format!(
            "It would have been {}, but a sample of this matcher's decisions is left to humans.",
            verdict.outcome.name()
        );
        verdict.outcome = Outcome::Held(vec![Code::SampledForReview.because(message)]);
    }
    if shadow {
        verdict.outcome = Outcome::Shadowed(Box::new(verdict.outcome));
    }
    if circumstances.rules.disclose && matches!(verdict.outcome, Outcome::Held(_) | Outcome::Inadmissible(_)) {
        verdict.review = Some(Box::new(verdict.review_for(proposal, &proposal.request.owner, circumstances)));
    }
    verdict
}

/// A proposal judged on its merits, and what [`decide`] would then do with it. Never publish one.
#[derive(Clone, Debug, PartialEq)]
pub struct Rehearsal {
    /// The verdict if its matcher were enforced and nothing were sampled.
    pub verdict: Verdict,
    /// It is a decision that [`decide`] holds with `sampled_for_review`.
    pub sampled: bool,
    /// It was admitted, and its matcher is in shadow mode.
    pub shadow: bool,
}

/// The first step of [`decide`], for evaluating a matcher.
pub fn rehearse(proposal: &Proposal, circumstances: &Circumstances) -> Rehearsal {
    let verdict = judge(proposal, circumstances);
    let (policy, matcher) = (circumstances.rules.policy.as_deref(), proposal.matcher().handle());
    let sampled = matches!(verdict.outcome, Outcome::Decided(_))
        && policy.is_some_and(|policy| policy.samples(matcher, verdict.escalation_id));
    let shadow =
        matches!(verdict.admission, Admission::Admitted(_)) && policy.is_some_and(|policy| policy.is_shadow(matcher));
    Rehearsal { verdict, sampled, shadow }
}

fn judge(proposal: &Proposal, circumstances: &Circumstances) -> Verdict {
    let (escalation_id, key_digest) = (proposal.request.escalation_id(), proposal.request.key_digest());
    let (admission, outcome) = match admit(proposal, key_digest, circumstances.answers) {
        Err(reason) => (Admission::Inadmissible(reason), Outcome::Inadmissible(reason)),
        Ok((admitted, cited)) => {
            let latest = circumstances.answers.latest_to_request(&proposal.request, key_digest, &cited);
            let case = Case { proposal, key_digest, admitted: &admitted, cited: &cited, latest: &latest };
            let holds = authority::holds(&case, circumstances);
            let outcome = match holds.is_empty() {
                true => Outcome::Decided(Box::new(Decision::new(escalation_id, &case, circumstances))),
                false => Outcome::Held(holds),
            };
            (Admission::Admitted(admitted), outcome)
        }
    };
    Verdict {
        escalation_id,
        request_id: proposal.request.id.clone(),
        matcher: proposal.matcher().clone(),
        key_digest,
        admission,
        outcome,
        review: None,
    }
}

fn admit(proposal: &Proposal, key_digest: Digest, answers: &Answers) -> Result<(Admitted, Vec<Recorded>), Reason> {
    let ids = check_form(proposal)?;
    let load = |id: &contract::Id| match answers.standing(&proposal.request.namespace_id, id) {
        Standing::Sure(answer) if answer.outcome != contract::Outcome::Withdrawn => Ok(answer),
        _ => Err(Reason::PrecedentUnavailable),
    };
    let loaded = ids.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let cited: Vec<_> = loaded
        .iter()
        .map(|it| Cited {
            key: &it.key,
            identical: it.is_to(&proposal.request, key_digest),
            approval: it.outcome.approval(),
        })
        .collect();
    Ok((check_rules(proposal, ids, &cited)?, loaded))
}
