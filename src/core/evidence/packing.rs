//! An answer in about a fifth of its JSON's bytes: positional, with common strings by number.

use std::str::FromStr;

use compact_str::CompactString;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::contract::{
    AUTO_DECIDED_METADATA_KEY, Address, Answer, AnswerOutcome, Approval, Capabilities, Capability, Constraints, Count,
    Directions, Id, List, Metadata, PrecedentKey, Resource, Scope, Segment, Text, Timestamp, Window,
};

/// The names, purposes and actions that answers repeat, each kept once.
#[derive(Default)]
pub(super) struct Strings(pub IndexSet<CompactString, RandomState>);

type StringId = usize;
type StringList = SmallVec<[StringId; 4]>;

#[derive(Serialize, Deserialize)]
enum PackedAddress {
    Human(StringId),
    Agent(StringId),
    Group(StringId),
    Service(StringId),
}

/// A request id is a hash, and mostly ends in its 64 hex digits. Those take half the room as bytes.
#[derive(Serialize, Deserialize)]
enum PackedId {
    Plain(Id),
    Hashed(StringId, serde_bytes::ByteArray<32>),
}

#[derive(Serialize, Deserialize)]
struct PackedCapability(StringId, List<Segment, 0>, Option<PackedAddress>, StringList, Scope);

type PackedWidth = SmallVec<[PackedCapability; 1]>;

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "it lives only until it is bytes")]
enum PackedOutcome {
    Approved {
        /// `None` when it is what was asked, as it mostly is.
        width: Option<PackedWidth>,
        purposes: Option<StringList>,
        window: [Option<i64>; 2],
        max_uses: Option<u64>,
        delegation_depth: Option<u64>,
    },
    Refused,
    Withdrawn,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PackedAnswer {
    request_id: PackedId,
    namespace_id: StringId,
    owner: PackedAddress,
    requester: PackedAddress,
    purpose: StringId,
    asked: PackedWidth,
    outcome: PackedOutcome,
    decided_by: Option<PackedAddress>,
    attestation: Option<Text<8192>>,
    /// Of the metadata, rules read only `autoDecided`, whose JSON this is, and the directions.
    auto_decided: Option<String>,
    directions: Option<([Option<i64>; 3], bool)>,
}

impl Strings {
    pub fn pack(&mut self, answer: &Answer) -> PackedAnswer {
        let Answer { request_id, key, outcome, decided_by, attestation, metadata, .. } = answer;
        let auto_decided = metadata.as_ref().and_then(|it| it.get(AUTO_DECIDED_METADATA_KEY)).map(ToString::to_string);
        let outcome = match outcome {
            AnswerOutcome::Approved(Approval { capabilities, constraints }) => PackedOutcome::Approved {
                width: (*capabilities != key.capabilities).then(|| self.pack_width(capabilities)),
                purposes: constraints.purposes.as_ref().map(|purposes| self.pack_list(purposes)),
                window: [constraints.window.not_before(), constraints.window.expires_at()]
                    .map(|bound| bound.map(Timestamp::millis)),
                max_uses: constraints.max_uses.map(Count::get),
                delegation_depth: constraints.delegation_depth.map(Count::get),
            },
            AnswerOutcome::Refused => PackedOutcome::Refused,
            AnswerOutcome::Withdrawn => PackedOutcome::Withdrawn,
        };
        PackedAnswer {
            request_id: self.pack_id(request_id),
            namespace_id: self.number(&key.namespace_id),
            owner: self.pack_address(&key.owner),
            requester: self.pack_address(&key.requester),
            purpose: self.number(&key.purpose),
            asked: self.pack_width(&key.capabilities),
            outcome,
            decided_by: decided_by.as_ref().map(|address| self.pack_address(address)),
            attestation: attestation.clone(),
            auto_decided,
            directions: Some(answer.directions()).filter(|directions| !directions.is_empty()).map(
                |Directions { grant_for, closes, once, call_ends_at }| {
                    ([grant_for, closes, call_ends_at].map(|it| it.map(Timestamp::millis)), once)
                },
            ),
        }
    }

