//! The identity of one escalation, from which the ids of all its records derive.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use super::canonical::escalation_digest;
use super::{CapabilityRequest, Digest, Timestamp, Violation};

/// One asking of a request: `esc-` and half the digest of `[namespaceId, request.id, requestedAt]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "String", extend("pattern" = "^esc-[0-9a-f]{32}$")))]
pub struct EscalationId([u8; 16]);

impl CapabilityRequest {
    /// Tells this asking from others of the same request.
    pub fn escalation_id(&self) -> EscalationId {
        EscalationId::of(&self.namespace_id, &self.id, self.requested_at)
    }
}

impl EscalationId {
    /// Sorts before every other id.
    pub const MIN: Self = Self([0; 16]);

    /// The asking of this request at this time.
    pub fn of(namespace_id: &str, request_id: &str, requested_at: Timestamp) -> Self {
        Self(escalation_digest(namespace_id, request_id, requested_at).half())
    }

    /// What the ids of a human's grant for this escalation derive from: half the SHA-256 of `human/` and this id.
    ///
    /// The machine's grant for it may have been revoked, and hosts take a revoked id for ended for good.
    #[must_use]
    pub fn for_human_grant(self) -> Self {
        Self(Digest::of(self.prefixed("human/esc-").as_bytes()).half())
    }

    /// The escalation that a grant was issued for. `None` for a grant that a host named itself.
    pub fn of_grant(grant_id: &str) -> Option<Self> {
        const_hex::decode_to_array(grant_id.strip_prefix("grant-")?).ok().map(Self)
    }

    /// The id of its grant.
    pub fn grant_id(self) -> String {
        self.prefixed("grant-")
    }

    /// The id of its audit event.
    pub fn audit_id(self) -> String {
        self.prefixed("audit-")
    }

    /// Its hex digits after `prefix`, which is how the ids of its records are made.
    pub fn prefixed(self, prefix: &str) -> String {
        String::with_capacity(prefix.len() + 32) + prefix + const_hex::Buffer::<16>::new().format(&self.0)
    }
}

impl fmt::Display for EscalationId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.prefixed("esc-"))
    }
}

impl Serialize for EscalationId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.prefixed("esc-"))
    }
}

impl FromStr for EscalationId {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        let bytes = text.strip_prefix("esc-").and_then(|hex| const_hex::decode_to_array(hex).ok());
        bytes.map(Self).ok_or_else(|| Violation::new("must be `esc-` and 32 hex digits"))
    }
}

impl TryFrom<String> for EscalationId {
    type Error = Violation;

    fn try_from(text: String) -> Result<Self, Violation> {
        text.parse()
    }
}
