//! The policy file, and the questions that the layers ask of it.
//!
//! Most questions take one capability and answer with those of its actions that pass.
//! A question answers `None` when its section is absent. A section that is present denies by default.

mod budget;
mod diff;
mod parts;
mod pattern;
mod risk;
mod sections;
mod size;

use std::time::Duration;

pub use budget::Budget;
pub use diff::{Difference, EarlierGrants, Example, PolicyDiff, Twist};
use foldhash::HashMap;
use pattern::{listed, permitted};
pub use risk::{Dimension, Level, Risk};
use sections::{MatcherRules, Mode, Name, Role, Sections};
pub use size::too_much_toml;

use crate::contract::{ActionSet, Address, Capability, Digest, EscalationId, Purpose, Region};

/// What an operator lets be decided without a human. `config/policy.toml` explains the format.
///
/// ```
/// use precedent::policy::Policy;
///
/// assert!(Policy::parse("[adapters]\nfiles = [\"read\"]").is_ok());
/// let mistake = Policy::parse("[risk_limits]\nmoney = \"some\"").unwrap_err();
/// assert_eq!(mistake.line, 2);
/// ```
#[derive(Clone, Debug)]
pub struct Policy {
    sections: Sections,
    roles_by_member: HashMap<Address, Vec<Name>>,
    digest: Digest,
}

/// A mistake in a policy file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct PolicyError {
    /// Where it is, from 1.
    pub line: usize,
    /// What it is.
    pub message: String,
}

