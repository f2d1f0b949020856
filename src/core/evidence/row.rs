//! One record of the resolved topic, as the table keeps it.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::ids::{Fingerprint, request_fingerprint};
use super::packing::{PackedAnswer, Strings};
use super::{Slot, Subject};
use crate::contract::{Address, Answer, AnswerOutcome, Capability, CapabilityRequest, Digest, Id, Invalid, Timestamp};

/// A row's time, the start of its version, and its preference. See [`Row::rank`].
pub(super) type Rank = (i64, u64, u32);

/// What a record holds.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A valid answer, whether or not it counts.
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
    /// Whom it claims to answer.
    pub requester: Option<Address>,
    /// The namespace and request id that it claims to answer.
    pub request: Option<(Id, Id)>,
    /// Whether its outcome is plainly `approved`.
    pub says_approved: bool,
    /// The field and the fault.
    pub cause: String,
}

impl Unreadable {
    /// As much as can be made out of `json`, which is not a valid answer.
    pub fn of(json: &[u8], invalid: &Invalid) -> Self {
        // Fields stay raw until they are needed, so that a fault in one, such as its depth, hides no other.
        type Fields<'a> = HashMap<String, &'a RawValue>;
        fn field<'a, T: Deserialize<'a>>(fields: &Fields<'a>, name: &str) -> Option<T> {
            serde_json::from_str(fields.get(name)?.get()).ok()
        }
        let answer: Fields = serde_json::from_slice(json).unwrap_or_default();
        let key: Fields = field(&answer, "key").unwrap_or_default();
        Self {
            owner: field(&key, "owner"),
            requester: field(&key, "requester"),
            request: field(&key, "namespaceId").zip(field(&answer, "requestId")),
            says_approved: field(&answer, "outcome") == Some("approved"),
            cause: invalid.to_string(),
        }
    }
}

/// Where in its topic a record was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Keys replace each other only within one partition.
    pub partition: i32,
    /// Orders the records of that partition.
    pub offset: i64,
    /// Its Kafka timestamp, in milliseconds.
    pub written_at: i64,
}

/// An answer out of the table. Of its metadata, only `autoDecided` and its directions are kept.
#[derive(Debug)]
pub struct Recorded {
    answer: Answer,
    pub(super) slot: Slot,
    kind: Kind,
    pub(super) question: Subject,
    key_digest: OnceCell<Digest>,
    version: Digest,
}

impl Recorded {
    pub(super) fn new(answer: Answer, slot: Slot, row: &Row) -> Self {
        let Row { kind, question, version, .. } = *row;
        Self { answer, slot, kind, question, key_digest: OnceCell::new(), version: Digest(version) }
    }

    /// Its place in the table.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// The digest of its question.
    pub fn key_digest(&self) -> Digest {
        *self.key_digest.get_or_init(|| self.answer.key.digest())
    }

    /// Whether this is its [`Self::key_digest`]. It seldom has to hash to say no.
    pub(crate) fn is_to_question(&self, key_digest: Digest) -> bool {
        self.question == Subject::question(key_digest) && self.key_digest() == key_digest
    }

    /// The same for the key digest of `request`. It seldom has to hash to say yes either.
    pub(crate) fn is_to_question_of(&self, request: &CapabilityRequest, key_digest: Digest) -> bool {
        if self.key.is_spelled_as(request) {
            self.key_digest.get_or_init(|| key_digest);
        }
        self.is_to_question(key_digest)
    }

    /// The order of the two key digests. It seldom has to hash.
    pub(crate) fn compare_questions(&self, other: &Self) -> Ordering {
        let by_digest =
            || if self.key == other.key { Ordering::Equal } else { self.key_digest().cmp(&other.key_digest()) };
        self.question.cmp(&other.question).then_with(by_digest)
    }

    /// Whether it can outrank another answer, provided that it is signed where it must be.
    pub fn may_count(&self) -> bool {
        self.kind.may_count()
    }

    /// [`Answer::version`], as it was worked out when the answer was read.
    pub fn version(&self) -> Digest {
        self.version
    }
}

impl Deref for Recorded {
    type Target = Answer;

    fn deref(&self) -> &Answer {
        &self.answer
    }
}

/// Who an answer claims to be from, before any signature is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum AuthorKind {
    Echo,
    Other,
    Human,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum OutcomeKind {
    ApprovedAll,
    ApprovedPart,
    Refused,
    Withdrawn,
}

impl OutcomeKind {
    pub fn is_approval(self) -> bool {
        matches!(self, Self::ApprovedAll | Self::ApprovedPart)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Answer(AuthorKind, OutcomeKind),
    #[default]
    Deleted,
    Unreadable,
}

/// The rows that compete to stand for one request id. Those that can never count are kept apart from those that
/// may, so that thousands of echoes don't slow the search for a human's answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rivals {
    pub request: Fingerprint,
    pub may_count: bool,
}

/// What a row that is not an answer holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct NonAnswerRow {
    /// As `KIND:ID`: whose an unreadable record is, or whose standing answer a tombstone removed.
    pub owner: Option<String>,
    /// The request ids that it names, or whose answer it replaced.
    pub requests: Vec<Fingerprint>,
    /// The owner and requester that an unreadable record names, as `KIND:ID`, unless it plainly says `approved`.
    pub objects_between: Option<(String, Option<String>)>,
    /// Why it is unreadable.
    pub cause: String,
    /// An unreadable record's key, so that an operator can delete it.
    pub key: Option<Vec<u8>>,
    /// Whether a tombstone removed anything.
    pub removed: bool,
}

