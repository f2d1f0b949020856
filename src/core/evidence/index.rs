//! A compact multimap from a short hash to rows, newest first.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, btree_set};

use foldhash::HashMap;

use super::{Row, Slot};

/// A 32-bit hash. Groups can collide, so readers check each row that they are given.
pub(super) type Group = u32;

/// A group, the three parts of [`Row::rank`], and the row.
type Member = (Group, i64, u64, u32, Slot);

/// In place of a slot: the group has several rows, which are in `crowds`.
const CROWD: Slot = Slot::MAX;

/// Most groups have one row and cost eight bytes. A group of several is a *crowd*, kept in rank order.
#[derive(Default)]
pub(super) struct Index {
    alone: HashMap<Group, Slot>,
    crowds: BTreeSet<Member>,
}

fn member(group: Group, slot: Slot, rows: &[Row]) -> Member {
    let (time, version, preference) = rows.get(slot as usize).map(Row::rank).unwrap_or_default();
    (group, time, version, preference, slot)
}

impl Index {
    pub fn reserve(&mut self, groups: usize) {
        self.alone.reserve(groups);
    }

    /// A row's rank must not change while it is in the index.
    pub fn insert(&mut self, group: Group, slot: Slot, rows: &[Row]) {
        match self.alone.insert(group, slot) {
            None => return,
            Some(CROWD) => {}
            Some(first) => _ = self.crowds.insert(member(group, first, rows)),
        }
        self.alone.insert(group, CROWD);
        self.crowds.insert(member(group, slot, rows));
    }

    /// Returns whether the row was there.
    pub fn remove(&mut self, group: Group, slot: Slot, rows: &[Row]) -> bool {
        let Entry::Occupied(entry) = self.alone.entry(group) else { return false };
        let is_crowd = *entry.get() == CROWD;
        let found = if is_crowd { self.crowds.remove(&member(group, slot, rows)) } else { *entry.get() == slot };
        let has_others = is_crowd && before(&self.crowds, group, (i64::MAX, 0)).next().is_some();
        if found && !has_others {
            entry.remove();
        }
        found
    }

    /// The row of a group that has just one.
    pub fn only(&self, group: Group) -> Option<Slot> {
        self.alone.get(&group).copied().filter(|&slot| slot != CROWD)
    }

    pub fn newest_first(&self, group: Group) -> NewestFirst<'_> {
        self.from(group, (i64::MAX, u64::MAX))
    }

    /// The rows from this time and version down. A group of one is given whatever its rank.
    pub fn from(&self, group: Group, (time, version): (i64, u64)) -> NewestFirst<'_> {
        let found = self.alone.get(&group).copied();
        let members = (group, i64::MIN, 0, 0, 0)..=(group, time, version, u32::MAX, CROWD);
        let crowd = (found == Some(CROWD)).then(|| self.crowds.range(members));
        NewestFirst { crowds: &self.crowds, group, alone: found.filter(|&slot| slot != CROWD), crowd }
    }

    /// Of the newest rows that `accepts` accepts, one of each version. If it answers `None`, the search ends.
    pub fn latest(
        &self,
        group: Group,
        rows: &[Row],
        accepts: impl Fn(Slot) -> Option<bool>,
    ) -> impl Iterator<Item = Slot> {
        let (mut candidates, mut newest) = (self.newest_first(group), i64::MIN);
        std::iter::from_fn(move || {
            loop {
                let slot = candidates.next()?;
                let row = rows.get(slot as usize).filter(|row| row.decided_at >= newest)?;
                if accepts(slot)? {
                    newest = row.decided_at;
                    candidates.skip_equal(row);
                    return Some(slot);
                }
            }
        })
    }
}

fn before(crowds: &BTreeSet<Member>, group: Group, (time, version): (i64, u64)) -> btree_set::Range<'_, Member> {
    crowds.range((group, i64::MIN, 0, 0, 0)..(group, time, version, 0, 0))
}

/// The rows of one group.
#[derive(Clone)]
pub(super) struct NewestFirst<'a> {
    crowds: &'a BTreeSet<Member>,
    group: Group,
    alone: Option<Slot>,
    crowd: Option<btree_set::Range<'a, Member>>,
}

impl NewestFirst<'_> {
    /// Passes the rows that have the same time and version as `row`, which was the last one given.
    pub fn skip_equal(&mut self, row: &Row) {
        let (time, version, _) = row.rank();
        let is_equal = |next: &Member| (next.1, next.2) == (time, version);
        if let Some(crowd) = self.crowd.as_mut().filter(|crowd| (*crowd).clone().next_back().is_some_and(is_equal)) {
            *crowd = before(self.crowds, self.group, (time, version));
        }
    }
}

impl Iterator for NewestFirst<'_> {
    type Item = Slot;

    fn next(&mut self) -> Option<Slot> {
        if let Some(only) = self.alone.take() {
            return Some(only);
        }
        let &(.., slot) = self.crowd.as_mut()?.next_back()?;
        Some(slot)
    }
}
