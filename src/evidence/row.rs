//! One record of the resolved topic, as the table keeps it.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::packing::{PackedAddress, PackedAnswer, Words};
use super::{Recorded, Subject};
use crate::contract::{Address, Answer, Digest, Outcome, Timestamp};

pub(super) type Fingerprint = [u8; 16];

pub(super) fn request_fingerprint(namespace_id: &str, request_id: &str) -> Fingerprint {
    // No UTF-8 text holds this byte, so no other pair of ids gives the same input.
    Digest(Sha256::new_with_prefix(namespace_id).chain_update([0xff]).chain_update(request_id).finalize().into()).half()
}

/// What a record holds.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every entry is an answer")]
pub enum Entry {
    /// An answer.
    Answer(Answer),
    /// A tombstone.
    Deleted,
    /// Something that may have been a refusal.
    Unreadable(Unreadable),
}

/// What is known of a record that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// Whose answer it claims to be. Without one it could be anyone's.
    pub owner: Option<Address>,
    /// The field and the fault.
    pub cause: String,
}

impl Unreadable {
    /// As much as can be made out of `json`, which is not a valid answer.
    pub fn of(json: &[u8], invalid: &crate::contract::Invalid) -> Self {
        let json: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
        Self {
            owner: json.pointer("/key/owner").and_then(|it| Address::deserialize(it).ok()),
            cause: invalid.to_string(),
        }
    }
}

/// Where in its topic a record was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: i64,
    /// Its Kafka timestamp, in milliseconds.
    pub written_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Answer { human: bool, refusal: bool },
    Deleted,
    Unreadable,
}

/// A packed record. The fields outside `body` are those that indexing reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub(super) source: Fingerprint,
    pub(super) request: Fingerprint,
    pub(super) question: Subject,
    pub(super) decided_at: i64,
    pub(super) kind: Kind,
    /// Its key is also on another partition, so nobody knows which record is the later.
    #[serde(skip)]
    pub(super) split: bool,
    #[serde(with = "serde_bytes")]
    body: Box<[u8]>,
}

impl Row {
    pub(super) fn new(source: Fingerprint, origin: Origin, entry: Entry, words: &mut Words) -> Self {
        let mut row = Self {
            source,
            request: Fingerprint::default(),
            question: Subject::shorten(Fingerprint::default()),
            decided_at: 0,
            kind: Kind::Deleted,
            split: false,
            body: Box::default(),
        };
        row.body = match entry {
            Entry::Deleted => pack(origin, ()),
            Entry::Unreadable(Unreadable { owner, cause }) => {
                row.kind = Kind::Unreadable;
                pack(origin, (owner.map(|owner| words.pack_address(&owner)), cause))
            }
            Entry::Answer(answer) => {
                row.request = request_fingerprint(&answer.key.namespace_id, &answer.request_id);
                row.question = Subject::question(answer.key.digest());
                row.decided_at = answer.decided_at.millis();
                row.kind = Kind::Answer { human: answer.is_human(), refusal: answer.outcome == Outcome::Refused };
                pack(origin, words.pack(answer))
            }
        };
        row
    }

    pub(super) fn origin(&self) -> Origin {
        postcard::from_bytes(&self.body).unwrap_or_default()
    }

    pub(super) fn answer(&self, words: &Words) -> Option<Recorded> {
        let (_, packed): (Origin, PackedAnswer) = postcard::from_bytes(&self.body).ok()?;
        words.unpack(packed, Timestamp::from_millis(self.decided_at)).map(|answer| Recorded::new(answer, self.question))
    }

    pub(super) fn unreadable(&self, words: &Words) -> Option<Unreadable> {
        let (_, (owner, cause)): (Origin, (Option<PackedAddress>, String)) = postcard::from_bytes(&self.body).ok()?;
        Some(Unreadable { owner: owner.and_then(|owner| words.unpack_address(owner)), cause })
    }
}

fn pack(origin: Origin, content: impl Serialize) -> Box<[u8]> {
    #[expect(clippy::expect_used, reason = "every packed type has a known length, and a Vec takes every write")]
    let bytes = postcard::to_extend(&(origin, content), Vec::with_capacity(512)).expect("a packed row");
    bytes.as_slice().into()
}
