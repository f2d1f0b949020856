//! Can one policy's budget be spent while another policy's budgets all have room?

use std::slice::from_ref;

use super::places::{Places, exactly};
use super::{EarlierGrants, Example, Pair};
use crate::contract::Capability;
use crate::policy::Budget;

/// Only budgets that cover each other's actions in a ring take a search at all. One that is cut short counts as a
/// difference, so none is missed.
const MOST_STEPS: usize = 1_000_000;

/// Earlier grants after which `budget` holds the example's grant, and the looser policy does not.
///
/// They are as old as `budget` still counts, so a budget over a shorter time has forgotten them.
pub(super) fn spent_only_in(budget: &Budget, pair: &Pair, example: &Example) -> Option<Vec<EarlierGrants>> {
    let counts = |budget: &Budget, granted: &Capability| budget.counts(from_ref(granted), &example.answered_by);
    if !counts(budget, &example.capability) {
        return None;
    }
    let rivals = pair.loose.budgets().iter().filter(|it| it.per() >= budget.per() && counts(it, &example.capability));
    let rivals: Vec<_> = rivals.collect();

    // A kind of grant is of no use if another spends only some of the same rivals.
    let mut kinds = Vec::<GrantKind>::new();
    for capability in [example.capability.clone()].into_iter().chain(narrowest(budget, pair.places)) {
        let kind = GrantKind { spends: rivals.iter().map(|rival| counts(rival, &capability)).collect(), capability };
        if !kinds.iter().any(|other| other.is_as_cheap_as(&kind)) {
            kinds.retain(|other| !kind.is_as_cheap_as(other));
            kinds.push(kind);
        }
    }
    let room: Vec<_> = rivals.iter().map(|rival| rival.grants.get() - 1).collect();
    fill(budget.grants.get(), &kinds, &room, &mut 0)
}

struct GrantKind {
    capability: Capability,
    /// Whether it counts against each rival budget.
    spends: Vec<bool>,
}

impl GrantKind {
    fn is_as_cheap_as(&self, other: &Self) -> bool {
        self.spends.iter().zip(&other.spends).all(|(ours, theirs)| ours <= theirs)
    }

    fn most(&self, room: &[usize]) -> usize {
        self.spends.iter().zip(room).filter(|(spends, _)| **spends).map(|(_, room)| *room).min().unwrap_or(usize::MAX)
    }
}

/// For each action of a budget, the grant that counts against it and against the fewest others.
fn narrowest(budget: &Budget, places: &Places) -> Vec<Capability> {
    let Some(on) = budget.on.as_ref().map(toml::Spanned::get_ref) else {
        return Vec::from_iter(exactly(&places.other_namespace, &[], from_ref(&places.other_action)));
    };
    let has_every_action = on.region.actions.iter().any(|action| action == "*");
    let actions = if has_every_action { from_ref(&places.other_action) } else { &*on.actions };
    actions.iter().filter_map(|action| exactly(&on.namespace, &on.path, from_ref(action))).collect()
}

/// `wanted` grants of these kinds that fit in `room`.
fn fill(wanted: usize, kinds: &[GrantKind], room: &[usize], steps: &mut usize) -> Option<Vec<EarlierGrants>> {
    let (kind, rest) = kinds.split_first()?;
    let grants = |count| EarlierGrants { count, capability: kind.capability.clone() };
    *steps += 1;
    if kind.most(room) >= wanted || *steps > MOST_STEPS {
        return Some(vec![grants(wanted)]);
    }
    let is_shared = |rival: usize| kinds.iter().all(|kind| kind.spends.get(rival) == Some(&true));
    if room.iter().enumerate().any(|(rival, &room)| room < wanted && is_shared(rival)) {
        return None;
    }
    let of_the_rest = rest.iter().map(|kind| kind.most(room)).fold(0, usize::saturating_add);
    (wanted.saturating_sub(of_the_rest)..=kind.most(room)).rev().find_map(|count| {
        let left = kind.spends.iter().zip(room).map(|(&spends, &room)| if spends { room - count } else { room });
        let mut found = fill(wanted - count, rest, &left.collect::<Vec<_>>(), steps)?;
        found.extend((count > 0).then(|| grants(count)));
        Some(found)
    })
}
