//! One record of the resolved topic, packed to a fraction of its JSON.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Recorded, Subject};
use crate::contract::{
    AUTO_DECIDED_METADATA_KEY, Action, Address, Answer, Approval, Capabilities, Capability, Constraints, Count, Digest,
    Id, List, Metadata, Outcome, PrecedentKey, Purpose, Resource, Scope, Segment, Text, Timestamp, Window,
};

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
    pub(super) fn new(source: Fingerprint, origin: Origin, entry: Entry) -> Self {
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
                pack(origin, (owner.map(PackedAddress), cause))
            }
            Entry::Answer(answer) => {
                row.request = request_fingerprint(&answer.key.namespace_id, &answer.request_id);
                row.question = Subject::question(answer.key.digest());
                row.decided_at = answer.decided_at.millis();
                row.kind = Kind::Answer { human: answer.is_human(), refusal: answer.outcome == Outcome::Refused };
                pack(origin, PackedAnswer::from(answer))
            }
        };
        row
    }

    pub(super) fn origin(&self) -> Origin {
        postcard::from_bytes(&self.body).unwrap_or_default()
    }

    pub(super) fn answer(&self) -> Option<Recorded> {
        let (_, packed): (Origin, PackedAnswer) = postcard::from_bytes(&self.body).ok()?;
        packed.unpack(Timestamp::from_millis(self.decided_at)).map(|answer| Recorded::new(answer, self.question))
    }

    pub(super) fn unreadable(&self) -> Option<Unreadable> {
        let (_, (owner, cause)): (Origin, (Option<PackedAddress>, String)) = postcard::from_bytes(&self.body).ok()?;
        Some(Unreadable { owner: owner.map(|owner| owner.0), cause })
    }
}

fn pack(origin: Origin, content: impl Serialize) -> Box<[u8]> {
    #[expect(clippy::expect_used, reason = "every packed type has a known length, and a Vec takes every write")]
    let bytes = postcard::to_extend(&(origin, content), Vec::with_capacity(512)).expect("a packed row");
    bytes.as_slice().into()
}

// The contract's types read and write JSON objects; these twins are positional.

#[derive(Serialize, Deserialize)]
#[serde(remote = "Address")]
enum PositionalAddress {
    Human(Id),
    Agent(Id),
    Group(Id),
    Service(Id),
}

