//! Turns "which answers bear on this path and action?" into a few exact lookups, however many answers there are.
//!
//! An answer is filed under every way in which a grant could meet it, and a grant probes every way in which it
//! could meet an answer. So whenever the two meet, they share a group.

use std::cell::LazyCell;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use smallvec::{SmallVec, smallvec};

use super::index::{Group, Index, NewestFirst};
use super::{PlaceMark, Row, Slot};
use crate::contract::{Answer, Parties, Region, Scope, Timestamp};

/// Most parties have only a few answers that object. Listing those takes far less memory than filing them.
const MOST_LISTED: usize = 3;

/// A listed answer may be read for every capability of every grant between its parties, so a larger one is filed.
const MOST_TERMS_LISTED: u16 = 40;

/// An answer that would need more groups than this is filed by its paths alone.
const MOST_GROUPS: usize = 512;

/// What an answer says of a path and action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stance {
    /// It is a human's standing approval of it.
    Approves,
    /// It refuses it, or is in doubt.
    Refuses,
    /// It was asked about it, and withdrew or approved less.
    Withholds,
}

/// How an answer's path relates to one node of the resource tree.
#[derive(Clone, Copy, Hash)]
enum Position {
    At(Scope),
    Beneath,
    /// It goes on beneath the node with a wildcard, so it may meet anything there.
    Wildcard,
}

/// Which of an answer's actions a group stands for.
#[derive(Hash)]
enum Verb<'a> {
    Named(&'a str),
    /// Any of them, for a grant of every action.
    Whichever,
    /// They are too many to file one by one.
    Unlisted,
}

type Verbs<'a> = SmallVec<[Verb<'a>; 4]>;
type Groups = SmallVec<[Group; 16]>;

#[derive(Default)]
pub(super) struct Reach {
    hasher: RandomState,
    listed: Index,
    /// For what each listed row was asked.
    marks: HashMap<Slot, PlaceMark>,
    /// Every allow looks for objections. They are filed apart from the many approvals, so that they stay in the cache.
    objections: Index,
    approvals: Index,
}

impl Reach {
    pub fn insert(&mut self, stance: Stance, answer: &Answer, slot: Slot, rows: &[Row]) {
        let root = self.root(stance, Parties::from(&answer.key));
        let is_small = rows.get(slot as usize).is_some_and(|row| row.terms <= MOST_TERMS_LISTED);
        if stance != Stance::Approves && is_small && self.listed.newest_first(root as Group).count() < MOST_LISTED {
            self.marks.insert(slot, PlaceMark::of(Parties::from(&answer.key), &*answer.key.capabilities));
            return self.listed.insert(root as Group, slot, rows);
        }
        for group in self.filings(stance, root, answer) {
            self.filed_mut(stance).insert(group, slot, rows);
        }
    }

    pub fn remove(&mut self, stance: Stance, answer: &Answer, slot: Slot, rows: &[Row]) {
        let root = self.root(stance, Parties::from(&answer.key));
        self.marks.remove(&slot);
        if !self.listed.remove(root as Group, slot, rows) {
            for group in self.filings(stance, root, answer) {
                self.filed_mut(stance).remove(group, slot, rows);
            }
        }
    }

    /// Lists that between them hold every row that [`super::Evidence::find`] must look at.
    pub fn candidates(
        &self,
        stance: Stance,
        parties: Parties,
        region: &Region,
        (since, least_depth): (Timestamp, usize),
        rows: &[Row],
    ) -> impl Iterator<Item = NewestFirst<'_>> + use<'_> {
        let root = self.root(stance, parties);
        let filed = if stance == Stance::Approves { &self.approvals } else { &self.objections };
        let newest_filed = || filed.newest_first(root as Group).next().and_then(|slot| rows.get(slot as usize));
        let any_filed =
            stance == Stance::Approves || newest_filed().is_some_and(|row| row.decided_at >= since.millis());
        let probes = if any_filed { self.probes(stance, root, region, least_depth) } else { Groups::new() };
        probes.into_iter().map(|group| filed.newest_first(group)).chain(self.listed_near(root, parties, region))
    }

