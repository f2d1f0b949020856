//! Capabilities. They are compared in two ways: containment permits (`width.rs`), and overlap forbids (`region.rs`).

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, Address, Id, List, Segment, json_object};

/// One to 64 capabilities.
pub type Capabilities = List<Capability>;

/// Some actions on one resource, or on it and everything beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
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
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
pub struct Resource {
    /// The adapter that serves it, such as `files`.
    pub namespace: Id,
    /// Empty for the namespace's root. No segment is `.` or `..`, is padded, or has a slash, a backslash or a
    /// control character.
    pub path: List<Segment, 0>,
    /// Absent means the owner of the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Address>,
}
json_object!(Resource);

/// How far below its path a capability reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// Whether the actions include `*`.
    pub fn has_every_action(&self) -> bool {
        self.actions.iter().any(|action| &**action == "*")
    }

    /// Whether it reaches all of this resource and scope, for whichever actions it has.
    pub(super) fn covers(&self, resource: &Resource, scope: Scope, owner: &Address) -> bool {
        let reaches = match self.scope {
            Scope::Exact => scope == Scope::Exact && resource.path == self.resource.path,
            Scope::Descendants => resource.path.starts_with(&self.resource.path),
        };
        reaches
            && self.resource.namespace == resource.namespace
            && self.resource.owner_or(owner) == resource.owner_or(owner)
    }
}

/// For people: `read,write files:/docs/**`.
impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let beneath = (self.scope == Scope::Descendants).then_some("**");
        write_joined(f, self.actions.iter(), ",")?;
        write!(f, " {}:/", self.resource.namespace)?;
        write_joined(f, self.resource.path.iter().map(|segment| &**segment).chain(beneath), "/")?;
        match &self.resource.owner {
            Some(owner) => write!(f, " of {owner}"),
            None => Ok(()),
        }
    }
}

impl<const MIN: usize> fmt::Display for List<Capability, MIN> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_joined(f, self.iter(), "; ")
    }
}

fn write_joined(f: &mut fmt::Formatter, items: impl Iterator<Item: fmt::Display>, separator: &str) -> fmt::Result {
    for (position, item) in items.enumerate() {
        if position > 0 {
            f.write_str(separator)?;
        }
        write!(f, "{item}")?;
    }
    Ok(())
}
