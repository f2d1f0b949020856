//! The approval layer: is this what the owner would say?
//!
//! A matcher chooses what to cite, so the answers that it left out are read too.

use super::rules::CLOCK_SKEW;
use super::{Case, Circumstances, Code, Hold};
use crate::contract::{Approval, Outcome};
use crate::evidence::Standing;

pub(super) fn judge(case: &Case, circumstances: &Circumstances, holds: &mut Vec<Hold>) {
    let request = &case.proposal.request;
    let granted = case.admitted.granted();
    for cited in case.cited.iter().filter(|cited| !cited.is_human()) {
        holds.push(Code::ApprovalNotHuman.because(format!("No human gave the answer to {}.", cited.request_id)));
    }
    if granted.is_some()
        && let Some(origin) = circumstances.answers.unreadable_for(&request.owner)
    {
        holds.push(Code::EvidenceUnreadable.because(format!(
            "The answer at partition {} offset {} can't be read, and may be a refusal by this owner.",
            origin.partition, origin.offset
        )));
    }

    let mut conflict = |message| holds.push(Code::EvidenceConflict.because(message));
    if let Some(latest) = case.latest.iter().find(|latest| !backs(latest, granted)) {
        conflict(format!("The owner's latest answer to this very question does not back it: {}.", summary(latest)));
    }
    match granted {
        Some(granted) => later_refusals(case, granted, circumstances).for_each(&mut conflict),
        None if case.cited.iter().any(|cited| cited.outcome == Outcome::Refused) => {}
        None => conflict("The deny cites no refusal.".to_owned()),
    }
    for cited in case.cited.iter().filter(|cited| cited.decided_at > circumstances.now.plus(CLOCK_SKEW)) {
        conflict(format!("The answer to {} is dated {}, in the future.", cited.request_id, cited.decided_at));
    }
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

fn later_refusals(case: &Case, granted: &Approval, circumstances: &Circumstances) -> impl Iterator<Item = String> {
    let request = &case.proposal.request;
    let newest_approval = case.cited.iter().map(|cited| cited.decided_at).max();
    granted.capabilities.iter().filter_map(move |capability| {
        let refusal = circumstances.answers.refusal_overlapping(
            &request.namespace_id,
            &request.owner,
            &request.requester,
            capability,
            newest_approval?,
        )?;
        Some(format!("Since the cited approval the owner has refused part of {capability}: {}.", summary(&refusal)))
    })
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
