//! The records of the command topic, which the host's grant store applies.

use serde::{Deserialize, Serialize};

use super::{Address, CapabilityGrant, EscalationId, EscalationRef, Id, Timestamp, V1};

/// One instruction to the host. Hosts deduplicate by `id`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Command {
    /// The record's format. A reader should refuse one that it does not know.
    pub version: V1,
    /// The same on every retry.
    pub id: String,
    /// `type`, and the fields that go with it.
    #[serde(flatten)]
    pub instruction: Instruction,
}

/// What the host is to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[expect(clippy::large_enum_variant, reason = "most commands issue a grant")]
pub enum Instruction {
    /// Issue this grant.
    #[serde(rename = "grant.issue")]
    Issue {
        /// The grant to issue.
        grant: CapabilityGrant,
    },
    /// End a grant, for good.
    #[serde(rename = "grant.revoke")]
    Revoke {
        /// The grant to end.
        grant_id: String,
        /// Who, why and when.
        #[serde(flatten)]
        undoing: Undoing,
    },
    /// Put an escalation back in front of its human, because its allow or its deny is undone.
    #[serde(rename = "escalation.reopen")]
    Reopen {
        /// The escalation to reopen.
        escalation: EscalationRef,
        /// Who, why and when.
        #[serde(flatten)]
        undoing: Undoing,
    },
}

/// Who undid a decision, why and when.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Undoing {
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// The operator who revoked the matcher, or whoever changed the answer, or else this service.
    pub by: Address,
    /// Why, for programs.
    pub cause: Cause,
    /// Why, for people.
    pub reason: String,
    /// The request id of the answer that changed, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_request_id: Option<Id>,
    /// When it was undone, by this service's clock.
    pub at: Timestamp,
    /// The audit event of the decision that is undone. A human's grant has none, so this names its `grant.issue`.
    pub audit_event_id: String,
}

/// Why a decision is undone.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Cause {
    /// An operator rolled its matcher back.
    MatcherRevoked,
    /// A cited answer was withdrawn.
    AnswerWithdrawn,
    /// A cited answer was deleted.
    AnswerDeleted,
    /// A cited answer is now a refusal.
    AnswerRefused,
    /// A cited answer no longer contains the grant.
    AnswerNarrowed,
    /// Another answer speaks against the decision.
    Overruled,
    /// The refusal that a denial rested on is now an approval.
    AnswerApproved,
    /// An answer that it depends on is in doubt.
    AnswerInDoubt,
    /// A record that names or replaces a cited answer can't be read.
    AnswerUnreadable,
    /// A cited answer no longer counts as a human's, as when its key is removed.
    AnswerUntrusted,
    /// The policy now in force would hold it.
    PolicyChanged,
    /// An operator revoked this one grant.
    OperatorRevoked,
    /// An operator suspended its requester, its owner or whoever approved it.
    PartySuspended,
}

impl Command {
    /// The command for `instruction`, with the id that it has for this escalation.
    pub fn new(escalation: EscalationId, instruction: Instruction) -> Self {
        let prefix = match instruction {
            Instruction::Issue { .. } => "issue-",
            Instruction::Revoke { .. } => "revoke-",
            Instruction::Reopen { .. } => "reopen-",
        };
        Self { version: V1::V1, id: escalation.prefixed(prefix), instruction }
    }
}
