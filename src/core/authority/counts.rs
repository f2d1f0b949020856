//! How many grants a requester has had from an owner.

use foldhash::HashMap;

use super::Rules;
use crate::contract::{LedgerEntry, PartiesId, Timestamp};

/// Earlier grants, reduced to what the two limits count.
#[derive(Debug, Default)]
pub struct GrantCounts {
    /// For each count, the sorted times at which its grants drop out of it. A budget's count has its id.
    ends: HashMap<(PartiesId, Option<u64>), Vec<Timestamp>>,
}

impl GrantCounts {
    /// Counts a decision, if it is the machine's grant: as live until it ends, and against its budgets.
    pub fn add(&mut self, rules: &Rules, entry: &LedgerEntry) {
        if entry.granted.is_some() && entry.auto_decided.is_some() {
            self.add_live(entry.parties().id(), entry.live_until());
            self.add_to_budgets(rules, entry);
        }
    }

    /// Counts a grant as live until `end`.
    pub(crate) fn add_live(&mut self, parties: PartiesId, end: Timestamp) {
        self.insert((parties, None), end);
    }

    /// Takes back [`Self::add_live`], as when the grant is revoked.
    pub(crate) fn remove_live(&mut self, parties: PartiesId, end: Timestamp) {
        if let Some(ends) = self.ends.get_mut(&(parties, None))
            && let Ok(position) = ends.binary_search(&end)
        {
            ends.remove(position);
        }
    }

    /// Counts a grant against each budget that it overlaps. Revoking it gives nothing back.
    pub(crate) fn add_to_budgets(&mut self, rules: &Rules, entry: &LedgerEntry) {
        let (Some(granted), parties) = (&entry.granted, entry.parties()) else { return };
        let overlapped = rules.budgets().filter(|budget| budget.counts(&granted.capabilities, parties.owner));
        let distinct: HashMap<_, _> = overlapped.map(|budget| (budget.id(), budget.per())).collect();
        for (id, per) in distinct {
            self.insert((parties.id(), Some(id)), entry.decided_at.plus(per));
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
