//! The six conflict rules. A matcher chooses what to cite, so the answers that it did not cite are read too.

use std::collections::BTreeMap;

use super::approver::could_have_approved;
use super::overlap::{least_unlifted_depth, leaves_out, outlasts};
use super::rules::is_dated_ahead;
use super::{Case, Circumstances, Code, Hold};
use crate::contract::{
    ActionSet, Answer, AnswerOutcome, Approval, Capability, Cause, Parties, Region, Timestamp, Width,
};
use crate::evidence::{Evidence, Recorded, Stance, Standing};

pub(super) fn add_conflict_holds(
    case: &Case,
    evidence: &Evidence,
    circumstances: &Circumstances,
    holds: &mut Vec<Hold>,
) {
    match case.granted {
        Some(granted) => {
            holds.extend(latest_does_not_contain(case, granted, evidence));
            for capability in granted.capabilities.iter() {
                let region = Region::of(capability, case.parties.owner);
                holds.extend(left_out_since(case, capability, &region, evidence));
                holds.extend(refused_before(case, capability, &region, evidence));
            }
        }
        None => {
            holds.extend(latest_is_no_refusal(case));
            holds.extend(no_fitting_refusal(case, circumstances));
            holds.extend(approved_since(case, evidence));
        }
    }
    for cited in case.cited.iter().filter(|cited| is_dated_ahead(cited.decided_at, circumstances.now)) {
        let message = format!("The answer to {} is dated {}, in the future.", cited.request_id, cited.decided_at);
        holds.push(Code::EvidenceConflict.because(message).about(cited));
    }
}

/// 1. The latest answer to this question, or to a cited one, is not an approval that contains the grant.
fn latest_does_not_contain(case: &Case, granted: &Approval, evidence: &Evidence) -> Option<Hold> {
    // Approving a file once must not shut it out of a folder that is approved later.
    let newest_cited = case.cited.iter().map(|cited| cited.decided_at).max();
    let is_superseded = |latest: &Standing| match latest {
        Standing::Sure(answer) => answer.outcome != AnswerOutcome::Refused && Some(answer.decided_at) < newest_cited,
        Standing::Absent | Standing::Doubtful(_) => false,
    };
    let hidden = hidden_by_latest(case, evidence);
    let mut latest = case.latest.iter().chain(&hidden);
    if let Some(latest) = latest.find(|latest| !is_superseded(latest) && !backs(latest, granted)) {
        return conflict("The owner's latest answer to this very question does not back it", latest);
    }
    let mut others: Vec<_> = case.cited.iter().filter(|cited| !cited.is_to_question(case.key_digest)).collect();
    others.sort_by(|one, other| one.compare_questions(other));
    others.dedup_by(|one, other| one.compare_questions(other).is_eq());
    let mut latest = others.into_iter().flat_map(|cited| evidence.latest_to_question_of(cited));
    let latest = latest.find(|latest| !backs(latest, granted))?;
    conflict("The owner's latest answer to the question of a cited approval does not back it", &latest)
}

/// What would be the latest answer to this question, but for one from somebody who may not take it back.
fn hidden_by_latest(case: &Case, evidence: &Evidence) -> Vec<Standing> {
    // A cited approval from such a person has a hold of its own.
    let is_cited = |answer: &Recorded| case.cited.iter().any(|cited| cited.slot() == answer.slot());
    let mut latest = case.latest.iter().filter_map(Standing::answer);
    let may_hide = latest.any(|answer| !is_cited(answer) && !evidence.can_take_back(answer));
    if may_hide { evidence.latest_not_taken_back(case.key_digest) } else { Vec::new() }
}

/// 2. The grant overlaps what an answer left out, at or after the newest cited approval.
fn left_out_since(case: &Case, granted: &Capability, region: &Region, evidence: &Evidence) -> Option<Hold> {
    let since = case.cited.iter().map(|cited| cited.decided_at).max()?;
    let objects = |standing: &Standing| leaves_out(standing, granted, region);
    let find = |stance| evidence.find(stance, case.parties, region, (since, 0), objects);
    let found = find(Stance::Refuses).or_else(|| find(Stance::Withholds))?;
    conflict(&format!("After the cited approval, the owner has left out part of {granted}"), &found)
}

/// 3. The grant overlaps an older refusal that no cited approval has lifted.
fn refused_before(case: &Case, granted: &Capability, region: &Region, evidence: &Evidence) -> Option<Hold> {
    let newest = case.cited.iter().max_by_key(|cited| cited.decided_at)?;
    let approvals: Vec<_> = case.cited.iter().map(|cited| &***cited).collect();
    let objects = |standing: &Standing| {
        standing.answer().is_some_and(|refusal| {
            refusal.decided_at < newest.decided_at
                && case.cited.iter().all(|cited| evidence.read_again(cited))
                && outlasts(refusal, &approvals, (granted, region))
        })
    };
    let among = (Timestamp::MIN, least_unlifted_depth(newest, granted));
    let found = evidence.find(Stance::Refuses, case.parties, region, among, objects)?;
    conflict(&format!("The owner refused part of {granted} before, and has since approved only a wider path"), &found)
}

