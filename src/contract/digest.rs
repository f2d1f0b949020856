//! The fingerprints of a question and of an answer: SHA-256 over canonical JSON.
//!
//! Canonical means compact with sorted keys, so every struct here lists its fields in that order.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use compact_str::CompactString;
use icu_collator::{Collator, CollatorBorrowed};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest as _, Sha256};

use super::constraints::sorted_purposes;
use super::text::utf16_order;
use super::{
    Action, Address, Answer, Capability, CapabilityRequest, Count, PrecedentKey, Purpose, Scope, Segment, Timestamp,
    Violation,
};

/// The shape of key that a key digest covers. It is hashed too, so shapes can't collide.
pub const PRECEDENT_KEY_VERSION: &str = "1";

/// A SHA-256 digest, written as 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first half: enough to tell records apart, and too long to collide on purpose.
    pub fn half(self) -> [u8; 16] {
        self.0.first_chunk().copied().unwrap_or_default()
    }

    pub(crate) fn of_json(value: &impl Serialize) -> Self {
        let mut json = Vec::with_capacity(512);
        #[expect(clippy::expect_used, reason = "callers pass plain structs, and a Vec takes every write")]
        serde_json::to_writer(&mut json, value).expect("canonical JSON");
        Self::of(&json)
    }
}

impl PrecedentKey {
    /// The only thing that exactness is derived from. The order of lists does not change it.
    pub fn digest(&self) -> Digest {
        key_digest(&self.namespace_id, &self.owner, &self.requester, &self.purpose, &self.capabilities)
    }
}

impl CapabilityRequest {
    /// The digest of [`Self::key`].
    pub fn key_digest(&self) -> Digest {
        key_digest(&self.namespace_id, &self.owner, &self.requester, &self.purpose, &self.capabilities)
    }
}

impl Answer {
    /// The digest of what is material: the outcome, question, width and envelope.
    pub fn version(&self) -> Digest {
        self.version_under(self.key.digest())
    }

    /// [`Self::version`], for a caller that already has this answer's key digest.
    pub(crate) fn version_under(&self, key_digest: Digest) -> Digest {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Material<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            capabilities: Option<CapabilitySet<'a>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            constraints: Option<Envelope>,
            key_digest: Digest,
            outcome: &'static str,
            version: &'static str,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope {
            #[serde(skip_serializing_if = "Option::is_none")]
            delegation_depth: Option<Count<0>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            expires_at: Option<Timestamp>,
            #[serde(skip_serializing_if = "Option::is_none")]
            max_uses: Option<Count<1>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            not_before: Option<Timestamp>,
            #[serde(skip_serializing_if = "Option::is_none")]
            purposes: Option<Vec<Purpose>>,
        }
        let approval = self.outcome.approval();
        Digest::of_json(&Material {
            capabilities: approval.map(|approval| CapabilitySet(&approval.capabilities, &self.key.owner)),
            constraints: approval.map(|approval| &approval.constraints).map(|bounds| Envelope {
                delegation_depth: bounds.delegation_depth,
                expires_at: bounds.window.expires_at(),
                max_uses: bounds.max_uses,
                not_before: bounds.window.not_before(),
                purposes: bounds.purposes.as_ref().map(|purposes| sorted_purposes(purposes.iter().cloned())),
            }),
            key_digest,
            outcome: self.outcome.name(),
            version: "1",
        })
    }
}

fn key_digest(namespace_id: &str, owner: &Address, requester: &Address, purpose: &str, asked: &[Capability]) -> Digest {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Key<'a> {
        capabilities: CapabilitySet<'a>,
        namespace_id: &'a str,
        owner: SortedAddress<'a>,
        purpose: &'a str,
        requester: SortedAddress<'a>,
        version: &'static str,
    }
    Digest::of_json(&Key {
        capabilities: CapabilitySet(asked, owner),
        namespace_id,
        owner: SortedAddress(owner),
        purpose,
        requester: SortedAddress(requester),
        version: PRECEDENT_KEY_VERSION,
    })
}

struct SortedAddress<'a>(&'a Address);

impl Serialize for SortedAddress<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (kind, field, id) = self.0.parts();
        let mut entries = [("kind", kind), (field, &**id)];
        entries.sort_unstable();
        let mut object = serializer.serialize_map(Some(2))?;
        entries.iter().try_for_each(|(name, value)| object.serialize_entry(name, value))?;
        object.end()
    }
}

#[derive(Serialize)]
struct NormalCapability<'a> {
    actions: Vec<&'a Action>,
    resource: NormalResource<'a>,
    scope: Scope,
}

#[derive(Serialize)]
struct NormalResource<'a> {
    namespace: &'a str,
    owner: SortedAddress<'a>,
    path: &'a [Segment],
}

impl<'a> NormalCapability<'a> {
    fn new(capability: &'a Capability, owner: &'a Address) -> Self {
        let mut actions: Vec<_> = capability.actions.iter().collect();
        actions.sort_by(|left, right| utf16_order(left, right));
        actions.dedup();
        let resource = &capability.resource;
        let owner = SortedAddress(resource.owner_or(owner));
        let resource = NormalResource { namespace: &resource.namespace, owner, path: &resource.path };
        Self { actions, resource, scope: capability.scope }
    }
}

/// Capabilities and their default owner, written without repeats in the order SharedOS sorts them.
struct CapabilitySet<'a>(&'a [Capability], &'a Address);

#[expect(clippy::expect_used, reason = "the root collation is compiled into the binary")]
static ROOT_COLLATION: LazyLock<CollatorBorrowed<'static>> =
    LazyLock::new(|| Collator::try_new(Default::default(), Default::default()).expect("root collation"));

impl Serialize for CapabilitySet<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let normal = self.0.iter().map(|capability| NormalCapability::new(capability, self.1));
        if self.0.len() == 1 {
            return serializer.collect_seq(normal);
        }
        let mut items: Vec<Box<RawValue>> =
            normal.map(|item| to_raw_value(&item)).collect::<Result<_, _>>().map_err(serde::ser::Error::custom)?;
        // Different strings can collate as equal; their bytes then decide, so that order never does.
        items.sort_by(|a, b| ROOT_COLLATION.compare(a.get(), b.get()).then_with(|| a.get().cmp(b.get())));
        items.dedup_by(|a, b| a.get() == b.get());
        serializer.collect_seq(items)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl FromStr for Digest {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        const_hex::decode_to_array(text).map(Self).map_err(|_| Violation::new("must be 64 hex digits"))
    }
}

impl TryFrom<CompactString> for Digest {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        text.parse()
    }
}
