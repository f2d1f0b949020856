//! Answering a place that is wider than what was asked. It is recorded as the answer to that wider question.

use std::slice;

use super::controls::{against_answering, objections};
use super::escalation::unsigned_answer;
use super::forecast::request_for_place;
use crate::authority::{Circumstances, Code, refusals_inside};
use crate::contract::{
    Address, Answer, AnswerOutcome, Approval, Capabilities, Capability, Constraints, Directions, Parties, PrecedentKey,
    Region, Resource, Scope, Timestamp,
};
use crate::evidence::{Answers, Stance};
use crate::tools;

/// Only the mapping of tool calls knows what a shorter path means in these.
const MAPPED_NAMESPACES: [&str; 4] = ["shell", "settings", "tools", "web"];

/// The places that take in all of `width`, narrowest first.
pub fn places_above(width: &[Capability], owner: &Address) -> Vec<Capability> {
    above(width, owner, tools::wider_places)
}

/// Those of [`places_above`] that `reviewer` may approve, and that would lift no refusal.
pub fn places_to_approve(
    question: &PrecedentKey,
    reviewer: &Address,
    circumstances: &Circumstances,
) -> Vec<Capability> {
    let mut places = places_above(&question.capabilities, &question.owner);
    places.retain(|place| {
        let Ok(capabilities) = Capabilities::try_from(vec![place.clone()]) else { return false };
        let request = request_for_place(PrecedentKey { capabilities, ..question.clone() }, circumstances);
        let approval = Approval { capabilities: request.capabilities.clone(), constraints: Constraints::default() };
        let approval = unsigned_answer(&request, AnswerOutcome::Approved(approval), reviewer, circumstances.now);
        let holds = objections(&request, reviewer, slice::from_ref(place), circumstances.rules);
        holds.iter().all(|hold| hold.code != Code::ApproverNotAuthorized)
            && !lifts_a_refusal(&approval, Timestamp::MIN, circumstances)
    });
    places
}

/// What a refusal of `width` covers: a command in every folder, say.
pub fn refused_width(width: &Capabilities) -> Capabilities {
    Vec::from_iter(width.iter().map(tools::refused_place)).try_into().unwrap_or_else(|_| width.clone())
}

/// The places beyond [`refused_width`] that `reviewer` may refuse, narrowest first. Only the owner has any.
pub fn places_to_refuse(question: &PrecedentKey, reviewer: &Address) -> Vec<Capability> {
    if *reviewer == question.owner {
        above(&question.capabilities, reviewer, tools::wider_refusals)
    } else {
        Vec::new()
    }
}

/// The unsigned answer to a question that nobody asked. It asks for no grant.
pub(super) fn answer_to_place(
    question: PrecedentKey,
    outcome: AnswerOutcome,
    reviewer: &Address,
    circumstances: &Circumstances,
) -> Result<Answer, Vec<String>> {
    let request = request_for_place(question, circumstances);
    let reasons = against_answering(&request, reviewer, circumstances);
    // It closes no asking, even one that has taken its id.
    let directions = Directions { closes: Some(Timestamp::from_millis(0)), ..Directions::default() };
    let answer = unsigned_answer(&request, outcome, reviewer, circumstances.now).with_directions(directions);
    if reasons.is_empty() { Ok(answer) } else { Err(reasons) }
}

/// Whether an approval would lift any part of a refusal that stands, and that was given at `since` or later.
pub(super) fn lifts_a_refusal(approval: &Answer, since: Timestamp, circumstances: &Circumstances) -> bool {
    let (parties, evidence) = (Parties::from(&approval.key), circumstances.evidence());
    let lifts = |refusal: &Answer, refused: &Capability| {
        let Ok(capabilities) = vec![refused.clone()].try_into() else { return true };
        let key = PrecedentKey { capabilities, ..refusal.key.clone() };
        let alone: Answers = [Answer { key, outcome: AnswerOutcome::Refused, ..refusal.clone() }].into_iter().collect();
        refusals_inside(approval, &Circumstances { answers: &alone, ..*circumstances }).is_empty()
    };
    let lifts_within = |approved: &Capability| {
        let refusals = evidence.all(Stance::Refuses, parties, &Region::of(approved, parties.owner));
        refusals.iter().filter(|it| it.decided_at >= since).any(|refusal| {
            refusal.key.capabilities.iter().any(|it| it.overlaps(approved, parties.owner) && lifts(refusal, it))
        })
    };
    approval.outcome.approval().is_some_and(|it| it.capabilities.iter().any(lifts_within)) || evidence.gap().is_some()
}

fn above(width: &[Capability], owner: &Address, mapped: fn(&Capability) -> Vec<Capability>) -> Vec<Capability> {
    let Some(first) = width.first() else { return Vec::new() };
    let is_mapped = tools::reading(first).is_some() || MAPPED_NAMESPACES.contains(&&*first.resource.namespace);
    let mut places = if is_mapped { mapped(first) } else { folders_above(first) };
    places.retain(|place| Capability::all_within(width, slice::from_ref(place), owner));
    places
}

fn folders_above(capability: &Capability) -> Vec<Capability> {
    let path = &capability.resource.path;
    let folder = |length| {
        let resource = Resource { path: path.get(..length)?.to_vec().try_into().ok()?, ..capability.resource.clone() };
        Some(Capability { resource, actions: capability.actions.clone(), scope: Scope::Descendants })
    };
    (1..path.len()).rev().filter_map(folder).collect()
}
