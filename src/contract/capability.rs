//! Capabilities, and the two ways to compare them: containment permits, overlap forbids.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, Address, Id, List, Segment, json_object};

/// One to 64 capabilities.
pub type Capabilities = List<Capability>;

/// Some actions on one resource, or on it and everything beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Capability {
    /// What is acted on.
    pub resource: Resource,
    /// What may be done. `*` is every action.
    pub actions: List<Action>,
    /// Whether the paths beneath the resource are included.
    pub scope: Scope,
}
json_object!(Capability);

/// A path in one resource namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Resource {
    /// The adapter that serves it, such as `files`.
    pub namespace: Id,
    /// Empty for the namespace's root.
    pub path: List<Segment, 0>,
    /// Absent means the owner of the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Address>,
}
json_object!(Resource);

/// How far below its path a capability reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// The path alone.
    Exact,
    /// The path and all beneath it.
    Descendants,
}

impl Resource {
    /// The resource's owner, given the owner of the request that names it.
    pub fn owner_or<'a>(&'a self, request_owner: &'a Address) -> &'a Address {
        self.owner.as_ref().unwrap_or(request_owner)
    }
}

impl Capability {
    /// Whether `outer` allows everything that this does. `owner` owns unowned resources.
    ///
    /// ```
    /// use precedent::contract::{Capability, from_json};
    ///
    /// let docs: Capability = from_json(br#"{"resource": {"namespace": "files", "path": ["docs"]},
    ///     "actions": ["*"], "scope": "descendants"}"#)?;
    /// let plan: Capability = from_json(br#"{"resource": {"namespace": "files", "path": ["docs", "plan"]},
    ///     "actions": ["read"], "scope": "exact"}"#)?;
    /// let ann = "human:ann".parse()?;
    /// assert!(plan.is_within(&docs, &ann));
    /// assert!(!docs.is_within(&plan, &ann));
    /// assert!(docs.overlaps(&plan, &ann));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn is_within(&self, outer: &Self, owner: &Address) -> bool {
        self.shares_tree_with(outer, owner)
            && outer.reaches(&self.resource.path)
            && (self.scope == Scope::Exact || outer.scope == Scope::Descendants)
            && (outer.has_every_action() || self.actions.iter().all(|action| outer.actions.contains(action)))
    }

    /// Whether some action on some path is allowed by both. `owner` owns unowned resources.
    pub fn overlaps(&self, other: &Self, owner: &Address) -> bool {
        self.shares_tree_with(other, owner)
            && (self.reaches(&other.resource.path) || other.reaches(&self.resource.path))
            && (self.has_every_action()
                || other.has_every_action()
                || self.actions.iter().any(|action| other.actions.contains(action)))
    }

    /// Whether each of `inner` fits inside a single one of `outer`.
    pub fn all_within(inner: &[Self], outer: &[Self], owner: &Address) -> bool {
        inner.iter().all(|inner| outer.iter().any(|outer| inner.is_within(outer, owner)))
    }

    /// Whether the actions include `*`.
    pub fn has_every_action(&self) -> bool {
        self.actions.iter().any(|action| &**action == "*")
    }

    fn shares_tree_with(&self, other: &Self, owner: &Address) -> bool {
        self.resource.namespace == other.resource.namespace
            && self.resource.owner_or(owner) == other.resource.owner_or(owner)
    }

    fn reaches(&self, path: &[Segment]) -> bool {
        match self.scope {
            Scope::Exact => *path == *self.resource.path,
            Scope::Descendants => path.starts_with(&self.resource.path),
        }
    }
}

/// For people: `read,write files:/docs/**`.
impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let actions: Vec<&str> = self.actions.iter().map(|action| &**action).collect();
        let mut path: Vec<&str> = self.resource.path.iter().map(|segment| &**segment).collect();
        if self.scope == Scope::Descendants {
            path.push("**");
        }
        write!(f, "{} {}:/{}", actions.join(","), self.resource.namespace, path.join("/"))?;
        self.resource.owner.iter().try_for_each(|owner| write!(f, " of {owner}"))
    }
}

impl<const MIN: usize> fmt::Display for List<Capability, MIN> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter().map(Capability::to_string).collect::<Vec<_>>().join("; "))
    }
}
