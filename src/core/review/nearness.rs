//! Quick tests of what new answers could bear on, so that only a little has to be judged again.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use crate::contract::{
    Address, Answer, Capability, Digest, FoldedAddress, Id, LedgerEntry, Parties, PrecedentKey, Region, Segment,
};

/// Past this many, it is quicker to judge all that is between their parties than to compare places.
const MOST_REGIONS: usize = 64;

/// A requester, a namespace and the start of a path, in a byte each. Places that overlap have marks that
/// [meet](Self::meets), and few others do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlaceMark([u8; 8]);

impl PlaceMark {
    /// It meets every place of this requester's.
    pub fn anywhere(requester: &Address) -> Self {
        Self::of_names([short_hash(requester.folded())])
    }

    /// For what `capabilities` have in common.
    pub fn of<'a>(parties: Parties, capabilities: impl IntoIterator<Item = &'a Capability>) -> Self {
        let requester = short_hash(parties.requester.folded());
        let marks = capabilities.into_iter().map(|capability| {
            let region = Region::refused(capability, parties.owner);
            let names = [&region.namespace].into_iter().chain(&region.path).map(short_hash);
            Self::of_names([requester].into_iter().chain(names))
        });
        let common =
            |a: Self, b: Self| Self::of_names(a.names().zip(b.names()).map_while(|(a, b)| (a == b).then_some(a)));
        marks.reduce(common).unwrap_or_else(|| Self::anywhere(parties.requester))
    }

    /// For what an answer was asked and what it approved.
    pub fn of_answer(answer: &Answer) -> Self {
        let approved = answer.outcome.approval().map(|approval| &approval.capabilities);
        let other = approved.filter(|approved| **approved != answer.key.capabilities);
        Self::of((&answer.key).into(), answer.key.capabilities.iter().chain(other.into_iter().flat_map(|it| it.iter())))
    }

    /// Whether one is the start of the other.
    pub fn meets(self, other: Self) -> bool {
        self.names().zip(other.names()).all(|(a, b)| a == b)
    }

    fn of_names(names: impl IntoIterator<Item = u8>) -> Self {
        let mut bytes = [0; 8];
        bytes.iter_mut().zip(names).for_each(|(byte, name)| *byte = name);
        Self(bytes)
    }

    fn names(self) -> impl Iterator<Item = u8> {
        self.0.into_iter().take_while(|&name| name != 0)
    }
}

/// Never 0, which ends a mark.
fn short_hash(name: impl std::hash::Hash) -> u8 {
    (FixedState::default().hash_one(name) % 255) as u8 + 1
}

/// The request ids, questions and places of some new answers, and of those that they replace.
#[derive(Default)]
pub(super) struct Touched {
    request_ids: HashSet<Id>,
    questions: HashSet<Digest>,
    parties: HashSet<(Id, FoldedAddress, FoldedAddress)>,
    regions: Vec<Region>,
}

impl Touched {
    pub fn add(&mut self, request_id: &Id, key: &PrecedentKey) {
        self.request_ids.insert(request_id.clone());
        if self.questions.insert(key.digest()) {
            self.parties.insert(owned(key.into()));
            self.regions.extend(key.capabilities.iter().map(|it| Region::refused(it, &key.owner)));
        }
    }

    pub fn has_request_id(&self, id: &Id) -> bool {
        self.request_ids.contains(id)
    }

    pub fn may_bear_on(&self, entry: &LedgerEntry) -> bool {
        let width = entry.granted.as_ref().map_or(&[][..], |granted| &granted.capabilities);
        entry.cited_request_ids().iter().chain([&entry.basis.request_id]).any(|id| self.has_request_id(id))
            || self.questions.contains(&entry.basis.key_digest)
            || self.may_overlap(entry.parties(), width)
    }

    pub fn may_overlap(&self, parties: Parties, width: &[Capability]) -> bool {
        let overlaps = |capability: &Capability| {
            let region = Region::of(capability, parties.owner);
            self.regions.iter().any(|touched| !touched.overlap(&region).is_empty()) || may_climb(capability)
        };
        !self.parties.is_empty()
            && self.parties.contains(&owned(parties))
            && (self.regions.len() > MOST_REGIONS || width.iter().any(overlaps))
    }
}

/// Such a path could lead to any other, so every refusal bears on it.
pub(super) fn may_climb(capability: &Capability) -> bool {
    capability.resource.path.iter().any(Segment::may_climb)
}

fn owned(parties: Parties) -> (Id, FoldedAddress, FoldedAddress) {
    let (namespace_id, owner, requester) = parties.folded();
    (namespace_id.clone(), owner, requester)
}
