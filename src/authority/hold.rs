//! A reason why a request stays with its human.

use serde::Serialize;

/// One of the five questions that authority asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Layer {
    /// Can the adapter do it?
    Capability,
    /// Does policy allow this role?
    Permission,
    /// Is it inside what was delegated?
    Delegation,
    /// Did the right person approve this version?
    Approval,
    /// Is all of that still true now?
    Validity,
}

/// What kind of hold it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::IntoStaticStr, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    /// A cited answer is not a human's.
    ApprovalNotHuman,
    /// A record that may be this owner's can't be read.
    EvidenceUnreadable,
    /// The owner has said something that speaks against the proposal.
    EvidenceConflict,
    /// This escalation has been answered.
    AlreadyAnswered,
    /// The request is too old, or dated ahead.
    RequestStale,
    /// The grant could not be used now for this purpose.
    GrantUnusable,
    /// A cited answer is not the version that the matcher saw.
    PrecedentChanged,
    /// The matcher is switched off.
    MatcherRevoked,
}

impl Code {
    /// The layer that raises it.
    pub fn layer(self) -> Layer {
        match self {
            Self::ApprovalNotHuman | Self::EvidenceUnreadable | Self::EvidenceConflict => Layer::Approval,
            Self::AlreadyAnswered
            | Self::RequestStale
            | Self::GrantUnusable
            | Self::PrecedentChanged
            | Self::MatcherRevoked => Layer::Validity,
        }
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Hold {
        Hold { code: self, layer: self.layer(), message: message.into() }
    }
}

/// One reason to leave a request with its human.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hold {
    /// For programs.
    pub code: Code,
    /// The layer that raised it.
    pub layer: Layer,
    /// For people.
    pub message: String,
}