impl NonAnswerRow {
    pub fn owner(&self) -> Option<Address> {
        self.owner.as_ref()?.parse().ok()
    }

    pub fn objects_between(&self) -> Option<(Address, Option<Address>)> {
        let (owner, requester) = self.objects_between.as_ref()?;
        Some((owner.parse().ok()?, requester.as_ref().and_then(|requester| requester.parse().ok())))
    }
}

/// A packed record. The fields outside `body` are those that are read without unpacking it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Row {
    /// A digest of its Kafka key.
    pub(super) source: Fingerprint,
    /// See [`request_fingerprint`].
    pub(super) request: Fingerprint,
    pub(super) question: Subject,
    pub(super) decided_at: i64,
    /// The answer's version. Every decision quotes it, and it takes two hashes.
    pub(super) version: [u8; 32],
    /// Picks among equal answers, so that the order of reading does not.
    preference: u32,
    /// See [`super::MAX_TERMS_READ`].
    pub(super) terms: u16,
    pub(super) kind: Kind,
    /// Its key is also on another partition, so nobody knows which record is the later.
    #[serde(skip)]
    pub(super) split: bool,
    /// It has been split, or has tied with a different answer. It may or may not be in doubt now.
    #[serde(skip)]
    pub(super) contested: bool,
    /// The serial number of the last key set that its signature was good under.
    #[serde(skip)]
    pub(super) verified_by: AtomicU32,
    #[serde(with = "serde_bytes")]
    body: Box<[u8]>,
}

impl Row {
    pub(super) fn of_answer(source: Fingerprint, origin: Origin, answer: &Answer, strings: &mut Strings) -> Self {
        let (key, approved) = (&answer.key, answer.outcome.approval().map(|approval| &approval.capabilities));
        let author = match (answer.is_echo(), answer.is_human()) {
            (true, _) => AuthorKind::Echo,
            (_, true) => AuthorKind::Human,
            _ => AuthorKind::Other,
        };
        let outcome = match (&answer.outcome, approved) {
            (_, Some(width)) if Capability::all_within(&key.capabilities, width, &key.owner) => {
                OutcomeKind::ApprovedAll
            }
            (_, Some(_)) => OutcomeKind::ApprovedPart,
            (AnswerOutcome::Withdrawn, _) => OutcomeKind::Withdrawn,
            _ => OutcomeKind::Refused,
        };
        let capabilities = key.capabilities.iter().chain(approved.into_iter().flat_map(|width| width.iter()));
        let terms: usize = capabilities.map(|it| 1 + it.resource.path.len() + it.actions.len()).sum();
        let key_digest = key.digest();
        Self {
            source,
            request: request_fingerprint(&key.namespace_id, &answer.request_id),
            question: Subject::question(key_digest),
            decided_at: answer.decided_at.millis(),
            version: answer.version_under(key_digest).0,
            preference: preference(answer, author),
            terms: terms.try_into().unwrap_or(u16::MAX),
            kind: Kind::Answer(author, outcome),
            body: pack(origin, strings.pack(answer)),
            ..Self::default()
        }
    }

    pub(super) fn of_non_answer(source: Fingerprint, origin: Origin, kind: Kind, non_answer: &NonAnswerRow) -> Self {
        Self { source, kind, body: pack(origin, non_answer), ..Self::default() }
    }

    /// Its place in an index. A split row ranks apart from its equals, so that passing over those never hides it.
    pub(super) fn rank(&self) -> Rank {
        let version = self.version.first_chunk().copied().map_or(0, u64::from_be_bytes);
        (self.decided_at, version ^ u64::from(self.split), self.preference)
    }

    pub(super) fn rivals(&self) -> Rivals {
        Rivals { request: self.request, may_count: self.kind.may_count() }
    }

    pub(super) fn place_among_rivals(&self) -> (Rivals, Rank) {
        (self.rivals(), self.rank())
    }

    pub(super) fn body(&self) -> &[u8] {
        &self.body
    }

    pub(super) fn origin(&self) -> Origin {
        postcard::from_bytes(&self.body).unwrap_or_default()
    }

    pub(super) fn answer(&self, strings: &Strings) -> Option<Answer> {
        let Kind::Answer(..) = self.kind else { return None };
        let (_, packed): (Origin, PackedAnswer) = postcard::from_bytes(&self.body).ok()?;
        strings.unpack(packed, Timestamp::from_millis(self.decided_at))
    }

    pub(super) fn non_answer(&self) -> Option<NonAnswerRow> {
        let (Kind::Deleted | Kind::Unreadable) = self.kind else { return None };
        postcard::from_bytes::<(Origin, NonAnswerRow)>(&self.body).ok().map(|(_, non_answer)| non_answer)
    }
}

/// Among equal answers a human's comes first, then a signed one, and then the owner's own. A hash decides the rest.
fn preference(answer: &Answer, author: AuthorKind) -> u32 {
    let is_attested = answer.attestation.is_some();
    let is_the_owners = answer.decided_by.as_ref().is_none_or(|decider| *decider == answer.key.owner);
    let immaterial = (&answer.decided_by, &answer.attestation, answer.directions());
    let hash = foldhash::quality::FixedState::default().hash_one(immaterial) as u32;
    (author as u32) << 30 | u32::from(is_attested) << 29 | u32::from(is_the_owners) << 28 | hash >> 4
}

fn pack(origin: Origin, content: impl Serialize) -> Box<[u8]> {
    #[expect(clippy::expect_used, reason = "every packed type has a known length, and a Vec takes every write")]
    let bytes = postcard::to_extend(&(origin, content), Vec::with_capacity(512)).expect("a packed row");
    bytes.as_slice().into()
}
