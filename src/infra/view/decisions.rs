//! The ledger: its entries, what they count for, and how far each partition has got.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::time::Duration;

use precedent::authority::{GrantCounts, Rollback, Rules};
use precedent::contract::{Address, EscalationId, LedgerEntry, LedgerFormat, Timestamp};
use precedent::engine::Progress;
use precedent::evidence::request_fingerprint;

use super::RecordPlace;
use crate::infra::clock::now;

type TimeAndId = (Timestamp, EscalationId);

#[derive(Default)]
pub struct Decisions {
    by_id: HashMap<EscalationId, LedgerEntry>,
    /// The record that each entry came from.
    places: HashMap<EscalationId, RecordPlace>,
    lists: Option<Lists>,
    pub(super) counts: GrantCounts,
    matchers: BTreeSet<String>,
    progress: BTreeMap<i32, Progress>,
    forgotten_until: Option<Timestamp>,
}

/// What [`Decisions::of`] and [`Decisions::resting_on`] read. A command does without them.
#[derive(Default)]
struct Lists {
    by_person: HashMap<Address, BTreeSet<TimeAndId>>,
    by_answer: HashMap<[u8; 16], BTreeSet<TimeAndId>>,
    /// When the machine last cited each answer. It outlasts the entry that said so.
    last_used: HashMap<[u8; 16], Timestamp>,
    begun_at: Option<Timestamp>,
}

impl Decisions {
    pub(super) fn with_lists() -> Self {
        Self { lists: Some(Lists { begun_at: Some(now()), ..Lists::default() }), ..Self::default() }
    }

    pub fn by_id(&self) -> &HashMap<EscalationId, LedgerEntry> {
        &self.by_id
    }

    /// The entries, in no order.
    pub fn entries(&self) -> impl Iterator<Item = &LedgerEntry> {
        self.by_id.values()
    }

    /// Those taken for this owner, or on an answer that this person gave, newest first. Only a live view lists them.
    pub fn of(&self, person: &Address) -> impl Iterator<Item = &LedgerEntry> {
        self.listed(self.lists.as_ref().and_then(|lists| lists.by_person.get(person)))
    }

