//! Turns "does this overlap any refusal?" into a few exact lookups, however many refusals exist.
//!
//! The first few refusals between two parties are only listed. Each further one is filed under every way
//! in which a grant could overlap it, and a grant probes each way in which it could overlap a refusal.
//! Two capabilities overlap exactly when they share a group.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::Slot;
use super::index::{Group, Index};
use crate::contract::{Address, Capability, CapabilityRequest, Id, PrecedentKey, Scope};

/// Filing takes about 650 bytes a refusal, and most parties have only a few.
const MOST_LISTED: usize = 3;

/// Who asks whom, and where.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Parties<'a> {
    /// The tenant.
    pub namespace_id: &'a Id,
    /// Who is asked.
    pub owner: &'a Address,
    /// Who asks.
    pub requester: &'a Address,
}

impl<'a> From<&'a PrecedentKey> for Parties<'a> {
    fn from(key: &'a PrecedentKey) -> Self {
        Self { namespace_id: &key.namespace_id, owner: &key.owner, requester: &key.requester }
    }
}

impl<'a> From<&'a CapabilityRequest> for Parties<'a> {
    fn from(request: &'a CapabilityRequest) -> Self {
        Self { namespace_id: &request.namespace_id, owner: &request.owner, requester: &request.requester }
    }
}

#[derive(Default)]
pub(super) struct Refusals {
    hasher: RandomState,
    listed: Index,
    filed: Index,
}

impl Refusals {
    pub fn insert(&mut self, refused: &PrecedentKey, slot: Slot, rank: impl Fn(Slot) -> i64) {
        let between = group(&self.hasher, refused.into());
        if self.listed.newest_first(between).count() < MOST_LISTED {
            return self.listed.insert(between, slot, rank);
        }
        filings(&self.hasher, refused).into_iter().for_each(|group| self.filed.insert(group, slot, &rank));
    }

    pub fn remove(&mut self, refused: &PrecedentKey, slot: Slot, rank: i64) {
        if !self.listed.remove(group(&self.hasher, refused.into()), slot, rank) {
            filings(&self.hasher, refused).into_iter().for_each(|group| _ = self.filed.remove(group, slot, rank));
        }
    }

    /// Runs of rows, each newest first, that between them hold every recent refusal which `granted` overlaps.
    pub fn candidates(
        &self,
        parties: Parties,
        granted: &Capability,
        is_recent: impl Fn(&Slot) -> bool + Copy,
    ) -> impl Iterator<Item = impl Iterator<Item = Slot>> {
        let between = group(&self.hasher, parties);
        let any_filed = self.filed.newest_first(between).next().as_ref().is_some_and(is_recent);
        let probes = if any_filed { probes(&self.hasher, parties, granted) } else { Vec::new() };
        let runs = probes.into_iter().map(|group| self.filed.newest_first(group));
        runs.chain([self.listed.newest_first(between)]).map(move |run| run.take_while(is_recent))
    }
}

fn group(hasher: &RandomState, parties: Parties) -> Group {
    hasher.hash_one(parties) as Group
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

/// The groups to file a refusal under, each once.
fn filings(hasher: &RandomState, refused: &PrecedentKey) -> Vec<Group> {
    let parties = refused.into();
    let mut groups = vec![group(hasher, parties)];
    for capability in refused.capabilities.iter() {
        let verbs: Vec<_> = named(capability).chain([Verb::Whichever]).collect();
        let places = [Place::Beneath, Place::At, Place::AtWithDescendants];
        walk(hasher, parties, capability, places, &verbs, &mut groups);
    }
    groups.sort_unstable();
    groups.dedup();
    groups
}

/// The groups that hold every refusal which `granted` overlaps.
fn probes(hasher: &RandomState, parties: Parties, granted: &Capability) -> Vec<Group> {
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
