//! The table of answers, with each person's own in order of time.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use precedent::contract::{Address, Answer, abridged};
use precedent::evidence::{Answers, Changes, Entry, Origin, PlaceMark, Slot};

/// An answer's time, partition and offset: its place in a list, the same on every replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(i64, i32, i64);

/// Where an answer is listed, so that it can be taken out when its row is replaced.
#[derive(Clone, Copy)]
struct Listing {
    cursor: Cursor,
    /// The places of its owner and its decider in `by_person`.
    people: [Option<u32>; 2],
    /// Only an approval has one.
    mark: Option<PlaceMark>,
}

#[derive(Default)]
pub struct AnswerIndex {
    answers: Answers,
    /// Without them it is only the table, which is all that a command needs.
    has_lists: bool,
    by_person: IndexMap<Address, BTreeMap<Cursor, Slot>, RandomState>,
    /// By slot. A row that is not an answer has none.
    listings: Vec<Option<Listing>>,
    notes: HashMap<Slot, String>,
}

impl AnswerIndex {
    pub(super) fn new(has_lists: bool) -> Self {
        Self { has_lists, ..Self::default() }
    }

    pub(super) fn unlisted(answers: Answers) -> Self {
        Self { answers, ..Self::default() }
    }

    pub(super) fn apply(&mut self, key: Option<&[u8]>, origin: Origin, entry: Entry) {
        if !self.has_lists {
            self.answers.apply(key, origin, entry);
            return;
        }
        let answer = if let Entry::Answer(answer) = &entry { Some(answer) } else { None };
        let cursor = |answer: &Answer| Cursor(answer.decided_at.millis(), origin.partition, origin.offset);
        let listing = answer.map(|answer| self.listing(answer, cursor(answer)));
        let note = answer.and_then(|answer| Some(abridged(answer.metadata.as_ref()?.get("note")?.as_str()?.into())));
        let slot = self.answers.apply(key, origin, entry);
        self.list(slot, listing, note);
    }

    /// Drops what replaced and deleted answers have left behind, once that outnumbers the rest. The topic must have
    /// been read to its end.
    pub(super) fn compact(&mut self) {
        if !self.answers.compact() || !self.has_lists {
            return;
        }
        let Self { answers, listings, mut notes, .. } = std::mem::replace(self, Self::new(true));
        self.answers = answers;
        // The answers have new slots, in the same order.
        let mut kept = (0..).zip(listings).filter_map(|(slot, listing)| Some((listing?.cursor, notes.remove(&slot))));
        for slot in (0..).take(self.answers.rows().len()) {
            match self.answers.answer_at(slot).and_then(|answer| Some((answer, kept.next()?))) {
                Some((answer, (cursor, note))) => {
                    let listing = self.listing(&answer, cursor);
                    self.list(slot, Some(listing), note);
                }
                None => self.list(slot, None, None),
            }
        }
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

    /// Everyone who owns or gave a row.
    pub fn people(&self) -> impl Iterator<Item = &Address> {
        self.by_person.iter().filter(|(_, rows)| !rows.is_empty()).map(|(person, _)| person)
    }

    /// The rows that a person owns or gave, standing or not, newest first from just before `before`.
    pub fn of(&self, person: &Address, before: Option<Cursor>) -> impl Iterator<Item = (Cursor, Slot)> {
        let before = before.unwrap_or(Cursor(i64::MAX, 0, 0));
        let rows = self.by_person.get(person).into_iter().flat_map(move |rows| rows.range(..before).rev());
        rows.map(|(&cursor, &slot)| (cursor, slot))
    }

    /// Those of a person's rows that are approvals, and may overlap one of these places.
    pub fn approvals_near(&self, person: &Address, places: &[PlaceMark]) -> impl Iterator<Item = Slot> {
        self.of(person, None).map(|(_, slot)| slot).filter(|&slot| {
            let mark = self.listings.get(slot as usize).and_then(|listing| listing.as_ref()?.mark);
            mark.is_some_and(|mark| places.iter().any(|place| place.meets(mark)))
        })
    }

    fn listing(&mut self, answer: &Answer, cursor: Cursor) -> Listing {
        let people = [Some(&answer.key.owner), answer.decided_by.as_ref()].map(|person| {
            let person = person.filter(|address| matches!(address, Address::Human(_)))?;
            let entry = self.by_person.entry(person.clone());
            let place = entry.index();
            entry.or_default();
            u32::try_from(place).ok()
        });
        Listing { cursor, people, mark: answer.outcome.approval().map(|_| PlaceMark::of_answer(answer)) }
    }

    /// Says what a slot now holds, in place of what it held. A new slot is the next one.
    fn list(&mut self, slot: Slot, listing: Option<Listing>, note: Option<String>) {
        if let Some(held) = self.listings.get_mut(slot as usize) {
            let replaced = std::mem::replace(held, listing);
            self.change_lists(replaced, |list, cursor| list.remove(&cursor));
        } else {
            self.listings.push(listing);
        }
        self.change_lists(listing, |list, cursor| list.insert(cursor, slot));
        if let Some(note) = note {
            self.notes.insert(slot, note);
        } else {
            self.notes.remove(&slot);
        }
    }

    fn change_lists(
        &mut self,
        listing: Option<Listing>,
        change: impl Fn(&mut BTreeMap<Cursor, Slot>, Cursor) -> Option<Slot>,
    ) {
        let Some(Listing { cursor, people, .. }) = listing else { return };
        for place in people.into_iter().flatten() {
            if let Some((_, list)) = self.by_person.get_index_mut(place as usize) {
                change(list, cursor);
            }
        }
    }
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
