//! An answer in about a fifth of its JSON's bytes: positional, with common words by number.

use std::str::FromStr;

use compact_str::CompactString;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::contract::{
    AUTO_DECIDED_METADATA_KEY, Address, Answer, Approval, Capabilities, Capability, Constraints, Count, Id, List,
    Metadata, Outcome, PrecedentKey, Resource, Scope, Segment, Text, Timestamp, Window,
};

/// The names, purposes and actions that answers repeat, each kept once. It only ever grows.
#[derive(Default)]
pub(super) struct Words(pub IndexSet<CompactString, RandomState>);

type Word = usize;
type WordList = SmallVec<[Word; 4]>;

#[derive(Serialize, Deserialize)]
pub(super) enum PackedAddress {
    Human(Word),
    Agent(Word),
    Group(Word),
    Service(Word),
}

/// A request id is a hash, and mostly ends in its 64 hex digits. Those take half the room as bytes.
#[derive(Serialize, Deserialize)]
enum PackedId {
    Plain(Id),
    Hashed(Word, serde_bytes::ByteArray<32>),
}

#[derive(Serialize, Deserialize)]
struct PackedCapability(Word, List<Segment, 0>, Option<PackedAddress>, WordList, Scope);

type PackedWidth = SmallVec<[PackedCapability; 1]>;

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "it lives only until it is bytes")]
enum PackedOutcome {
    Approved {
        /// `None` when it is what was asked, as it mostly is.
        width: Option<PackedWidth>,
        purposes: Option<WordList>,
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
    namespace_id: Word,
    owner: PackedAddress,
    requester: PackedAddress,
    purpose: Word,
    asked: PackedWidth,
    outcome: PackedOutcome,
    decided_by: Option<PackedAddress>,
    attestation: Option<Text<8192>>,
    /// All that any rule reads of the metadata.
    auto_decided: bool,
}

impl Words {
    pub fn pack(&mut self, answer: Answer) -> PackedAnswer {
        let auto_decided = answer.is_auto_decided();
        let Answer { request_id, key, outcome, decided_by, attestation, .. } = answer;
        let outcome = match outcome {
            Outcome::Approved(Approval { capabilities, constraints }) => PackedOutcome::Approved {
                width: (capabilities != key.capabilities).then(|| self.pack_width(capabilities)),
                purposes: constraints.purposes.map(|purposes| self.pack_list(&purposes)),
                window: [constraints.window.not_before(), constraints.window.expires_at()]
                    .map(|bound| bound.map(Timestamp::millis)),
                max_uses: constraints.max_uses.map(Count::get),
                delegation_depth: constraints.delegation_depth.map(Count::get),
            },
            Outcome::Refused => PackedOutcome::Refused,
            Outcome::Withdrawn => PackedOutcome::Withdrawn,
        };
        PackedAnswer {
            request_id: self.pack_id(request_id),
            namespace_id: self.number(&key.namespace_id),
            owner: self.pack_address(&key.owner),
            requester: self.pack_address(&key.requester),
            purpose: self.number(&key.purpose),
            asked: self.pack_width(key.capabilities),
            outcome,
            decided_by: decided_by.map(|address| self.pack_address(&address)),
            attestation,
            auto_decided,
        }
    }

    pub fn unpack(&self, packed: PackedAnswer, decided_at: Timestamp) -> Option<Answer> {
        let asked = self.unpack_width(packed.asked)?;
        let outcome = match packed.outcome {
            PackedOutcome::Approved { width, purposes, window, max_uses, delegation_depth } => {
                let [not_before, expires_at] = window.map(|bound| bound.map(Timestamp::from_millis));
                Outcome::Approved(Approval {
                    capabilities: width.map_or_else(|| Some(asked.clone()), |width| self.unpack_width(width))?,
                    constraints: Constraints {
                        purposes: if_present(purposes, |purposes| self.unpack_list(&purposes))?,
                        window: Window::new(not_before, expires_at).unwrap_or(Window::NEVER),
                        max_uses: if_present(max_uses, |uses| Count::new(uses).ok())?,
                        delegation_depth: if_present(delegation_depth, |depth| Count::new(depth).ok())?,
                    },
                })
            }
            PackedOutcome::Refused => Outcome::Refused,
            PackedOutcome::Withdrawn => Outcome::Withdrawn,
        };
        Some(Answer {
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
            metadata: packed
                .auto_decided
                .then(|| Metadata::from_iter([(AUTO_DECIDED_METADATA_KEY.into(), true.into())])),
        })
    }

    pub fn pack_address(&mut self, address: &Address) -> PackedAddress {
        match address {
            Address::Human(id) => PackedAddress::Human(self.number(id)),
            Address::Agent(id) => PackedAddress::Agent(self.number(id)),
            Address::Group(id) => PackedAddress::Group(self.number(id)),
            Address::Service(id) => PackedAddress::Service(self.number(id)),
        }
    }

    pub fn unpack_address(&self, address: PackedAddress) -> Option<Address> {
        match address {
            PackedAddress::Human(id) => self.text(id).map(Address::Human),
            PackedAddress::Agent(id) => self.text(id).map(Address::Agent),
            PackedAddress::Group(id) => self.text(id).map(Address::Group),
            PackedAddress::Service(id) => self.text(id).map(Address::Service),
        }
    }

    fn pack_id(&mut self, id: Id) -> PackedId {
        let hashed = id.len().checked_sub(64).and_then(|at| id.split_at_checked(at)).and_then(|(prefix, hex)| {
            let hash = const_hex::decode_to_array(hex).ok()?;
            let is_lower_case = const_hex::Buffer::<32>::new().format(&hash) == hex;
            is_lower_case.then(|| PackedId::Hashed(self.number(prefix), hash.into()))
        });
        hashed.unwrap_or(PackedId::Plain(id))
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

    fn pack_width(&mut self, width: Capabilities) -> PackedWidth {
        let pack = |Capability { resource, actions, scope }| {
            let owner = resource.owner.map(|owner| self.pack_address(&owner));
            PackedCapability(self.number(&resource.namespace), resource.path, owner, self.pack_list(&actions), scope)
        };
        Vec::from(width).into_iter().map(pack).collect()
    }

    fn unpack_width(&self, width: PackedWidth) -> Option<Capabilities> {
        let mut capabilities = Vec::with_capacity(width.len());
        for PackedCapability(namespace, path, owner, actions, scope) in width {
            let owner = if_present(owner, |owner| self.unpack_address(owner))?;
            let resource = Resource { namespace: self.text(namespace)?, path, owner };
            capabilities.push(Capability { resource, actions: self.unpack_list(&actions)?, scope });
        }
        capabilities.try_into().ok()
    }

    fn pack_list<const MAX: usize>(&mut self, items: &[Text<MAX>]) -> WordList {
        items.iter().map(|item| self.number(item)).collect()
    }

    fn unpack_list<T: FromStr>(&self, words: &[Word]) -> Option<List<T>> {
        words.iter().map(|&word| self.text(word)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn number(&mut self, text: &str) -> Word {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0)
    }

    fn text<T: FromStr>(&self, word: Word) -> Option<T> {
        self.0.get_index(word)?.parse().ok()
    }
}

/// Fails if `unpack` does, so that a bound which can't be read never passes for an absent one.
fn if_present<T, U>(packed: Option<T>, unpack: impl FnOnce(T) -> Option<U>) -> Option<Option<U>> {
    packed.map_or(Some(None), |packed| unpack(packed).map(Some))
}
