//! What policy says of a grant: the capability, permission and delegation layers, and who may approve.

use std::collections::BTreeSet;
use std::slice;

use super::{Case, Code, Hold};
use crate::contract::{Address, Capability, Purpose};
use crate::evidence::Recorded;
use crate::policy::{Act, Policy};

pub(super) fn judge(case: &Case, policy: &Policy, holds: &mut Vec<Hold>) {
    let (request, matcher) = (&case.proposal.request, case.proposal.matcher().handle());
    let Some(granted) = case.admitted.granted() else {
        if policy.matcher_may_deny(matcher) == Some(false) {
            holds.push(Code::OutsideDelegation.because(format!("The matcher {matcher} may not deny.")));
        }
        return;
    };
    let mut limits = Limits { policy, width: &granted.capabilities, holds };
    limits.of_any_grant(&request.requester);
    limits.of_purpose(&request.purpose);
    limits.of_matcher(matcher);
    limits.of_risk();
    limits.of_approvers(case.cited.iter().map(|cited| cited.decided_by.as_ref()));
    limits.of_interpretation(&request.purpose, case.cited);
}

/// Judges a width one action at a time. Each hold names the actions of one capability that failed.
pub(crate) struct Limits<'a> {
    pub policy: &'a Policy,
    pub width: &'a [Capability],
    pub holds: &'a mut Vec<Hold>,
}

impl Limits<'_> {
    /// The limits that bind a human's approval too.
    pub fn of_any_grant(&mut self, requester: &Address) {
        let policy = self.policy;
        self.require(Code::AdapterCannot, |act| policy.adapter_can(act), |part| format!("No adapter can {part}."));
        self.require(
            Code::RoleNotPermitted,
            |act| policy.role_may(requester, act),
            |part| format!("No role of {requester} may {part}."),
        );
        let names: BTreeSet<_> = Act::each(self.width).flat_map(|act| policy.prohibitions_on(act)).collect();
        for name in names {
            self.require(
                Code::Prohibited,
                |act| Some(policy.prohibitions_on(act).all(|other| other != name)),
                |part| format!("To {part} is under the prohibition \"{name}\"."),
            );
        }
    }

    pub fn of_purpose(&mut self, purpose: &Purpose) {
        let policy = self.policy;
        self.require(
            Code::OutsideDelegation,
            |act| policy.purpose_delegates(purpose, act),
            |part| format!("The purpose \"{purpose}\" does not delegate {part}."),
        );
    }

    pub fn of_interpretation(&mut self, purpose: &Purpose, cited: &[Recorded]) {
        if self.policy.holds_new_purposes() && cited.iter().all(|cited| cited.key.purpose != *purpose) {
            let message = format!("No cited approval was given for the purpose \"{purpose}\".");
            self.holds.push(Code::NewInterpretation.because(message));
        }
    }

    pub fn of_matcher(&mut self, matcher: &str) {
        let policy = self.policy;
        self.require(
            Code::OutsideDelegation,
            |act| policy.matcher_may_allow(matcher, act),
            |part| format!("The matcher {matcher} may not allow {part}."),
        );
    }

    pub fn of_risk(&mut self) {
        let policy = self.policy;
        for (dimension, limit) in policy.limits() {
            let earlier = self.holds.len();
            self.require(
                Code::RiskOverLimit,
                |act| policy.level(dimension, act).map(|level| level <= limit),
                |part| {
                    let levels = Act::each(slice::from_ref(part)).filter_map(|act| policy.level(dimension, act));
                    let level = levels.max().unwrap_or(limit);
                    format!("To {part} is rated {level} for {dimension}, and the limit is {limit}.")
                },
            );
            self.holds.iter_mut().skip(earlier).for_each(|hold| hold.dimension = Some(dimension));
        }
    }

    pub fn of_approvers<'a>(&mut self, approvers: impl Iterator<Item = Option<&'a Address>>) {
        let policy = self.policy;
        if !policy.has_section("roles") {
            return;
        }
        for approver in approvers.collect::<BTreeSet<_>>() {
            match approver {
                Some(approver) => self.require(
                    Code::ApproverNotAuthorized,
                    |act| policy.may_approve(approver, act),
                    |part| format!("No role of {approver} may approve {part}."),
                ),
                None => {
                    self.holds.push(Code::ApproverNotAuthorized.because("A cited approval does not say who gave it."))
                }
            }
        }
    }

    fn require(&mut self, code: Code, passes: impl Fn(Act) -> Option<bool>, why: impl Fn(&Capability) -> String) {
        let failed = self.width.iter().filter_map(|it| Act::part_of(it, |act| passes(act) == Some(false)));
        self.holds.extend(failed.map(|part| code.because(why(&part)).on(part)));
    }
}