    /// Those that rest on the answer to this request id, newest first. Only a live view lists them.
    pub fn resting_on(&self, namespace_id: &str, request_id: &str) -> impl Iterator<Item = &LedgerEntry> + use<'_> {
        let answer = request_fingerprint(namespace_id, request_id);
        self.listed(self.lists.as_ref().and_then(|lists| lists.by_answer.get(&answer)))
    }

    /// When the machine last decided on the answer to this request id. Only a live view knows.
    pub fn last_used(&self, namespace_id: &str, request_id: &str) -> Option<Timestamp> {
        self.lists.as_ref()?.last_used.get(&request_fingerprint(namespace_id, request_id)).copied()
    }

    /// [`Self::last_used`] misses no use after this. The ledger had forgotten earlier ones before it was read.
    pub fn uses_known_since(&self, rules: &Rules) -> Timestamp {
        let begun_at = self.lists.as_ref().and_then(|lists| lists.begun_at).unwrap_or(Timestamp::MAX);
        if self.has_forgotten_calls() { begun_at } else { rules.fresh_from(begun_at) }
    }

    /// Whether some partition has yet to say that it has carried this rollback out.
    pub fn is_rolling_back(&self, rollback: &Rollback) -> bool {
        self.progress.values().any(|progress| progress.rollbacks_done.get(&rollback.matcher) != Some(&rollback.id))
    }

    /// The record that reopened an escalation.
    pub fn reopened_by(&self, id: EscalationId) -> Option<RecordPlace> {
        self.by_id.get(&id)?.reopened_at?;
        self.places.get(&id).copied()
    }

    /// Every matcher that an entry has named, whether or not a filter kept the entry.
    pub fn matcher_names(&self) -> &BTreeSet<String> {
        &self.matchers
    }

    /// The progress of each partition that has recorded any.
    pub fn progress(&self) -> &BTreeMap<i32, Progress> {
        &self.progress
    }

    /// Whether any partition waits for an operator to confirm a mass deletion.
    pub fn needs_confirmation(&self) -> bool {
        self.progress.values().any(|progress| progress.awaiting_confirmation > 0 || progress.missing.is_some())
    }

    /// How many answers are known to have vanished. Every partition sees the same ones go.
    pub fn vanished_answers(&self) -> usize {
        self.progress.values().filter_map(|it| it.missing.as_ref()).map(|it| it.count).max().unwrap_or(0)
    }

    /// How many decisions such a confirmation would undo.
    pub fn awaiting_confirmation(&self) -> usize {
        self.progress.values().map(|progress| progress.awaiting_confirmation).sum()
    }

    /// The staleness window that the instances run with.
    pub fn max_request_age(&self) -> Option<Duration> {
        self.progress.values().filter_map(|progress| progress.max_request_age_seconds).max().map(Duration::from_secs)
    }

    /// Whether the ledger has dropped any decision on a call, which it does before that is stale.
    pub fn has_forgotten_calls(&self) -> bool {
        self.progress.values().any(|progress| progress.calls_forgotten_until.is_some())
    }

    /// A request this old may have been decided without the ledger still saying so.
    pub(super) fn forgotten_until(&self) -> Option<Timestamp> {
        self.forgotten_until
    }

    pub(super) fn set_progress(&mut self, partition: i32, progress: Progress) {
        self.forgotten_until = self.forgotten_until.max(progress.forgotten_until);
        self.progress.insert(partition, progress);
    }

    /// Takes an entry in place of the one with its id. If it is not `is_kept`, it only removes that one.
    pub(super) fn insert(&mut self, entry: LedgerEntry, place: RecordPlace, is_kept: bool, rules: &Rules) {
        if let Some(matcher) = entry.matcher().filter(|name| !self.matchers.contains(*name)) {
            self.matchers.insert(matcher.to_owned());
        }
        // `topics migrate` moves an entry to another partition, and the two may be read in either order.
        if is_unmigrated(&entry) && self.by_id.get(&entry.id).is_some_and(|held| !is_unmigrated(held)) {
            return;
        }
        // An entry counts only once it has moved, or it would count twice.
        match self.remove(entry.id).filter(|before| !is_unmigrated(before)) {
            Some(before) => self.counts.revise(&before, &entry),
            None if is_kept && !is_unmigrated(&entry) => self.counts.add(rules, &entry),
            None => {}
        }
        if is_kept {
            if let Some(lists) = &mut self.lists {
                lists.set(&entry, true);
            }
            self.places.insert(entry.id, place);
            self.by_id.insert(entry.id, entry);
        }
    }

    /// Applies a tombstone on `partition`. Returns the entry if it is gone for good, and has not only moved.
    pub(super) fn forget(&mut self, id: EscalationId, partition: i32) -> Option<LedgerEntry> {
        if self.places.get(&id)?.partition != partition {
            return None;
        }
        self.remove(id).filter(|entry| !is_unmigrated(entry))
    }

    /// Counts every grant again, for other budgets.
    pub(super) fn recount(&mut self, rules: &Rules) {
        self.counts = GrantCounts::default();
        for entry in self.by_id.values().filter(|entry| !is_unmigrated(entry)) {
            self.counts.add(rules, entry);
        }
    }

    fn remove(&mut self, id: EscalationId) -> Option<LedgerEntry> {
        let entry = self.by_id.remove(&id)?;
        self.places.remove(&id);
        if let Some(lists) = &mut self.lists {
            lists.set(&entry, false);
        }
        Some(entry)
    }

    fn listed<'a>(&'a self, list: Option<&'a BTreeSet<TimeAndId>>) -> impl Iterator<Item = &'a LedgerEntry> + use<'a> {
        list.into_iter().flatten().rev().filter_map(|(_, id)| self.by_id.get(id))
    }
}

