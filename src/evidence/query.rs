//! The questions that a decision asks of the table. None costs more as the table grows.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Deref;

use super::row::request_fingerprint;
use super::{Answers, Origin, Parties, Slot, Subject};
use crate::contract::{Address, Answer, Capability, CapabilityRequest, Digest, Id, Timestamp};

/// An answer out of the table. Of its metadata only the auto-decided mark is kept.
#[derive(Clone, Debug)]
pub struct Recorded {
    answer: Answer,
    slot: Option<Slot>,
    question: Subject,
    key_digest: OnceCell<Digest>,
    version: OnceCell<Digest>,
}

impl Recorded {
    pub(super) fn new(answer: Answer, question: Subject) -> Self {
        Self { answer, slot: None, question, key_digest: OnceCell::new(), version: OnceCell::new() }
    }

    /// The digest of its question.
    pub fn key_digest(&self) -> Digest {
        *self.key_digest.get_or_init(|| self.answer.key.digest())
    }

    /// Whether it answers the question of `request`, whose digest is `key_digest`.
    /// Mostly that is plain without taking its own.
    pub fn is_to(&self, request: &CapabilityRequest, key_digest: Digest) -> bool {
        if self.question != Subject::question(key_digest) {
            return false;
        }
        if request.is_spelled_as(&self.key) {
            _ = self.key_digest.set(key_digest);
        }
        self.key_digest() == key_digest
    }

    /// Its version.
    pub fn version(&self) -> Digest {
        *self.version.get_or_init(|| self.answer.version_under(self.key_digest()))
    }
}

impl Deref for Recorded {
    type Target = Answer;

    fn deref(&self) -> &Answer {
        &self.answer
    }
}

/// The word that stands for one request id.
#[derive(Clone, Debug)]
pub enum Standing {
    /// There is none.
    Absent,
    /// This one, which may be a withdrawal.
    Sure(Recorded),
    /// This or another. It can't be cited, and it counts as a refusal.
    Doubtful(Recorded),
}

impl Standing {
    /// The answer, sure or not.
    pub fn answer(&self) -> Option<&Recorded> {
        match self {
            Self::Absent => None,
            Self::Sure(answer) | Self::Doubtful(answer) => Some(answer),
        }
    }
}

/// A row that needs an operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Different answers to this request id have the same `decidedAt`.
    Tie(Origin, Id),
    /// The key of this answer is on two partitions.
    SplitKey(Origin, Id),
    /// The record could not be read.
    Unreadable(Origin, super::Unreadable),
}

impl Doubt {
    /// Where the record is.
    pub fn origin(&self) -> Origin {
        let (Self::Tie(origin, _) | Self::SplitKey(origin, _) | Self::Unreadable(origin, _)) = self;
        *origin
    }

    /// What is wrong, with nothing from the record itself.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Tie(..) => "a tie between different answers",
            Self::SplitKey(..) => "a key on two partitions",
            Self::Unreadable(..) => "an unreadable record",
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
            Self::Unreadable(_, unreadable) => write!(f, "unreadable ({})", unreadable.cause),
        }
    }
}

impl Answers {
    /// The word that stands for a request id.
    pub fn standing(&self, namespace_id: &str, request_id: &str) -> Standing {
        let top = self.top_rows(request_fingerprint(namespace_id, request_id));
        // Tied rows that are not doubtful share a version. The order of reading must not pick one.
        let by_signer =
            |standing: &Standing| standing.answer().map(|it| (it.attestation.clone(), it.decided_by.clone()));
        match *top.as_slice() {
            [only] => self.standing_at(only),
            _ => top.iter().map(|&slot| self.standing_at(slot)).max_by_key(by_signer).unwrap_or(Standing::Absent),
        }
    }

    /// When the word that stands for a request id was given.
    pub fn answered_at(&self, namespace_id: &str, request_id: &str) -> Option<Timestamp> {
        let top = self.top_rows(request_fingerprint(namespace_id, request_id));
        top.first().map(|&slot| Timestamp::from_millis(self.row(slot).decided_at))
    }

    /// The owner's latest answer to a question, under any request id; several if they tie.
    pub fn latest_to_question(&self, key_digest: Digest) -> Vec<Standing> {
        self.latest_where(key_digest, &[], |answer| answer.key_digest() == key_digest)
    }

    /// The same for the question of `request`, and cheaper. `sure` holds sure answers already in hand.
    pub fn latest_to_request(
        &self,
        request: &CapabilityRequest,
        key_digest: Digest,
        sure: &[Recorded],
    ) -> Vec<Standing> {
        self.latest_where(key_digest, sure, |answer| answer.is_to(request, key_digest))
    }

    fn latest_where(
        &self,
        key_digest: Digest,
        sure: &[Recorded],
        is_identical: impl Fn(&Recorded) -> bool,
    ) -> Vec<Standing> {
        let question = Subject::question(key_digest);
        let candidates = self.by_question.newest_first(self.group(question));
        let identical = candidates.filter(|&slot| self.row(slot).question == question);
        let mut latest: Vec<Standing> = Vec::new();
        for slot in identical {
            let newest = latest.first().and_then(Standing::answer);
            if newest.is_some_and(|newest| newest.decided_at.millis() > self.row(slot).decided_at) {
                break;
            }
            let in_hand = sure.iter().find(|answer| answer.slot == Some(slot));
            let standing = in_hand.map_or_else(|| self.standing_at(slot), |answer| Standing::Sure(answer.clone()));
            if standing.answer().is_some_and(&is_identical) {
                latest.push(standing);
            }
        }
        latest
    }

    /// The latest standing refusal or doubtful row, from `since` on, that `granted` overlaps.
    pub fn refusal_overlapping(&self, parties: Parties, granted: &Capability, since: Timestamp) -> Option<Standing> {
        let overlaps = |standing: &Standing| {
            standing.answer().map(|answer| &answer.key).is_some_and(|key| {
                Parties::from(key) == parties
                    && key.capabilities.iter().any(|refused| refused.overlaps(granted, parties.owner))
            })
        };
        self.refusals
            .candidates(parties, granted, |&slot| self.row(slot).decided_at >= since.millis())
            .filter_map(|run| run.map(|slot| self.standing_at(slot)).find(overlaps))
            .max_by_key(|standing| standing.answer().map(|answer| answer.decided_at))
    }

    /// Where an unreadable record is that may be this owner's.
    pub fn unreadable_for(&self, owner: &Address) -> Option<Origin> {
        if self.unreadable.is_empty() {
            return None;
        }
        let slots = self.unreadable.get(&None).or_else(|| self.unreadable.get(&Some(owner.clone())))?;
        slots.first().map(|&slot| self.row(slot).origin())
    }

    /// How many request ids are doubtful.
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
            let row = self.row(slot);
            Some(Doubt::Unreadable(row.origin(), row.unreadable(&self.words)?))
        });
        let doubtful = self.doubtful.iter().flat_map(|&request| self.top_rows(request)).filter_map(|slot| {
            let row = self.row(slot);
            let doubt = if row.split { Doubt::SplitKey } else { Doubt::Tie };
            Some(doubt(row.origin(), row.answer(&self.words)?.request_id.clone()))
        });
        unreadable.chain(doubtful)
    }

    fn standing_at(&self, slot: Slot) -> Standing {
        let row = self.row(slot);
        match row.answer(&self.words).map(|answer| Recorded { slot: Some(slot), ..answer }) {
            Some(answer) if self.doubtful.contains(&row.request) => Standing::Doubtful(answer),
            Some(answer) => Standing::Sure(answer),
            None => Standing::Absent,
        }
    }
}
