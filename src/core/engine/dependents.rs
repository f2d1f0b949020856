//! Finds the decisions that a changed answer may bear on, without reading the others.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::contract::EscalationId;
use crate::evidence::Subject;

/// Decisions by subject. One that has ended stays listed until [`Self::retain`], so readers check each.
#[derive(Default)]
pub(super) struct Dependents(HashMap<Subject, SmallVec<[EscalationId; 1]>>);

impl Dependents {
    pub fn add(&mut self, id: EscalationId, subjects: impl IntoIterator<Item = Subject>) {
        for subject in subjects {
            self.0.entry(subject).or_default().push(id);
        }
    }

    pub fn of(&self, subject: Subject) -> impl Iterator<Item = EscalationId> {
        self.0.get(&subject).into_iter().flatten().copied()
    }

    pub fn retain(&mut self, keeps: impl Fn(EscalationId) -> bool) {
        self.0.retain(|_, ids| {
            ids.retain(|id| keeps(*id));
            !ids.is_empty()
        });
    }
}
