//! The policy file's format.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Deserialize;
use toml::Spanned;

use super::budget::Period;
use super::pattern::Pattern;
use super::{Budget, Dimension, Level, Risk};
use crate::contract::{Action, Address, Digest, EscalationId, Text, fold};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sections {
    #[serde(rename = "version")]
    _version: Option<Version>,
    pub adapters: Option<BTreeMap<Name, Vec<Action>>>,
    pub roles: Option<BTreeMap<Name, Role>>,
    pub purposes: Option<BTreeMap<Name, Delegation>>,
    pub matchers: Option<BTreeMap<Name, MatcherRules>>,
    pub interpretation: Option<Interpretation>,
    pub prohibitions: Option<Vec<Prohibition>>,
    pub risks: Option<Vec<Risk>>,
    pub risk_limits: Option<BTreeMap<Dimension, Level>>,
    pub reuse: Option<Reuse>,
    pub budgets: Option<Vec<Budget>>,
}

impl Sections {
    pub fn present(&self) -> impl Iterator<Item = &'static str> {
        let sections = [
            ("adapters", self.adapters.is_some()),
            ("roles", self.roles.is_some()),
            ("purposes", self.purposes.is_some()),
            ("matchers", self.matchers.is_some()),
            ("interpretation", self.interpretation.is_some()),
            ("prohibitions", self.prohibitions.is_some()),
            ("risks", self.risks.is_some()),
            ("risk_limits", self.risk_limits.is_some()),
            ("reuse", self.reuse.is_some()),
            ("budgets", self.budgets.is_some()),
        ];
        sections.into_iter().filter_map(|(name, present)| present.then_some(name))
    }

    /// Where a rule is that would restrict nothing, because it names what `[adapters]` lacks, and what that is.
    pub fn dead_rule(&self) -> Option<(usize, String)> {
        let mut adapters = BTreeMap::<_, Vec<_>>::new();
        for (namespace, actions) in self.adapters.as_ref()? {
            adapters.entry(fold(namespace)).or_default().extend(actions.iter().map(|action| fold(action)));
        }
        let prohibitions = self.prohibitions.iter().flatten().map(|it| ("prohibition", &it.on));
        let risks = self.risks.iter().flatten().map(|it| ("risk", &it.on));
        let budgets = self.budgets.iter().flatten().filter_map(|it| Some(("budget", it.on.as_ref()?)));
        prohibitions.chain(risks).chain(budgets).find_map(|(rule, on)| {
            let Pattern { namespace, actions, region, .. } = on.get_ref();
            let lacking = match adapters.get(&region.namespace) {
                None => format!("the namespace \"{namespace}\""),
                Some(known) => {
                    let is_known =
                        |action: &str| action == "*" || known.iter().any(|it| it == "*" || *it == fold(action));
                    format!("the action \"{}\" in {namespace}", actions.iter().find(|action| !is_known(action))?)
                }
            };
            Some((on.span().start, format!("this {rule} names {lacking}, which [adapters] lacks; is it misspelt?")))
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reuse {
    #[serde(default)]
    pub counted: Vec<Pattern>,
    pub max_age: Option<Period>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Role {
    pub members: IndexSet<Address, RandomState>,
    #[serde(default)]
    pub may: Vec<Pattern>,
    #[serde(default)]
    pub may_approve: Vec<Pattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Delegation {
    #[serde(default)]
    pub delegates: Vec<Pattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MatcherRules {
    pub mode: Mode,
    #[serde(default)]
    pub may_allow: Vec<Pattern>,
    #[serde(default)]
    pub may_deny: bool,
    #[serde(default)]
    pub review_sample: Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    Enforce,
    Shadow,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Interpretation {
    pub hold_new_purpose: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Prohibition {
    pub name: Text<512>,
    pub on: Spanned<Pattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "i64")]
struct Version;

impl TryFrom<i64> for Version {
    type Error = String;

    fn try_from(version: i64) -> Result<Self, String> {
        (version == 1).then_some(Self).ok_or_else(|| format!("this release reads version 1, not {version}"))
    }
}

/// A table's key. Records' names are trimmed, so a padded one would never match, or hide its twin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.parse::<Text<512>>() {
            Ok(trimmed) if *trimmed == *name => Ok(Self(name)),
            Ok(_) => Err(format!("the name {name:?} starts or ends with white space")),
            Err(fault) => Err(format!("the name {fault}")),
        }
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// A share of all escalations, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Share(f64);

impl Share {
    pub fn get(self) -> f64 {
        self.0
    }

    pub fn includes(self, escalation: EscalationId) -> bool {
        let draw = || {
            let [a, b, c, d, ..] = Digest::of(escalation.prefixed("sample-").as_bytes()).0;
            f64::from(u32::from_be_bytes([a, b, c, d])) / 2f64.powi(32)
        };
        self.0 > 0.0 && draw() < self.0
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&share).then_some(Self(share)).ok_or("a share is from 0 to 1; write 0.05 for 5%")
    }
}
