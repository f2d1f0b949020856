//! The exact reading of some capabilities, for whatever permits.

use smallvec::SmallVec;

use super::{Action, Address, Capability, Resource, Scope};

/// Some of one capability's actions, by their positions in its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActionSet(u64);

impl ActionSet {
    /// No action.
    pub const NONE: Self = Self(0);

    /// Those of `actions` that `keeps` accepts. A capability has at most 64.
    pub fn of<T>(actions: &[T], mut keeps: impl FnMut(&T) -> bool) -> Self {
        Self((0..64).zip(actions).filter(|(_, action)| keeps(action)).map(|(position, _)| 1 << position).sum())
    }

    /// Every action of `capability`.
    pub fn all(capability: &Capability) -> Self {
        Self::of(&capability.actions, |_| true)
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether it has the action at this position.
    pub fn has(self, position: usize) -> bool {
        position < 64 && self.0 >> position & 1 == 1
    }

    /// Those in either set.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Those in both sets.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Those that are not in `other`.
    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The actions themselves, out of the capability that the set was made for.
    pub fn actions(self, capability: &Capability) -> impl Iterator<Item = &Action> {
        capability.actions.iter().enumerate().filter(move |(position, _)| self.has(*position)).map(|(_, action)| action)
    }

    /// `capability` with only these actions, if there are any.
    pub fn part_of(self, capability: &Capability) -> Option<Capability> {
        let kept: Vec<_> = self.actions(capability).cloned().collect();
        // An empty list would be turned down too, but only after its error had been formatted.
        if kept.is_empty() {
            return None;
        }
        let actions = kept.try_into().ok()?;
        Some(Capability { resource: capability.resource.clone(), actions, scope: capability.scope })
    }
}

/// Capabilities with their actions sorted, so that long lists compare quickly.
pub struct Width<'a> {
    owner: &'a Address,
    parts: SmallVec<[Part<'a>; 1]>,
}

struct Part<'a> {
    capability: &'a Capability,
    actions: SmallVec<[&'a str; 4]>,
}

impl Part<'_> {
    fn permits(&self, action: &str) -> bool {
        self.actions.binary_search(&action).is_ok() || self.actions.binary_search(&"*").is_ok()
    }
}

impl<'a> Width<'a> {
    /// `owner` owns unowned resources.
    pub fn new(capabilities: impl IntoIterator<Item = &'a Capability>, owner: &'a Address) -> Self {
        let part = |capability: &'a Capability| {
            let mut actions: SmallVec<_> = capability.actions.iter().map(|action| &**action).collect();
            actions.sort_unstable();
            Part { capability, actions }
        };
        Self { owner, parts: capabilities.into_iter().map(part).collect() }
    }

    /// Whether `inner` fits inside a single one of the capabilities, as R2 requires.
    pub fn contains(&self, inner: &Capability) -> bool {
        self.covering(&inner.resource, inner.scope).any(|part| inner.actions.iter().all(|action| part.permits(action)))
    }

    /// A test of whether any of the capabilities permits an action on all of this resource and scope.
    pub fn permits_on(&self, resource: &Resource, scope: Scope) -> impl Fn(&str) -> bool + use<'_, 'a> {
        let covering: SmallVec<[&Part; 2]> = self.covering(resource, scope).collect();
        move |action| covering.iter().any(|part| part.permits(action))
    }

    fn covering<'b>(&'b self, resource: &Resource, scope: Scope) -> impl Iterator<Item = &'b Part<'a>> {
        self.parts.iter().filter(move |part| part.capability.covers(resource, scope, self.owner))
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
        Width::new([outer], owner).contains(self)
    }

    /// Whether each of `inner` fits inside a single one of `outer`.
    pub fn all_within(inner: &[Self], outer: &[Self], owner: &Address) -> bool {
        inner == outer || {
            let outer = Width::new(outer, owner);
            inner.iter().all(|inner| outer.contains(inner))
        }
    }
}
