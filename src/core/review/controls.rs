//! The allowed action set. It is worked out afresh each time, and is never a standing right.

use std::slice;

use serde::Serialize;

use super::layers::actions_of;
use super::visibility::may_see;
use super::withdrawal::{authoritative_answer, is_withdrawn, may_withdraw};
use crate::authority::{
    Applicant, Binds, Circumstances, Forbidden, Hold, LiftedBy, Rules, against_grant, ended_at, forbidden,
    is_dated_ahead,
};
use crate::contract::{ActionSet, Address, Approval, Capability, CapabilityRequest, Width, to_json};
use crate::evidence::{Evidence, Standing};
use crate::policy::Policy;

/// How many ways of cutting a request down are tried, widest first.
const MOST_PARTS_TRIED: usize = 256;
const MOST_CAPABILITIES: usize = 64;
/// Of an answer's question and approval, as JSON. Kafka's clients take a record of 1,000,000 bytes, and the rest of
/// that is left for a note, a signature and the headers.
const MOST_ANSWER_BYTES: usize = 950_000;

/// What a reviewer can do with an escalation.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Choice {
    /// Approve it as asked.
    Approve,
    /// Approve the widest part that would pass.
    Narrow,
    /// Refuse it, which later requests may be denied on.
    Refuse,
    /// Take back the answer that stands.
    Withdraw,
}

/// One choice, and whether this reviewer has it now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Control {
    /// What using this control would do.
    pub choice: Choice,
    /// True if there is no reason against it.
    pub allowed: bool,
    /// The width and envelope that it would approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approves: Option<Approval>,
    /// Why it is not allowed.
    pub reasons: Vec<String>,
}

pub(super) fn offer(
    request: &CapabilityRequest,
    reviewer: &Address,
    evidence: &Evidence,
    circumstances: &Circumstances,
) -> Vec<Control> {
    let reviewing = Reviewing::new(request, reviewer, evidence, circumstances);
    let against_all = reviewing.against_answering();
    let control = |choice, approves, reasons: Vec<String>| {
        let reasons = if against_all.is_empty() { reasons } else { against_all.clone() };
        Control { choice, allowed: reasons.is_empty(), approves, reasons }
    };

    let constraints = request.lasting_constraints();
    let as_asked = Approval { capabilities: request.capabilities.clone(), constraints: constraints.clone() };
    let against_asked = reviewing.against_approving(&as_asked);
    let (part, against_part) = match reviewing.narrowed() {
        Ok(part) => {
            let part = part.try_into().ok().map(|capabilities| Approval { capabilities, constraints });
            let against_part = part.iter().flat_map(|part| reviewing.against_approving(part)).collect();
            (part, against_part)
        }
        Err(reason) => (None, vec![reason.to_owned()]),
    };
    vec![
        control(Choice::Approve, Some(as_asked), against_asked),
        control(Choice::Narrow, part, against_part),
        control(Choice::Refuse, None, reviewing.against_refusing().into_iter().collect()),
        control(Choice::Withdraw, None, reviewing.against_withdrawing().into_iter().collect()),
    ]
}

/// Every objection that policy has to `reviewer` approving `width` of a request.
pub fn objections(request: &CapabilityRequest, reviewer: &Address, width: &[Capability], rules: &Rules) -> Vec<Hold> {
    let approvers = [Some(reviewer)].into();
    let applicant = Applicant { parties: request.into(), purpose: &request.purpose, matcher: None, approvers };
    rules.policy.iter().flat_map(|policy| against_grant(policy, &applicant, width)).collect()
}

/// Whether a request is this reviewer's to see and answer: they own it, or may approve some of it and did not ask.
pub fn has_a_say(request: &CapabilityRequest, reviewer: &Address, rules: &Rules) -> bool {
    let may_approve_some = |policy: &Policy| {
        let mut parts = request.capabilities.iter().flat_map(|asked| policy.parts_of(asked));
        parts.any(|part| policy.may_approve(reviewer, &part).is_some_and(|actions| !actions.is_empty()))
    };
    *reviewer == request.owner
        || (*reviewer != request.requester && rules.policy.as_deref().is_some_and(may_approve_some))
}

