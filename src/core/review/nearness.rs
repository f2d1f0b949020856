//! Quick tests of what new answers could bear on, so that only a little has to be judged again.

use foldhash::HashSet;

use crate::contract::{Capability, Digest, FoldedAddress, Id, LedgerEntry, Parties, PrecedentKey, Region, Segment};

/// Past this many, it is quicker to judge all that is between their parties than to compare places.
const MOST_REGIONS: usize = 64;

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
