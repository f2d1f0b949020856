//! The grant that a human's approval asks for. It is judged by the same rules as any other, less those that are only
//! reasons to ask a human.

use super::again::holds_against_decision;
use super::approval::objection_after;
use super::climbing::climbs_to_what_is_forbidden;
use super::rules::is_dated_ahead;
use super::{Circumstances, Code};
use crate::contract::{
    Answer, Basis, Capability, CapabilityRequest, CitedVersion, EscalationId, LedgerEntry, LedgerFormat, Parties,
    Timestamp,
};

/// The ledger entry for the grant that `answer` asks for, or why there is to be none now.
///
/// Without [`Circumstances::ledger`], the caller must check that the escalation has not been decided already.
pub fn human_grant(answer: &Answer, circumstances: &Circumstances) -> Result<LedgerEntry, Vec<String>> {
    let entry = entry_for(answer, circumstances).map_err(|reason| vec![reason.to_owned()])?;
    // Rules that may be half written can stop a grant, as they can a proposal.
    let all_rules = [circumstances.rules].into_iter().chain(circumstances.rules.draft.as_deref());
    let holds = all_rules.flat_map(|rules| holds_against_decision(&entry, &Circumstances { rules, ..*circumstances }));
    // An approval that starts later is granted now, with its start.
    let reasons: Vec<_> = holds.filter(|hold| hold.code != Code::GrantUnusable).map(|hold| hold.message).collect();
    if reasons.is_empty() { Ok(entry) } else { Err(reasons) }
}

/// Why approving `width` of a request now would get no grant, besides policy and the refusals that it takes in.
pub(crate) fn against_human_grant(
    request: &CapabilityRequest,
    width: &[Capability],
    circumstances: &Circumstances,
) -> Option<String> {
    let (parties, evidence) = (Parties::from(request), circumstances.evidence());
    if let Some(reason) = against_escalation(request.escalation_id(), request.requested_at, parties, circumstances) {
        return Some(reason.to_owned());
    }
    let climbs = width.iter().find_map(|it| climbs_to_what_is_forbidden(it, parties, &evidence, circumstances.rules));
    climbs.or_else(|| objection_after(Some(circumstances.now), parties, &evidence)).map(|hold| hold.message)
}

fn against_escalation(
    id: EscalationId,
    requested_at: Timestamp,
    parties: Parties,
    circumstances: &Circumstances,
) -> Option<&'static str> {
    let decision = |id| circumstances.ledger?.get(&id);
    // A decision between other parties is overruled by the approval, and so does not stand for long.
    let stands = |decision: &LedgerEntry| decision.parties() == parties && !decision.allows_human_grant();
    if requested_at < circumstances.fresh_from() {
        Some("The request is too old to be granted.")
    } else if decision(id.for_human_grant()).is_some() {
        Some("A human's grant has been issued for this escalation already.")
    } else if decision(id).is_some_and(stands) {
        Some("This escalation has been decided automatically.")
    } else {
        None
    }
}

fn entry_for(answer: &Answer, circumstances: &Circumstances) -> Result<LedgerEntry, &'static str> {
    let Circumstances { rules, now, .. } = *circumstances;
    let asked = answer.most_to_grant().zip(answer.directions().grant_for).zip(answer.asks_grant_for());
    let ((mut granted, requested_at), escalation) = asked.ok_or("The answer asks for no grant.")?;
    let (window, call_ends_at) = (granted.constraints.window, answer.directions().call_ends_at);
    if let Some(reason) = against_escalation(escalation, requested_at, Parties::from(&answer.key), circumstances) {
        return Err(reason);
    } else if is_dated_ahead(requested_at, answer.decided_at) || is_dated_ahead(answer.decided_at, now) {
        return Err("The answer is dated before its request, or in the future.");
    } else if call_ends_at.is_some_and(|end| end <= now.max(window.not_before().unwrap_or(now))) {
        return Err("The request for the call has run out.");
    } else if answer.decided_at.plus(rules.max_grant_lifetime) <= now || window.has_expired(now) {
        return Err("The time that the approval allows has passed.");
    } else if !granted.constraints.serves(&answer.key.purpose) {
        return Err("The approval does not cover the request's purpose.");
    }
    // Counted from the answer, so that a grant which is issued late does not end late.
    let start = answer.decided_at.min(now).max(window.not_before().unwrap_or(requested_at.min(now)));
    granted.constraints.window = window.ending_by(start.plus(rules.max_grant_lifetime));
    let mut entry = LedgerEntry {
        version: LedgerFormat::V3,
        id: escalation.for_human_grant(),
        namespace_id: answer.key.namespace_id.clone(),
        owner: answer.key.owner.clone(),
        requester: answer.key.requester.clone(),
        decided_at: now,
        auto_decided: None,
        basis: Basis {
            request_id: answer.request_id.clone(),
            requested_at,
            purpose: answer.key.purpose.clone(),
            key_digest: answer.key.digest(),
            last_answered_at: Some(answer.decided_at),
            cited: vec![CitedVersion { version: answer.version(), decided_at: answer.decided_at }],
        },
        deciders: answer.decided_by.iter().filter(|decider| **decider != answer.key.owner).cloned().collect(),
        granted: Some(granted),
        call_ends_at: None,
        after_rollback: None,
        after_suspensions: Vec::new(),
        revoked: None,
        reopened_at: None,
    };
    // Lifting a suspension must not hand out what was approved before, perhaps by whoever had taken the account over.
    let resumed_at = entry.people().filter_map(|party| circumstances.orders.resumed_at.get(&party.folded())).max();
    if resumed_at.is_some_and(|&at| answer.decided_at <= at) {
        return Err("The approval is from before a suspension was lifted.");
    }
    entry.after_suspensions = circumstances.orders.suspensions_about(&entry).map(|it| it.id).collect();
    Ok(entry)
}
