//! The approval layer: is this what the owner would say?
//!
//! A matcher chooses what to cite, so the answers that it left out are read too.

use super::rules::CLOCK_SKEW;
use super::{Case, Circumstances, Code, Hold};
use crate::contract::{Approval, Outcome, Timestamp};
use crate::evidence::{Parties, Recorded, Standing};

pub(super) fn judge(case: &Case, circumstances: &Circumstances, holds: &mut Vec<Hold>) {
    let request = &case.proposal.request;
    let granted = case.admitted.granted();
    for cited in case.cited {
        if !cited.is_human() {
            holds.push(Code::ApprovalNotHuman.because(format!("No human gave the answer to {}.", cited.request_id)));
        }
        if let Err(fault) = circumstances.rules.verify(cited) {
            holds.push(Code::ApprovalUnsigned.because(format!("The answer to {} {fault}.", cited.request_id)));
        }
    }
    holds.extend(case.latest.iter().find_map(|latest| against_latest(latest, case, circumstances)));
    match granted {
        Some(granted) => judge_allow(request.into(), granted, case.cited, circumstances, holds),
        None if case.cited.iter().any(|cited| cited.outcome == Outcome::Refused) => {}
        None => holds.push(Code::EvidenceConflict.because("The deny cites no refusal.")),
    }
    holds.extend(dated_ahead(case.cited, circumstances.now));
}

fn against_latest(latest: &Standing, case: &Case, circumstances: &Circumstances) -> Option<Hold> {
    let fault = if backs(latest, case.admitted.granted()) {
        circumstances.rules.keys.as_ref()?;
        // A cited answer's signature has been checked already.
        let uncited =
            latest.answer().filter(|answer| case.cited.iter().all(|it| it.request_id != answer.request_id))?;
        circumstances.rules.verify(uncited).err()?.to_string()
    } else {
        "does not back it".to_owned()
    };
    let message = format!("The owner's latest answer to this very question {fault}: {}.", summary(latest));
    Some(Code::EvidenceConflict.because(message))
}

/// What speaks against an allow beyond its own question. A refusal counts whether it is signed or not.
pub(super) fn judge_allow(
    parties: Parties,
    granted: &Approval,
    approvals: &[Recorded],
    circumstances: &Circumstances,
    holds: &mut Vec<Hold>,
) {
    let (Circumstances { answers, rules, .. }, owner) = (circumstances, parties.owner);
    if let Some(origin) = answers.unreadable_for(owner) {
        holds.push(Code::EvidenceUnreadable.because(format!(
            "The answer at partition {} offset {} can't be read, and may be a refusal by this owner.",
            origin.partition, origin.offset
        )));
    }
    // A key is not permission: without this, anyone who has one could approve for every owner.
    if rules.keys.is_some()
        && !rules.has_roles()
        && let Some(other) = approvals.iter().filter_map(|it| it.decided_by.as_ref()).find(|decider| *decider != owner)
    {
        let message = format!("{other} is not the owner, and no policy names other reviewers.");
        holds.push(Code::ApproverNotAuthorized.because(message));
    }
    let Some(since) = approvals.iter().map(|approval| approval.decided_at).max() else { return };
    for capability in granted.capabilities.iter() {
        if let Some(refusal) = answers.refusal_overlapping(parties, capability, since) {
            holds.push(Code::EvidenceConflict.because(format!(
                "Since the cited approval the owner has refused part of {capability}: {}.",
                summary(&refusal)
            )));
        }
    }
}

pub(super) fn dated_ahead(cited: &[Recorded], now: Timestamp) -> impl Iterator<Item = Hold> {
    cited.iter().filter(move |cited| cited.decided_at > now.plus(CLOCK_SKEW)).map(|cited| {
        let message = format!("The answer to {} is dated {}, in the future.", cited.request_id, cited.decided_at);
        Code::EvidenceConflict.because(message)
    })
}

/// Whether an answer backs an allow of `granted`, or a deny if that is `None`.
pub(super) fn backs(standing: &Standing, granted: Option<&Approval>) -> bool {
    match (standing, granted) {
        (Standing::Sure(answer), Some(granted)) => {
            answer.outcome.approval().is_some_and(|approval| approval.contains(granted, &answer.key.owner))
        }
        (Standing::Sure(answer), None) => answer.outcome == Outcome::Refused,
        (Standing::Doubtful(_), granted) => granted.is_none(),
        (Standing::Absent, _) => false,
    }
}

pub(super) fn summary(standing: &Standing) -> String {
    match standing {
        Standing::Absent => "there is no answer".to_owned(),
        Standing::Doubtful(answer) => {
            format!("the answer to {} is in doubt, and counts as a refusal", answer.request_id)
        }
        Standing::Sure(answer) => {
            let said = format!("{} was {} at {}", answer.request_id, answer.outcome.name(), answer.decided_at);
            match answer.outcome.approval() {
                Some(approval) => format!("{said} for {approval}"),
                None => said,
            }
        }
    }
}
