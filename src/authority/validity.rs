//! The validity layer: is the proposal still good at this moment?

use super::rules::CLOCK_SKEW;
use super::{Case, Circumstances, Code, Hold};
use crate::contract::{CapabilityRequest, Constraints, Purpose, Timestamp};

pub(super) fn judge(case: &Case, circumstances: &Circumstances, holds: &mut Vec<Hold>) {
    let request = &case.proposal.request;
    holds.extend(already_answered(request, circumstances));
    holds.extend(stale(request.requested_at, circumstances));
    if let Some(granted) = case.admitted.granted() {
        holds.extend(unusable(&granted.constraints, Some(&request.purpose), circumstances.now));
    }
    for cited in case.cited {
        let seen = case.proposal.cited_versions.as_ref().and_then(|versions| versions.get(&cited.request_id));
        if let Some(seen) = seen.filter(|seen| **seen != cited.version()) {
            holds.push(Code::PrecedentChanged.because(format!(
                "The matcher saw version {seen:.12} of the answer to {}, which is now version {:.12}.",
                cited.request_id,
                cited.version()
            )));
        }
    }
    holds.extend(switched_off(case.proposal.matcher().handle(), circumstances));
}

pub(super) fn switched_off(matcher: &str, circumstances: &Circumstances) -> Option<Hold> {
    let is_off = circumstances.switched_off.contains(matcher);
    is_off.then(|| Code::MatcherRevoked.because(format!("The matcher {matcher} is switched off.")))
}

fn already_answered(request: &CapabilityRequest, circumstances: &Circumstances) -> Option<Hold> {
    let answered_at = circumstances.answers.answered_at(&request.namespace_id, &request.id)?;
    (answered_at >= request.requested_at)
        .then(|| Code::AlreadyAnswered.because(format!("This request was answered at {answered_at}.")))
}

fn stale(requested_at: Timestamp, circumstances: &Circumstances) -> Option<Hold> {
    let (now, window) = (circumstances.now, circumstances.rules.max_request_age);
    let fault = if requested_at < now.minus(window) {
        format!("more than {} ago", humantime::format_duration(window))
    } else if requested_at > now.plus(CLOCK_SKEW) {
        "more than 5 minutes ahead".to_owned()
    } else if Some(requested_at) <= circumstances.forgotten_until {
        "too long ago to tell whether it was decided".to_owned()
    } else {
        return None;
    };
    Some(Code::RequestStale.because(format!("The request is dated {requested_at}, {fault}.")))
}

pub(super) fn unusable(envelope: &Constraints, purpose: Option<&Purpose>, now: Timestamp) -> Option<Hold> {
    let message = match (envelope.window.not_before(), envelope.window.expires_at()) {
        (_, Some(end)) if end <= now => format!("The approval expired at {end}."),
        (Some(start), _) if start > now => format!("The approval does not start until {start}."),
        _ => format!("The approval does not cover the purpose \"{}\".", purpose.filter(|it| !envelope.serves(it))?),
    };
    Some(Code::GrantUnusable.because(message))
}
