//! What policy says of a grant. Each hold names the actions of one capability that failed.

use std::collections::BTreeSet;

use super::{Case, Code, Hold, Rules};
use crate::contract::{ActionSet, Address, Capability, Parties, Purpose, Region};
use crate::policy::Policy;

/// Past this many holds for prohibitions, the rest are not named one by one.
const PROHIBITIONS_NAMED: usize = 16;

/// Who would get a grant, and who approved it.
pub(crate) struct Applicant<'a> {
    pub parties: Parties<'a>,
    pub purpose: &'a Purpose,
    /// `None` when a human decides.
    pub matcher: Option<&'a str>,
    /// `None` stands for an approval that does not say who gave it.
    pub approvers: BTreeSet<Option<&'a Address>>,
}

pub(super) fn policy_holds(case: &Case, rules: &Rules) -> Vec<Hold> {
    let Some(policy) = &rules.policy else { return Vec::new() };
    let matcher = case.matcher;
    let Some(granted) = case.granted else {
        let hold = |matcher| Code::OutsideDelegation.because(format!("The matcher {matcher} may not deny."));
        return Vec::from_iter(matcher.filter(|matcher| policy.matcher_may_deny(matcher) == Some(false)).map(hold));
    };
    let approvers = case.cited.iter().map(|cited| cited.decided_by.as_ref()).collect();
    let applicant = Applicant { parties: case.parties, purpose: case.purpose, matcher, approvers };
    against_grant(policy, &applicant, &granted.capabilities)
}

/// Every objection that policy has to `width`, whether a matcher or a human would approve it.
pub(crate) fn against_grant(policy: &Policy, applicant: &Applicant, width: &[Capability]) -> Vec<Hold> {
    let Applicant { parties: Parties { owner, requester, .. }, purpose, matcher, approvers } = applicant;
    let mut holds = Vec::new();
    if policy.has_section("roles") && approvers.contains(&None) {
        holds.push(Code::ApproverNotAuthorized.because("A cited approval does not say who gave it."));
    }
    let mut prohibitions_named = 0;
    for capability in width {
        let mut object = |code: Code, failed: ActionSet, why: &dyn Fn(&Capability) -> String| {
            holds.extend(failed.part_of(capability).map(|part| code.because(why(&part)).on(part)));
        };
        // A section that is absent answers `None`, and objects to nothing.
        let outside =
            |permitted: Option<_>| permitted.map_or(ActionSet::NONE, |it| ActionSet::all(capability).without(it));

        object(Code::AdapterCannot, outside(policy.adapter_can(capability)), &|part| format!("No adapter can {part}."));
        object(Code::RoleNotPermitted, outside(policy.role_may(requester, capability)), &|part| {
            format!("No role of {requester} may {part}.")
        });

        let (region, mut unnamed) = (Region::of(capability, owner), ActionSet::NONE);
        for (name, overlap) in policy.prohibitions_on(&region) {
            prohibitions_named += 1;
            if prohibitions_named > PROHIBITIONS_NAMED {
                unnamed = unnamed.or(overlap);
            } else {
                object(Code::Prohibited, overlap, &|part| format!("To {part} is under the prohibition \"{name}\"."));
            }
        }
        object(Code::Prohibited, unnamed, &|part| format!("To {part} is under further prohibitions."));

        object(Code::OutsideDelegation, outside(policy.purpose_delegates(purpose, capability)), &|part| {
            format!("The purpose \"{purpose}\" does not delegate {part}.")
        });
        if let Some(matcher) = matcher {
            object(Code::OutsideDelegation, outside(policy.matcher_may_allow(matcher, capability)), &|part| {
                format!("The matcher {matcher} may not allow {part}.")
            });
        }
        for approver in approvers.iter().flatten() {
            object(Code::ApproverNotAuthorized, outside(policy.may_approve(approver, capability)), &|part| {
                format!("No role of {approver} may approve {part}.")
            });
        }
        holds.extend(over_risk_limits(policy, capability, &region));
    }
    holds
}

fn over_risk_limits(policy: &Policy, capability: &Capability, region: &Region) -> Vec<Hold> {
    let risks: Vec<_> = policy.risks_on(region).collect();
    let over_limit = |(dimension, limit)| {
        let ratings = risks.iter().filter_map(|(risk, overlap)| Some((*risk.levels.get(&dimension)?, *overlap)));
        let (level, failed) =
            ratings.filter(|(level, _)| *level > limit).reduce(|(a, these), (b, those)| (a.max(b), these.or(those)))?;
        let part = failed.part_of(capability)?;
        let message = format!("To {part} is rated {level} for {dimension}, and the limit is {limit}.");
        Some(Hold { dimension: Some(dimension), ..Code::RiskOverLimit.because(message).on(part) })
    };
    policy.limits().filter_map(over_limit).collect()
}
