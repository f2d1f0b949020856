//! What each policy permits to the participants of one part, kept up to date during a walk through the places.
//!
//! Asking about every participant at every place would take quadratic time. But one's rights differ from those at the
//! place above only where one of their patterns begins, and those with the same rights can stand for each other.

use std::collections::{BTreeSet, HashMap};

use super::Pair;
use super::classes::{Class, Participant};
use super::places::is_above;
use crate::contract::{ActionSet, Address, Capability, Id, Segment};
use crate::policy::pattern::Pattern;

/// One participant's rights at one place. The sets may have more positions than the place has actions.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Rights {
    pub loose: ActionSet,
    pub strict: ActionSet,
    /// The actions whose gain is already listed, here or above.
    pub listed: ActionSet,
    /// A human who asks makes a poor example.
    pub is_odd: bool,
}

impl Rights {
    pub fn both(self) -> ActionSet {
        self.loose.and(self.strict)
    }
}

#[derive(Clone, Copy)]
enum Side {
    Loose,
    Strict,
}

/// A pattern, with the participant whom it permits something and the policy that has it.
type OwnPattern<'a> = (usize, Side, &'a Pattern);

/// A participant is known by their position in the part.
pub(super) struct RightsTable<'a> {
    participants: &'a [Class],
    /// By the namespace and path at which they begin.
    patterns: HashMap<(&'a Id, &'a [Segment]), Vec<OwnPattern<'a>>>,
    rights: HashMap<usize, Rights>,
    /// The participants who have the same rights. No group is empty.
    groups: Vec<(Rights, BTreeSet<usize>)>,
    /// The present place and those above it, each with the rights that were replaced there.
    entered: Vec<(&'a Capability, Vec<(usize, Rights)>)>,
}

impl<'a> RightsTable<'a> {
    pub fn new(pair: &Pair<'a>, participants: &'a [Class]) -> Self {
        let (patterns, rights) = (HashMap::new(), HashMap::new());
        let mut table = Self { participants, patterns, rights, groups: Vec::new(), entered: Vec::new() };
        for (position, Class { participant, .. }) in participants.iter().enumerate() {
            let [loose, strict] = [(Side::Loose, pair.loose), (Side::Strict, pair.strict)].map(|(side, policy)| {
                let Some(patterns) = participant.patterns(policy) else { return ActionSet::of(&[(); 64], |()| true) };
                for it in patterns {
                    table.patterns.entry((&it.namespace, &it.path)).or_default().push((position, side, it));
                }
                ActionSet::NONE
            });
            let is_odd = matches!(participant, Participant::Requester(Address::Human(_)));
            table.insert(position, Rights { loose, strict, listed: ActionSet::NONE, is_odd });
        }
        table
    }

    /// Moves to the next place, in the order that [`super::Places`] has them.
    pub fn enter(&mut self, place: &'a Capability) {
        while let Some((_, replaced)) =
            self.entered.pop_if(|(it, _)| !is_above(it, place) || it.actions != place.actions)
        {
            for (position, rights) in replaced.into_iter().rev() {
                if self.remove(position).is_some() {
                    self.insert(position, rights);
                }
            }
        }
        self.entered.push((place, Vec::new()));
        let beginning = self.patterns.get(&(&place.resource.namespace, &*place.resource.path));
        for (position, side, pattern) in beginning.cloned().unwrap_or_default() {
            let more = pattern.contained(place);
            self.change(position, |it| match side {
                Side::Loose => Rights { loose: it.loose.or(more), ..it },
                Side::Strict => Rights { strict: it.strict.or(more), ..it },
            });
        }
    }

    /// Changes a participant's rights at this place and beneath it.
    pub fn change(&mut self, position: usize, change: impl FnOnce(Rights) -> Rights) {
        let Some(before) = self.remove(position) else { return };
        self.insert(position, change(before));
        if let Some((_, replaced)) = self.entered.last_mut() {
            replaced.push((position, before));
        }
    }

    /// Takes a participant out of the table, for the rest of the walk.
    pub fn remove(&mut self, position: usize) -> Option<Rights> {
        let rights = self.rights.remove(&position)?;
        self.groups.retain_mut(|(shared, members)| {
            if *shared == rights {
                members.remove(&position);
            }
            !members.is_empty()
        });
        Some(rights)
    }

    pub fn get(&self, position: usize) -> Option<(&'a Class, Rights)> {
        Some((self.participants.get(position)?, *self.rights.get(&position)?))
    }

    /// Participants who stand for all, in order: two from each group, so that one differs from any given person.
    pub fn few(&self) -> Vec<(&'a Class, Rights)> {
        let positions: BTreeSet<_> = self.groups.iter().flat_map(|(_, members)| members.iter().take(2)).collect();
        positions.into_iter().filter_map(|&position| self.get(position)).collect()
    }

    /// Each participant for whom `actions` gives any, in order, with those actions.
    pub fn having(&self, actions: impl Fn(Rights) -> ActionSet) -> Vec<(usize, &'a Class, ActionSet)> {
        let groups = self.groups.iter().map(|(rights, members)| (actions(*rights), members));
        let mut found = Vec::new();
        for (actions, members) in groups.filter(|(actions, _)| !actions.is_empty()) {
            found.extend(
                members.iter().filter_map(|&position| Some((position, self.participants.get(position)?, actions))),
            );
        }
        found.sort_unstable_by_key(|&(position, ..)| position);
        found
    }

    fn insert(&mut self, position: usize, rights: Rights) {
        self.rights.insert(position, rights);
        match self.groups.iter_mut().find(|(shared, _)| *shared == rights) {
            Some((_, members)) => _ = members.insert(position),
            None => self.groups.push((rights, BTreeSet::from([position]))),
        }
    }
}
