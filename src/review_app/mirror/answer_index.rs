//! The table of answers, with each person's own in order of time.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;

use crate::contract::{Address, Answer, abridged};
use crate::evidence::{Answers, Changes, Entry, Origin, Slot};

/// An answer's time, partition and offset: its place in a list, the same on every replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(i64, i32, i64);

#[derive(Default)]
pub struct AnswerIndex {
    /// It is never compacted, so a row keeps its slot.
    answers: Answers,
    by_person: HashMap<Address, BTreeMap<Cursor, Slot>>,
    cursors: Vec<Cursor>,
    notes: HashMap<Slot, String>,
}

impl AnswerIndex {
    pub(super) fn apply(&mut self, key: Option<&[u8]>, origin: Origin, entry: Entry) {
        let answer = if let Entry::Answer(answer) = &entry { Some(answer) } else { None };
        let cursor = Cursor(answer.map_or(0, |it| it.decided_at.millis()), origin.partition, origin.offset);
        let people: Vec<_> = answer.into_iter().flat_map(people).cloned().collect();
        let note = answer.and_then(|answer| Some(abridged(answer.metadata.as_ref()?.get("note")?.as_str()?.into())));
        let slot = self.answers.apply(key, origin, entry);
        match self.cursors.get_mut(slot as usize) {
            Some(replaced) => *replaced = cursor,
            None => self.cursors.push(cursor),
        }
        people.into_iter().for_each(|person| _ = self.by_person.entry(person).or_default().insert(cursor, slot));
        _ = match note {
            Some(note) => self.notes.insert(slot, note),
            None => self.notes.remove(&slot),
        };
    }

    pub(super) fn take_changes(&mut self) -> Changes {
        self.answers.take_changes()
    }

    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    pub fn note(&self, slot: Slot) -> Option<&str> {
        self.notes.get(&slot).map(String::as_str)
    }

    /// The rows that a person owns or gave, standing or not, newest first from just before `before`.
    pub fn of(&self, person: &Address, before: Option<Cursor>) -> impl Iterator<Item = (Cursor, Slot)> {
        let before = before.unwrap_or(Cursor(i64::MAX, 0, 0));
        let rows = self.by_person.get(person).into_iter().flat_map(move |rows| rows.range(..before).rev());
        rows.filter(|&(cursor, slot)| self.cursors.get(*slot as usize) == Some(cursor)).map(|(&it, &slot)| (it, slot))
    }
}

fn people(answer: &Answer) -> impl Iterator<Item = &Address> {
    let decider = answer.decided_by.iter().filter(|decider| **decider != answer.key.owner);
    [&answer.key.owner].into_iter().chain(decider).filter(|address| matches!(address, Address::Human(_)))
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}_{}", self.0, self.1, self.2)
    }
}

impl FromStr for Cursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, '_');
        let mut next = || parts.next().unwrap_or_default();
        Ok(Self(next().parse()?, next().parse()?, next().parse()?))
    }
}
