//! The five kinds of decision that need a human.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::admission::{Admission, Reason};
use crate::authority::{Code, Hold};
use crate::decision::{Outcome, Verdict};
use crate::policy::Dimension;

/// Why this is a human's decision, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum JudgmentPoint {
    /// The action is rated over the limit for irreversibility.
    #[strum(to_string = "its effect would be hard or impossible to undo")]
    IrreversibleEffect,
    /// The action is rated over the limit for recovery cost, or its matcher was rolled back.
    #[strum(to_string = "putting a mistake right would be costly, or its matcher was rolled back")]
    RecoveryDecision,
    /// The answers speak against the proposal, or can't be believed.
    #[strum(to_string = "the earlier answers are missing, speak against it or can't be trusted")]
    EvidenceConflict,
    /// Neither policy nor an earlier answer hands this to the machine.
    #[strum(to_string = "no earlier answer or rule lets it be decided automatically")]
    LeavesDelegatedScope,
    /// The proposal reads an earlier answer as meaning something that it did not say.
    #[strum(to_string = "an earlier answer would be applied to something that it was not about")]
    NewInterpretation,
}

pub(super) fn points(verdict: &Verdict) -> Vec<JudgmentPoint> {
    let mut points: BTreeSet<_> = verdict.outcome.holds().iter().map(of_hold).collect();
    if let Admission::Inadmissible(reason) = &verdict.admission {
        points.insert(of_reason(*reason));
    }
    if matches!(verdict.outcome, Outcome::Shadowed(_)) {
        points.insert(JudgmentPoint::LeavesDelegatedScope);
    }
    points.into_iter().collect()
}

fn of_hold(hold: &Hold) -> JudgmentPoint {
    match hold.code {
        Code::RiskOverLimit if hold.dimension == Some(Dimension::Irreversibility) => JudgmentPoint::IrreversibleEffect,
        Code::RiskOverLimit if hold.dimension == Some(Dimension::RecoveryCost) => JudgmentPoint::RecoveryDecision,
        Code::MatcherRevoked => JudgmentPoint::RecoveryDecision,
        Code::NewInterpretation => JudgmentPoint::NewInterpretation,
        Code::EvidenceConflict
        | Code::EvidenceUnreadable
        | Code::EvidenceMissing
        | Code::EvidenceTooLarge
        | Code::ApprovalNotHuman
        | Code::ApprovalUnsigned
        | Code::PrecedentChanged
        | Code::AlreadyAnswered => JudgmentPoint::EvidenceConflict,
        Code::AdapterCannot
        | Code::RoleNotPermitted
        | Code::Prohibited
        | Code::RiskOverLimit
        | Code::OutsideDelegation
        | Code::SampledForReview
        | Code::TooManyGrants
        | Code::OverBudget
        | Code::ApprovalCounted
        | Code::AnswerTooOld
        | Code::ApproverNotAuthorized
        | Code::PartySuspended
        | Code::AmbiguousPath
        | Code::RequestStale
        | Code::GrantUnusable => JudgmentPoint::LeavesDelegatedScope,
    }
}

fn of_reason(reason: Reason) -> JudgmentPoint {
    match reason {
        Reason::PrecedentUnavailable | Reason::AllowCitesRefusal | Reason::EnvelopeUnsatisfiable => {
            JudgmentPoint::EvidenceConflict
        }
        Reason::PrecedentNotThisOwner | Reason::PrecedentNotThisRequester | Reason::WiderThanRequest => {
            JudgmentPoint::NewInterpretation
        }
        Reason::AutoDecisionUnmarked
        | Reason::NoPrecedentCited
        | Reason::EmptyProposedCapability
        | Reason::WiderThanPrecedent => JudgmentPoint::LeavesDelegatedScope,
    }
}