/// Why `reviewer` may not approve a part that they picked themselves.
pub(super) fn against_part(
    request: &CapabilityRequest,
    reviewer: &Address,
    part: &Approval,
    circumstances: &Circumstances,
) -> Vec<String> {
    let reviewing = Reviewing::new(request, reviewer, &circumstances.evidence(), circumstances);
    let mut reasons = reviewing.against_answering();
    if !Capability::all_within(&part.capabilities, &request.capabilities, &request.owner) {
        reasons.push("That is more than was asked for.".into());
    }
    reasons.extend(reviewing.against_approving(part));
    reasons
}

/// Why `reviewer` may give no answer to a request.
pub(super) fn against_answering(
    request: &CapabilityRequest,
    reviewer: &Address,
    circumstances: &Circumstances,
) -> Vec<String> {
    Reviewing::new(request, reviewer, &circumstances.evidence(), circumstances).against_answering()
}

/// Why nobody may approve any of a request just now.
pub(super) fn lapses(request: &CapabilityRequest, circumstances: &Circumstances) -> Vec<String> {
    let end = ended_at(request, circumstances.now);
    let suspended =
        [&request.requester, &request.owner].into_iter().filter(|it| circumstances.orders.suspension_of(it).is_some());
    let suspended = suspended.map(|party| format!("An operator has suspended {party}, so this can't be approved."));
    let ended = end.map(|end| format!("What was asked for ended at {end}."));
    let denied = is_denied_by_the_gate(request, circumstances)
        .then(|| "This has been refused since it was asked, so the call is denied until that is withdrawn.".to_owned());
    ended.into_iter().chain(suspended).chain(denied).collect()
}

/// A refusal of only something inside the call is not meant here. That can be taken back with the approval.
fn is_denied_by_the_gate(request: &CapabilityRequest, circumstances: &Circumstances) -> bool {
    let is_refused = |asked: &Capability| {
        matches!(
            forbidden(asked, LiftedBy::AnyApproval, request.into(), circumstances),
            Some(Forbidden::Refused { place, .. }) if asked.is_within(&place, &request.owner)
        )
    };
    request.is_for_a_call() && request.capabilities.iter().any(is_refused)
}

fn too_large(bytes: usize) -> String {
    format!("The answer would be {} kB, and the limit is {} kB.", bytes.div_ceil(1000), MOST_ANSWER_BYTES / 1000)
}

struct Reviewing<'a> {
    request: &'a CapabilityRequest,
    reviewer: &'a Address,
    standing: Standing,
    /// Every answer repeats the question.
    question_bytes: usize,
    circumstances: &'a Circumstances<'a>,
}

impl<'a> Reviewing<'a> {
    fn new(
        request: &'a CapabilityRequest,
        reviewer: &'a Address,
        evidence: &Evidence,
        circumstances: &'a Circumstances<'a>,
    ) -> Self {
        let standing = authoritative_answer(&request.namespace_id, &request.id, evidence);
        let standing = standing.unwrap_or(Standing::Absent);
        let question_bytes = to_json(&request.key()).len();
        Self { request, reviewer, standing, question_bytes, circumstances }
    }

