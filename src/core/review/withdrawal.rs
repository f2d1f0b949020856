//! Taking an answer back: which answer, by whom and with what date.

use super::visibility::may_see;
use crate::authority::{Rules, is_dated_ahead, may_approve_all};
use crate::contract::{Address, Answer, AnswerOutcome, CapabilityRequest, Timestamp};
use crate::evidence::{Evidence, Recorded, Standing};

/// The answer that stands for a request id, if it counts. Whoever can write the topic could have written any other.
pub fn authoritative_answer(namespace_id: &str, request_id: &str, evidence: &Evidence) -> Option<Standing> {
    let standing = evidence.standing(namespace_id, request_id);
    standing.answer().is_some_and(|answer| evidence.is_authoritative(answer)).then_some(standing)
}

/// Whether there is nothing left to withdraw. An answer in doubt counts as a refusal, whatever it says.
pub fn is_withdrawn(standing: &Standing) -> bool {
    matches!(standing, Standing::Sure(answer) if answer.outcome == AnswerOutcome::Withdrawn)
}

/// Whether a person who reviews `request` may withdraw the answer that stands for its id.
pub(super) fn may_withdraw(person: &Address, answer: &Recorded, request: &CapabilityRequest, rules: &Rules) -> bool {
    // A withdrawal repeats its question, so one of another question would show that to the reviewer.
    let is_this_question = || answer.is_to_question(request.key_digest());
    may_see(person, answer) || (is_this_question() && may_approve_all(person, &answer.key.capabilities, rules))
}

/// The unsigned record that takes `answer` back, or why none can.
pub fn withdrawal_of(answer: &Answer, by: &Address, now: Timestamp) -> Result<Answer, String> {
    // It must outrank the answer even if that one's clock was ahead of ours.
    let decided_at = now.max(answer.decided_at.plus(Timestamp::TICK));
    // Dated further ahead, it would also outrank every good answer until then.
    if is_dated_ahead(decided_at, now) {
        return Err(format!(
            "The answer is dated {}, over 5 minutes ahead, so no withdrawal can outrank it. \
             To be rid of it sooner, have its record deleted from the resolved topic.",
            answer.decided_at
        ));
    }
    Ok(Answer {
        request_id: answer.request_id.clone(),
        key: answer.key.clone(),
        outcome: AnswerOutcome::Withdrawn,
        decided_at,
        decided_by: Some(by.clone()),
        attestation: None,
        metadata: None,
    })
}
