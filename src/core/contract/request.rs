//! What an agent asks for, and the question that this amounts to.

use serde::{Deserialize, Serialize};

use super::{Address, Capabilities, Constraints, Id, Metadata, Purpose, Timestamp, json_object};

/// An agent's request for authority that it lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
pub struct CapabilityRequest {
    /// A hash of the ask, so it repeats whenever the same thing is asked.
    pub id: Id,
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// Who asks.
    pub requester: Address,
    /// Whose answer is needed.
    pub owner: Address,
    /// What is asked for.
    pub capabilities: Capabilities,
    /// What it is for.
    pub purpose: Purpose,
    /// When it was asked.
    pub requested_at: Timestamp,
    /// The bounds asked for. A grant is no looser than these, nor than its precedents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraints: Option<Constraints>,
    /// The host's own data.
    #[serde(default, deserialize_with = "super::json::metadata", skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
}
json_object!(CapabilityRequest);

/// The five things that decide whether two requests are the same question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
pub struct PrecedentKey {
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// Who was asked.
    pub owner: Address,
    /// Who asked.
    pub requester: Address,
    /// What it was for.
    pub purpose: Purpose,
    /// The effective capability asked for, after any ceiling that the host applies.
    pub capabilities: Capabilities,
}
json_object!(PrecedentKey);

impl PrecedentKey {
    /// Whether it is [`CapabilityRequest::key`] to the letter. One that is not may still be the same question.
    pub(crate) fn is_spelled_as(&self, request: &CapabilityRequest) -> bool {
        let Self { namespace_id, owner, requester, purpose, capabilities } = self;
        (namespace_id, owner, requester) == (&request.namespace_id, &request.owner, &request.requester)
            && (purpose, capabilities) == (&request.purpose, &request.capabilities)
    }
}

impl CapabilityRequest {
    /// The question, without the id, time, constraints and metadata.
    pub fn key(&self) -> PrecedentKey {
        PrecedentKey {
            namespace_id: self.namespace_id.clone(),
            owner: self.owner.clone(),
            requester: self.requester.clone(),
            purpose: self.purpose.clone(),
            capabilities: self.capabilities.clone(),
        }
    }
}
