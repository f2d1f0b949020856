//! The allowed action set. It is worked out afresh each time, and is never a standing right.

use std::slice;

use serde::Serialize;

use crate::authority::{Circumstances, Limits};
use crate::contract::{Address, Approval, Capability, CapabilityRequest, Outcome};
use crate::evidence::Recorded;
use crate::policy::Act;

/// What a reviewer can do with an escalation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[cfg_attr(feature = "service", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Choice {
    /// Approve it as asked.
    Approve,
    /// Approve the widest part that would pass.
    Narrow,
    /// Refuse it.
    Refuse,
    /// Take back the answer that stands.
    Withdraw,
}

/// One choice, and whether this reviewer has it now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Control {
    /// The choice.
    pub choice: Choice,
    /// True if there is no reason against it.
    pub allowed: bool,
    /// The width and envelope that it would approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approves: Option<Approval>,
    /// Why it is not allowed.
    pub reasons: Vec<String>,
}

pub(super) fn offer(request: &CapabilityRequest, reviewer: &Address, circumstances: &Circumstances) -> Vec<Control> {
    let standing = circumstances.answers.standing(&request.namespace_id, &request.id);
    let desk = Desk { request, reviewer, standing: standing.answer(), circumstances };
    let against_all = desk.against_answering();
    let control = |choice, approves, reasons: Vec<String>| {
        let reasons = if against_all.is_empty() { reasons } else { against_all.clone() };
        Control { choice, allowed: reasons.is_empty(), approves, reasons }
    };

    let constraints = request.constraints.clone().unwrap_or_default();
    let ended = constraints.window.expires_at().filter(|&end| end <= circumstances.now);
    let ended = ended.map(|end| format!("What was asked for ended at {end}."));
    let as_asked = Approval { capabilities: request.capabilities.clone(), constraints: constraints.clone() };
    let against_asked = desk.against(&request.capabilities, Bar::Human).into_iter().chain(ended.clone()).collect();
    let (part, against_part) = match desk.narrowed() {
        Ok(part) => (part.try_into().ok().map(|capabilities| Approval { capabilities, constraints }), ended),
        Err(reason) => (None, Some(reason.to_owned())),
    };
    vec![
        control(Choice::Approve, Some(as_asked), against_asked),
        control(Choice::Narrow, part, against_part.into_iter().collect()),
        control(Choice::Refuse, None, desk.against_refusing().into_iter().collect()),
        control(Choice::Withdraw, None, desk.against_withdrawing().into_iter().collect()),
    ]
}

/// Which of the policy's limits a width must pass.
#[derive(Clone, Copy, PartialEq)]
enum Bar {
    /// Those that no click lifts: adapters, roles and prohibitions.
    Human,
    /// Also those that are a human's to overrule: the purpose's delegation and the risk limits.
    Every,
}

struct Desk<'a> {
    request: &'a CapabilityRequest,
    reviewer: &'a Address,
    standing: Option<&'a Recorded>,
    circumstances: &'a Circumstances<'a>,
}

impl Desk<'_> {
    fn against_answering(&self) -> Vec<String> {
        let Self { request, reviewer, .. } = self;
        let mut reasons = Vec::new();
        if !matches!(reviewer, Address::Human(_)) {
            reasons.push(format!("Only a human can answer, and {reviewer} is not one."));
        } else if !self.circumstances.rules.has_roles() && **reviewer != request.owner {
            reasons.push(format!("This is for {} to answer, and no policy names other reviewers.", request.owner));
        }
        if let Some(standing) = self.standing {
            if (&standing.key.owner, &standing.key.requester) != (&request.owner, &request.requester) {
                reasons
                    .push("This request id has an answer between other parties, which a new one would replace.".into());
            } else if standing.is_human() && standing.decided_at >= self.circumstances.now {
                reasons.push(format!("The answer dated {} would outrank one given now.", standing.decided_at));
            }
        }
        reasons
    }

    fn against(&self, width: &[Capability], bar: Bar) -> Vec<String> {
        let mut holds = Vec::new();
        if let Some(policy) = &self.circumstances.rules.policy {
            let mut limits = Limits { policy, width, holds: &mut holds };
            limits.of_any_grant(&self.request.requester);
            limits.of_approvers([Some(self.reviewer)].into_iter());
            if bar == Bar::Every {
                limits.of_purpose(&self.request.purpose);
                limits.of_risk();
            }
        }
        holds.into_iter().map(|hold| hold.message).collect()
    }

    /// The widest part that passes every limit or, failing that, those that bind a human.
    fn narrowed(&self) -> Result<Vec<Capability>, &'static str> {
        let asked = &self.request.capabilities;
        for bar in [Bar::Every, Bar::Human] {
            match self.against(asked, bar).is_empty() {
                true if bar == Bar::Every => return Err("Policy objects to no part, so there is none to leave out."),
                true => break,
                false => {}
            }
            let part = self.widest_part(bar);
            if !part.is_empty() {
                return Ok(part);
            }
        }
        Err("No smaller part of the request would pass.")
    }

    fn widest_part(&self, bar: Bar) -> Vec<Capability> {
        const MOST_CAPABILITIES: usize = 64;
        let Some(policy) = &self.circumstances.rules.policy else { return Vec::new() };
        let mut kept: Vec<Capability> = Vec::new();
        for candidate in self.request.capabilities.iter().flat_map(|asked| policy.parts_of(asked)) {
            let passes = |act: Act| {
                Act::part_of(&candidate, |other| other.action == act.action).is_some_and(|one| {
                    let one = slice::from_ref(&one);
                    !Capability::all_within(one, &kept, &self.request.owner) && self.against(one, bar).is_empty()
                })
            };
            let part = Act::part_of(&candidate, passes);
            kept.extend(part);
            if kept.len() == MOST_CAPABILITIES {
                break;
            }
        }
        kept
    }

    fn against_refusing(&self) -> Option<String> {
        let policy = self.circumstances.rules.policy.as_ref();
        let mut parts = self.request.capabilities.iter().filter_map(|asked| Some(policy?.parts_of(asked)));
        let has_a_say = *self.reviewer == self.request.owner
            || parts.any(|parts| Act::each(&parts).any(|act| self.may_approve(act)));
        (!has_a_say).then(|| format!("{} is not the owner, and may approve none of this.", self.reviewer))
    }

    fn against_withdrawing(&self) -> Option<String> {
        let Some(standing) = self.standing.filter(|standing| standing.outcome != Outcome::Withdrawn) else {
            return Some("There is no answer to withdraw.".into());
        };
        let has_a_say = *self.reviewer == self.request.owner
            || standing.decided_by.as_ref() == Some(self.reviewer)
            || Act::each(&standing.key.capabilities).all(|act| self.may_approve(act));
        (!has_a_say).then(|| {
            format!("{} is not the owner, did not give the answer and may not approve all of it.", self.reviewer)
        })
    }

    fn may_approve(&self, act: Act) -> bool {
        self.circumstances.rules.policy.as_ref().and_then(|policy| policy.may_approve(self.reviewer, act)) == Some(true)
    }
}
