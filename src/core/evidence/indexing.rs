//! Keeps the table's indexes true. The same code adds a row and takes it out, so that the two can't drift apart.

use std::collections::BTreeSet;

use super::ids::KEYLESS;
use super::index::{Group, Index};
use super::row::{AuthorKind, Kind, OutcomeKind};
use super::{Answers, Changes, GrantAsk, Row, Slot, Stance, Subject};
use crate::contract::{Answer, Parties};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Indexing {
    Add,
    Remove,
}

impl Indexing {
    pub fn in_set<T: Ord>(self, set: &mut BTreeSet<T>, member: T) {
        match self {
            Self::Add => set.insert(member),
            Self::Remove => set.remove(&member),
        };
    }

    fn in_index(self, index: &mut Index, group: Group, slot: Slot, rows: &[Row]) {
        match self {
            Self::Add => index.insert(group, slot, rows),
            Self::Remove => _ = index.remove(group, slot, rows),
        }
    }
}

impl Answers {
    /// Adds a row to every index that it belongs in, or takes it out. `answer` is the row's, if it holds one.
    pub(super) fn index(&mut self, slot: Slot, answer: Option<&Answer>, indexing: Indexing) {
        let Row { source, kind, .. } = *self.row(slot);
        if source != KEYLESS {
            let group = self.group(source);
            indexing.in_index(&mut self.by_source, group, slot, &self.rows);
        }
        match (kind, answer) {
            (Kind::Answer(author, outcome), Some(answer)) => {
                self.index_answer(slot, answer, indexing);
                if author != AuthorKind::Echo {
                    self.index_stances(slot, answer, (author, outcome), indexing);
                }
            }
            (Kind::Deleted, _) => self.index_tombstone(slot, indexing),
            _ => self.index_unreadable(slot, indexing),
        }
    }

    fn index_answer(&mut self, slot: Slot, answer: &Answer, indexing: Indexing) {
        let Row { request, question, kind, .. } = *self.row(slot);
        let (rivals, question) = (self.group(self.row(slot).rivals()), self.group(question));
        indexing.in_index(&mut self.by_request, rivals, slot, &self.rows);
        if kind.may_count() {
            indexing.in_index(&mut self.by_question, question, slot, &self.rows);
        }
        let owner_groups = self.by_owner.get().map(|_| self.owner_groups(answer));
        if let Some((by_owner, groups)) = self.by_owner.get_mut().zip(owner_groups) {
            for group in groups {
                indexing.in_index(by_owner, group, slot, &self.rows);
            }
        }
        if let Some(ask) = GrantAsk::of(answer, self.row(slot).request) {
            indexing.in_set(&mut self.grant_asks, (ask, slot));
        }
        // Hashing the parties is wasted while everything counts as changed, as in a first build.
        if let Changes::Only(_) = self.changes {
            self.changes.note(Subject::shorten(request));
            self.changes.note(Subject::parties(Parties::from(&answer.key)));
        }
    }

    fn index_stances(
        &mut self,
        slot: Slot,
        answer: &Answer,
        (author, outcome): (AuthorKind, OutcomeKind),
        indexing: Indexing,
    ) {
        let stances = [
            (Stance::Approves, author == AuthorKind::Human && outcome.is_approval()),
            (Stance::Refuses, outcome == OutcomeKind::Refused || self.row(slot).contested),
            (Stance::Withholds, matches!(outcome, OutcomeKind::Withdrawn | OutcomeKind::ApprovedPart)),
        ];
        for (stance, _) in stances.into_iter().filter(|(_, takes_it)| *takes_it) {
            match indexing {
                Indexing::Add => self.reach.insert(stance, answer, slot, &self.rows),
                Indexing::Remove => self.reach.remove(stance, answer, slot, &self.rows),
            }
        }
    }

    fn index_tombstone(&mut self, slot: Slot, indexing: Indexing) {
        let (origin, non_answer) = (self.row(slot).origin(), self.row(slot).non_answer().unwrap_or_default());
        let place = (origin.partition, origin.offset);
        match indexing {
            Indexing::Add => {
                self.tombstones += 1;
                if non_answer.removed {
                    self.deletions.insert(place, slot);
                }
            }
            Indexing::Remove => {
                self.tombstones -= 1;
                if non_answer.removed {
                    self.deletions.remove(&place);
                }
            }
        }
    }

    fn index_unreadable(&mut self, slot: Slot, indexing: Indexing) {
        let (origin, non_answer) = (self.row(slot).origin(), self.row(slot).non_answer().unwrap_or_default());
        let owner = non_answer.owner().map(|owner| owner.folded());
        let slots = self.unreadable.entry(owner.clone()).or_default();
        indexing.in_set(slots, slot);
        if slots.is_empty() {
            self.unreadable.remove(&owner);
        }
        if let Some((owner, requester)) = non_answer.objects_between() {
            let objection = (owner.folded(), requester.map(|it| it.folded()), origin.written_at, slot);
            indexing.in_set(&mut self.unreadable_objections, objection);
            self.changes.note(Subject::party(&owner));
        }
        for request in non_answer.requests {
            indexing.in_set(&mut self.unreadable_requests, (request, slot));
            self.changes.note(Subject::shorten(request));
        }
    }
}
