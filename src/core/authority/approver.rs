//! Who may give an approval.

use super::{Code, Hold, Rules};
use crate::contract::{ActionSet, Address, Answer, Capability, Cause, Parties};

/// Whether whoever gave an answer would pass as the approver of all that its question asks.
pub(super) fn could_have_approved(answer: &Answer, rules: &Rules) -> bool {
    let has_the_role = |decider| may_approve_all(decider, &answer.key.capabilities, rules);
    wrong_approver(answer, rules).is_none()
        && (!rules.has_roles() || answer.decided_by.as_ref().is_some_and(has_the_role))
}

/// Whether an approval is from someone else than the owner, who may not approve what it does.
pub(super) fn is_not_the_givers(answer: &Answer, rules: &Rules) -> bool {
    let Some(approval) = answer.outcome.approval() else { return false };
    let other = answer.decided_by.as_ref().filter(|decider| **decider != answer.key.owner);
    let lacks_the_role = |decider| rules.has_roles() && !may_approve_all(decider, &approval.capabilities, rules);
    wrong_approver(answer, rules).is_some() || other.is_some_and(lacks_the_role)
}

/// Whether the policy's roles let a person approve the whole of `width`. Without roles, they let nobody.
pub(crate) fn may_approve_all(person: &Address, width: &[Capability], rules: &Rules) -> bool {
    let Some(policy) = &rules.policy else { return false };
    width.iter().all(|asked| policy.may_approve(person, asked) == Some(ActionSet::all(asked)))
}

pub(super) fn wrong_approver(cited: &Answer, rules: &Rules) -> Option<Hold> {
    let Parties { owner, requester, .. } = Parties::from(&cited.key);
    let decider = cited.decided_by.as_ref().filter(|decider| *decider != owner)?;
    let is_another_person = matches!((owner, decider), (Address::Human(_), Address::Human(_)));
    let message = if decider.folded() == requester.folded() {
        format!("{decider} approved their own request, {}.", cited.request_id)
    } else if !rules.has_roles() && (is_another_person || rules.keys.is_some()) {
        // A person answers for themselves. Nor is a key permission: anyone who has one could approve for every group.
        format!("{decider} is not the owner, and no policy names other reviewers.")
    } else {
        return None;
    };
    Some(Code::ApproverNotAuthorized.because(message).ending(Cause::AnswerUntrusted))
}
