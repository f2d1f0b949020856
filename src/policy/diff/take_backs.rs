//! Refusals that someone can take back under one policy and not under another.
//!
//! An approval takes back a refusal only if its giver may approve the whole question. So a role that may approve
//! more can loosen a policy, though what it has gained is never granted: the question may also ask for something that is.

use super::allows::grantable;
use super::cast::{Alike, Player};
use super::{Difference, Example, Pair, Twist};
use crate::contract::{ActionSet, Capability, Scope};

pub(super) fn differences(pair: &Pair) -> Vec<Difference> {
    let [_, approvers, ..] = &pair.cast.parts;
    let places: Vec<_> = pair.places.capabilities.iter().map(|place| (place, grantable(pair, place))).collect();
    approvers.iter().filter_map(|approver| difference(pair, approver, &places)).collect()
}

/// Each place comes with an allow of every action that the looser policy lets be granted there.
fn difference(
    pair: &Pair,
    Alike { player, names }: &Alike,
    places: &[(&Capability, Vec<Example>)],
) -> Option<Difference> {
    let Player::Approver(by) = player else { return None };
    let only_owners_answer =
        pair.answers_are_signed && !pair.strict.has_section("roles") && pair.loose.has_section("roles");
    // A gain in what can be granted is listed with the allows.
    let gained = places.iter().find_map(|(place, allows)| {
        let is_granted =
            ActionSet::of(&place.actions, |action| allows.iter().any(|it| it.capability.actions.contains(action)));
        let had = if only_owners_answer { ActionSet::NONE } else { player.may(pair.strict, place) };
        player.may(pair.loose, place).without(had).without(is_granted).part_of(place)
    })?;
    let approvable = places.iter().filter_map(|(place, _)| player.may(pair.loose, place).part_of(place));
    let (overlapping, allow) =
        approvable.map(|it| Capability { scope: Scope::Descendants, ..it }).find_map(|asked| {
            let mut allows = places.iter().flat_map(|(_, allows)| allows);
            allows.find(|allow| asked.overlaps(&allow.capability, by)).map(|allow| (asked, allow))
        })?;
    // As the owner they can answer whoever asks, themselves included.
    let is_the_owner = !only_owners_answer && !player.may(pair.loose, &allow.capability).is_empty();
    Some(Difference {
        section: "roles",
        permits: format!("{names} may take back a refusal whose question also asks to {gained}"),
        example: Example {
            answered_by: if is_the_owner { by } else { &allow.answered_by }.clone(),
            twist: Some(Twist::TakenBack { by: by.clone(), question: vec![overlapping, gained] }),
            ..allow.clone()
        },
    })
}