    /// The listed rows, unless all of them are about other places.
    fn listed_near(&self, root: u64, parties: Parties, region: &Region) -> Option<NewestFirst<'_>> {
        let listed = self.listed.newest_first(root as Group);
        let asked = LazyCell::new(|| PlaceMark::of_region(parties.requester, region));
        let may_meet = |slot| self.marks.get(&slot).is_none_or(|mark| mark.meets(*asked));
        listed.clone().any(may_meet).then_some(listed)
    }

    fn filed_mut(&mut self, stance: Stance) -> &mut Index {
        if stance == Stance::Approves { &mut self.approvals } else { &mut self.objections }
    }

    fn root(&self, stance: Stance, parties: Parties) -> u64 {
        self.hasher.hash_one((stance, parties.folded()))
    }

    fn filings(&self, stance: Stance, root: u64, answer: &Answer) -> Groups {
        let (objects, owner) = (stance != Stance::Approves, &answer.key.owner);
        let regions: SmallVec<[_; 1]> = match answer.outcome.approval().filter(|_| !objects) {
            Some(approval) => approval.capabilities.iter().map(|it| Region::of(it, owner)).collect(),
            None => answer.key.capabilities.iter().map(|it| Region::refused(it, owner)).collect(),
        };
        let needed: usize = regions.iter().map(|region| (region.path.len() + 1) * (region.actions.len() + 1)).sum();
        let mut groups = Groups::from_iter(objects.then_some(root as Group));
        for region in &regions {
            let verbs: Verbs = match needed > MOST_GROUPS {
                true => smallvec![Verb::Unlisted],
                false => named(region).chain(objects.then_some(Verb::Whichever)).collect(),
            };
            for (depth, node) in self.nodes(root, region).enumerate() {
                if depth == region.path.len() {
                    let position = if region.depth > depth { Position::Wildcard } else { Position::At(region.scope) };
                    groups.extend(self.groups(node, position, &verbs));
                } else if objects {
                    groups.extend(self.groups(node, Position::Beneath, &verbs));
                }
            }
        }
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    fn probes(&self, stance: Stance, root: u64, region: &Region, least_depth: usize) -> Groups {
        let objects = stance != Stance::Approves;
        let verbs: Verbs = match objects && region.actions.iter().any(|action| action == "*") {
            true => smallvec![Verb::Whichever, Verb::Unlisted],
            false => named(region).chain([Verb::Named("*"), Verb::Unlisted]).collect(),
        };
        let mut groups = Groups::new();
        for (depth, node) in self.nodes(root, region).enumerate() {
            let (is_own, is_deep_enough) = (depth == region.path.len(), depth >= least_depth);
            let positions = [
                (Position::At(Scope::Descendants), is_deep_enough),
                (Position::At(Scope::Exact), is_deep_enough && is_own),
                (Position::Wildcard, objects),
                (Position::Beneath, objects && is_own && region.scope == Scope::Descendants),
            ];
            for (position, _) in positions.into_iter().filter(|(_, wanted)| *wanted) {
                groups.extend(self.groups(node, position, &verbs));
            }
        }
        groups
    }

    /// A hash for the namespace's root, and for each path from there down to the region's own.
    fn nodes(&self, root: u64, region: &Region) -> impl Iterator<Item = u64> {
        let mut segments = region.path.iter();
        let top = self.hasher.hash_one((root, &region.namespace, &region.owner));
        std::iter::successors(Some(top), move |node| Some(self.hasher.hash_one((node, segments.next()?))))
    }

    fn groups(&self, node: u64, position: Position, verbs: &[Verb]) -> impl Iterator<Item = Group> {
        verbs.iter().map(move |verb| self.hasher.hash_one((node, position, verb)) as Group)
    }
}

fn named(region: &Region) -> impl Iterator<Item = Verb<'_>> {
    region.actions.iter().map(|action| Verb::Named(action))
}
