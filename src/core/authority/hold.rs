//! A reason why a request stays with its human.

use serde::Serialize;

use crate::contract::{Address, Answer, Capability, Cause, Id, Timestamp, abridged};
use crate::policy::Dimension;

/// One of the five questions that authority asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::IntoStaticStr,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// The requester has as many live grants from this owner as one may have.
    TooManyGrants,
    /// The requester has had all the grants from this owner that a budget allows.
    OverBudget,
    /// Whoever gave a cited approval may not approve this.
    ApproverNotAuthorized,
    /// Signatures are required, and a cited answer's is missing or wrong.
    ApprovalUnsigned,
    /// The cited approvals were all given for other purposes.
    NewInterpretation,
    /// A cited answer is not a human's.
    ApprovalNotHuman,
    /// A cited approval has `maxUses`, which the human's own grant has spent.
    ApprovalCounted,
    /// A cited approval is older than policy lets one be.
    AnswerTooOld,
    /// A record that may be this owner's can't be read.
    EvidenceUnreadable,
    /// Many answers have vanished at once, and no operator has confirmed it.
    EvidenceMissing,
    /// The answers that bear on it are more than one judgement reads.
    EvidenceTooLarge,
    /// The owner has said something that speaks against the proposal.
    EvidenceConflict,
    /// This escalation has been answered.
    AlreadyAnswered,
    /// The request is too old, dated ahead, or past its own `expiresAt`.
    RequestStale,
    /// The grant could not be used now for this purpose.
    GrantUnusable,
    /// A cited answer is not the version that the matcher saw.
    PrecedentChanged,
    /// The matcher is switched off.
    MatcherRevoked,
    /// An operator has suspended the requester, the owner, or whoever gave a cited approval.
    PartySuspended,
    /// A segment of the grant's path could be read as `..`, and so lead out of what was approved.
    AmbiguousPath,
}

/// Whom a hold stops, besides the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binds {
    /// Only the machine. A human may approve all the same.
    Machine,
    /// A human may overrule it, and is offered the part of the request that would not need that.
    UnlessOverruled,
    /// No click lifts it.
    Everyone,
}

/// What a hold means for a human who approves the request.
#[derive(Clone, Copy)]
enum ForHuman {
    /// Nothing: it is only a reason to ask them.
    Ignored,
    /// They may overrule it, and are offered the part that would not need that.
    Overrulable,
    /// They may approve, but their approval gets no grant while the hold stands.
    NoGrant,
    /// The same, but only where the hold would end a live grant.
    NoGrantIfItEnds,
    /// They may not approve.
    Forbidden,
}

/// What a hold means for a decision that was taken before the hold arose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Later {
    /// It is about the moment of issue, and means nothing.
    Nothing,
    /// The grant stays live, but `recheck` can't vouch for it.
    FailsRecheck,
    /// The grant is revoked.
    Ends(Cause),
}

impl Code {
    /// The one table of what each hold does.
    fn traits(self) -> (Layer, ForHuman, Later) {
        use ForHuman::{Forbidden, Ignored, NoGrant, NoGrantIfItEnds, Overrulable};
        use Later::{Ends, FailsRecheck, Nothing};
        use Layer::{Approval, Capability, Delegation, Permission, Validity};
        match self {
            Self::AdapterCannot => (Capability, Forbidden, Ends(Cause::PolicyChanged)),
            Self::RoleNotPermitted | Self::Prohibited => (Permission, Forbidden, Ends(Cause::PolicyChanged)),
            Self::RiskOverLimit => (Permission, Overrulable, Ends(Cause::PolicyChanged)),
            Self::OutsideDelegation => (Delegation, Overrulable, Ends(Cause::PolicyChanged)),
            Self::SampledForReview | Self::TooManyGrants | Self::OverBudget => (Delegation, Ignored, Nothing),
            Self::ApproverNotAuthorized => (Approval, Forbidden, Ends(Cause::PolicyChanged)),
            Self::NewInterpretation | Self::ApprovalCounted => (Approval, Ignored, Ends(Cause::PolicyChanged)),
            Self::ApprovalUnsigned | Self::ApprovalNotHuman => (Approval, NoGrant, Ends(Cause::AnswerUntrusted)),
            Self::AnswerTooOld => (Approval, Ignored, Nothing),
            Self::EvidenceUnreadable => (Approval, NoGrantIfItEnds, FailsRecheck),
            Self::EvidenceMissing => (Approval, Ignored, FailsRecheck),
            Self::EvidenceTooLarge => (Approval, NoGrant, Ends(Cause::AnswerInDoubt)),
            Self::EvidenceConflict => (Approval, NoGrant, Ends(Cause::Overruled)),
            Self::AlreadyAnswered | Self::RequestStale => (Validity, Ignored, Nothing),
            Self::PrecedentChanged => (Validity, NoGrant, Nothing),
            Self::GrantUnusable => (Validity, NoGrant, FailsRecheck),
            // A matcher's grants are ended by its rollback, which outlasts its being switched off, and not by this hold.
            Self::MatcherRevoked => (Validity, Ignored, FailsRecheck),
            Self::PartySuspended => (Validity, Forbidden, Ends(Cause::PartySuspended)),
            Self::AmbiguousPath => (Validity, Forbidden, Ends(Cause::PolicyChanged)),
        }
    }

