//! Turns "does this overlap any refusal?" into a few exact lookups, however many refusals exist.
//!
//! A refusal is filed under each way in which a grant could overlap it, and a grant probes each way
//! in which it could overlap a refusal. Two capabilities overlap exactly when they share a group.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::index::Group;
use crate::contract::{Address, Capability, Id, Scope};

/// Who refused whom, and where.
#[derive(Clone, Copy, Hash)]
pub(super) struct Parties<'a> {
    pub namespace_id: &'a Id,
    pub owner: &'a Address,
    pub requester: &'a Address,
}

impl Parties<'_> {
    /// The group of every refusal between them. Mostly it shows that there is nothing to probe for.
    pub fn group(self, hasher: &RandomState) -> Group {
        hasher.hash_one(self) as Group
    }
}

/// How a refusal relates to one node of the resource tree.
#[derive(Clone, Copy, Hash)]
enum Place {
    At,
    AtWithDescendants,
    Beneath,
}

/// Which of a refusal's actions a group stands for.
#[derive(Hash)]
enum Verb<'a> {
    Named(&'a str),
    Whichever,
}

/// The groups to file a refusal of `refused` under, each once.
pub(super) fn filings(hasher: &RandomState, parties: Parties, refused: &[Capability]) -> Vec<Group> {
    let mut groups = vec![parties.group(hasher)];
    for capability in refused {
        let verbs: Vec<_> = named(capability).chain([Verb::Whichever]).collect();
        let places = [Place::Beneath, Place::At, Place::AtWithDescendants];
        walk(hasher, parties, capability, places, &verbs, &mut groups);
    }
    groups.sort_unstable();
    groups.dedup();
    groups
}

/// The groups that hold every refusal which `granted` overlaps.
pub(super) fn probes(hasher: &RandomState, parties: Parties, granted: &Capability) -> Vec<Group> {
    let verbs: Vec<_> = match granted.has_every_action() {
        true => vec![Verb::Whichever],
        false => named(granted).chain([Verb::Named("*")]).collect(),
    };
    let mut groups = Vec::new();
    let places = [Place::AtWithDescendants, Place::At, Place::Beneath];
    walk(hasher, parties, granted, places, &verbs, &mut groups);
    groups
}

fn named(capability: &Capability) -> impl Iterator<Item = Verb<'_>> {
    capability.actions.iter().map(|action| Verb::Named(action))
}

/// Emits one place for each ancestor, one for the path, and a third if it has descendants.
fn walk(
    hasher: &RandomState,
    parties: Parties,
    capability: &Capability,
    [for_ancestors, for_path, for_descendants]: [Place; 3],
    verbs: &[Verb],
    groups: &mut Vec<Group>,
) {
    let mut emit = |node: u64, place: Place| {
        groups.extend(verbs.iter().map(|verb| hasher.hash_one((node, place, verb)) as Group));
    };
    let resource = &capability.resource;
    let mut node = hasher.hash_one((parties, &resource.namespace, resource.owner_or(parties.owner)));
    for segment in resource.path.iter() {
        emit(node, for_ancestors);
        node = hasher.hash_one((node, segment));
    }
    emit(node, for_path);
    if capability.scope == Scope::Descendants {
        emit(node, for_descendants);
    }
}
