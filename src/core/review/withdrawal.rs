//! Taking an answer back: which answer, by whom, with what date, and what goes with it.

use super::visibility::may_see;
use crate::authority::{Circumstances, Rules, ending, is_dated_ahead, may_approve_all};
use crate::contract::{
    Address, Answer, AnswerOutcome, CapabilityRequest, DecisionState, LedgerEntry, Parties, Region, Timestamp,
};
use crate::evidence::{Answers, Evidence, Recorded, Standing};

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
    let is_this_question = answer.key_digest() == request.key_digest();
    may_see(person, answer) || (is_this_question && may_approve_all(person, &answer.key.capabilities, rules))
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

/// Those of `decisions` that a withdrawal would undo: the grants that would end, and the denials that would reopen.
///
/// Each that it may bear on goes through [`ending`]. The table is too large to copy, so that is given the answers
/// that decide the matter: the cited ones, the latest to the withdrawn question, and the withdrawal.
pub fn going_with<'a>(
    withdrawal: &Answer,
    decisions: impl IntoIterator<Item = &'a LedgerEntry>,
    circumstances: &Circumstances,
) -> Vec<&'a LedgerEntry> {
    let parties = Parties::from(&withdrawal.key);
    let question = withdrawal.key.digest();
    let can_be_undone = |entry: &LedgerEntry| match entry.state(circumstances.now) {
        DecisionState::Live => true,
        DecisionState::Denied => entry.can_reopen(circumstances.rules.fresh_from(circumstances.now)),
        DecisionState::Expired | DecisionState::Revoked => false,
    };
    let cites_it = |entry: &LedgerEntry| entry.cited_request_ids().contains(&withdrawal.request_id);

    // Judging again is slow, and a withdrawal bears only on its own question and on what that overlaps.
    let left_out: Vec<_> = withdrawal.key.capabilities.iter().map(|it| Region::refused(it, parties.owner)).collect();
    let is_near = |entry: &LedgerEntry| {
        let granted = entry.granted.iter().flat_map(|granted| granted.capabilities.iter());
        let mut regions = granted.map(|granted| Region::of(granted, &entry.owner));
        entry.basis.key_digest == question
            || entry.basis.request_id == withdrawal.request_id
            || (entry.parties().folded() == parties.folded()
                && regions.any(|region| left_out.iter().any(|it| !it.overlap(&region).is_empty())))
    };

    let latest = circumstances.evidence().latest_to_question(question);
    // Signatures were checked when each was decided, and would be most of the work.
    let rules = Rules { keys: None, ..circumstances.rules.clone() };
    let would_end = |entry: &LedgerEntry| {
        let evidence = circumstances.evidence();
        let cited = entry.cited_request_ids().iter().map(|id| evidence.standing(&entry.namespace_id, id));
        let before = cited.chain(latest.iter().cloned()).filter_map(|it| it.answer().map(|it| Answer::clone(it)));
        let after: Answers = before.chain([withdrawal.clone()]).collect();
        ending(entry, &Circumstances { answers: &after, rules: &rules, ..*circumstances }, false).is_some()
    };
    let open =
        decisions.into_iter().filter(|entry| entry.namespace_id == *parties.namespace_id && can_be_undone(entry));
    open.filter(|entry| cites_it(entry) || (is_near(entry) && would_end(entry))).collect()
}
