//! Which answer stands. Anyone may say no, and only a human says yes.
//!
//! - An *echo* is an auto-decision that a host wrote back as an answer. It counts for nothing.
//! - Any other refusal or withdrawal counts, whoever gave it, signed or not.
//! - An approval counts if a human gave it, and signed it where signatures are required.
//! - Of the answers to one request id that count, the latest stands. If none counts, the latest of the rest
//!   stands, so that citing it gives a hold that says what is wrong with it.
//! - A "no" goes on counting against allows until someone who could have approved takes it back.
//! - The standing answer is *in doubt* if a different one has the same time, or its key is on two partitions.

use super::ids::Fingerprint;
use super::row::{AuthorKind, Kind, Rivals};
use super::{Evidence, Row, Slot};

/// The row that stands for a request id.
#[derive(Clone, Copy)]
pub(super) struct Winner {
    pub slot: Slot,
    pub in_doubt: bool,
}

impl Kind {
    /// Whether a row of this kind counts, provided that an approval is signed where it must be.
    pub(super) fn may_count(self) -> bool {
        match self {
            Self::Answer(AuthorKind::Human, _) => true,
            Self::Answer(AuthorKind::Other, outcome) => !outcome.is_approval(),
            Self::Answer(AuthorKind::Echo, _) | Self::Deleted | Self::Unreadable => false,
        }
    }
}

impl Evidence<'_> {
    pub(super) fn winner(&self, request: Fingerprint) -> Option<Winner> {
        let latest = |may_count, among: &dyn Fn(Slot) -> bool| {
            let mut versions = self.latest_rows(Rivals { request, may_count }, among);
            let slot = versions.next()?;
            Some(Winner { slot, in_doubt: self.row(slot).split || versions.next().is_some() })
        };
        let unsigned_approval = || latest(true, &|_| true);
        latest(true, &|slot| self.counts(slot)).or_else(unsigned_approval).or_else(|| latest(false, &|_| true))
    }

    /// Whether the row counts, and no later answer to its request id does.
    pub(super) fn stands(&self, slot: Slot) -> bool {
        let row = self.row(slot);
        self.counts(slot) && self.winner(row.request).is_some_and(|it| self.row(it.slot).decided_at == row.decided_at)
    }

    /// Whether what the row left out still counts against an allow. Taking a "no" back is a way of saying yes, so it
    /// takes a later answer to the same request id and question, from a human who may approve it.
    pub(super) fn still_objects(&self, slot: Slot) -> bool {
        let row = self.row(slot);
        let takes_it_back = |later: Slot| {
            self.row(later).question == row.question
                && self.unpack(later).zip(self.unpack(slot)).is_some_and(|(later, answer)| {
                    later.compare_questions(&answer).is_eq() && self.can_take_back(&later)
                })
        };
        // The search ends at the first row that is not later, so a long history is not read.
        let is_later = |other: Slot| self.row(other).decided_at > row.decided_at;
        let rivals = Rivals { request: row.request, may_count: true };
        let found = self.latest_rows(rivals, |other| !is_later(other) || takes_it_back(other)).next();
        let is_taken_back = found.is_some_and(is_later);
        !is_taken_back
    }

    /// Whether the row is one of those that leave its request id in doubt.
    pub(super) fn is_in_doubt(&self, slot: Slot) -> bool {
        let row = self.row(slot);
        let ties_with = |winner: &Row| (winner.rivals(), winner.decided_at) == (row.rivals(), row.decided_at);
        self.winner(row.request).is_some_and(|it| it.in_doubt && ties_with(self.row(it.slot)))
    }

    pub(super) fn counts(&self, slot: Slot) -> bool {
        let kind = self.row(slot).kind;
        let is_approval = matches!(kind, Kind::Answer(_, outcome) if outcome.is_approval());
        kind.may_count() && (!is_approval || self.is_signed(slot))
    }

    pub(super) fn is_a_humans(&self, slot: Slot) -> bool {
        matches!(self.row(slot).kind, Kind::Answer(AuthorKind::Human, _)) && self.is_signed(slot)
    }
}