    fn against_answering(&self) -> Vec<String> {
        let Self { request, reviewer, .. } = self;
        let mut reasons = Vec::new();
        if !matches!(reviewer, Address::Human(_)) {
            reasons.push(format!("Only a human can answer, and {reviewer} is not one."));
        } else if !self.circumstances.rules.has_roles() && **reviewer != request.owner {
            reasons.push(format!("This is for {} to answer, and no policy names other reviewers.", request.owner));
        } else if **reviewer == request.requester && **reviewer != request.owner {
            reasons.push(format!("{reviewer} made this request, and so may not answer it."));
        }
        if self.circumstances.orders.suspension_of(reviewer).is_some() {
            reasons.push(format!("An operator has suspended {reviewer}, who may not answer until resumed."));
        }
        // An answer closes every asking up to the one that it names, so this one would hide all until then.
        if is_dated_ahead(request.requested_at, self.circumstances.now) {
            reasons.push(format!("The request is dated {}, over 5 minutes ahead.", request.requested_at));
        }
        if self.question_bytes > MOST_ANSWER_BYTES {
            reasons.push(format!("This request is too large to answer. {}", too_large(self.question_bytes)));
        }
        if let Some(standing) = self.standing.answer() {
            if (&standing.key.owner, &standing.key.requester) != (&request.owner, &request.requester) {
                reasons
                    .push("This request id has an answer between other parties, which a new one would replace.".into());
            } else if standing.decided_at >= self.circumstances.now {
                reasons.push(match may_see(reviewer, standing) {
                    true => format!("The answer dated {} would outrank one given now.", standing.decided_at),
                    false => "An answer that you may not see would outrank one given now.".into(),
                });
            }
        }
        reasons
    }

    fn against_approving(&self, approval: &Approval) -> Vec<String> {
        let holds = self.against(&approval.capabilities, Binds::Everyone);
        let mut reasons = Vec::from_iter(holds.into_iter().map(|hold| hold.message));
        reasons.extend(lapses(self.request, self.circumstances));
        let bytes = self.question_bytes + to_json(approval).len();
        if bytes > MOST_ANSWER_BYTES {
            reasons.push(format!("This is too large to approve in one answer. {}", too_large(bytes)));
        }
        reasons
    }

    /// The policy's objections to `width` that bind a human at least as firmly as `least`.
    fn against(&self, width: &[Capability], least: Binds) -> Vec<Hold> {
        let holds = objections(self.request, self.reviewer, width, self.circumstances.rules);
        holds.into_iter().filter(|hold| hold.code.binds() >= least).collect()
    }

    /// The widest part that passes every limit or, failing that, those that no human may overrule.
    fn narrowed(&self) -> Result<Vec<Capability>, &'static str> {
        for least in [Binds::UnlessOverruled, Binds::Everyone] {
            match self.against(&self.request.capabilities, least).is_empty() {
                true if least == Binds::Everyone => break,
                true => return Err("Policy objects to no part, so there is none to leave out."),
                false => {}
            }
            let part = self.widest_part(least);
            if !part.is_empty() {
                return Ok(part);
            }
        }
        Err("No smaller part of the request would pass.")
    }

    fn widest_part(&self, least: Binds) -> Vec<Capability> {
        let mut kept: Vec<Capability> = Vec::new();
        for candidate in self.parts().take(MOST_PARTS_TRIED) {
            let holds = self.against(slice::from_ref(&candidate), least);
            let held = holds.iter().fold(ActionSet::NONE, |held, hold| held.or(actions_of(hold, &candidate)));
            let new = {
                let width = Width::new(&kept, &self.request.owner);
                let is_kept = width.permits_on(&candidate.resource, candidate.scope);
                ActionSet::of(&candidate.actions, |action| !is_kept(action))
            };
            kept.extend(new.without(held).part_of(&candidate));
            if kept.len() == MOST_CAPABILITIES {
                break;
            }
        }
        kept
    }

    fn parts(&self) -> impl Iterator<Item = Capability> {
        let policy = self.circumstances.rules.policy.iter();
        policy.flat_map(|policy| self.request.capabilities.iter().flat_map(|asked| policy.parts_of(asked)))
    }

    fn against_refusing(&self) -> Option<String> {
        (!has_a_say(self.request, self.reviewer, self.circumstances.rules))
            .then(|| format!("{} is not the owner, and may approve none of this.", self.reviewer))
    }

    fn against_withdrawing(&self) -> Option<String> {
        let Some(answer) = self.standing.answer().filter(|_| !is_withdrawn(&self.standing)) else {
            return Some("There is no answer to withdraw.".into());
        };
        (!may_withdraw(self.reviewer, answer, self.request, self.circumstances.rules)).then(|| {
            format!("{} is not the owner, did not give the answer and may not approve all of it.", self.reviewer)
        })
    }
}
