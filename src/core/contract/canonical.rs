//! The fingerprints of a question and of an answer: SHA-256 over compact JSON with sorted keys.
//!
//! Several are taken for every proposal, so the JSON is spelled out here, which also shows its bytes.

use std::sync::LazyLock;

use compact_str::ToCompactString;
use icu_collator::{Collator, CollatorBorrowed};
use smallvec::SmallVec;

use super::text::utf16_order;
use super::{Address, Answer, Capability, CapabilityRequest, Constraints, Digest, PrecedentKey, Scope, Timestamp};

/// The shape of key that a key digest covers. It is hashed too, so shapes can't collide.
pub const PRECEDENT_KEY_VERSION: &str = "1";

#[expect(clippy::expect_used, reason = "the root collation is compiled into the binary")]
static ROOT_COLLATION: LazyLock<CollatorBorrowed<'static>> =
    LazyLock::new(|| Collator::try_new(Default::default(), Default::default()).expect("root collation"));

/// For each byte, whether JSON escapes it in a string.
static IS_ESCAPED: LazyLock<[bool; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| matches!(byte as u8, ..b' ' | b'"' | b'\\')));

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

pub(super) fn escalation_digest(namespace_id: &str, request_id: &str, requested_at: Timestamp) -> Digest {
    Json::new().list([namespace_id, request_id, &requested_at.text()]).digest()
}

impl Answer {
    /// The digest of what is material: the outcome, question, width and envelope.
    pub fn version(&self) -> Digest {
        self.version_under(self.key.digest())
    }

    /// [`Self::version`], for a caller that already has this answer's key digest.
    pub(crate) fn version_under(&self, key_digest: Digest) -> Digest {
        let mut json = Json::new();
        json.raw("{");
        if let Some(approval) = self.outcome.approval() {
            json.raw(r#""capabilities":"#).capabilities(&approval.capabilities, &self.key.owner);
            json.raw(r#","constraints":"#).constraints(&approval.constraints).raw(",");
        }
        json.raw(r#""keyDigest":""#).raw(const_hex::Buffer::<32>::new().format(&key_digest.0));
        json.raw(r#"","outcome":"#).string(self.outcome.name()).raw(r#","version":"1"}"#).digest()
    }
}

fn key_digest(namespace_id: &str, owner: &Address, requester: &Address, purpose: &str, asked: &[Capability]) -> Digest {
    let mut json = Json::new();
    json.raw(r#"{"capabilities":"#).capabilities(asked, owner);
    json.raw(r#","namespaceId":"#).string(namespace_id);
    json.raw(r#","owner":"#).address(owner);
    json.raw(r#","purpose":"#).string(purpose);
    json.raw(r#","requester":"#).address(requester);
    json.raw(r#","version":"#).string(PRECEDENT_KEY_VERSION).raw("}").digest()
}

struct Json(String);

impl Json {
    fn new() -> Self {
        Self(String::with_capacity(512))
    }

    fn digest(&self) -> Digest {
        Digest::of(self.0.as_bytes())
    }

    #[inline]
    fn raw(&mut self, json: &str) -> &mut Self {
        self.0.push_str(json);
        self
    }

    fn string(&mut self, text: &str) -> &mut Self {
        // Names are short, and for those a table is quicker than comparing each byte three times.
        let is_escaped = &*IS_ESCAPED;
        if text.bytes().any(|byte| is_escaped.get(usize::from(byte)) == Some(&true)) {
            return self.raw(&serde_json::Value::from(text).to_string());
        }
        self.raw("\"").raw(text).raw("\"")
    }

    /// Ends an array or object whose every item was written with a comma after it.
    fn close(&mut self, bracket: &str) -> &mut Self {
        self.0.truncate(self.0.trim_end_matches(',').len());
        self.raw(bracket)
    }

    fn list<'a>(&mut self, items: impl IntoIterator<Item = &'a str>) -> &mut Self {
        self.raw("[");
        for item in items {
            self.string(item).raw(",");
        }
        self.close("]")
    }

    fn set<'a>(&mut self, items: impl Iterator<Item = &'a str>) -> &mut Self {
        let mut items: SmallVec<[&str; 8]> = items.collect();
        items.sort_by(|left, right| utf16_order(left, right));
        items.dedup();
        self.list(items)
    }

    fn address(&mut self, address: &Address) -> &mut Self {
        match address {
            Address::Human(id) => self.raw(r#"{"kind":"human","userId":"#).string(id).raw("}"),
            Address::Agent(id) => self.raw(r#"{"agentId":"#).string(id).raw(r#","kind":"agent"}"#),
            Address::Group(id) => self.raw(r#"{"conversationId":"#).string(id).raw(r#","kind":"group"}"#),
            Address::Service(id) => self.raw(r#"{"kind":"service","serviceId":"#).string(id).raw("}"),
        }
    }

    fn capability(&mut self, Capability { resource, actions, scope }: &Capability, owner: &Address) -> &mut Self {
        self.raw(r#"{"actions":"#).set(actions.iter().map(|action| &**action));
        self.raw(r#","resource":{"namespace":"#).string(&resource.namespace);
        self.raw(r#","owner":"#).address(resource.owner_or(owner));
        self.raw(r#","path":"#).list(resource.path.iter().map(|segment| &**segment));
        self.raw(match scope {
            Scope::Exact => r#"},"scope":"exact"}"#,
            Scope::Descendants => r#"},"scope":"descendants"}"#,
        })
    }

    /// Without repeats, in the order in which SharedOS sorts them.
    fn capabilities(&mut self, capabilities: &[Capability], owner: &Address) -> &mut Self {
        if let [only] = capabilities {
            return self.raw("[").capability(only, owner).raw("]");
        }
        let spell = |capability| std::mem::take(&mut Self::new().capability(capability, owner).0);
        let mut items: Vec<String> = capabilities.iter().map(spell).collect();
        // Different strings can collate as equal; their bytes then decide, so that order never does.
        items.sort_by(|a, b| ROOT_COLLATION.compare(a, b).then_with(|| a.cmp(b)));
        items.dedup();
        self.raw("[").raw(&items.join(",")).raw("]")
    }

    fn constraints(&mut self, bounds: &Constraints) -> &mut Self {
        self.raw("{");
        if let Some(depth) = bounds.delegation_depth {
            self.raw(r#""delegationDepth":"#).raw(&depth.get().to_compact_string()).raw(",");
        }
        if let Some(end) = bounds.window.expires_at() {
            self.raw(r#""expiresAt":"#).string(&end.text()).raw(",");
        }
        if let Some(uses) = bounds.max_uses {
            self.raw(r#""maxUses":"#).raw(&uses.get().to_compact_string()).raw(",");
        }
        if let Some(start) = bounds.window.not_before() {
            self.raw(r#""notBefore":"#).string(&start.text()).raw(",");
        }
        if let Some(purposes) = &bounds.purposes {
            self.raw(r#""purposes":"#).set(purposes.iter().map(|purpose| &**purpose));
        }
        self.close("}")
    }
}
