//! The ledger, by whose name each decision is in and by the answers that it rests on.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use precedent::contract::{Address, EscalationId, LedgerEntry, Timestamp};
use precedent::evidence::request_fingerprint;

use super::RecordPlace;

type TimeAndId = (Timestamp, EscalationId);

#[derive(Default)]
pub struct Decisions {
    by_id: HashMap<EscalationId, LedgerEntry>,
    by_person: HashMap<Address, BTreeSet<TimeAndId>>,
    by_answer: HashMap<[u8; 16], BTreeSet<TimeAndId>>,
    reopened_by: HashMap<EscalationId, RecordPlace>,
    forgotten_until: Option<Timestamp>,
}

impl Decisions {
    pub fn by_id(&self) -> &HashMap<EscalationId, LedgerEntry> {
        &self.by_id
    }

    /// Those taken for this owner, or on an answer that this person gave, newest first.
    pub fn of(&self, person: &Address) -> impl Iterator<Item = &LedgerEntry> {
        self.listed(self.by_person.get(person))
    }

    /// Those that rest on the answer to this request id, newest first.
    pub fn resting_on(&self, namespace_id: &str, request_id: &str) -> impl Iterator<Item = &LedgerEntry> + use<'_> {
        self.listed(self.by_answer.get(&request_fingerprint(namespace_id, request_id)))
    }

    /// The record that reopened an escalation.
    pub fn reopened_by(&self, id: EscalationId) -> Option<RecordPlace> {
        self.reopened_by.get(&id).copied()
    }

    /// An older request may have been decided without the ledger still saying so.
    pub(super) fn forgotten_until(&self) -> Option<Timestamp> {
        self.forgotten_until
    }

    pub(super) fn note_forgotten(&mut self, until: Option<Timestamp>) {
        self.forgotten_until = self.forgotten_until.max(until);
    }

    pub(super) fn insert(&mut self, entry: LedgerEntry, place: RecordPlace) {
        self.remove(entry.id);
        self.reopened_by.extend(entry.reopened_at.map(|_| (entry.id, place)));
        self.index(&entry, true);
        self.by_id.insert(entry.id, entry);
    }

    pub(super) fn remove(&mut self, id: EscalationId) -> Option<LedgerEntry> {
        self.reopened_by.remove(&id);
        self.by_id.remove(&id).inspect(|entry| self.index(entry, false))
    }

    fn index(&mut self, entry: &LedgerEntry, present: bool) {
        let listed = (entry.decided_at, entry.id);
        for person in entry.deciders.iter().chain([&entry.owner]) {
            set(&mut self.by_person, person.clone(), listed, present);
        }
        for cited in entry.cited_request_ids() {
            set(&mut self.by_answer, request_fingerprint(&entry.namespace_id, cited), listed, present);
        }
    }

    fn listed<'a>(&'a self, list: Option<&'a BTreeSet<TimeAndId>>) -> impl Iterator<Item = &'a LedgerEntry> + use<'a> {
        list.into_iter().flatten().rev().filter_map(|(_, id)| self.by_id.get(id))
    }
}

fn set<K: Eq + Hash>(index: &mut HashMap<K, BTreeSet<TimeAndId>>, key: K, listed: TimeAndId, present: bool) {
    if present {
        index.entry(key).or_default().insert(listed);
    } else if index.get_mut(&key).is_some_and(|list| list.remove(&listed) && list.is_empty()) {
        index.remove(&key);
    }
}