#[derive(Serialize, Deserialize)]
struct PackedAddress(#[serde(with = "PositionalAddress")] Address);

/// A request id is a hash, and mostly ends in its 64 hex digits. Those take half the room as bytes.
#[derive(Serialize, Deserialize)]
struct PackedId(CompactString, Option<serde_bytes::ByteArray<32>>);

impl From<&Id> for PackedId {
    fn from(id: &Id) -> Self {
        let split = id.len().checked_sub(64).and_then(|at| id.split_at_checked(at));
        let hashed = split.and_then(|(prefix, hex)| {
            let hash = const_hex::decode_to_array(hex).ok()?;
            (const_hex::Buffer::<32>::new().format(&hash) == hex).then_some((prefix, hash))
        });
        hashed.map_or_else(|| Self((**id).into(), None), |(prefix, hash)| Self(prefix.into(), Some(hash.into())))
    }
}

impl PackedId {
    fn unpack(self) -> Option<Id> {
        match self.1 {
            Some(hash) => self.0 + &*const_hex::Buffer::<32>::new().format(&hash),
            None => self.0,
        }
        .try_into()
        .ok()
    }
}

#[derive(Serialize, Deserialize)]
struct PackedCapability(Id, List<Segment, 0>, Option<PackedAddress>, List<Action>, Scope);

#[derive(Serialize, Deserialize)]
enum PackedOutcome {
    Approved {
        /// `None` when it is what was asked, as it mostly is.
        width: Option<Vec<PackedCapability>>,
        purposes: Option<List<Purpose>>,
        window: [Option<i64>; 2],
        max_uses: Option<u64>,
        delegation_depth: Option<u64>,
    },
    Refused,
    Withdrawn,
}

#[derive(Serialize, Deserialize)]
struct PackedAnswer {
    request_id: PackedId,
    namespace_id: Id,
    owner: PackedAddress,
    requester: PackedAddress,
    purpose: Purpose,
    asked: Vec<PackedCapability>,
    outcome: PackedOutcome,
    decided_by: Option<PackedAddress>,
    attestation: Option<Text<8192>>,
    /// All that any rule reads of the metadata.
    auto_decided: bool,
}

fn pack_width(width: Capabilities) -> Vec<PackedCapability> {
    let pack = |Capability { resource, actions, scope }| {
        PackedCapability(resource.namespace, resource.path, resource.owner.map(PackedAddress), actions, scope)
    };
    Vec::from(width).into_iter().map(pack).collect()
}

fn unpack_width(width: Vec<PackedCapability>) -> Option<Capabilities> {
    let unpack = |PackedCapability(namespace, path, owner, actions, scope)| Capability {
        resource: Resource { namespace, path, owner: owner.map(|owner| owner.0) },
        actions,
        scope,
    };
    width.into_iter().map(unpack).collect::<Vec<_>>().try_into().ok()
}

impl From<Answer> for PackedAnswer {
    fn from(answer: Answer) -> Self {
        let auto_decided = answer.is_auto_decided();
        let Answer { request_id, key, outcome, decided_by, attestation, .. } = answer;
        let outcome = match outcome {
            Outcome::Approved(Approval { capabilities, constraints }) => PackedOutcome::Approved {
                width: (capabilities != key.capabilities).then(|| pack_width(capabilities)),
                purposes: constraints.purposes,
                window: [constraints.window.not_before(), constraints.window.expires_at()]
                    .map(|bound| bound.map(Timestamp::millis)),
                max_uses: constraints.max_uses.map(Count::get),
                delegation_depth: constraints.delegation_depth.map(Count::get),
            },
            Outcome::Refused => PackedOutcome::Refused,
            Outcome::Withdrawn => PackedOutcome::Withdrawn,
        };
        Self {
            request_id: PackedId::from(&request_id),
            namespace_id: key.namespace_id,
            owner: PackedAddress(key.owner),
            requester: PackedAddress(key.requester),
            purpose: key.purpose,
            asked: pack_width(key.capabilities),
            outcome,
            decided_by: decided_by.map(PackedAddress),
            attestation,
            auto_decided,
        }
    }
}

impl PackedAnswer {
    fn unpack(self, decided_at: Timestamp) -> Option<Answer> {
        let asked = unpack_width(self.asked)?;
        let outcome = match self.outcome {
            PackedOutcome::Approved { width, purposes, window, max_uses, delegation_depth } => {
                let [not_before, expires_at] = window.map(|bound| bound.map(Timestamp::from_millis));
                Outcome::Approved(Approval {
                    capabilities: width.map_or_else(|| Some(asked.clone()), unpack_width)?,
                    constraints: Constraints {
                        purposes,
                        window: Window::new(not_before, expires_at).unwrap_or(Window::NEVER),
                        max_uses: max_uses.map(Count::new).transpose().ok()?,
                        delegation_depth: delegation_depth.map(Count::new).transpose().ok()?,
                    },
                })
            }
            PackedOutcome::Refused => Outcome::Refused,
            PackedOutcome::Withdrawn => Outcome::Withdrawn,
        };
        Some(Answer {
            request_id: self.request_id.unpack()?,
            key: PrecedentKey {
                namespace_id: self.namespace_id,
                owner: self.owner.0,
                requester: self.requester.0,
                purpose: self.purpose,
                capabilities: asked,
            },
            outcome,
            decided_at,
            decided_by: self.decided_by.map(|address| address.0),
            attestation: self.attestation,
            metadata: self.auto_decided.then(|| Metadata::from_iter([(AUTO_DECIDED_METADATA_KEY.into(), true.into())])),
        })
    }
}
