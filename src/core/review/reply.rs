//! From what a reviewer said to the records that are published.

use super::controls::Choice;
use super::escalation::Review;
use super::refusals::Refusals;
use super::seen::Seen;
use crate::authority::{Circumstances, Rules, against_human_grant};
use crate::contract::{
    Address, Answer, AnswerOutcome, Capabilities, CapabilityRequest, Constraints, Directions, Id, Metadata, Proposal,
};
use crate::decision::decide;
use crate::signing::Signer;

const PURPOSE_LEFT_OUT: &str = "The request's own limits leave out its purpose, so a grant would be of no use.";

/// What a reviewer said to a review.
#[derive(Clone)]
pub struct Reply {
    /// Who is answering. The caller has authenticated them.
    pub reviewer: Address,
    /// The control that they used. It is not looked at if there is a `part`.
    pub choice: Choice,
    /// The part that they picked to approve, if they did.
    pub part: Option<Capabilities>,
    /// The version of the review that they read.
    pub seen: Seen,
    /// Tightens an approval.
    pub bounds: Constraints,
    /// Whether an approval holds for any purpose. Otherwise it is only for the request's.
    pub any_purpose: bool,
    /// Whether an approval asks the service for its grant.
    pub grant: bool,
    /// See [`Directions::once`].
    pub once: bool,
    /// The request ids of the refusals that they chose to take back, if the approval takes those in.
    pub take_back: Vec<Id>,
    /// For the answer's `metadata.note`.
    pub note: Option<String>,
}

/// The signed records that a reply amounts to.
pub struct Composed {
    /// Of the refusals that are taken back. They are dated before the answer, and published before it.
    pub withdrawals: Vec<Answer>,
    /// The approval, refusal or withdrawal that was chosen.
    pub answer: Answer,
    /// Whether it is an approval that takes in a refusal, and leaves that standing. It then asks for no grant.
    pub leaves_a_refusal: bool,
}

/// What a reply amounts to in these circumstances, or why it may not be given.
pub fn compose(
    proposal: &Proposal,
    reply: Reply,
    signer: Option<&Signer>,
    circumstances: &Circumstances,
) -> Result<Composed, Vec<String>> {
    let Reply { reviewer, choice, part, seen, bounds, any_purpose, grant, once, take_back, note } = reply;
    let request = &proposal.request;
    let refuse = |reason: &str| vec![reason.to_owned()];
    let review = Review::new(proposal, &decide(proposal, circumstances), &reviewer, circumstances);
    let mut answer = match part {
        Some(part) => review.answer_for_part(request, part, &seen, circumstances)?,
        None => review.answer(proposal, choice, &seen, circumstances)?,
    };
    answer.metadata = note.map(|note| Metadata::from_iter([("note".into(), note.into())]));
    // Naming the escalation closes it whatever the clocks say, so no answer need be dated ahead.
    let mut directions = Directions { closes: Some(request.requested_at), ..Directions::default() };
    if let AnswerOutcome::Approved(approval) = &mut answer.outcome {
        // An approval that is not remembered keeps all of a call's limits.
        let asked = request.constraints.as_ref().filter(|_| once).unwrap_or(&approval.constraints);
        let tightest = asked.intersection(&bounds);
        approval.constraints = tightest.ok_or_else(|| refuse("Those limits leave nothing of the request."))?;
        if !any_purpose {
            let limited = for_its_purpose(&approval.constraints, request);
            approval.constraints = limited.ok_or_else(|| refuse(PURPOSE_LEFT_OUT))?;
        }
        if grant {
            if let Some(reason) = against_human_grant(request, &approval.capabilities, circumstances) {
                return Err(vec![reason]);
            }
            if request.constraints.as_ref().is_some_and(|asked| !asked.serves(&request.purpose)) {
                return Err(refuse(PURPOSE_LEFT_OUT));
            }
            directions.grant_for = directions.closes.take();
            directions.call_ends_at = request.call_ends_at();
        }
        directions.once = once;
    }
    let refusals = Refusals::inside(&answer, &reviewer, circumstances);
    let must_lift = grant || !take_back.is_empty();
    let leaves_a_refusal = !must_lift && !refusals.is_empty();
    let withdrawals = if must_lift { refusals.taken_back(&take_back)? } else { Vec::new() };
    let sign = |answer| signed(answer, &reviewer, signer, circumstances.rules).map_err(|reason| vec![reason]);
    Ok(Composed {
        answer: sign(answer.with_directions(directions))?,
        withdrawals: withdrawals.into_iter().map(sign).collect::<Result<_, _>>()?,
        leaves_a_refusal,
    })
}

pub(super) fn signed(
    mut answer: Answer,
    reviewer: &Address,
    signer: Option<&Signer>,
    rules: &Rules,
) -> Result<Answer, String> {
    if let Some(signer) = signer {
        answer = signer.sign(answer, reviewer).map_err(|fault| fault.to_string())?;
    }
    match rules.keys.as_ref().map(|keys| keys.verify(&answer)) {
        Some(Err(fault)) => Err(format!("The answer {fault}, so it could back no decision.")),
        _ => Ok(answer),
    }
}

/// `bounds`, and only for the purpose that the request gives. `None` if they leave that out.
pub fn for_its_purpose(bounds: &Constraints, request: &CapabilityRequest) -> Option<Constraints> {
    let purposes = Some(vec![request.purpose.clone()].try_into().ok()?);
    bounds.intersection(&Constraints { purposes, ..Constraints::default() })
}
