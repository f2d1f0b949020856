//! Which answer stands. Anyone may say no, and only a human says yes.
//!
//! - An *echo* is an auto-decision that a host wrote back as an answer. It counts for nothing.
//! - Any other refusal or withdrawal counts, whoever gave it, signed or not.
//! - An approval counts if a human gave it, and signed it where signatures are required.
//! - Of the answers to one request id that count, the latest stands. If none counts, the latest of the rest
//!   stands, so that citing it gives a hold that says what is wrong with it.
//! - The standing answer is *in doubt* if a different one has the same time, or its key is on two partitions.

use std::rc::Rc;

use super::row::{Fingerprint, Kind, Said, Voice};
use super::{Evidence, Recorded, Slot};

/// The answer that stands for one request id.
#[derive(Clone, Debug)]
pub enum Standing {
    /// There is none.
    Absent,
    /// This one, which may be a withdrawal.
    Sure(Rc<Recorded>),
    /// This or another. It can't be cited, and it counts as a refusal.
    Doubtful(Rc<Recorded>),
}

impl Standing {
    /// The answer, sure or not.
    pub fn answer(&self) -> Option<&Rc<Recorded>> {
        match self {
            Self::Absent => None,
            Self::Sure(answer) | Self::Doubtful(answer) => Some(answer),
        }
    }
}

/// The row that stands for a request id.
#[derive(Clone, Copy)]
pub(super) struct Winner {
    pub slot: Slot,
    pub in_doubt: bool,
}

impl Evidence<'_> {
    pub(super) fn winner(&self, request: Fingerprint) -> Option<Winner> {
        let latest = |among: &dyn Fn(Slot) -> bool| {
            let mut versions = self.latest_rows(request, among);
            let slot = versions.next()?;
            Some(Winner { slot, in_doubt: self.row(slot).split || versions.next().is_some() })
        };
        latest(&|slot| self.counts(slot)).or_else(|| latest(&|_| true))
    }

    /// Whether the row counts, and no later answer to its request id does.
    pub(super) fn stands(&self, slot: Slot) -> bool {
        let row = self.row(slot);
        self.winner(row.request).is_some_and(|it| self.row(it.slot).decided_at == row.decided_at) && self.counts(slot)
    }

    /// Whether what the row left out still counts against an allow. Taking a "no" back is a way of saying yes,
    /// so only a human's later answer to the same request id can do it.
    pub(super) fn still_objects(&self, slot: Slot) -> bool {
        let row = self.row(slot);
        let mut by_humans = self.latest_rows(row.request, |slot| self.is_a_humans(slot));
        by_humans.next().is_none_or(|latest| self.row(latest).decided_at <= row.decided_at)
    }

    /// Whether the row is one of those that leave its request id in doubt.
    pub(super) fn is_in_doubt(&self, slot: Slot) -> bool {
        let row = self.row(slot);
        self.winner(row.request).is_some_and(|it| it.in_doubt && self.row(it.slot).decided_at == row.decided_at)
    }

    pub(super) fn counts(&self, slot: Slot) -> bool {
        match self.row(slot).kind {
            Kind::Answer(Voice::Echo, _) | Kind::Deleted | Kind::Unreadable => false,
            Kind::Answer(_, Said::Refused | Said::Withdrawn) => true,
            Kind::Answer(_, Said::ApprovedAll | Said::ApprovedPart) => self.is_a_humans(slot),
        }
    }

    fn is_a_humans(&self, slot: Slot) -> bool {
        matches!(self.row(slot).kind, Kind::Answer(Voice::Human, _)) && self.is_signed(slot)
    }
}
