//! The patterns that policy compares a grant with.

use serde::Deserialize;

use crate::contract::{Action, ActionSet, Capability, Id, List, Region, Scope, Segment, fold, fold_path, json_object};

/// Some actions on a path and all beneath it, whoever owns it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "PatternFields")]
pub(super) struct Pattern {
    pub namespace: Id,
    pub path: Vec<Segment>,
    /// Empty means every action.
    pub actions: Vec<Action>,
    /// The same, as a rule that forbids reads it.
    pub region: Region,
}

impl Pattern {
    /// The actions of `capability` that it permits.
    pub fn contained(&self, capability: &Capability) -> ActionSet {
        let resource = &capability.resource;
        match self.namespace == resource.namespace && resource.path.starts_with(&self.path) {
            true if self.actions.is_empty() => ActionSet::all(capability),
            true => listed(capability, &self.actions),
            false => ActionSet::NONE,
        }
    }

    /// Whether one path is a prefix of the other.
    pub fn shares_a_branch_with(&self, capability: &Capability) -> bool {
        self.namespace == capability.resource.namespace
            && self.path.iter().zip(&*capability.resource.path).all(|(ours, theirs)| ours == theirs)
    }
}

/// For people, as a capability is written: `read,write files:/docs`.
impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let actions: Vec<&str> = self.actions.iter().map(|action| &**action).collect();
        let path: Vec<&str> = self.path.iter().map(|segment| &**segment).collect();
        let actions = if actions.is_empty() { "*".to_owned() } else { actions.join(",") };
        write!(f, "{actions} {}:/{}", self.namespace, path.join("/"))
    }
}

/// The actions of `capability` that one of `patterns` permits.
pub(super) fn permitted<'a>(capability: &Capability, patterns: impl IntoIterator<Item = &'a Pattern>) -> ActionSet {
    patterns.into_iter().fold(ActionSet::NONE, |permitted, pattern| permitted.or(pattern.contained(capability)))
}

/// The actions of `capability` that `list` names. So `*` is named only by a list that has `*`.
pub(super) fn listed(capability: &Capability, list: &[Action]) -> ActionSet {
    ActionSet::of(&capability.actions, |action| list.iter().any(|listed| listed == action || &**listed == "*"))
}

#[derive(Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct PatternFields {
    namespace: Literal<Id>,
    #[serde(default)]
    path: List<Literal<Segment>, 0>,
    actions: Option<WholeNames>,
}
json_object!(read PatternFields);

impl From<PatternFields> for Pattern {
    fn from(PatternFields { namespace: Literal(namespace), path, actions }: PatternFields) -> Self {
        let path: Vec<_> = Vec::from(path).into_iter().map(|Literal(segment)| segment).collect();
        let actions = actions.map(|WholeNames(actions)| Vec::from(actions)).unwrap_or_default();
        let folded = fold_path(&path);
        let region = Region {
            namespace: fold(&namespace),
            owner: None,
            depth: folded.len(),
            path: folded,
            scope: Scope::Descendants,
            actions: actions
                .iter()
                .map(|action| &**action)
                .chain(actions.is_empty().then_some("*"))
                .map(fold)
                .collect(),
        };
        Self { namespace, path, actions, region }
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
struct WholeNames(List<Action>);

impl TryFrom<List<Action>> for WholeNames {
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
