//! What the gate records of each call that it allows or denies.

use serde::{Deserialize, Serialize};

use super::{Address, Capabilities, EscalationId, Id, Parties, Purpose, Timestamp, V1};

/// One call at the gate, and the grants that it spent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GrantUse {
    /// The record's format.
    pub version: V1,
    /// No other record has it.
    pub id: String,
    /// When the call was judged.
    pub at: Timestamp,
    /// What the agent was told.
    pub outcome: UseOutcome,
    /// Why, in the words that the agent was given.
    pub reason: String,
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// On whose behalf it was called.
    pub owner: Address,
    /// Who called.
    pub requester: Address,
    /// What it was for.
    pub purpose: Purpose,
    /// The client's name for the call, if it gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<Id>,
    /// What the call needed.
    pub questions: Vec<UsedQuestion>,
    /// Set on an allowed retry: the `id` of the attempt that spent the grants. That attempt has no record if the gate
    /// failed before it could write one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<String>,
    /// The agent's own words. Nothing vouches for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum UseOutcome {
    /// It was let through. The gate can't know whether the tool then ran.
    Allowed,
    /// It was stopped.
    Denied,
}

/// One thing that a call needed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UsedQuestion {
    /// What was asked for.
    pub capabilities: Capabilities,
    /// The grant that was spent on it. A denied call has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_id: Option<String>,
}

impl GrantUse {
    /// Who called, on whose behalf.
    pub fn parties(&self) -> Parties<'_> {
        Parties { namespace_id: &self.namespace_id, owner: &self.owner, requester: &self.requester }
    }
}

impl UsedQuestion {
    /// The ledger's id for the grant that was spent on it.
    pub fn grant(&self) -> Option<EscalationId> {
        EscalationId::of_grant(self.grant_id.as_deref()?)
    }
}