    pub fn unpack(&self, packed: PackedAnswer, decided_at: Timestamp) -> Option<Answer> {
        let asked = self.unpack_width(packed.asked)?;
        let outcome = match packed.outcome {
            PackedOutcome::Approved { width, purposes, window, max_uses, delegation_depth } => {
                let [not_before, expires_at] = window.map(|bound| bound.map(Timestamp::from_millis));
                AnswerOutcome::Approved(Approval {
                    capabilities: width.map_or_else(|| Some(asked.clone()), |width| self.unpack_width(width))?,
                    constraints: Constraints {
                        purposes: if_present(purposes, |purposes| self.unpack_list(&purposes))?,
                        window: Window::new(not_before, expires_at).unwrap_or(Window::NEVER),
                        max_uses: if_present(max_uses, |uses| Count::new(uses).ok())?,
                        delegation_depth: if_present(delegation_depth, |depth| Count::new(depth).ok())?,
                    },
                })
            }
            PackedOutcome::Refused => AnswerOutcome::Refused,
            PackedOutcome::Withdrawn => AnswerOutcome::Withdrawn,
        };
        let (times, once) = packed.directions.unwrap_or_default();
        let [grant_for, closes, call_ends_at] = times.map(|time| time.map(Timestamp::from_millis));
        let answer = Answer {
            request_id: self.unpack_id(packed.request_id)?,
            key: PrecedentKey {
                namespace_id: self.text(packed.namespace_id)?,
                owner: self.unpack_address(packed.owner)?,
                requester: self.unpack_address(packed.requester)?,
                purpose: self.text(packed.purpose)?,
                capabilities: asked,
            },
            outcome,
            decided_at,
            decided_by: if_present(packed.decided_by, |address| self.unpack_address(address))?,
            attestation: packed.attestation,
            metadata: if_present(packed.auto_decided, |json| {
                Some(Metadata::from_iter([(AUTO_DECIDED_METADATA_KEY.into(), serde_json::from_str(&json).ok()?)]))
            })?,
        };
        Some(answer.with_directions(Directions { grant_for, closes, once, call_ends_at }))
    }

    fn pack_address(&mut self, address: &Address) -> PackedAddress {
        match address {
            Address::Human(id) => PackedAddress::Human(self.number(id)),
            Address::Agent(id) => PackedAddress::Agent(self.number(id)),
            Address::Group(id) => PackedAddress::Group(self.number(id)),
            Address::Service(id) => PackedAddress::Service(self.number(id)),
        }
    }

    fn unpack_address(&self, address: PackedAddress) -> Option<Address> {
        match address {
            PackedAddress::Human(id) => self.text(id).map(Address::Human),
            PackedAddress::Agent(id) => self.text(id).map(Address::Agent),
            PackedAddress::Group(id) => self.text(id).map(Address::Group),
            PackedAddress::Service(id) => self.text(id).map(Address::Service),
        }
    }

    fn pack_id(&mut self, id: &Id) -> PackedId {
        let hashed = id.len().checked_sub(64).and_then(|at| id.split_at_checked(at)).and_then(|(prefix, hex)| {
            let hash = const_hex::decode_to_array(hex).ok()?;
            let is_lower_case = const_hex::Buffer::<32>::new().format(&hash) == hex;
            is_lower_case.then(|| PackedId::Hashed(self.number(prefix), hash.into()))
        });
        hashed.unwrap_or_else(|| PackedId::Plain(id.clone()))
    }

    fn unpack_id(&self, id: PackedId) -> Option<Id> {
        match id {
            PackedId::Plain(id) => Some(id),
            PackedId::Hashed(prefix, hash) => {
                let id = [self.0.get_index(prefix)?.as_str(), const_hex::Buffer::<32>::new().format(&hash)].concat();
                CompactString::from(id).try_into().ok()
            }
        }
    }

    fn pack_width(&mut self, width: &Capabilities) -> PackedWidth {
        let pack = |Capability { resource, actions, scope }: &Capability| {
            let owner = resource.owner.as_ref().map(|owner| self.pack_address(owner));
            PackedCapability(
                self.number(&resource.namespace),
                resource.path.clone(),
                owner,
                self.pack_list(actions),
                *scope,
            )
        };
        width.iter().map(pack).collect()
    }

    fn unpack_width(&self, width: PackedWidth) -> Option<Capabilities> {
        let mut capabilities = SmallVec::new();
        for PackedCapability(namespace, path, owner, actions, scope) in width {
            let owner = if_present(owner, |owner| self.unpack_address(owner))?;
            let resource = Resource { namespace: self.text(namespace)?, path, owner };
            capabilities.push(Capability { resource, actions: self.unpack_list(&actions)?, scope });
        }
        List::from_short(capabilities).ok()
    }

    fn pack_list<const MAX: usize>(&mut self, items: &[Text<MAX>]) -> StringList {
        items.iter().map(|item| self.number(item)).collect()
    }

    fn unpack_list<T: FromStr>(&self, ids: &[StringId]) -> Option<List<T>> {
        List::from_short(ids.iter().map(|&id| self.text(id)).collect::<Option<_>>()?).ok()
    }

    fn number(&mut self, text: &str) -> StringId {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0)
    }

    fn text<T: FromStr>(&self, id: StringId) -> Option<T> {
        self.0.get_index(id)?.parse().ok()
    }
}

/// Fails if `unpack` does, so that a bound which can't be read never passes for an absent one.
fn if_present<T, U>(packed: Option<T>, unpack: impl FnOnce(T) -> Option<U>) -> Option<Option<U>> {
    packed.map_or(Some(None), |packed| unpack(packed).map(Some))
}
