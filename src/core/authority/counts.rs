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
    /// Counts a decision, if it is the machine's grant: against its budgets and, unless it is for a call, as live.
    pub fn add(&mut self, rules: &Rules, entry: &LedgerEntry) {
        if entry.counts_as_live() {
            self.add_live(entry.parties().id(), entry.live_until());
        }
        self.add_to_budgets(rules, entry);
    }

    /// Notes a change to a decision that was given to [`Self::add`], such as its revocation. No budget gets it back.
    pub fn revise(&mut self, before: &LedgerEntry, after: &LedgerEntry) {
        if before.counts_as_live() {
            let parties = before.parties().id();
            self.remove_live(parties, before.live_until());
            self.add_live(parties, after.live_until());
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

    /// Counts the machine's grant against each budget that it overlaps, and returns when the last stops counting it.
    /// Revoking it gives nothing back.
    pub(crate) fn add_to_budgets(&mut self, rules: &Rules, entry: &LedgerEntry) -> Timestamp {
        let Some(granted) = entry.granted.as_ref().filter(|_| entry.auto_decided.is_some()) else {
            return Timestamp::MIN;
        };
        let parties = entry.parties();
        let overlapped = rules.budgets().filter(|budget| budget.counts(&granted.capabilities, parties.owner));
        let distinct: HashMap<_, _> = overlapped.map(|budget| (budget.id(), budget.per())).collect();
        for (&id, &per) in &distinct {
            self.insert((parties.id(), Some(id)), entry.decided_at.plus(per));
        }
        distinct.into_values().max().map_or(Timestamp::MIN, |longest| entry.decided_at.plus(longest))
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
