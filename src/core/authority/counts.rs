//! How many grants a requester has had from an owner.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Rules;
use crate::contract::{LedgerEntry, PartiesId, Timestamp};

/// Earlier grants, reduced to what the two limits count.
#[derive(Debug, Default)]
pub struct GrantCounts {
    /// For each count, the sorted times at which its grants drop out of it. A budget's count has its id.
    ends: HashMap<(PartiesId, Option<u64>), SmallVec<[Timestamp; 2]>>,
}

/// What one decision adds to the counts. Only the machine's grants add anything.
pub(crate) struct Counted {
    pub parties: PartiesId,
    /// `None` unless it counts as live, which a call's grant does not.
    live_until: Option<Timestamp>,
    /// The id of each budget that it overlaps, and when that stops counting it. Revoking it gives nothing back.
    budgets: SmallVec<[(u64, Timestamp); 1]>,
}

impl Counted {
    pub fn of(entry: &LedgerEntry, rules: &Rules) -> Self {
        let mut budgets = SmallVec::new();
        if let Some(granted) = entry.granted.as_ref().filter(|_| entry.auto_decided.is_some()) {
            let overlapped = rules.budgets().filter(|budget| budget.counts(&granted.capabilities, &entry.owner));
            budgets.extend(overlapped.map(|budget| (budget.id(), entry.decided_at.plus(budget.per()))));
            budgets.sort_unstable();
            budgets.dedup();
        }
        let live_until = (entry.counts_as_live() && entry.revoked.is_none()).then(|| entry.live_until());
        Self { parties: entry.parties().id(), live_until, budgets }
    }

    /// When the last budget stops counting it.
    pub fn by_budgets_until(&self) -> Timestamp {
        self.budgets.iter().map(|&(_, end)| end).max().unwrap_or(Timestamp::MIN)
    }
}

impl GrantCounts {
    /// Counts a decision, if it is the machine's grant: against its budgets and, unless it is for a call, as live.
    pub fn add(&mut self, rules: &Rules, entry: &LedgerEntry) {
        self.add_counted(&Counted::of(entry, rules));
    }

    pub(crate) fn add_counted(&mut self, counted: &Counted) {
        self.add_live(counted);
        self.add_to_budgets(counted);
    }

    /// Notes a change to a decision that was given to [`Self::add`], such as its revocation. No budget gets it back.
    pub fn revise(&mut self, before: &LedgerEntry, after: &LedgerEntry) {
        if before.counts_as_live() {
            let parties = before.parties().id();
            self.remove_live(parties, before.live_until());
            self.insert((parties, None), after.live_until());
        }
    }

    pub(crate) fn add_live(&mut self, counted: &Counted) {
        if let Some(end) = counted.live_until {
            self.insert((counted.parties, None), end);
        }
    }

    /// Takes back [`Self::add_live`], as when the grant is revoked.
    pub(crate) fn remove_live(&mut self, parties: PartiesId, end: Timestamp) {
        if let Some(ends) = self.ends.get_mut(&(parties, None))
            && let Ok(position) = ends.binary_search(&end)
        {
            ends.remove(position);
        }
    }

    pub(crate) fn add_to_budgets(&mut self, counted: &Counted) {
        for &(budget, end) in &counted.budgets {
            self.insert((counted.parties, Some(budget)), end);
        }
    }

    /// Empties every budget's count, before the grants are counted for other budgets.
    pub(crate) fn clear_budgets(&mut self) {
        self.ends.retain(|(_, budget), _| budget.is_none());
    }

    /// Frees the grants that count for nothing from `now` on.
    pub fn prune(&mut self, now: Timestamp) {
        self.ends.retain(|_, ends| {
            ends.drain(..ends.partition_point(|&end| end <= now));
            !ends.is_empty()
        });
    }

    fn insert(&mut self, count: (PartiesId, Option<u64>), end: Timestamp) {
        let ends = self.ends.entry(count).or_default();
        ends.insert(ends.partition_point(|&other| other <= end), end);
    }

    pub(super) fn at(&self, count: (PartiesId, Option<u64>), now: Timestamp) -> usize {
        self.ends.get(&count).map_or(0, |ends| ends.len() - ends.partition_point(|&end| end <= now))
    }
}
