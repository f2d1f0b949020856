//! The grant that an allow asks the host's store to issue.

use serde::{Deserialize, Serialize};

use super::{Address, Approval, AutoDecided, Capabilities, Constraints, Digest, Id, Purpose, Timestamp};

/// Authority for one requester, issued in its owner's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CapabilityGrant {
    /// Derived from the escalation, so it is the same on every retry.
    pub id: String,
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// The requester, who may use it.
    pub subject: Address,
    /// The owner, in whose name it is issued.
    pub issuer: Address,
    /// The width: what it allows.
    pub capabilities: Capabilities,
    /// The envelope: when, what for and how often it may be used.
    pub constraints: Constraints,
    /// When it was decided.
    pub issued_at: Timestamp,
    /// Who decided it, and on what.
    pub metadata: GrantMetadata,
}

impl CapabilityGrant {
    /// Its width and envelope.
    pub fn granted(&self) -> Approval {
        Approval { capabilities: self.capabilities.clone(), constraints: self.constraints.clone() }
    }
}

/// What a grant says of itself.
///
/// A host may add fields to the copy that it stores.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GrantMetadata {
    /// The matcher, and what it cited. A human's grant has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_decided: Option<AutoDecided>,
    /// What is needed to judge the grant again later.
    pub basis: Basis,
    /// Who approved a human's grant. The machine's has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<Address>,
}

/// The question that a decision answered, and the evidence as it stood then.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Basis {
    /// The request's id, which every asking of it shares.
    pub request_id: Id,
    /// When it was asked.
    pub requested_at: Timestamp,
    /// The request's purpose.
    pub purpose: Purpose,
    /// The request's key digest.
    pub key_digest: Digest,
    /// When the owner had last answered the identical question, if ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_answered_at: Option<Timestamp>,
    /// One item for each of the marker's `citedRequestIds`, in the same order. For a human's grant, their approval.
    pub cited: Vec<CitedVersion>,
}

/// A cited answer as it stood at the decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CitedVersion {
    /// The digest of its outcome, question, capabilities and constraints.
    pub version: Digest,
    /// When it was given.
    pub decided_at: Timestamp,
}
