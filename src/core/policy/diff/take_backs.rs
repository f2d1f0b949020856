//! Refusals that someone can take back under one policy and not under another.
//!
//! An approval takes back a refusal only if its giver may approve the whole question. So a role that may approve
//! more can loosen a policy, though what it has gained is never granted: the question may also ask for something that is.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::classes::{Class, Participant};
use super::rights::{Rights, RightsTable};
use super::{Difference, Example, Pair, Twist};
use crate::contract::{ActionSet, Address, Capability, Region, Scope};
use crate::policy::pattern::permitted;

/// `grantable` has, for each place, an allow of every action that the looser policy lets be granted there.
pub(super) fn differences(pair: &Pair, grantable: &[Vec<Example>]) -> Vec<Difference> {
    let (places, allows) = (&pair.places.capabilities, Allows::new(grantable));
    // A gain in what can be granted is listed with the allows.
    let ungranted = places.iter().zip(grantable).map(|(place, allows)| {
        ActionSet::of(&place.actions, |action| !allows.iter().any(|it| it.capability.actions.contains(action)))
    });
    let adds_reviewers = pair.adds_reviewers();
    let gains = first_parts(pair, ungranted, |it| if adds_reviewers { it.loose } else { it.loose.without(it.strict) });
    let overlapped = places.iter().map(|place| {
        let mut found = allows.at_or_beneath(place).into_iter();
        ActionSet::of(&place.actions, |_| found.next().flatten().is_some())
    });
    let mut approvable = first_parts(pair, overlapped, |it| it.loose);

    let [_, approvers, ..] = &pair.classes.parts;
    let of_approver = |(position, gained)| {
        let overlapping = Capability { scope: Scope::Descendants, ..approvable.remove(&position)? };
        let allow = allows.at_or_beneath(&overlapping).into_iter().flatten().next()?;
        difference(pair, approvers.get(position)?, [overlapping, gained], allow)
    };
    gains.into_iter().filter_map(of_approver).collect()
}

/// For each approver, by position, the first place at which they `have` some of its `wanted` actions, with just those.
fn first_parts(
    pair: &Pair,
    wanted: impl Iterator<Item = ActionSet>,
    have: impl Fn(Rights) -> ActionSet,
) -> BTreeMap<usize, Capability> {
    let [_, approvers, ..] = &pair.classes.parts;
    let (mut table, mut found) = (RightsTable::new(pair, approvers), BTreeMap::new());
    for (place, wanted) in pair.places.capabilities.iter().zip(wanted) {
        table.enter(place);
        for (position, _, actions) in table.having(|rights| have(rights).and(wanted)) {
            table.remove(position);
            found.extend(actions.part_of(place).map(|part| (position, part)));
        }
    }
    found
}

fn difference(
    pair: &Pair,
    Class { participant, names }: &Class,
    [overlapping, gained]: [Capability; 2],
    allow: &Example,
) -> Option<Difference> {
    let Participant::Approver(by) = participant else { return None };
    // An owner needs no role to take back their own refusal. That they may now answer for others is listed with the allows.
    if pair.adds_reviewers() && *by == allow.answered_by {
        return None;
    }
    // As the owner they can answer whoever asks, themselves included.
    let may_approve = participant.patterns(pair.loose).is_none_or(|it| !permitted(&allow.capability, it).is_empty());
    let is_the_owner = may_approve && !pair.adds_reviewers();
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

/// Allows of one action each, by their namespace, action and path as a refusal reads those.
struct Allows<'a>(BTreeMap<Vec<CompactString>, &'a Example>);

impl<'a> Allows<'a> {
    fn new(grantable: &'a [Vec<Example>]) -> Self {
        let keyed = |allow: &'a Example| Self::keys(&allow.capability).into_iter().map(move |key| (key, allow));
        // Of those with one key, the first is kept.
        Self(grantable.iter().flatten().rev().flat_map(keyed).collect())
    }

    /// For each action of `place`, an allow that a refusal of it, and of all beneath it, would overlap.
    fn at_or_beneath(&self, place: &Capability) -> Vec<Option<&'a Example>> {
        let find = |key: Vec<_>| self.0.range(key.clone()..).next().filter(|(it, _)| it.starts_with(&key));
        Self::keys(place).into_iter().map(|key| find(key).map(|(_, allow)| *allow)).collect()
    }

    fn keys(place: &Capability) -> Vec<Vec<CompactString>> {
        // No place names an owner, so any will do.
        let region = Region::of(place, &Address::Service(place.resource.namespace.clone()));
        let key = |action| [&region.namespace, action].into_iter().chain(&region.path).cloned().collect();
        region.actions.iter().map(key).collect()
    }
}
