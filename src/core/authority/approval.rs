//! The approval layer: may each cited answer be relied on, and are all the owner's answers there to be read?

use super::approver::wrong_approver;
use super::{CLOCK_SKEW, Case, Circumstances, Code, Hold, Rules};
use crate::contract::{Approval, Cause, Parties, Timestamp};
use crate::evidence::{Evidence, Origin, Recorded};

pub(super) fn add_approval_holds(
    case: &Case,
    evidence: &Evidence,
    circumstances: &Circumstances,
    holds: &mut Vec<Hold>,
) {
    let rules = circumstances.rules;
    for cited in case.cited {
        let id = &cited.request_id;
        if !cited.is_human() {
            holds.push(Code::ApprovalNotHuman.because(format!("No human gave the answer to {id}.")).about(cited));
        }
        if let Err(fault) = evidence.verify(cited) {
            holds.push(Code::ApprovalUnsigned.because(format!("The answer to {id} {fault}.")).about(cited));
        }
        if let Some(granted) = case.granted {
            let found = [wrong_approver(cited, rules), counted(cited, granted, rules), too_old(cited, circumstances)];
            holds.extend(found.into_iter().flatten().map(|hold| hold.about(cited)));
        }
    }
    if case.granted.is_some() {
        holds.extend(new_interpretation(case, rules));
        holds.extend(unreadable_objection(case, evidence).or_else(|| unreadable(case, evidence)));
        holds.extend(missing(case, circumstances));
    }
}

fn counted(cited: &Recorded, granted: &Approval, rules: &Rules) -> Option<Hold> {
    if cited.directions().once {
        return Some(Code::ApprovalCounted.because(format!("The approval of {} was for once only.", cited.request_id)));
    }
    let uses = cited.outcome.approval()?.constraints.max_uses?.get();
    let may_repeat = rules.policy.as_ref().is_some_and(|policy| policy.may_repeat_counted(&granted.capabilities));
    (!may_repeat).then(|| {
        Code::ApprovalCounted.because(format!(
            "The approval of {} has maxUses {uses}, which the human's own grant has spent. \
             Only a pattern under [reuse] counted in the policy lets it be repeated.",
            cited.request_id
        ))
    })
}

fn too_old(cited: &Recorded, circumstances: &Circumstances) -> Option<Hold> {
    let max_age = circumstances.rules.policy.as_ref()?.max_answer_age()?;
    (cited.decided_at < circumstances.now.minus(max_age)).then(|| {
        Code::AnswerTooOld.because(format!(
            "The answer to {} is dated {}, more than {} ago.",
            cited.request_id,
            cited.decided_at,
            humantime::format_duration(max_age)
        ))
    })
}

fn new_interpretation(case: &Case, rules: &Rules) -> Option<Hold> {
    let is_new = !case.cited.is_empty() && case.cited.iter().all(|cited| cited.key.purpose != *case.purpose);
    (is_new && rules.policy.as_ref()?.holds_new_purposes()).then(|| {
        Code::NewInterpretation.because(format!("No cited approval was given for the purpose \"{}\".", case.purpose))
    })
}

fn unreadable(case: &Case, evidence: &Evidence) -> Option<Hold> {
    evidence.unreadable_for(case.parties.owner).map(cannot_read)
}

fn cannot_read(origin: Origin) -> Hold {
    Code::EvidenceUnreadable.because(format!(
        "The answer at partition {} offset {} can't be read, and may be a refusal by this owner.",
        origin.partition, origin.offset
    ))
}

/// A record that names the owner and may be a "no" ends the grants from before it. The machine issues none while it
/// stands, so those are all of the machine's. A human's is spared if no clock could have given the approval first.
fn unreadable_objection(case: &Case, evidence: &Evidence) -> Option<Hold> {
    let approved_at = case.cited.iter().map(|cited| cited.decided_at).min();
    objection_after(approved_at.filter(|_| case.matcher.is_none()), case.parties, evidence)
}

/// The hold for an unreadable "no" that may have been given after an approval, or at any time without one.
pub(super) fn objection_after(approved_at: Option<Timestamp>, parties: Parties, evidence: &Evidence) -> Option<Hold> {
    let origin = evidence.unreadable_objection(parties)?;
    let latest_time = Timestamp::from_millis(origin.written_at).plus(CLOCK_SKEW);
    let is_approved_since = origin.written_at > 0 && approved_at > Some(latest_time);
    (!is_approved_since).then(|| cannot_read(origin).ending(Cause::AnswerUnreadable))
}

fn missing(case: &Case, circumstances: &Circumstances) -> Option<Hold> {
    circumstances.missing?.covers(case.parties.owner).then(|| {
        Code::EvidenceMissing.because(
            "Many answers have vanished at once, and a refusal by this owner may be among them. \
             Allows wait until an operator runs `precedent deletions confirm`.",
        )
    })
}