impl Lists {
    fn set(&mut self, entry: &LedgerEntry, is_present: bool) {
        let listed = (entry.decided_at, entry.id);
        for person in entry.deciders.iter().chain([&entry.owner]) {
            set(&mut self.by_person, person.clone(), listed, is_present);
        }
        for cited in entry.cited_request_ids() {
            let answer = request_fingerprint(&entry.namespace_id, cited);
            set(&mut self.by_answer, answer, listed, is_present);
            if entry.matcher().is_some() {
                let last = self.last_used.entry(answer).or_insert(entry.decided_at);
                *last = entry.decided_at.max(*last);
            }
        }
    }
}

fn set<K: Eq + Hash>(index: &mut HashMap<K, BTreeSet<TimeAndId>>, key: K, listed: TimeAndId, is_present: bool) {
    if is_present {
        index.entry(key).or_default().insert(listed);
    } else if let Some(list) = index.get_mut(&key) {
        list.remove(&listed);
        if list.is_empty() {
            index.remove(&key);
        }
    }
}

fn is_unmigrated(entry: &LedgerEntry) -> bool {
    entry.version == LedgerFormat::V1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::infra::kafka::Topic;

    const OLD_HOME: i32 = 0;
    const NEW_HOME: i32 = 1;

    #[derive(Clone, Copy)]
    enum Step {
        Old,
        Tombstone,
        Moved,
    }

    fn entry(version: LedgerFormat) -> LedgerEntry {
        let stored = include_str!("../../../tests/data/formats/2/topics/ledger.jsonl");
        let line = stored.lines().find(|line| line.contains("autoDecided")).unwrap();
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        LedgerEntry { version, ..serde_json::from_value(record["value"].clone()).unwrap() }
    }

    fn insert(decisions: &mut Decisions, version: LedgerFormat, partition: i32) {
        let place = RecordPlace { topic: Topic::Ledger, partition, offset: 0 };
        decisions.insert(entry(version), place, true, &Rules::default());
    }

    #[test]
    fn an_entry_that_has_moved_is_kept_whichever_partition_is_read_first() {
        use Step::*;
        let moved = entry(LedgerFormat::V2);
        let orders: [&[Step]; 4] =
            [&[Old, Tombstone, Moved], &[Old, Moved, Tombstone], &[Moved, Old, Tombstone], &[Moved, Old]];
        for steps in orders {
            let mut decisions = Decisions::with_lists();
            for step in steps {
                match step {
                    Old => insert(&mut decisions, LedgerFormat::V1, OLD_HOME),
                    Tombstone => assert_eq!(decisions.forget(moved.id, OLD_HOME), None),
                    Moved => insert(&mut decisions, LedgerFormat::V2, NEW_HOME),
                }
            }
            assert_eq!(Vec::from_iter(decisions.of(&moved.owner)), [&moved]);
            assert_eq!(decisions.forget(moved.id, NEW_HOME).as_ref(), Some(&moved));
            assert_eq!((decisions.entries().count(), decisions.of(&moved.owner).count()), (0, 0));
        }
    }

    #[test]
    fn an_entry_that_the_filter_turns_down_takes_no_memory_but_names_its_matcher() {
        let (mut decisions, entry) = (Decisions::default(), entry(LedgerFormat::V2));
        insert(&mut decisions, LedgerFormat::V2, NEW_HOME);
        let place = RecordPlace { topic: Topic::Ledger, partition: NEW_HOME, offset: 1 };
        decisions.insert(entry.clone(), place, false, &Rules::default());
        assert!(decisions.by_id.is_empty() && decisions.places.is_empty());
        assert!(decisions.matcher_names().contains(entry.matcher().unwrap()));
    }
}
