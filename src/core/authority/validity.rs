//! The validity layer: is the case still good at this moment?

use super::closing::if_closing;
use super::conflict::{backs, summary};
use super::staleness::{Stale, staleness};
use super::{Case, Circumstances, Code, Hold, Orders, Rules};
use crate::contract::{Capability, Cause, Constraints, Parties, Purpose, Timestamp};
use crate::evidence::{Evidence, Recorded};

pub(super) fn add_validity_holds(
    case: &Case,
    evidence: &Evidence,
    circumstances: &Circumstances,
    holds: &mut Vec<Hold>,
) {
    holds.extend(already_answered(case, evidence, circumstances.rules));
    holds.extend(stale(case, circumstances));
    holds.extend(unusable(case, circumstances.now));
    holds.extend(part_of_a_call(case));
    holds.extend(case.cited.iter().filter_map(|cited| changed(case, cited)));
    holds.extend(case.matcher.and_then(|matcher| switched_off(matcher, circumstances.orders)));
    holds.extend(suspended(case, circumstances.orders));
}

fn already_answered(case: &Case, evidence: &Evidence, rules: &Rules) -> Option<Hold> {
    let standing = evidence.standing(case.parties.namespace_id, case.request_id);
    let answer = if_closing(&standing, case.requested_at, evidence, rules)?;
    let hold = Code::AlreadyAnswered.because(format!("This request was answered at {}.", answer.decided_at));
    if case.proposal.is_some() {
        return Some(hold);
    }
    // A host that keys answers on the effective capability may file this one under another question.
    let is_the_owners = answer.key.owner.folded() == case.parties.owner.folded();
    let asks_grant = answer.outcome.approval().and(answer.directions().grant_for) == Some(case.requested_at);
    let message = match case.granted {
        // Other parties have another home, whose writer may have issued the human's grant without seeing this decision.
        _ if asks_grant && Parties::from(&answer.key) != case.parties => {
            "A human has approved this very escalation, between other parties.".into()
        }
        None if asks_grant => "A human has approved this very escalation, or a part of it.".into(),
        Some(granted) if is_the_owners && !backs(&standing, granted) => {
            format!("The owner's answer to this very escalation does not back the grant: {}.", summary(&standing))
        }
        _ => return Some(hold),
    };
    Some(Hold { message, ..hold.about(answer).ending(Cause::Overruled) })
}

fn stale(case: &Case, circumstances: &Circumstances) -> Option<Hold> {
    let request = &case.proposal?.request;
    let fault = match staleness(request, circumstances)? {
        Stale::TooOld => format!("more than {} ago", humantime::format_duration(circumstances.rules.max_request_age)),
        Stale::DatedAhead => "more than 5 minutes ahead".to_owned(),
        Stale::Forgotten => "too long ago to tell whether it was decided".to_owned(),
        Stale::Ended(end) => format!("and asked for access only until {end}"),
    };
    Some(Code::RequestStale.because(format!("The request is dated {}, {fault}.", request.requested_at)))
}

fn unusable(case: &Case, now: Timestamp) -> Option<Hold> {
    let granted = &case.granted?.constraints;
    // Bounds that can't be met together with the approval's are not in the grant, so they are looked at too.
    let asked = case.proposal.and_then(|proposal| proposal.request.constraints.as_ref());
    let message = match granted.window.expires_at() {
        Some(end) if end <= now => format!("The grant's time expired at {end}."),
        _ => asked
            .filter(|asked| !asked.window.has_expired(now))
            .and_then(|asked| not_usable_yet("What was asked for", asked, case.purpose, now))
            .or_else(|| not_usable_yet("The approval", granted, case.purpose, now))?,
    };
    Some(Code::GrantUnusable.because(message))
}

/// Such a grant could never be spent, and would take the request away from the human who can approve the rest.
fn part_of_a_call(case: &Case) -> Option<Hold> {
    let request = Some(&case.proposal?.request).filter(|request| request.is_for_a_call())?;
    let is_whole = Capability::all_within(&request.capabilities, &case.granted?.capabilities, &request.owner);
    (!is_whole).then(|| Code::GrantUnusable.because("A call needs all that it asks for, and this is only a part."))
}

fn not_usable_yet(what: &str, bounds: &Constraints, purpose: &Purpose, now: Timestamp) -> Option<String> {
    match bounds.window.not_before() {
        Some(start) if start > now => Some(format!("{what} does not start until {start}.")),
        _ => (!bounds.serves(purpose)).then(|| format!("{what} does not cover the purpose \"{purpose}\".")),
    }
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

fn suspended(case: &Case, orders: &Orders) -> Option<Hold> {
    // A denial that was taken stands: a suspended party's refusals go on counting.
    if case.granted.is_none() && case.proposal.is_none() {
        return None;
    }
    let approvals = case.cited.iter().filter(|_| case.granted.is_some());
    let approvers = approvals.filter_map(|cited| cited.decided_by.as_ref());
    let mut people = [case.parties.requester, case.parties.owner].into_iter().chain(approvers);
    let party = people.find(|party| orders.suspension_of(party).is_some())?;
    Some(Code::PartySuspended.because(format!("An operator has suspended {party}.")))
}