    /// The layer that raises it.
    pub fn layer(self) -> Layer {
        self.traits().0
    }

    /// Whether it stops a human from approving too.
    pub fn binds(self) -> Binds {
        match self.traits().1 {
            ForHuman::Ignored | ForHuman::NoGrant | ForHuman::NoGrantIfItEnds => Binds::Machine,
            ForHuman::Overrulable => Binds::UnlessOverruled,
            ForHuman::Forbidden => Binds::Everyone,
        }
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Hold {
        let (layer, _, later) = self.traits();
        let ends = if let Later::Ends(cause) = later { Some(cause) } else { None };
        Hold {
            code: self,
            layer,
            message: abridged(message.into()),
            part: None,
            dimension: None,
            answer: None,
            ends,
            from_absence: false,
        }
    }
}

/// One reason to leave a request with its human.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Hold {
    /// What kind of hold it is, for programs.
    pub code: Code,
    /// The layer that raised it.
    pub layer: Layer,
    /// A sentence for people, which names the answer or rule. Its wording may change.
    pub message: String,
    /// The part of the grant that it is about. Without one, it is about the whole proposal.
    #[serde(skip)]
    pub(crate) part: Option<Box<Capability>>,
    /// The risk dimension that is over its limit.
    #[serde(skip)]
    pub(crate) dimension: Option<Dimension>,
    #[serde(skip)]
    pub(super) answer: Option<Box<AnswerAtFault>>,
    /// The cause under which it revokes a live grant.
    #[serde(skip)]
    pub(super) ends: Option<Cause>,
    /// See [`super::Ending::from_absence`].
    #[serde(skip)]
    pub(super) from_absence: bool,
}

/// The answer that a hold is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct AnswerAtFault {
    pub request_id: Id,
    pub by: Address,
    pub decided_at: Timestamp,
}

impl Hold {
    pub(super) fn on(self, part: Capability) -> Self {
        Self { part: Some(Box::new(part)), ..self }
    }

    pub(super) fn about(self, answer: &Answer) -> Self {
        let by = answer.decided_by.as_ref().unwrap_or(&answer.key.owner);
        self.about_answer_at(&answer.request_id, by, answer.decided_at)
    }

    pub(super) fn about_missing(self, request_id: &Id, owner: &Address) -> Self {
        self.about_answer_at(request_id, owner, Timestamp::MIN)
    }

    fn about_answer_at(self, request_id: &Id, by: &Address, decided_at: Timestamp) -> Self {
        let answer = AnswerAtFault { request_id: request_id.clone(), by: by.clone(), decided_at };
        Self { answer: Some(Box::new(answer)), ..self }
    }

    /// In place of the cause that its code has.
    pub(super) fn ending(self, cause: Cause) -> Self {
        Self { ends: Some(cause), ..self }
    }

    /// Whether it counts against a grant that a human approved for this very escalation.
    pub(super) fn stops_a_human_grant(&self) -> bool {
        match self.code.traits().1 {
            ForHuman::Ignored | ForHuman::Overrulable => false,
            ForHuman::NoGrantIfItEnds => self.ends.is_some(),
            ForHuman::NoGrant | ForHuman::Forbidden => true,
        }
    }

    pub(super) fn fails_recheck(&self) -> bool {
        self.ends.is_some() || self.code.traits().2 == Later::FailsRecheck
    }
}
