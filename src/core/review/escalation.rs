//! One escalation as a reviewer is shown it, and the answer that each choice amounts to.

use serde::Serialize;

use super::controls::{self, Choice, Control};
use super::disclosure::Disclosure;
use super::judgment::{self, JudgmentPoint};
use super::layers::{self, LayerRow};
use super::seen::Seen;
use super::withdrawal::{authoritative_answer, withdrawal_of};
use crate::authority::Circumstances;
use crate::contract::{Address, Answer, AnswerOutcome, Approval, Capabilities, CapabilityRequest, Proposal, Timestamp};
use crate::decision::{Outcome, Verdict, decide_escalation};
use crate::evidence::{Evidence, Standing};

/// A verdict as it is published: with its review, if it leaves the request with its human.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Verdict"))]
pub struct ReviewedVerdict<'a> {
    /// Its fields are written at the top level.
    #[serde(flatten)]
    pub verdict: &'a Verdict,
    /// What the human sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<Review>>,
}

impl<'a> ReviewedVerdict<'a> {
    /// `verdict`, with its owner's review if it is held or inadmissible.
    pub fn new(proposal: &Proposal, verdict: &'a Verdict, circumstances: &Circumstances) -> Self {
        Self { verdict, review: Review::for_owner(proposal, verdict, circumstances.evidence(), circumstances) }
    }
}

/// [`crate::decision::decide`] and then the review of [`ReviewedVerdict::new`], with each answer unpacked only once.
pub fn decide_and_review(proposal: &Proposal, circumstances: &Circumstances) -> (Verdict, Option<Box<Review>>) {
    let evidence = circumstances.evidence();
    let verdict = decide_escalation(proposal.request.escalation_id(), proposal, &evidence, circumstances);
    let review = Review::for_owner(proposal, &verdict, evidence, circumstances);
    (verdict, review)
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
    /// Lays a proposal and its own verdict out for `reviewer`.
    pub fn new(proposal: &Proposal, verdict: &Verdict, reviewer: &Address, circumstances: &Circumstances) -> Self {
        Self::from_evidence(proposal, verdict, reviewer, circumstances.evidence(), circumstances)
    }

    /// `None` unless the verdict leaves the request with its owner. `evidence` may have been read before.
    pub(crate) fn for_owner(
        proposal: &Proposal,
        verdict: &Verdict,
        evidence: Evidence,
        circumstances: &Circumstances,
    ) -> Option<Box<Self>> {
        let needs_human = matches!(verdict.outcome, Outcome::Held(_) | Outcome::Inadmissible(_));
        needs_human
            .then(|| Box::new(Self::from_evidence(proposal, verdict, &proposal.request.owner, evidence, circumstances)))
    }

    fn from_evidence(
        proposal: &Proposal,
        verdict: &Verdict,
        reviewer: &Address,
        mut evidence: Evidence,
        circumstances: &Circumstances,
    ) -> Self {
        let (request, rules) = (&proposal.request, circumstances.rules);
        evidence.reset_limit();
        let controls = controls::offer(request, reviewer, &evidence, circumstances);
        evidence.reset_limit();
        let disclosure = Disclosure::new(proposal, verdict.key_digest, reviewer, &controls, &evidence, rules);
        Self {
            version: Seen::of(request, verdict, &disclosure, &controls),
            judgment_points: judgment::points(verdict),
            layers: layers::rows(verdict, rules),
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
        let mut reasons = self.changes_since(seen);
        reasons.extend(control.iter().flat_map(|control| &control.reasons).cloned());
        if !reasons.is_empty() {
            return Err(reasons);
        }
        let request = &proposal.request;
        let not_offered = || vec![format!("This review does not offer to {choice}.")];
        let outcome = match choice {
            Choice::Approve | Choice::Narrow => {
                AnswerOutcome::Approved(control.and_then(|it| it.approves.clone()).ok_or_else(not_offered)?)
            }
            Choice::Refuse => AnswerOutcome::Refused,
            Choice::Withdraw => {
                let standing = authoritative_answer(&request.namespace_id, &request.id, &circumstances.evidence());
                let answer = standing.as_ref().and_then(Standing::answer).ok_or_else(not_offered)?;
                return withdrawal_of(answer, &self.reviewer, circumstances.now).map_err(|reason| vec![reason]);
            }
        };
        Ok(unsigned_answer(request, outcome, &self.reviewer, circumstances.now))
    }

    /// The same for approving a part that the reviewer picked, in place of the one that policy suggests.
    pub fn answer_for_part(
        &self,
        request: &CapabilityRequest,
        part: Capabilities,
        seen: &Seen,
        circumstances: &Circumstances,
    ) -> Result<Answer, Vec<String>> {
        let mut reasons = self.changes_since(seen);
        let approval = Approval { capabilities: part, constraints: request.lasting_constraints() };
        reasons.extend(controls::against_part(request, &self.reviewer, &approval, circumstances));
        if !reasons.is_empty() {
            return Err(reasons);
        }
        Ok(unsigned_answer(request, AnswerOutcome::Approved(approval), &self.reviewer, circumstances.now))
    }

    fn changes_since(&self, seen: &Seen) -> Vec<String> {
        self.version.changes_since(seen, &self.reviewer, &self.disclosure, &self.controls)
    }
}

pub(super) fn unsigned_answer(
    request: &CapabilityRequest,
    outcome: AnswerOutcome,
    by: &Address,
    now: Timestamp,
) -> Answer {
    Answer {
        request_id: request.id.clone(),
        key: request.key(),
        outcome,
        decided_at: now,
        decided_by: Some(by.clone()),
        attestation: None,
        metadata: None,
    }
}