/// The standing refusals that would stop the grant of `approval` under rule 3, if it were given now. Its owner lifts
/// each by withdrawing it first. Answers in doubt are among them, since they count as refusals.
pub fn refusals_inside(approval: &Answer, circumstances: &Circumstances) -> Vec<Answer> {
    let Some(approved) = approval.outcome.approval() else { return Vec::new() };
    let (parties, question) = (Parties::from(&approval.key), approval.key.digest());
    let approval = Answer { decided_at: Timestamp::MAX, ..approval.clone() };
    let takes_back_its_own = could_have_approved(&approval, circumstances.rules);
    let mut found = BTreeMap::new();
    for capability in approved.capabilities.iter() {
        let region = Region::of(capability, parties.owner);
        for refusal in circumstances.evidence().all(Stance::Refuses, parties, &region) {
            let is_replaced = refusal.request_id == approval.request_id && refusal.is_to_question(question);
            if !(is_replaced && takes_back_its_own) && outlasts(&refusal, &[&approval], (capability, &region)) {
                found.insert(refusal.slot(), Answer::clone(&refusal));
            }
        }
    }
    found.into_values().collect()
}

/// 4. The latest answer to this question is not a refusal.
fn latest_is_no_refusal(case: &Case) -> Option<Hold> {
    let mut latest = case.latest.iter();
    let latest = latest.find(|it| matches!(it, Standing::Sure(answer) if answer.outcome != AnswerOutcome::Refused))?;
    conflict("The owner's latest answer to this very question is not a refusal", latest)
}

/// 5. No cited refusal overlaps the request. For a matcher that policy gives `may_deny`, any cited refusal will do.
fn no_fitting_refusal(case: &Case, circumstances: &Circumstances) -> Option<Hold> {
    case.proposal?;
    if refusals(case).next().is_none() {
        return Some(Code::EvidenceConflict.because("The deny cites no refusal."));
    }
    let policy = circumstances.rules.policy.as_ref();
    let may_deny = policy.and_then(|policy| policy.matcher_may_deny(case.matcher?)) == Some(true);
    let fits = may_deny || fitting_refusals(case).next().is_some();
    (!fits).then(|| Code::EvidenceConflict.because("The deny cites no refusal of anything that this request asks for."))
}

/// 6. At or after the newest cited refusal, the owner approved all of the request. Refusals that overlap the request
///    come first, so citing a newer one of something else hides nothing.
fn approved_since(case: &Case, evidence: &Evidence) -> Option<Hold> {
    let time = |refusal: &Recorded| refusal.decided_at;
    let since = fitting_refusals(case).map(time).max().or_else(|| refusals(case).map(time).max())?;
    let Parties { owner, .. } = case.parties;
    let approval_completing = |asked: &Capability| {
        let mut approved = ActionSet::NONE;
        evidence.find(Stance::Approves, case.parties, &Region::of(asked, owner), (since, 0), |standing| {
            let approval = standing.answer().and_then(|answer| answer.outcome.approval());
            let width = Width::new(approval.iter().flat_map(|it| it.capabilities.iter()), owner);
            let permits = width.permits_on(&asked.resource, asked.scope);
            approved = approved.or(ActionSet::of(&asked.actions, |action| permits(action)));
            approved == ActionSet::all(asked)
        })
    };
    let approvals: Vec<_> =
        case.proposal?.request.capabilities.iter().map(approval_completing).collect::<Option<_>>()?;
    conflict("After the cited refusal, the owner has approved all of this request", approvals.last()?)
}

fn refusals<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Recorded> {
    case.cited.iter().map(|cited| &**cited).filter(|cited| cited.outcome == AnswerOutcome::Refused)
}

/// The cited refusals that overlap the request.
fn fitting_refusals<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Recorded> {
    let owner = case.parties.owner;
    let asked = case.proposal.iter().flat_map(|proposal| proposal.request.capabilities.iter());
    let asked: Vec<_> = asked.map(|asked| Region::of(asked, owner)).collect();
    refusals(case).filter(move |refusal| {
        let mut refused = refusal.key.capabilities.iter().map(|it| Region::refused(it, owner));
        refused.any(|refused| asked.iter().any(|asked| !refused.overlap(asked).is_empty()))
    })
}

/// Whether it is a sure approval that contains the grant's width and envelope.
pub(super) fn backs(standing: &Standing, granted: &Approval) -> bool {
    let Standing::Sure(answer) = standing else { return false };
    answer.outcome.approval().is_some_and(|approval| approval.contains(granted, &answer.key.owner))
}

fn conflict(what: &str, standing: &Standing) -> Option<Hold> {
    let hold = Code::EvidenceConflict.because(format!("{what}: {}.", summary(standing))).about(standing.answer()?);
    Some(if matches!(standing, Standing::Doubtful(_)) { hold.ending(Cause::AnswerInDoubt) } else { hold })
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
