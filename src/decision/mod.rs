//! The one pure function that the stream, `check` and `replay` share.

mod records;
mod verdict;

pub use records::Decision;
pub use verdict::{Outcome, Verdict};

use crate::admission::{Admission, Admitted, Cited, Reason, check_form, check_rules};
use crate::authority::{self, Case, Circumstances};
use crate::contract::{self, Digest, Proposal};
use crate::evidence::{Answers, Recorded, Standing};

/// Judges one proposal: admission, then authority, then the records that a decision publishes.
pub fn decide(proposal: &Proposal, circumstances: &Circumstances) -> Verdict {
    let key_digest = proposal.request.key_digest();
    let (admission, outcome) = match admit(proposal, key_digest, circumstances.answers) {
        Err(reason) => (Admission::Inadmissible(reason), Outcome::Inadmissible(reason)),
        Ok((admitted, cited)) => {
            let latest = circumstances.answers.latest_to_question(key_digest);
            let case = Case { proposal, key_digest, admitted: &admitted, cited: &cited, latest: &latest };
            let holds = authority::holds(&case, circumstances);
            let outcome = match holds.is_empty() {
                true => Outcome::Decided(Box::new(Decision::new(&case, circumstances))),
                false => Outcome::Held(holds),
            };
            (Admission::Admitted(admitted), outcome)
        }
    };
    Verdict {
        escalation_id: proposal.request.escalation_id(),
        request_id: proposal.request.id.clone(),
        matcher: proposal.matcher().clone(),
        key_digest,
        admission,
        outcome,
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
        .map(|it| Cited { key: &it.key, identical: it.key_digest() == key_digest, approval: it.outcome.approval() })
        .collect();
    Ok((check_rules(proposal, ids, &cited)?, loaded))
}
