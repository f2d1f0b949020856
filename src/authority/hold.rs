//! A reason why a request stays with its human.

use serde::Serialize;

use crate::contract::Capability;
use crate::policy::Dimension;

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
    /// The resource namespace's adapter lacks the action.
    AdapterCannot,
    /// No role of the requester covers the action.
    RoleNotPermitted,
    /// The grant overlaps a hard prohibition.
    Prohibited,
    /// One risk dimension is over its limit.
    RiskOverLimit,
    /// The action is outside what the purpose, or the matcher, was delegated.
    OutsideDelegation,
    /// Nothing speaks against it, but policy leaves a sample of the matcher's decisions to humans.
    SampledForReview,
    /// Whoever gave a cited approval may not approve this.
    ApproverNotAuthorized,
    /// Signatures are required, and a cited answer's is missing or wrong.
    ApprovalUnsigned,
    /// The cited approvals were all given for other purposes.
    NewInterpretation,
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
            Self::AdapterCannot => Layer::Capability,
            Self::RoleNotPermitted | Self::Prohibited | Self::RiskOverLimit => Layer::Permission,
            Self::OutsideDelegation | Self::SampledForReview => Layer::Delegation,
            Self::ApproverNotAuthorized
            | Self::ApprovalUnsigned
            | Self::NewInterpretation
            | Self::ApprovalNotHuman
            | Self::EvidenceUnreadable
            | Self::EvidenceConflict => Layer::Approval,
            Self::AlreadyAnswered
            | Self::RequestStale
            | Self::GrantUnusable
            | Self::PrecedentChanged
            | Self::MatcherRevoked => Layer::Validity,
        }
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Hold {
        Hold { code: self, layer: self.layer(), message: message.into(), part: None, dimension: None }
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
    /// The part of the grant that it is about. Without one, it is about the whole proposal.
    #[serde(skip)]
    pub part: Option<Box<Capability>>,
    /// The risk dimension that is over its limit.
    #[serde(skip)]
    pub dimension: Option<Dimension>,
}

impl Hold {
    pub(super) fn on(self, part: Capability) -> Self {
        Self { part: Some(Box::new(part)), ..self }
    }
}
