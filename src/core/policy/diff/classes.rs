//! The requesters, approvers, purposes and matchers that stand for all others.
//!
//! A policy judges each of the four apart from the other three. So they are compared one at a time, and never in
//! every combination.

use std::collections::{BTreeMap, BTreeSet};

use super::example::{Example, unnamed};
use crate::contract::{Address, Capability, Decided, MatcherName, Purpose};
use crate::policy::Policy;
use crate::policy::pattern::Pattern;
use crate::policy::sections::Sections;

/// Something that a proposal names, and that a policy may permit some actions to.
pub(super) enum Participant {
    Requester(Address),
    Approver(Address),
    Purpose(Purpose),
    Matcher(MatcherName),
}

/// Participants that both policies treat alike.
pub(super) struct Class {
    /// Any one of them.
    pub participant: Participant,
    /// All of them, for people.
    pub names: String,
}

pub(super) struct EquivalenceClasses {
    /// The requesters, the approvers, the purposes and the matchers. The last of each is one that no policy names.
    pub parts: [Vec<Class>; 4],
    unnamed_participants: (Address, Address, Purpose, MatcherName),
}

impl EquivalenceClasses {
    pub fn of(both: [&Policy; 2]) -> Self {
        let mut roles_of = BTreeMap::<&Address, Vec<_>>::new();
        for (side, policy) in both.iter().enumerate() {
            for (name, role) in policy.sections.roles.iter().flatten() {
                role.members.iter().for_each(|member| roles_of.entry(member).or_default().push((side, name)));
            }
        }
        let mut peers = BTreeMap::<_, Vec<&Address>>::new();
        roles_of.iter().for_each(|(member, roles)| peers.entry(roles).or_default().push(member));
        let purposes = both.iter().flat_map(|policy| policy.sections.purposes.iter().flat_map(BTreeMap::keys));
        let purposes: BTreeSet<Purpose> = purposes.filter_map(|name| name.parse().ok()).collect();
        let matchers = both.iter().flat_map(|policy| policy.sections.matchers.iter().flat_map(BTreeMap::keys));
        let matchers: BTreeSet<MatcherName> = matchers.filter_map(|name| name.parse().ok()).collect();

        let agent: Address = unnamed("agent:other-agent", |it: &Address| roles_of.contains_key(it));
        let human: Address = unnamed("human:other-human", |it: &Address| roles_of.contains_key(it));
        let purpose: Purpose = unnamed("other-purpose", |it| purposes.contains(it));
        let matcher: MatcherName = unnamed("other-matcher", |it| matchers.contains(it));

        // The last of a group is the requester and the first the approver, so that they differ where they can.
        let requesters = peers.values().filter_map(|peers| {
            Some(Class { participant: Participant::Requester((*peers.last()?).clone()), names: listed(peers) })
        });
        let approvers = peers.values().filter_map(|peers| {
            let humans: Vec<_> = peers.iter().copied().filter(|it| matches!(it, Address::Human(_))).collect();
            Some(Class { participant: Participant::Approver((*humans.first()?).clone()), names: listed(&humans) })
        });
        let purposes =
            purposes.into_iter().map(|it| Class { names: format!("\"{it}\""), participant: Participant::Purpose(it) });
        let matchers =
            matchers.into_iter().map(|it| Class { names: it.to_string(), participant: Participant::Matcher(it) });
        let others = |participant, names: &str| [Class { participant, names: names.into() }];
        let parts = [
            requesters.chain(others(Participant::Requester(agent.clone()), "anyone without a role")).collect(),
            approvers.chain(others(Participant::Approver(human.clone()), "anyone without a role")).collect(),
            purposes.chain(others(Participant::Purpose(purpose.clone()), "any unlisted purpose")).collect(),
            matchers.chain(others(Participant::Matcher(matcher.clone()), "any unlisted matcher")).collect(),
        ];
        Self { parts, unnamed_participants: (agent, human, purpose, matcher) }
    }

    /// An example with these participants, a later one replacing an earlier. The rest are ones that no policy names.
    pub fn example<'a>(
        &self,
        outcome: Decided,
        capability: Capability,
        participants: impl IntoIterator<Item = &'a Participant>,
    ) -> Example {
        let (requester, answered_by, purpose, matcher) = self.unnamed_participants.clone();
        let mut example = Example { requester, purpose, capability, matcher, outcome, answered_by, twist: None };
        for participant in participants {
            match participant {
                Participant::Requester(it) => example.requester = it.clone(),
                Participant::Approver(it) => example.answered_by = it.clone(),
                Participant::Purpose(it) => example.purpose = it.clone(),
                Participant::Matcher(it) => example.matcher = it.clone(),
            }
        }
        example
    }
}

impl Participant {
    /// The patterns by which `policy` permits anything to it. `None` if it needs none.
    pub fn patterns<'a>(&self, policy: &'a Policy) -> Option<Vec<&'a Pattern>> {
        let Sections { purposes, matchers, .. } = &policy.sections;
        Some(match self {
            Self::Requester(requester) => policy.roles_of(requester)?.flat_map(|role| &role.may).collect(),
            Self::Approver(approver) => policy.roles_of(approver)?.flat_map(|role| &role.may_approve).collect(),
            Self::Purpose(name) => purposes.as_ref()?.get(&**name).iter().flat_map(|it| &it.delegates).collect(),
            Self::Matcher(_) if self.share_decided(policy) <= 0.0 => Vec::new(),
            Self::Matcher(name) => matchers.as_ref()?.get(&**name).iter().flat_map(|it| &it.may_allow).collect(),
        })
    }

    /// How much of what it could decide is not left to humans by shadow mode or a review sample.
    pub fn share_decided(&self, policy: &Policy) -> f64 {
        match self {
            Self::Matcher(matcher) if policy.is_shadow(matcher) => 0.0,
            Self::Matcher(matcher) => 1.0 - policy.matcher(matcher).map_or(0.0, |it| it.review_sample.get()),
            _ => 1.0,
        }
    }

    /// The section that rules it, and what that lets it do.
    pub fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Requester(_) => ("roles", "may be granted"),
            Self::Approver(_) => ("roles", "may approve"),
            Self::Purpose(_) => ("purposes", "may delegate"),
            Self::Matcher(_) => ("matchers", "may allow"),
        }
    }
}

fn listed(members: &[&Address]) -> String {
    members.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
