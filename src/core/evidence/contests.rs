//! Marks the rows that may be in doubt: those whose key is on two partitions, and those that tie with another answer.

use smallvec::SmallVec;

use super::ids::Fingerprint;
use super::indexing::Indexing;
use super::row::{Kind, Rank, Rivals};
use super::{Answers, Changes, Evidence, Row, Slot, Subject};
use crate::contract::Parties;

/// The places among a request id's answers at which one write has added or removed a row.
pub(super) type Touched = SmallVec<[(Rivals, Rank); 2]>;

impl Answers {
    /// Looks again at the rows of one key, which has one for each partition that it has been seen on.
    pub(super) fn mark_splits(&mut self, source: Fingerprint, touched: &mut Touched) {
        let copies: SmallVec<[Slot; 2]> = self.copies(source).collect();
        for &copy in &copies {
            let split = copies.iter().any(|&other| other != copy && self.contests(other, copy));
            if self.row(copy).split != split {
                touched.push(self.row(copy).place_among_rivals());
                self.amend(copy, |row| {
                    row.split = split;
                    row.contested = true;
                });
                touched.push(self.row(copy).place_among_rivals());
            }
        }
    }

    /// Partitions have no order between them. Only a tombstone that is older than an answer, by
    /// Kafka's timestamps, leaves it in no doubt: that is how a split key is mended.
    fn contests(&self, other: Slot, slot: Slot) -> bool {
        let other = self.row(other);
        other.kind != Kind::Deleted || other.origin().written_at >= self.row(slot).origin().written_at
    }

    /// A row in doubt must be found among the refusals. So where different answers to one request id share a time,
    /// one row of each version is marked. The arguments are those of a row that has just come or gone.
    pub(super) fn mark_ties(&mut self, rivals: Rivals, (decided_at, version, _): Rank) {
        // Two versions show that there is a tie. A third or later one was marked when its own row was written.
        let mut tied: SmallVec<[Slot; 3]> = self.versions_at(rivals, (decided_at, u64::MAX)).take(2).collect();
        if tied.len() == 2 {
            tied.extend(self.versions_at(rivals, (decided_at, version)).next());
            tied.retain(|slot| !self.row(*slot).contested);
            for slot in tied {
                self.amend(slot, |row| row.contested = true);
            }
        }
    }

    /// One row of each version that some rivals have at this time, from this version down.
    fn versions_at(&self, rivals: Rivals, (decided_at, version): (i64, u64)) -> impl Iterator<Item = Slot> {
        let mut candidates = self.by_request.from(self.group(rivals), (decided_at, version));
        std::iter::from_fn(move || {
            let mut tied = candidates.by_ref().take_while(|&slot| self.row(slot).decided_at == decided_at);
            let slot = tied.find(|&slot| self.row(slot).rivals() == rivals)?;
            candidates.skip_equal(self.row(slot));
            Some(slot)
        })
    }

    /// A change to one row can bring out an older answer to its request id, even one between other parties.
    pub(super) fn note_winner(&mut self, request: Fingerprint, already_noted: Slot) {
        let winner = Evidence::new(self, None).winner(request);
        let brought_out = winner.filter(|it| it.slot != already_noted && matches!(self.changes, Changes::Only(_)));
        if let Some(answer) = brought_out.and_then(|winner| self.row(winner.slot).answer(&self.strings)) {
            self.changes.note(Subject::parties(Parties::from(&answer.key)));
        }
        if winner.is_some_and(|winner| winner.in_doubt) {
            self.doubtful.insert(request);
        } else {
            self.doubtful.remove(&request);
        }
    }

    /// Changes what a row's place in the indexes depends on.
    fn amend(&mut self, slot: Slot, change: impl FnOnce(&mut Row)) {
        let answer = self.row(slot).answer(&self.strings);
        self.index(slot, answer.as_ref(), Indexing::Remove);
        change(self.row_mut(slot));
        self.index(slot, answer.as_ref(), Indexing::Add);
    }
}
