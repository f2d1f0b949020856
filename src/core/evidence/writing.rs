//! Writing to the table: applying records, restoring rows, and compacting.

use super::contests::Touched;
use super::ids::{Fingerprint, KEYLESS, request_fingerprint};
use super::indexing::Indexing;
use super::row::{Kind, NonAnswerRow};
use super::{Answers, Entry, Evidence, Origin, Row, Slot, Unreadable};
use crate::contract::{Address, Answer, Digest};

/// Longer keys are not shown to operators.
const MOST_KEY_BYTES: usize = 1024;

impl Answers {
    /// Adds an answer that has no key, such as a line of a file.
    pub fn add(&mut self, answer: Answer) {
        self.apply(None, Origin::default(), Entry::Answer(answer));
    }

    /// Applies a record of the topic, in place of the last one with its key on its partition.
    pub fn apply(&mut self, key: Option<&[u8]>, mut origin: Origin, entry: Entry) -> Slot {
        let source = key.map_or(KEYLESS, |key| Digest::of(key).half());
        let replaced = self.copies(source).find(|&slot| self.row(slot).origin().partition == origin.partition);
        let (kind, non_answer) = match entry {
            Entry::Answer(answer) => {
                let row = Row::of_answer(source, origin, &answer, &mut self.strings);
                return self.put(row, Some(&answer), replaced);
            }
            Entry::Deleted => {
                // A repeated tombstone is not a second deletion.
                if let Some(first) = replaced.map(|slot| self.row(slot)).filter(|row| row.kind == Kind::Deleted) {
                    origin.offset = first.origin().offset;
                }
                (Kind::Deleted, replaced.map(|slot| self.left_by_deleting(slot)).unwrap_or_default())
            }
            Entry::Unreadable(unreadable) => (Kind::Unreadable, self.left_by_unreadable(unreadable, key, replaced)),
        };
        self.put(Row::of_non_answer(source, origin, kind, &non_answer), None, replaced)
    }

    /// Puts back the next of [`Self::strings`]. They come before any row.
    pub fn restore_string(&mut self, string: &str) {
        self.strings.0.insert(string.into());
    }

    /// Puts back a row of [`Self::rows`]. Restoring them all, in order, gives the same table.
    /// Returns false if the row is damaged, and the table must then be thrown away.
    #[must_use]
    pub fn restore(&mut self, row: Row) -> bool {
        let answer = row.answer(&self.strings);
        let is_whole = answer.is_some() || row.non_answer().is_some();
        if is_whole {
            self.put(row, answer.as_ref(), None);
        }
        is_whole
    }

    /// Makes room for this many more rows.
    pub fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
        for index in [&mut self.by_source, &mut self.by_request, &mut self.by_question] {
            index.reserve(rows);
        }
    }

    /// Drops tombstones and the strings of replaced rows, if they have come to outnumber the rest. Returns whether
    /// it did, which gives rows new slots.
    ///
    /// The table must have caught up with its topic: until then, a tombstone may yet contest its key's answer on
    /// another partition.
    pub fn compact(&mut self) -> bool {
        if self.waste <= self.count() {
            return false;
        }
        let mut compacted = Self::default();
        for row in &self.rows {
            let is_needed = row.kind != Kind::Deleted || self.copies(row.source).count() > 1;
            match (row.answer(&self.strings), row.non_answer()) {
                (Some(answer), _) => {
                    let row = Row::of_answer(row.source, row.origin(), &answer, &mut compacted.strings);
                    compacted.put(row, Some(&answer), None);
                }
                (_, Some(non_answer)) if is_needed => {
                    compacted.put(Row::of_non_answer(row.source, row.origin(), row.kind, &non_answer), None, None);
                }
                (_, Some(_)) => {}
                (None, None) => return false,
            }
        }
        *self = Self { changes: self.take_changes(), waste: 0, ..compacted };
        true
    }

    /// The owner and request ids of a row that is not a tombstone.
    fn whose(&self, slot: Slot) -> Option<(Option<Address>, Vec<Fingerprint>)> {
        let row = self.row(slot);
        match row.kind {
            Kind::Answer(..) => Some((row.answer(&self.strings).map(|answer| answer.key.owner), vec![row.request])),
            Kind::Unreadable => row.non_answer().map(|non_answer| (non_answer.owner(), non_answer.requests)),
            Kind::Deleted => None,
        }
    }

    fn left_by_unreadable(&self, unreadable: Unreadable, key: Option<&[u8]>, replaced: Option<Slot>) -> NonAnswerRow {
        let Unreadable { owner, requester, request, says_approved, cause } = unreadable;
        let objector = owner.as_ref().filter(|_| !says_approved);
        let objects_between = objector.map(|owner| (owner.to_string(), requester.map(|it| it.to_string())));
        let (mut owner, mut requests) = (owner, Vec::new());
        if let Some((replaced_owner, replaced_requests)) = replaced.and_then(|slot| self.whose(slot)) {
            // It may have replaced another owner's refusal, and then it is not one owner's problem.
            owner = owner.filter(|claimed| replaced_owner.as_ref() == Some(claimed));
            requests.extend(replaced_requests.first());
        }
        requests.extend(request.map(|(namespace_id, id)| request_fingerprint(&namespace_id, &id)));
        let key = key.filter(|key| key.len() <= MOST_KEY_BYTES).map(Vec::from);
        NonAnswerRow {
            owner: owner.map(|owner| owner.to_string()),
            requests,
            objects_between,
            cause,
            key,
            removed: false,
        }
    }

    fn left_by_deleting(&self, slot: Slot) -> NonAnswerRow {
        let row = self.row(slot);
        if row.kind == Kind::Deleted {
            return row.non_answer().unwrap_or_default();
        }
        let evidence = Evidence::new(self, None);
        let mut others = evidence.latest_rows(row.rivals(), |other| other != slot && evidence.counts(other));
        let stood_alone =
            evidence.counts(slot) && others.next().is_none_or(|it| self.row(it).decided_at < row.decided_at);
        let (owner, requests) = self.whose(slot).filter(|_| stood_alone).unwrap_or_default();
        NonAnswerRow { owner: owner.map(|owner| owner.to_string()), requests, removed: true, ..NonAnswerRow::default() }
    }

    fn put(&mut self, row: Row, answer: Option<&Answer>, replaced: Option<Slot>) -> Slot {
        if replaced.is_some() || row.kind == Kind::Deleted {
            self.waste += 1;
        }
        let (source, mut touched) = (row.source, Touched::new());
        let slot = replaced.unwrap_or(self.rows.len() as Slot);
        if replaced.is_some() {
            touched.push(self.row(slot).place_among_rivals());
            self.index(slot, self.row(slot).answer(&self.strings).as_ref(), Indexing::Remove);
            *self.row_mut(slot) = row;
        } else {
            self.rows.push(row);
        }
        self.index(slot, answer, Indexing::Add);
        touched.push(self.row(slot).place_among_rivals());
        self.mark_splits(source, &mut touched);
        for (rivals, rank) in touched {
            self.mark_ties(rivals, rank);
            self.note_winner(rivals.request, slot);
        }
        slot
    }
}

impl FromIterator<Answer> for Answers {
    fn from_iter<I: IntoIterator<Item = Answer>>(answers: I) -> Self {
        let mut table = Self::default();
        answers.into_iter().for_each(|answer| table.add(answer));
        table
    }
}
