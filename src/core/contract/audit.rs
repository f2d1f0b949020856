//! The `escalation.auto_decided` audit event.

use serde::{Deserialize, Serialize};

use super::{Address, Approval, AutoDecided, Digest, EscalationId, Id, Purpose, Timestamp, V1};

/// The record that a machine decided on an owner's behalf.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AuditEvent {
    /// The record's format. A reader should refuse one that it does not know.
    pub version: V1,
    /// The same on every retry.
    pub id: String,
    /// When it was decided.
    pub at: Timestamp,
    /// Ties it to the host's trace.
    pub trace_id: String,
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// The deciding service.
    pub actor: Address,
    /// Whose authority was used.
    pub authority: Address,
    /// Who was asked.
    pub owner: Address,
    /// What the request was for.
    pub purpose: Purpose,
    /// Always `escalation.auto_decided`.
    pub r#type: AuditType,
    /// What was decided.
    pub outcome: Decided,
    /// Present on an allow that rests on fuzzy evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<AuditReason>,
    /// Present on an allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_id: Option<String>,
    /// The marker and the evidence.
    pub metadata: AuditMetadata,
}

/// The one type of event on the audit topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum AuditType {
    /// `escalation.auto_decided`.
    #[serde(rename = "escalation.auto_decided")]
    AutoDecided,
}

/// The two outcomes that close an escalation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Decided {
    /// A grant was issued.
    Allowed,
    /// The request was refused.
    Denied,
}

/// What sets an event apart from others with its outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum AuditReason {
    /// The allow was also bounded by the request.
    AutoAllowNarrowed,
}

/// What an auditor needs once compaction has erased the answers themselves.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AuditMetadata {
    /// The matcher, and what it cited.
    pub auto_decided: AutoDecided,
    /// The escalation that this event closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "EscalationRef"))]
    pub escalation: Option<EscalationRef>,
    /// On an allow: the width and envelope granted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted: Option<Approval>,
    /// Each cited answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, schemars(!default))]
    pub evidence: Vec<EvidenceRef>,
    /// The policy in force, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_digest: Option<Digest>,
}

/// What a host needs to find an escalation in its own store.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Escalation"))]
pub struct EscalationRef {
    /// Derived from the tenant, `requestId` and `requestedAt`.
    pub id: EscalationId,
    /// The request's id, which every asking of it shares.
    pub request_id: Id,
    /// Who asked.
    pub requester: Address,
    /// When they asked. It tells this asking from others of the same request.
    pub requested_at: Timestamp,
}

/// A cited answer as it stood at the decision.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Evidence"))]
pub struct EvidenceRef {
    /// The request that it answered.
    pub request_id: Id,
    /// The digest of its outcome, question, capabilities and constraints.
    pub version: Digest,
    /// Who gave it, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<Address>,
    /// When it was given, by its giver's clock.
    pub decided_at: Timestamp,
}
