//! The validity layer: is the case still good at this moment?

use super::circumstances::CLOCK_SKEW;
use super::conflict::{backs, summary};
use super::{Case, Circumstances, Code, Hold, Orders};
use crate::contract::{Cause, Constraints, Parties, Purpose, Timestamp};
use crate::evidence::{Evidence, Recorded};

pub(super) fn judge(case: &Case, evidence: &Evidence, circumstances: &Circumstances, holds: &mut Vec<Hold>) {
    holds.extend(already_answered(case, evidence));
    holds.extend(stale(case, circumstances));
    holds.extend(case.granted.and_then(|granted| unusable(&granted.constraints, case.purpose, circumstances.now)));
    holds.extend(case.cited.iter().filter_map(|cited| changed(case, cited)));
    holds.extend(case.matcher.and_then(|matcher| switched_off(matcher, circumstances.orders)));
}

fn already_answered(case: &Case, evidence: &Evidence) -> Option<Hold> {
    let standing = evidence.standing(case.parties.namespace_id, case.request_id);
    let answer = standing.answer().filter(|answer| answer.decided_at >= case.requested_at)?;
    let hold = Code::AlreadyAnswered.because(format!("This request was answered at {}.", answer.decided_at));
    // A host that keys answers on the effective capability may file this one under another question.
    let overrules =
        |granted| answer.key.owner == *case.parties.owner && !answer.is_echo() && !backs(&standing, granted);
    if case.proposal.is_some() {
        return Some(hold);
    }
    // Other parties have another home, whose writer may have issued the human's grant without seeing this decision.
    let asks_grant = answer.outcome.approval().and(answer.directions().grant_for) == Some(case.requested_at);
    if asks_grant && Parties::from(&answer.key) != case.parties && evidence.is_word(answer) {
        let message = "A human has approved this very escalation, between other parties.".into();
        return Some(Hold { message, ..hold.about(answer).ending(Cause::Overruled) });
    }
    if !case.granted.is_some_and(overrules) {
        return Some(hold);
    }
    let message =
        format!("The owner's answer to this very escalation does not back the grant: {}.", summary(&standing));
    Some(Hold { message, ..hold.about(answer).ending(Cause::Overruled) })
}

fn stale(case: &Case, circumstances: &Circumstances) -> Option<Hold> {
    let (now, window, requested_at) = (circumstances.now, circumstances.rules.max_request_age, case.requested_at);
    let wanted_until = case.proposal?.request.constraints.as_ref().and_then(|asked| asked.window.expires_at());
    let fault = if requested_at < now.minus(window) {
        format!("more than {} ago", humantime::format_duration(window))
    } else if requested_at > now.plus(CLOCK_SKEW) {
        "more than 5 minutes ahead".to_owned()
    } else if Some(requested_at) <= circumstances.forgotten_until {
        "too long ago to tell whether it was decided".to_owned()
    } else {
        format!("and asked for access only until {}", wanted_until.filter(|&end| end <= now)?)
    };
    Some(Code::RequestStale.because(format!("The request is dated {requested_at}, {fault}.")))
}

fn unusable(envelope: &Constraints, purpose: &Purpose, now: Timestamp) -> Option<Hold> {
    let message = match (envelope.window.not_before(), envelope.window.expires_at()) {
        (_, Some(end)) if end <= now => format!("The grant's time expired at {end}."),
        (Some(start), _) if start > now => format!("The approval does not start until {start}."),
        _ if !envelope.serves(purpose) => format!("The approval does not cover the purpose \"{purpose}\"."),
        _ => return None,
    };
    Some(Code::GrantUnusable.because(message))
}

fn changed(case: &Case, cited: &Recorded) -> Option<Hold> {
    let seen = case.proposal?.cited_versions.as_ref()?.get(&cited.request_id)?;
    (*seen != cited.version()).then(|| {
        Code::PrecedentChanged.because(format!(
            "The matcher saw version {seen:.12} of the answer to {}, which is now version {:.12}.",
            cited.request_id,
            cited.version()
        ))
    })
}

fn switched_off(matcher: &str, orders: &Orders) -> Option<Hold> {
    let message = match &orders.unreadable {
        _ if orders.switched_off.contains(matcher) => format!("The matcher {matcher} is switched off."),
        Some(which) => format!("The matcher {matcher} may be switched off: {which}."),
        None => return None,
    };
    Some(Code::MatcherRevoked.because(message))
}
