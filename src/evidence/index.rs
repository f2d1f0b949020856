//! A compact multimap from a short hash to rows, newest first.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::Slot;

/// A 32-bit hash. Groups can collide, so readers check each row that they are given.
pub(super) type Group = u32;

const CROWD: Slot = Slot::MAX;

/// Most groups have one row and cost eight bytes; the others are kept in rank order.
#[derive(Default)]
pub(super) struct Index {
    alone: HashMap<Group, Slot>,
    crowds: BTreeSet<(Group, i64, Slot)>,
}

impl Index {
    pub fn reserve(&mut self, groups: usize) {
        self.alone.reserve(groups);
    }

    /// A row's `rank` must not change while it is in the index.
    pub fn insert(&mut self, group: Group, slot: Slot, rank: impl Fn(Slot) -> i64) {
        match self.alone.insert(group, slot) {
            None => return,
            Some(CROWD) => {}
            Some(first) => _ = self.crowds.insert((group, rank(first), first)),
        }
        self.alone.insert(group, CROWD);
        self.crowds.insert((group, rank(slot), slot));
    }

    /// Returns whether the row was there.
    pub fn remove(&mut self, group: Group, slot: Slot, rank: i64) -> bool {
        let Entry::Occupied(entry) = self.alone.entry(group) else { return false };
        let crowded = *entry.get() == CROWD;
        let found = if crowded { self.crowds.remove(&(group, rank, slot)) } else { *entry.get() == slot };
        if found && !(crowded && crowd(&self.crowds, group).next().is_some()) {
            entry.remove();
        }
        found
    }

    pub fn newest_first(&self, group: Group) -> impl Iterator<Item = Slot> {
        let found = self.alone.get(&group).copied();
        let crowd = (found == Some(CROWD)).then(|| crowd(&self.crowds, group));
        found.filter(|&slot| slot != CROWD).into_iter().chain(crowd.into_iter().flatten())
    }
}

fn crowd(crowds: &BTreeSet<(Group, i64, Slot)>, group: Group) -> impl Iterator<Item = Slot> {
    crowds.range((group, i64::MIN, 0)..=(group, i64::MAX, CROWD)).rev().map(|&(_, _, slot)| slot)
}
