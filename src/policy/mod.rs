//! The policy file, and the questions that the layers ask of it.
//!
//! A question answers `None` when its section is absent. A section that is present denies by default.

mod comparing;
mod parts;
mod pattern;
mod risk;
mod sections;

pub use pattern::Act;
pub use risk::{Dimension, Level, Risk};

use sections::{Matcher, Mode, Role, Sections};

use crate::contract::{Address, Digest, EscalationId, Purpose};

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
        let sections: Sections = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            PolicyError { line: before.matches('\n').count() + 1, message: error.message().to_owned() }
        })?;
        if sections.present().next().is_none() {
            return Err(PolicyError {
                line: 1,
                message: "the policy has no section; to run without one, name no file".into(),
            });
        }
        Ok(Self { sections, digest: Digest::of(text.as_bytes()) })
    }

    /// The SHA-256 of its text, which every audit event names.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Whether the file has this section, such as `roles`.
    pub fn has_section(&self, name: &str) -> bool {
        self.sections.present().any(|present| present == name)
    }

    /// Whether the resource namespace's adapter can do it.
    pub fn adapter_can(&self, act: Act) -> Option<bool> {
        let actions = self.sections.adapters.as_ref()?.get(&*act.capability.resource.namespace);
        Some(actions.is_some_and(|actions| act.is_among(actions)))
    }

    /// Whether a role of `requester` permits it.
    pub fn role_may(&self, requester: &Address, act: Act) -> Option<bool> {
        Some(self.roles_of(requester)?.any(|role| act.is_within(&role.may)))
    }

    /// Whether a role of `reviewer` may approve it.
    pub fn may_approve(&self, reviewer: &Address, act: Act) -> Option<bool> {
        Some(self.roles_of(reviewer)?.any(|role| act.is_within(&role.may_approve)))
    }

    /// Whether the purpose delegates it.
    pub fn purpose_delegates(&self, purpose: &Purpose, act: Act) -> Option<bool> {
        Some(self.sections.purposes.as_ref()?.get(&**purpose).is_some_and(|case| act.is_within(&case.delegates)))
    }

    /// Whether the matcher may allow it.
    pub fn matcher_may_allow(&self, matcher: &str, act: Act) -> Option<bool> {
        Some(self.sections.matchers.as_ref()?.get(matcher).is_some_and(|it| act.is_within(&it.may_allow)))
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

    /// The names of the prohibitions that it overlaps.
    pub fn prohibitions_on(&self, act: Act) -> impl Iterator<Item = &str> {
        self.sections.prohibitions.iter().flatten().filter(move |it| it.on.overlaps(act)).map(|it| &*it.name)
    }

    /// The risk rules that it overlaps.
    pub fn risks_of(&self, act: Act) -> impl Iterator<Item = &Risk> {
        self.sections.risks.iter().flatten().filter(move |risk| risk.on.overlaps(act))
    }

    /// Its highest level in one dimension, if any rule rates it.
    pub fn level(&self, dimension: Dimension, act: Act) -> Option<Level> {
        self.risks_of(act).filter_map(|risk| risk.levels.get(&dimension).copied()).max()
    }

    /// The highest level that may be decided without a human, for each dimension that has one.
    pub fn limits(&self) -> impl Iterator<Item = (Dimension, Level)> {
        self.sections.risk_limits.iter().flatten().map(|(&dimension, &limit)| (dimension, limit))
    }

    fn matcher(&self, name: &str) -> Option<&Matcher> {
        self.sections.matchers.as_ref()?.get(name)
    }

    fn roles_of(&self, member: &Address) -> Option<impl Iterator<Item = &Role>> {
        Some(self.sections.roles.as_ref()?.values().filter(move |role| role.members.contains(member)))
    }
}
