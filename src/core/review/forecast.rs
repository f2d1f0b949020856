//! What the machine would do with a request, if the built-in matchers proposed for it.

use strum::VariantArray;

use crate::authority::{Circumstances, Code, Hold, LiftedBy, derived_id, forbidden, replaceable_id};
use crate::contract::{
    Answer, AnswerOutcome, Capability, CapabilityRequest, Id, LedgerEntry, Marker, PrecedentKey, Proposal, Proposed,
    Timestamp,
};
use crate::decision::{Outcome, decide};
use crate::matcher::Builtin;

/// What becomes of a question when it is asked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextTime {
    /// It goes to its human.
    Asked,
    /// All of it may be granted.
    Allowed,
    /// The part that was approved may be granted, which settles the whole request.
    AllowedInPart,
    /// It may be denied.
    Denied,
}

/// What would become of a new asking of `question`. Counts of earlier grants and sampling are left aside.
pub fn next_time(question: &PrecedentKey, circumstances: &Circumstances) -> NextTime {
    let circumstances = Circumstances { earlier_grants: None, ..*circumstances };
    let request = trial_request(question.clone(), circumstances.now);
    let passing = verdicts(&request, &circumstances).find(|(_, outcome)| passes(outcome));
    match passing.map(|(proposal, _)| proposal.proposed) {
        None => NextTime::Asked,
        Some(Proposed::Deny) => NextTime::Denied,
        Some(Proposed::Allow(width)) if Capability::all_within(&question.capabilities, &width, &question.owner) => {
            NextTime::Allowed
        }
        Some(Proposed::Allow(_)) => NextTime::AllowedInPart,
    }
}

/// The same for a call, which the gate denies by itself if any of it is forbidden.
pub(super) fn next_call(question: &PrecedentKey, circumstances: &Circumstances) -> NextTime {
    let is_forbidden = |it| forbidden(it, LiftedBy::AnyApproval, question.into(), circumstances).is_some();
    if question.capabilities.iter().any(is_forbidden) { NextTime::Denied } else { next_time(question, circumstances) }
}

/// What would hold a request for all of an approval that cited it. `None` if it can't be cited at all.
pub fn holds_on_reuse(approval: &Answer, circumstances: &Circumstances) -> Option<Vec<Hold>> {
    let circumstances = Circumstances { earlier_grants: None, ..*circumstances };
    let request = trial_request(approved_question(approval)?, circumstances.now);
    let proposal = Proposal {
        proposed: Proposed::Allow(request.capabilities.with_min().ok()?),
        cited_request_ids: vec![approval.request_id.clone()].try_into().ok()?,
        marker: Marker { matcher: Builtin::Within.name().parse().ok()? },
        cited_versions: None,
        trace_id: None,
        proposed_at: None,
        request,
    };
    let outcome = match decide(&proposal, &circumstances).outcome {
        Outcome::Shadowed(would_be) => *would_be,
        outcome => outcome,
    };
    let holds = outcome.holds().iter().filter(|hold| hold.code != Code::SampledForReview);
    (!matches!(outcome, Outcome::Inadmissible(_))).then(|| holds.cloned().collect())
}

/// The question that asks for all that an approval approved, for a purpose that it serves.
pub(super) fn approved_question(approval: &Answer) -> Option<PrecedentKey> {
    let (approved, key) = (approval.outcome.approval()?, &approval.key);
    let other_purposes = approved.constraints.purposes.as_ref().filter(|_| !approved.constraints.serves(&key.purpose));
    let purpose = other_purposes.and_then(|purposes| purposes.first()).unwrap_or(&key.purpose).clone();
    Some(PrecedentKey { purpose, capabilities: approved.capabilities.clone(), ..key.clone() })
}

/// The decision that the first matcher to get one would get.
pub(super) fn machine_decision(request: &CapabilityRequest, circumstances: &Circumstances) -> Option<LedgerEntry> {
    verdicts(request, circumstances).find_map(|(_, outcome)| match outcome {
        Outcome::Decided(decision) => Some(decision.entry),
        _ => None,
    })
}

/// An asking of `question` that nobody has made, with the id under which the page files an answer to a place.
pub(super) fn request_for_place(question: PrecedentKey, circumstances: &Circumstances) -> CapabilityRequest {
    let id = replaceable_id("place-", &question, circumstances, |it| it.outcome != AnswerOutcome::Withdrawn);
    request_under(id, question, circumstances.now)
}

fn trial_request(question: PrecedentKey, now: Timestamp) -> CapabilityRequest {
    request_under(derived_id("trial-", question.digest()), question, now)
}

pub(super) fn request_under(id: Id, question: PrecedentKey, requested_at: Timestamp) -> CapabilityRequest {
    let PrecedentKey { namespace_id, owner, requester, purpose, capabilities } = question;
    let (constraints, metadata) = (None, None);
    CapabilityRequest { id, namespace_id, requester, owner, capabilities, purpose, requested_at, constraints, metadata }
}

fn verdicts(request: &CapabilityRequest, circumstances: &Circumstances) -> impl Iterator<Item = (Proposal, Outcome)> {
    Builtin::VARIANTS.iter().filter_map(|matcher| {
        let proposal = matcher.propose(request, circumstances.answers, circumstances.rules)?;
        let outcome = decide(&proposal, circumstances).outcome;
        Some((proposal, outcome))
    })
}

fn passes(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Held(holds) => holds.iter().all(|hold| hold.code == Code::SampledForReview),
        outcome => outcome.is_decided(),
    }
}
