//! Where one question of a call stands.

use std::time::Duration;

use super::cases::Case;
use super::denial::{Denial, phrase};
use super::log::CallLog;
use crate::authority::{Circumstances, Closed, Code, against_use, closed, closing_answer, human_grant, staleness};
use crate::contract::{Capability, CapabilityRequest, LedgerEntry, PrecedentKey};
use crate::decision::{Outcome, decide};
use crate::evidence::Recorded;
use crate::matcher::Builtin;

/// How long the machine has to decide a covered call. Until then the request is that call's alone, and in no inbox.
pub const MACHINE_DEADLINE: Duration = Duration::from_secs(5);

pub(super) enum CaseState {
    /// Its grant could be spent now.
    Granted,
    /// A human has approved it, and the service has yet to issue the grant.
    Owed,
    /// Nobody has answered it.
    Open,
    Refused(Denial),
    /// It can never give a grant that may be spent.
    Over,
}

/// What the service would make of a request, if the built-in matchers proposed for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Forecast {
    Uncovered,
    /// It would be allowed, but this asking is in the sample that goes to its human.
    Sampled,
    Allowed,
}

pub(super) fn state_of(case: &Case, log: &CallLog, circumstances: &Circumstances) -> CaseState {
    let request = &case.request;
    let is_known = log.spends.known_since(circumstances.now).is_some_and(|since| since <= request.requested_at);
    if !is_known || log.spends.is_spent(case.id) || staleness(request, circumstances).is_some() {
        return CaseState::Over;
    }
    let usable = |grant| match against_spending(grant, &request.key(), circumstances) {
        None => CaseState::Granted,
        Some(_) => CaseState::Over,
    };
    let asked = || Vec::from_iter(request.capabilities.iter().map(phrase)).join("; ");
    match closed(request, [], circumstances) {
        // A withdrawal stops the machine from deciding this asking, so a later one takes its place.
        None if closing_answer(request, circumstances).is_some() => CaseState::Over,
        None => CaseState::Open,
        Some(Closed::ByMachine(decision)) if decision.granted.is_none() => {
            CaseState::Refused(Denial::new(format!("To {} was denied, on an earlier refusal.", asked())))
        }
        Some(Closed::ByMachine(grant)) => usable(grant),
        Some(Closed::ByHuman { answer: Some(answer), .. }) if !approves_all(&answer, &request.capabilities) => {
            let what = if answer.outcome.approval().is_none() { "refused" } else { "approved only a part of" };
            let reason = format!("The owner has {what} this: {}.", asked());
            CaseState::Refused(Denial::by_answer(reason, answer.slot()))
        }
        Some(Closed::ByHuman { grant: Some(grant), .. }) => usable(grant),
        Some(Closed::ByHuman { answer: Some(answer), .. })
            if answer.asks_grant_for() == Some(case.id) && human_grant(&answer, circumstances).is_ok() =>
        {
            CaseState::Owed
        }
        Some(Closed::ByHuman { .. }) => CaseState::Over,
    }
}

/// Why a grant may not be spent on this question now.
pub(super) fn against_spending(
    grant: &LedgerEntry,
    question: &PrecedentKey,
    circumstances: &Circumstances,
) -> Option<String> {
    // A matcher writes the request that the service sees, so the grant under this id may be for something else.
    let covers = |width: &[Capability]| Capability::all_within(&question.capabilities, width, &question.owner);
    let is_for_it = grant.parties() == question.into()
        && grant.basis.purpose == question.purpose
        && grant.granted.as_ref().is_some_and(|granted| covers(&granted.capabilities));
    if is_for_it { against_use(grant, circumstances) } else { Some("The grant is for something else.".into()) }
}

pub(super) fn forecast(request: &CapabilityRequest, circumstances: &Circumstances) -> Forecast {
    let mut best = Forecast::Uncovered;
    for matcher in [Builtin::Within, Builtin::Exact] {
        let Some(proposal) = matcher.propose(request, circumstances.answers, circumstances.rules) else { continue };
        match decide(&proposal, circumstances).outcome {
            Outcome::Decided(decision) if decision.grant.is_some() => return Forecast::Allowed,
            Outcome::Held(holds) if holds.iter().all(|it| it.code == Code::SampledForReview) => {
                best = Forecast::Sampled
            }
            _ => {}
        }
    }
    best
}

pub(super) fn approves_all(answer: &Recorded, asked: &[Capability]) -> bool {
    let approval = answer.outcome.approval();
    approval.is_some_and(|it| Capability::all_within(asked, &it.capabilities, &answer.key.owner))
}
