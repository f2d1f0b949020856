//! What has changed in the table, so that only the grants that depend on it are judged again.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use super::ids::{Fingerprint, request_fingerprint};
use crate::contract::{Address, Digest, Parties};

/// A request id, a question, a party or two parties, hashed short. A collision only causes a needless second look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Subject([u8; 4]);

impl Subject {
    /// The answers to one request id.
    pub fn request(namespace_id: &str, request_id: &str) -> Self {
        Self::shorten(request_fingerprint(namespace_id, request_id))
    }

    /// The answers between an owner and a requester, in any letter case.
    pub fn parties(parties: Parties) -> Self {
        Self::hash_of(parties.folded())
    }

    /// Whatever concerns one party, in any letter case.
    pub fn party(party: &Address) -> Self {
        Self::hash_of(party.folded())
    }

    fn hash_of(value: impl Hash) -> Self {
        Self((FixedState::default().hash_one(value) as u32).to_le_bytes())
    }

    pub(super) fn question(key_digest: Digest) -> Self {
        Self::shorten(key_digest.half())
    }

    pub(super) fn shorten(fingerprint: Fingerprint) -> Self {
        Self(fingerprint.first_chunk().copied().unwrap_or_default())
    }
}

/// The subjects whose standing answers may have changed.
#[derive(Debug, Default)]
pub enum Changes {
    /// Too many to list, as in a new table.
    #[default]
    Everything,
    /// These and no others. They are in order, so that the same input always gives the same plan.
    Only(BTreeSet<Subject>),
}

impl Changes {
    const MOST_LISTED: usize = 100_000;

    /// No changes.
    pub fn none() -> Self {
        Self::Only(BTreeSet::new())
    }

    /// Whether nothing has changed.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(subjects) if subjects.is_empty())
    }

    /// Whether any of `subjects` may have changed.
    pub fn touch(&self, subjects: &[Subject]) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(changed) => subjects.iter().any(|subject| changed.contains(subject)),
        }
    }

    /// Adds `more` to these.
    pub fn merge(&mut self, more: Self) {
        match more {
            Self::Everything => *self = Self::Everything,
            Self::Only(subjects) => subjects.into_iter().for_each(|subject| self.note(subject)),
        }
    }

    pub(super) fn note(&mut self, subject: Subject) {
        match self {
            Self::Only(subjects) if subjects.len() < Self::MOST_LISTED => _ = subjects.insert(subject),
            _ => *self = Self::Everything,
        }
    }
}