impl Policy {
    /// Reads a policy. One without any section is refused, as an empty file would permit everything.
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let mistake = |at: usize, message: String| PolicyError {
            line: text.get(..at).unwrap_or_default().matches('\n').count() + 1,
            message,
        };
        if let Some((at, message)) = too_much_toml(text) {
            return Err(mistake(at, message));
        }
        let sections: Sections = toml::from_str(text)
            .map_err(|error| mistake(error.span().map_or(0, |span| span.start), error.message().to_owned()))?;
        if let Some((at, message)) = sections.dead_rule() {
            return Err(mistake(at, message));
        }
        if sections.present().next().is_none() {
            return Err(PolicyError {
                line: 1,
                message: "the policy has no section; to run without one, name no file".into(),
            });
        }
        Ok(Self::new(sections, text))
    }

    fn new(sections: Sections, text: &str) -> Self {
        let mut roles_by_member = HashMap::<_, Vec<_>>::default();
        for (name, role) in sections.roles.iter().flatten() {
            role.members
                .iter()
                .for_each(|member| roles_by_member.entry(member.clone()).or_default().push(name.clone()));
        }
        Self { sections, roles_by_member, digest: Digest::of(text.as_bytes()) }
    }

    /// The SHA-256 of its text, which every audit event names.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Whether the file has this section, such as `roles`.
    pub fn has_section(&self, name: &str) -> bool {
        self.sections.present().any(|present| present == name)
    }

    /// What the resource namespace's adapter can do.
    pub fn adapter_can(&self, capability: &Capability) -> Option<ActionSet> {
        let actions = self.sections.adapters.as_ref()?.get(&*capability.resource.namespace);
        Some(listed(capability, actions.map_or(&[], Vec::as_slice)))
    }

    /// What the roles of `requester` permit.
    pub fn role_may(&self, requester: &Address, capability: &Capability) -> Option<ActionSet> {
        Some(permitted(capability, self.roles_of(requester)?.flat_map(|role| &role.may)))
    }

    /// The members of all its roles, in no order.
    pub fn members(&self) -> impl Iterator<Item = &Address> {
        self.roles_by_member.keys()
    }

    /// Whether any role has this party as a member, in any letter case.
    pub fn lists(&self, party: &Address) -> bool {
        let party = party.folded();
        self.roles_by_member.keys().any(|member| member.folded() == party)
    }

    /// What the roles of `reviewer` may approve.
    pub fn may_approve(&self, reviewer: &Address, capability: &Capability) -> Option<ActionSet> {
        Some(permitted(capability, self.roles_of(reviewer)?.flat_map(|role| &role.may_approve)))
    }

    /// What the purpose delegates.
    pub fn purpose_delegates(&self, purpose: &Purpose, capability: &Capability) -> Option<ActionSet> {
        let delegation = self.sections.purposes.as_ref()?.get(&**purpose);
        Some(permitted(capability, delegation.into_iter().flat_map(|it| &it.delegates)))
    }

    /// What the matcher may allow.
    pub fn matcher_may_allow(&self, matcher: &str, capability: &Capability) -> Option<ActionSet> {
        let matcher = self.sections.matchers.as_ref()?.get(matcher);
        Some(permitted(capability, matcher.into_iter().flat_map(|it| &it.may_allow)))
    }

    /// Whether an approval with `maxUses` may be repeated for all of `width`.
    pub fn may_repeat_counted(&self, width: &[Capability]) -> bool {
        width.iter().all(|capability| self.repeats_counted(capability) == ActionSet::all(capability))
    }

    /// How old a cited approval may be.
    pub fn max_answer_age(&self) -> Option<Duration> {
        Some(self.sections.reuse.as_ref()?.max_age?.0)
    }

    /// The limits on how often grants are issued.
    pub fn budgets(&self) -> &[Budget] {
        self.sections.budgets.as_deref().unwrap_or_default()
    }

    /// Whether the matcher may deny.
    pub fn matcher_may_deny(&self, matcher: &str) -> Option<bool> {
        Some(self.sections.matchers.as_ref()?.get(matcher).is_some_and(|it| it.may_deny))
    }

    /// Whether the matcher is judged but decides nothing.
    pub fn is_shadow(&self, matcher: &str) -> bool {
        self.matcher(matcher).is_some_and(|it| it.mode == Mode::Shadow)
    }

    /// Whether the matcher leaves this escalation to its human, so that its errors stay visible.
    ///
    /// The draw depends on the escalation alone: proposing again gives the same one, and so does
    /// another matcher with the same share.
    pub fn samples(&self, matcher: &str, escalation: EscalationId) -> bool {
        self.matcher(matcher).is_some_and(|it| it.review_sample.includes(escalation))
    }

    /// Whether a fuzzy allow is held when no cited approval was given for the request's purpose.
    pub fn holds_new_purposes(&self) -> bool {
        self.sections.interpretation.as_ref().is_some_and(|it| it.hold_new_purpose)
    }

    /// The name of each prohibition that overlaps `region`, with the actions that it overlaps.
    pub fn prohibitions_on(&self, region: &Region) -> impl Iterator<Item = (&str, ActionSet)> {
        let prohibitions = self.sections.prohibitions.iter().flatten();
        prohibitions.map(|it| (&*it.name, it.on.get_ref().region.overlap(region))).filter(|(_, it)| !it.is_empty())
    }

    /// The name of the first of those, and what it prohibits.
    pub(crate) fn first_prohibition_on(&self, region: &Region) -> Option<(&str, String)> {
        let mut prohibitions = self.sections.prohibitions.iter().flatten();
        let found = prohibitions.find(|it| !it.on.get_ref().region.overlap(region).is_empty())?;
        Some((&found.name, found.on.get_ref().to_string()))
    }

    /// Each risk rule that overlaps `region`, with the actions that it overlaps.
    pub fn risks_on<'a>(&'a self, region: &Region) -> impl Iterator<Item = (&'a Risk, ActionSet)> {
        let risks = self.sections.risks.iter().flatten();
        risks.map(|risk| (risk, risk.on.get_ref().region.overlap(region))).filter(|(_, it)| !it.is_empty())
    }

    /// The highest level that may be decided without a human, for each dimension that has one.
    pub fn limits(&self) -> impl Iterator<Item = (Dimension, Level)> {
        self.sections.risk_limits.iter().flatten().map(|(&dimension, &limit)| (dimension, limit))
    }

    fn repeats_counted(&self, capability: &Capability) -> ActionSet {
        permitted(capability, self.sections.reuse.iter().flat_map(|reuse| &reuse.counted))
    }

    fn matcher(&self, name: &str) -> Option<&MatcherRules> {
        self.sections.matchers.as_ref()?.get(name)
    }

    fn roles_of(&self, member: &Address) -> Option<impl Iterator<Item = &Role> + use<'_>> {
        let roles = self.sections.roles.as_ref()?;
        Some(self.roles_by_member.get(member).into_iter().flatten().filter_map(|name| roles.get(name)))
    }
}
