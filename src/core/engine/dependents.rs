//! Finds the decisions that a changed answer may bear on, without reading the others.

use foldhash::HashMap;

use crate::contract::EscalationId;
use crate::evidence::Subject;

/// Decisions by subject. One that has ended stays listed until [`Self::retain`], so readers check each.
///
/// Each subject's decisions are a chain through one shared list, so adding one allocates nothing of its own.
#[derive(Default)]
pub(super) struct Dependents {
    newest: HashMap<Subject, u32>,
    links: Vec<Link>,
}

struct Link {
    id: EscalationId,
    /// The place of the subject's decision before this one, or [`NO_LINK`].
    older: u32,
}

const NO_LINK: u32 = u32::MAX;

impl Dependents {
    pub fn add(&mut self, id: EscalationId, subjects: impl IntoIterator<Item = Subject>) {
        for subject in subjects {
            let older = self.newest.insert(subject, self.links.len() as u32).unwrap_or(NO_LINK);
            self.links.push(Link { id, older });
        }
    }

    /// In the order in which they were added.
    pub fn of(&self, subject: Subject) -> impl Iterator<Item = EscalationId> {
        let link_at = |place: u32| self.links.get(place as usize);
        let newest = self.newest.get(&subject).copied().and_then(link_at);
        let chain = Vec::from_iter(std::iter::successors(newest, |link| link_at(link.older)));
        chain.into_iter().rev().map(|link| link.id)
    }

    pub fn retain(&mut self, keeps: impl Fn(EscalationId) -> bool) {
        let mut kept = Self::default();
        for &subject in self.newest.keys() {
            self.of(subject).filter(|&id| keeps(id)).for_each(|id| kept.add(id, [subject]));
        }
        *self = kept;
    }
}
