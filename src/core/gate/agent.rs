//! Who may call the gate. This is part of the control topic's released format.

use serde::{Deserialize, Serialize};

use super::call::{CallBody, Caller};
use crate::contract::{Address, Digest, Id, Invalid, Purpose, Timestamp};

/// An agent, and what its token fixes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    /// Unique in its namespace, in any letter case. It calls as `agent:NAME`.
    pub name: Id,
    /// The tenant.
    pub namespace_id: Id,
    /// Who is asked. Only a platform may have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Address>,
    /// The purpose of all its requests.
    pub purpose: Purpose,
    /// Whether each call may name its own owner and requester.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_platform: bool,
    /// The SHA-256 of its token. A token is random and long, so it needs no slow hash.
    pub token_hash: Digest,
    /// Who added it.
    pub by: Address,
    /// When.
    pub at: Timestamp,
}

impl Agent {
    /// How requests and answers name it.
    pub fn address(&self) -> Address {
        Address::Agent(self.name.clone())
    }

    /// On whose behalf a call is made. It fails if the call names a party that this token may not choose.
    pub fn caller(&self, body: &CallBody) -> Result<Caller, Invalid> {
        let choose = |field: &str, named: &Option<Address>, own: Option<Address>| match named {
            Some(named) if self.is_platform || Some(named) == own.as_ref() => Ok(named.clone()),
            Some(_) => Err(Invalid::new(field, "only a platform's token may name this")),
            None => own.ok_or_else(|| Invalid::new(field, "this platform's token has none, so each call must name it")),
        };
        Ok(Caller {
            namespace_id: self.namespace_id.clone(),
            owner: choose("$.owner", &body.owner, self.owner.clone())?,
            requester: choose("$.requester", &body.requester, Some(self.address()))?,
            purpose: self.purpose.clone(),
            token_hash: self.token_hash,
        })
    }
}
