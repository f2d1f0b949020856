//! What a host's matcher proposes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::json::null_as_default;
use super::{
    Capability, CapabilityRequest, Digest, Id, List, MAX_CITATIONS, Marker, MatcherName, Timestamp, Violation,
    json_object,
};

/// A matcher's answer to one escalation, and the earlier answers that it rests on.
///
/// It has no place for a score or a match type: exactness is derived, never declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
pub struct Proposal {
    /// The request that waits for its human.
    pub request: CapabilityRequest,
    /// The earlier answers, by request id. Without any the proposal is inadmissible.
    #[serde(default, deserialize_with = "null_as_default")]
    pub cited_request_ids: List<Id, 0, MAX_CITATIONS>,
    /// What should happen.
    pub proposed: Proposed,
    /// Which matcher proposes it.
    #[serde(default, deserialize_with = "null_as_default")]
    pub marker: Marker,
    /// Carried into the audit event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Id>,
    /// When the matcher proposed it. Only replay reads this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposed_at: Option<Timestamp>,
    /// By request id, the version of each cited answer that the matcher saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited_versions: Option<BTreeMap<Id, Digest>>,
}
json_object!(Proposal);

impl Proposal {
    /// The proposing matcher's name, which may be blank.
    pub fn matcher(&self) -> &MatcherName {
        &self.marker.matcher
    }

    /// The cited ids, each once, in the order first seen.
    pub fn citations(&self) -> Vec<Id> {
        if let [only] = &*self.cited_request_ids {
            return vec![only.clone()];
        }
        let ids = self.cited_request_ids.iter();
        ids.collect::<indexmap::IndexSet<_, foldhash::fast::RandomState>>().into_iter().cloned().collect()
    }
}

/// The proposed outcome.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "ProposedFields", into = "ProposedFields")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Proposed {
    /// Grant these. An empty list is inadmissible.
    Allow(List<Capability, 0>),
    /// Refuse the whole request.
    Deny,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
struct ProposedFields {
    /// True to grant, false to refuse.
    allowed: bool,
    /// What to grant. A deny has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    capabilities: Option<List<Capability, 0>>,
}
json_object!(ProposedFields);

impl TryFrom<ProposedFields> for Proposed {
    type Error = Violation;

    fn try_from(fields: ProposedFields) -> Result<Self, Violation> {
        match (fields.allowed, fields.capabilities) {
            (true, capabilities) => Ok(Self::Allow(capabilities.unwrap_or_default())),
            (false, None) => Ok(Self::Deny),
            (false, Some(_)) => Err(Violation::at("capabilities", "a deny has no capabilities")),
        }
    }
}

impl From<Proposed> for ProposedFields {
    fn from(proposed: Proposed) -> Self {
        match proposed {
            Proposed::Allow(capabilities) => Self { allowed: true, capabilities: Some(capabilities) },
            Proposed::Deny => Self { allowed: false, capabilities: None },
        }
    }
}
