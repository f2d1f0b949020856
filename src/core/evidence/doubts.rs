//! What the table has to tell an operator: rows in doubt, and deletions.

use std::fmt;

use super::{Answers, Evidence, Origin};
use crate::contract::{Address, Id};

/// A row that needs an operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Different answers to this request id have the same `decidedAt`.
    Tie(Origin, Id),
    /// The key of this answer is on two partitions.
    SplitKey(Origin, Id),
    /// The record could not be read.
    Unreadable {
        /// Where it is.
        origin: Origin,
        /// Its key, if it has one of a size to show.
        key: Option<Vec<u8>>,
        /// The field and the fault.
        cause: String,
    },
}

impl Doubt {
    /// Where the record is.
    pub fn origin(&self) -> Origin {
        let (Self::Tie(origin, _) | Self::SplitKey(origin, _) | Self::Unreadable { origin, .. }) = self;
        *origin
    }

    /// What is wrong, with nothing from the record itself.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Tie(..) => "a tie between different answers",
            Self::SplitKey(..) => "a key on two partitions",
            Self::Unreadable { .. } => "an unreadable record",
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let origin = self.origin();
        write!(f, "partition {} offset {}: ", origin.partition, origin.offset)?;
        match self {
            Self::Tie(_, id) => write!(f, "different answers to {:?} have the same decidedAt", &**id),
            Self::SplitKey(_, id) => write!(f, "the key of the answer to {:?} is also on another partition", &**id),
            Self::Unreadable { key: None, cause, .. } => write!(f, "unreadable ({cause})"),
            Self::Unreadable { key: Some(key), cause, .. } => {
                write!(f, "the record with key {:?} is unreadable ({cause})", String::from_utf8_lossy(key))
            }
        }
    }
}

/// A tombstone that removed a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deletion {
    /// Where the tombstone is.
    pub origin: Origin,
    /// If the row was a standing answer and not just history: its owner, and a digest of its request id.
    pub lost: Option<(Address, [u8; 16])>,
}

impl Answers {
    /// The namespaces that have an answer to this request id. It tries every string in the table, so it is slow.
    pub fn namespaces_of(&self, request_id: &str) -> Vec<Id> {
        let has_it =
            |namespace_id: &&str| Evidence::new(self, None).standing(namespace_id, request_id).answer().is_some();
        self.strings(0).filter(has_it).filter_map(|namespace_id| namespace_id.parse().ok()).collect()
    }

    /// How many request ids are in doubt.
    pub fn doubtful_count(&self) -> usize {
        self.doubtful.len()
    }

    /// How many records are unreadable.
    pub fn unreadable_count(&self) -> usize {
        self.unreadable.values().map(|slots| slots.len()).sum()
    }

    /// Every doubtful or unreadable row.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> {
        let unreadable = self.unreadable.values().flatten().filter_map(|&slot| {
            let (origin, non_answer) = (self.row(slot).origin(), self.row(slot).non_answer()?);
            Some(Doubt::Unreadable { origin, key: non_answer.key, cause: non_answer.cause })
        });
        let doubtful = self.doubtful.iter().flat_map(|&request| {
            let evidence = Evidence::new(self, None);
            let rivals = evidence.winner(request).map(|winner| self.row(winner.slot).rivals());
            let in_doubt = |rivals| evidence.latest_rows(rivals, |slot| evidence.is_in_doubt(slot));
            Vec::from_iter(rivals.into_iter().flat_map(in_doubt))
        });
        unreadable.chain(doubtful.filter_map(|slot| {
            let row = self.row(slot);
            let doubt = if row.split { Doubt::SplitKey } else { Doubt::Tie };
            Some(doubt(row.origin(), row.answer(&self.strings)?.request_id))
        }))
    }

    /// The deletions at or after the offset that `first_offset` gives for each partition.
    pub fn deletions_from(&self, first_offset: impl Fn(i32) -> i64) -> impl Iterator<Item = Deletion> {
        let next_partition = |after: i32| Some(self.deletions.range((after.checked_add(1)?, i64::MIN)..).next()?.0.0);
        let partitions = std::iter::successors(next_partition(-1), move |&partition| next_partition(partition));
        let slots = partitions.flat_map(move |it| self.deletions.range((it, first_offset(it))..=(it, i64::MAX)));
        slots.map(|(_, &slot)| {
            let non_answer = self.row(slot).non_answer().unwrap_or_default();
            Deletion {
                origin: self.row(slot).origin(),
                lost: non_answer.owner().zip(non_answer.requests.first().copied()),
            }
        })
    }
}
