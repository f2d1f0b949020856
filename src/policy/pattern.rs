//! One action of a grant, and the patterns that policy compares it with.

use serde::Deserialize;

use crate::contract::{Action, Capability, Id, List, Scope, Segment, json_object};

/// One action of one capability: the unit that policy judges.
#[derive(Clone, Copy, Debug)]
pub struct Act<'a> {
    /// The resource and scope.
    pub capability: &'a Capability,
    /// One of its actions.
    pub action: &'a Action,
}

impl<'a> Act<'a> {
    /// Every action of `width`.
    pub fn each(width: &'a [Capability]) -> impl Iterator<Item = Self> {
        width.iter().flat_map(|capability| capability.actions.iter().map(move |action| Self { capability, action }))
    }

    /// `capability` with only the actions that `keeps` accepts, if there are any.
    pub fn part_of(capability: &'a Capability, mut keeps: impl FnMut(Self) -> bool) -> Option<Capability> {
        let kept: Vec<_> =
            capability.actions.iter().filter(|action| keeps(Self { capability, action })).cloned().collect();
        let actions = (!kept.is_empty()).then(|| kept.try_into().ok())??;
        Some(Capability { resource: capability.resource.clone(), actions, scope: capability.scope })
    }

    /// Whether the list names this action, or `*`. So `*` is among only a list that has `*`.
    pub(super) fn is_among(self, actions: &[Action]) -> bool {
        actions.iter().any(|listed| listed == self.action || &**listed == "*")
    }

    pub(super) fn is_within(self, patterns: &[Pattern]) -> bool {
        patterns.iter().any(|pattern| pattern.contains(self))
    }
}

/// Some actions on a path and all beneath it, whoever owns it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(super) struct Pattern {
    namespace: Literal<Id>,
    #[serde(default)]
    path: List<Literal<Segment>, 0>,
    actions: Option<Actions>,
}
json_object!(read Pattern);

impl Pattern {
    fn contains(&self, act: Act) -> bool {
        self.shares_a_branch_with(act.capability)
            && self.path.len() <= act.capability.resource.path.len()
            && self.names(act)
    }

    pub fn overlaps(&self, act: Act) -> bool {
        self.shares_a_branch_with(act.capability)
            && (self.path.len() <= act.capability.resource.path.len() || act.capability.scope == Scope::Descendants)
            && (&**act.action == "*" || self.names(act))
    }

    fn names(&self, act: Act) -> bool {
        self.actions.as_ref().is_none_or(|actions| act.is_among(&actions.0))
    }

    pub fn path(&self) -> Vec<Segment> {
        self.path.iter().map(|segment| segment.0.clone()).collect()
    }

    /// The actions that it names.
    pub fn actions(&self) -> &[Action] {
        self.actions.as_ref().map_or(&[], |actions| &actions.0)
    }

    /// Whether one path is a prefix of the other.
    pub fn shares_a_branch_with(&self, capability: &Capability) -> bool {
        self.namespace.0 == capability.resource.namespace
            && self.path.iter().zip(&*capability.resource.path).all(|(ours, theirs)| ours.0 == *theirs)
    }
}

/// A name with no wildcard. Taken literally, a prohibition on `hr/*` would forbid nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Literal<T>(T);

impl<'de, T: Deserialize<'de> + std::ops::Deref<Target = str>> Deserialize<'de> for Literal<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = T::deserialize(deserializer)?;
        if name.contains('*') {
            return Err(serde::de::Error::custom(
                "a namespace or path has no wildcards; a pattern already covers all beneath its path",
            ));
        }
        if name.contains(":/") {
            return Err(serde::de::Error::custom(
                "write the path apart from the namespace, as in namespace = \"files\", path = [\"hr\"]",
            ));
        }
        Ok(Self(name))
    }
}

/// Whole names, or `*`. Taken literally, a prohibition on `delete*` or `read,write` would forbid nothing.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "List<Action>")]
struct Actions(List<Action>);

impl TryFrom<List<Action>> for Actions {
    type Error = String;

    fn try_from(actions: List<Action>) -> Result<Self, String> {
        match actions.iter().find(|action| &***action != "*" && action.contains(['*', ','])) {
            Some(action) => {
                Err(format!("\"{action}\" is not one action; list each by its whole name, or \"*\" for all"))
            }
            None => Ok(Self(actions)),
        }
    }
}
