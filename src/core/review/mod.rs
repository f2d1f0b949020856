//! What the human sees when a request stays with them, and what they may do about it.
//!
//! Everything here comes from the request, the answers and the policy. What they do not say is left empty.

mod controls;
mod disclosure;
mod findings;
mod judgment;
mod layers;
mod seen;
mod visibility;

pub use controls::{Choice, Control, has_a_say, objections};
pub use disclosure::{Disclosure, Rating, Relation, ShownAnswer};
pub use findings::{LayerFinding, findings};
pub use judgment::JudgmentPoint;
pub use layers::{LayerRow, LayerStatus};
pub use seen::Seen;
use serde::Serialize;
pub use visibility::{UNSEEN_OBJECTION, holds_for, may_see};

use crate::authority::Circumstances;
use crate::contract::{
    Address, Answer, AnswerOutcome, Approval, Capabilities, CapabilityRequest, PrecedentKey, Proposal,
};
use crate::decision::{Outcome, Verdict};

/// A verdict as it is published: with its review, if it leaves the request with its human.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Verdict"))]
pub struct ReviewedVerdict<'a> {
    /// The verdict.
    #[serde(flatten)]
    pub verdict: &'a Verdict,
    /// What the human sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<Review>>,
}

impl<'a> ReviewedVerdict<'a> {
    /// `verdict`, with its owner's review if it is held or inadmissible.
    pub fn new(proposal: &Proposal, verdict: &'a Verdict, circumstances: &Circumstances) -> Self {
        let needs_human = matches!(verdict.outcome, Outcome::Held(_) | Outcome::Inadmissible(_));
        let review =
            needs_human.then(|| Box::new(Review::new(proposal, verdict, &proposal.request.owner, circumstances)));
        Self { verdict, review }
    }
}

/// One escalation, laid out for one reviewer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Review {
    /// Names what was shown. An answer quotes it.
    pub version: Seen,
    /// Why a human is needed, gravest first. Empty if none is.
    pub judgment_points: Vec<JudgmentPoint>,
    /// Each layer's finding on each proposed action. Empty if the proposal was inadmissible.
    pub layers: Vec<LayerRow>,
    /// The consequences of approving.
    pub disclosure: Disclosure,
    /// Whom the controls are for.
    pub reviewer: Address,
    /// Every choice, allowed or not.
    pub controls: Vec<Control>,
}

impl Review {
    /// Lays a proposal and its verdict out for `reviewer`.
    pub fn new(proposal: &Proposal, verdict: &Verdict, reviewer: &Address, circumstances: &Circumstances) -> Self {
        let request = &proposal.request;
        let controls = controls::offer(request, reviewer, circumstances);
        let disclosure = Disclosure::new(proposal, reviewer, &controls, circumstances);
        Self {
            version: Seen::of(request, &disclosure, &controls),
            judgment_points: judgment::points(verdict),
            layers: layers::rows(verdict, circumstances.rules),
            disclosure,
            reviewer: reviewer.clone(),
            controls,
        }
    }

    /// The unsigned answer that `choice` amounts to, or why it may not be given.
    ///
    /// Call it on a review made just now. `seen` is the version of the one that the reviewer read.
    pub fn answer(
        &self,
        proposal: &Proposal,
        choice: Choice,
        seen: &Seen,
        circumstances: &Circumstances,
    ) -> Result<Answer, Vec<String>> {
        let control = self.controls.iter().find(|control| control.choice == choice);
        let mut reasons = self.version.changes_since(seen, self);
        reasons.extend(control.iter().flat_map(|control| &control.reasons).cloned());
        let request = &proposal.request;
        let standing = controls::standing_word(request, circumstances);
        let (outcome, key) = match (choice, control.and_then(|it| it.approves.clone()), standing) {
            _ if !reasons.is_empty() => return Err(reasons),
            (Choice::Approve | Choice::Narrow, Some(approval), _) => (AnswerOutcome::Approved(approval), request.key()),
            (Choice::Refuse, ..) => (AnswerOutcome::Refused, request.key()),
            (Choice::Withdraw, _, Some(standing)) => (AnswerOutcome::Withdrawn, standing.key.clone()),
            _ => return Err(vec![format!("This review does not offer to {choice}.")]),
        };
        Ok(self.saying(request, key, outcome, circumstances))
    }

    /// The same for approving a part that the reviewer picked, in place of the one that policy suggests.
    pub fn answer_for_part(
        &self,
        request: &CapabilityRequest,
        part: Capabilities,
        seen: &Seen,
        circumstances: &Circumstances,
    ) -> Result<Answer, Vec<String>> {
        let mut reasons = self.version.changes_since(seen, self);
        let approval = Approval { capabilities: part, constraints: request.constraints.clone().unwrap_or_default() };
        reasons.extend(controls::against_part(request, &self.reviewer, &approval, circumstances));
        if !reasons.is_empty() {
            return Err(reasons);
        }
        Ok(self.saying(request, request.key(), AnswerOutcome::Approved(approval), circumstances))
    }

    fn saying(
        &self,
        request: &CapabilityRequest,
        key: PrecedentKey,
        outcome: AnswerOutcome,
        circumstances: &Circumstances,
    ) -> Answer {
        Answer {
            request_id: request.id.clone(),
            key,
            outcome,
            decided_at: circumstances.now,
            decided_by: Some(self.reviewer.clone()),
            attestation: None,
            metadata: None,
        }
    }
}
