//! Giving a remembered approval a later end, or freeing it of its purpose.

use std::rc::Rc;

use super::controls::{against_answering, objections};
use super::forecast::request_under;
use super::places::lifts_a_refusal;
use super::reply::signed;
use crate::authority::{Circumstances, Code, leaves_out};
use crate::contract::{
    Address, Answer, AnswerOutcome, Approval, Capability, CapabilityRequest, Constraints, Directions, Parties, Region,
    Timestamp, Window,
};
use crate::evidence::{Recorded, Stance};
use crate::signing::Signer;

/// What is changed of an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amendment {
    /// It lasts until then.
    Until(Timestamp),
    /// It serves every purpose.
    AnyPurpose,
}

/// The signed approval that takes the place of one that stands, or why none may.
///
/// A new approval outranks all that was said before it. So there is none if that would lift a later "no".
pub fn amended(
    answer: &Recorded,
    amendment: Amendment,
    by: &Address,
    signer: Option<&Signer>,
    circumstances: &Circumstances,
) -> Result<Answer, String> {
    let approval =
        answer.outcome.approval().filter(|it| it.constraints.max_uses.is_none() && !answer.directions().once);
    let Approval { capabilities, constraints } = approval.ok_or("Only a remembered approval can be changed.")?.clone();
    let constraints = match amendment {
        Amendment::Until(end) => {
            let window = Window::new(constraints.window.not_before(), Some(end));
            Constraints { window: window.ok_or("It would end before it starts.")?, ..constraints }
        }
        Amendment::AnyPurpose => Constraints { purposes: None, ..constraints },
    };
    let request = request_under(answer.request_id.clone(), answer.key.clone(), circumstances.now);
    let holds = objections(&request, by, &capabilities, circumstances.rules).into_iter();
    let not_theirs = holds.filter(|hold| hold.code == Code::ApproverNotAuthorized).map(|hold| hold.message);
    if let Some(reason) = against_answering(&request, by, circumstances).into_iter().chain(not_theirs).next() {
        return Err(reason);
    }
    let new = Answer {
        request_id: answer.request_id.clone(),
        key: answer.key.clone(),
        outcome: AnswerOutcome::Approved(Approval { capabilities, constraints }),
        decided_at: circumstances.now,
        decided_by: Some(by.clone()),
        attestation: None,
        metadata: None,
    };
    let new = new.with_directions(Directions { closes: Some(answer.closes_until()), ..Directions::default() });
    if is_cut_since(answer, circumstances) || lifts_a_refusal(&new, answer.decided_at, circumstances) {
        return Err("A later answer left some of this out, and giving it anew would undo that.".into());
    }
    signed(new, by, signer, circumstances.rules)
}

/// The approvals that contain all of a request and have not ended, but do not serve its purpose. Newest first.
pub fn approved_for_other_purposes(request: &CapabilityRequest, circumstances: &Circumstances) -> Vec<Rc<Recorded>> {
    let Some(first) = request.capabilities.first() else { return Vec::new() };
    let is_for_another = |approval: &Approval| {
        !approval.constraints.serves(&request.purpose)
            && !approval.constraints.window.has_expired(circumstances.now)
            && Capability::all_within(&request.capabilities, &approval.capabilities, &request.owner)
    };
    let (evidence, region) = (circumstances.evidence(), Region::of(first, &request.owner));
    let near = evidence.near(Stance::Approves, request.into(), &region);
    near.filter(|it| it.outcome.approval().is_some_and(is_for_another)).collect()
}

/// Whether its question has had another answer since, or a withdrawal or a narrower approval has left out some of it.
fn is_cut_since(answer: &Recorded, circumstances: &Circumstances) -> bool {
    let (parties, evidence) = (Parties::from(&answer.key), circumstances.evidence());
    let is_left_out = |approved: &Capability| {
        let region = Region::of(approved, parties.owner);
        let since = (answer.decided_at, 0);
        evidence.find(Stance::Withholds, parties, &region, since, |it| leaves_out(it, approved, &region)).is_some()
    };
    let latest = evidence.latest_to_question_of(answer);
    latest.iter().any(|it| it.answer().is_none_or(|latest| latest.version() != answer.version()))
        || answer.outcome.approval().is_some_and(|it| it.capabilities.iter().any(is_left_out))
        || evidence.gap().is_some()
}
