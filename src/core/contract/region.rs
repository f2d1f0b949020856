//! The loose reading of a capability, for whatever forbids. Whatever permits compares exactly, through [`super::Width`].

use compact_str::CompactString;

use super::folding::FoldedNames;
use super::{ActionSet, Address, Capability, FoldedAddress, Scope, fold, fold_path};

/// A capability or a policy's pattern, with every name folded: see `folding.rs`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub(crate) namespace: CompactString,
    /// `None` is every owner.
    pub(crate) owner: Option<FoldedAddress>,
    pub(crate) path: FoldedNames,
    /// How narrow it was meant to be, in names. That is more than `path` has if a wildcard has cut that short.
    pub(crate) depth: usize,
    pub(crate) scope: Scope,
    /// In the order of the capability's own.
    pub(crate) actions: FoldedNames,
}

impl Region {
    /// What a grant or a request reaches. `owner` owns unowned resources.
    pub fn of(capability: &Capability, owner: &Address) -> Self {
        let Capability { resource, actions, scope } = capability;
        let path = fold_path(&resource.path);
        Self {
            namespace: fold(&resource.namespace),
            owner: Some(resource.owner_or(owner).folded()),
            depth: path.len(),
            path,
            scope: *scope,
            actions: actions.iter().map(|action| fold(action)).collect(),
        }
    }

    /// What a refusal of `capability` reaches. Whoever refused `keys/*.pem` meant a wildcard, so a segment with
    /// `*` in it stands for everything under its parent.
    pub fn refused(capability: &Capability, owner: &Address) -> Self {
        let mut region = Self::of(capability, owner);
        if let Some(wildcard) = region.path.iter().position(|segment| segment.contains('*')) {
            // `keys/*` is as wide as `keys`, while `keys/*.pem` is narrower.
            let last_named = region.path.iter().rposition(|segment| segment.chars().any(|c| c != '*'));
            region.depth = last_named.map_or(0, |position| position + 1);
            region.path.truncate(wildcard);
            region.scope = Scope::Descendants;
        }
        region
    }

    /// The actions of `other` that this region overlaps.
    pub fn overlap(&self, other: &Self) -> ActionSet {
        if !self.shares_a_path_with(other) {
            return ActionSet::NONE;
        }
        let names = |action: &CompactString| self.actions.iter().any(|own| own == action || own == "*");
        ActionSet::of(&other.actions, |action| action == "*" || names(action))
    }

    fn shares_a_path_with(&self, other: &Self) -> bool {
        let reaches = |outer: &Self, inner: &Self| match outer.scope {
            Scope::Exact => inner.path == outer.path,
            Scope::Descendants => inner.path.starts_with(&outer.path),
        };
        self.namespace == other.namespace
            && self.owner.as_ref().zip(other.owner.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
            && (reaches(self, other) || reaches(other, self))
    }
}

impl Capability {
    /// Whether a refusal of this forbids some of `other`. See [`Region`] for how loosely it is read.
    pub fn overlaps(&self, other: &Self, owner: &Address) -> bool {
        !Region::refused(self, owner).overlap(&Region::of(other, owner)).is_empty()
    }
}
