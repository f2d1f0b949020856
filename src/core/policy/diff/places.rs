//! The capabilities that stand for all others.
//!
//! Say that one policy permits a grant and the other does not. Policy judges each action and path by itself, so one
//! action on one path shows that too. Now shorten the path. Whatever forbids reaches it no more than before, so it
//! can be cut down to the deepest pattern that is needed: to permit it in the one policy, or to forbid it in the other.
//! What permits compares names exactly and what forbids loosely, so the start of the path is spelled as some pattern
//! has it, and the rest as the one that forbids. An action or a namespace is one that a policy names, or any other.

use std::collections::{BTreeMap, BTreeSet};

use super::example::unnamed;
use crate::contract::{Action, Capability, Id, Resource, Scope, Segment, fold, fold_path};
use crate::policy::Policy;
use crate::policy::pattern::Pattern;
use crate::policy::sections::Sections;

pub(super) struct Places {
    /// Each has exact scope, and is followed at once by those beneath its path that have the same actions.
    pub capabilities: Vec<Capability>,
    pub other_namespace: Id,
    pub other_action: Action,
}

impl Places {
    pub fn of(both: [&Policy; 2]) -> Self {
        let sections = both.map(|policy| &policy.sections);
        let patterns = sections.iter().flat_map(|it| permitting(it).chain(compared_loosely(it)));
        let adapters = sections.iter().flat_map(|it| it.adapters.iter().flatten());
        let adapters = adapters.filter_map(|(name, actions)| Some((name.parse::<Id>().ok()?, &[][..], actions)));

        let mut paths = BTreeSet::<(Id, Vec<Segment>)>::new();
        let mut actions = BTreeMap::<_, BTreeSet<&Action>>::new();
        for (namespace, path, named) in
            patterns.map(|it| (it.namespace.clone(), &*it.path, &it.actions)).chain(adapters)
        {
            actions.entry(fold(&namespace)).or_default().extend(named.iter().filter(|action| &***action != "*"));
            paths.extend([(namespace.clone(), Vec::new()), (namespace, path.to_vec())]);
        }
        let mut forbidding = BTreeMap::<_, BTreeSet<&[Segment]>>::new();
        for Pattern { region, path, .. } in sections.iter().flat_map(|it| compared_loosely(it)) {
            forbidding.entry((region.namespace.clone(), region.path.to_vec())).or_default().insert(path);
        }
        let mut respelled = Vec::new();
        for (namespace, start) in &paths {
            let folded: (_, Vec<_>) = (fold(namespace), fold_path(start).into_vec());
            let beneath =
                forbidding.range(&folded..).take_while(|(it, _)| it.0 == folded.0 && it.1.starts_with(&folded.1));
            for forbidden in beneath.flat_map(|(_, spellings)| spellings) {
                respelled.push((namespace.clone(), [start.clone(), rest_of(forbidden, folded.1.len())].concat()));
            }
        }

        let other_namespace: Id = unnamed("other-namespace", |it: &Id| actions.contains_key(&fold(it)));
        let other_action: Action =
            unnamed("other-action", |it: &Action| actions.values().flatten().any(|named| fold(named) == fold(it)));
        paths.extend(respelled);
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        paths.into_iter().for_each(|(namespace, path)| by_namespace.entry(namespace).or_default().push(path));
        let mut capabilities = Vec::new();
        for (namespace, paths) in by_namespace.into_iter().chain([(other_namespace.clone(), vec![Vec::new()])]) {
            let named = actions.get(&fold(&namespace)).into_iter().flatten().copied();
            let actions: Vec<_> = named.chain([&other_action]).cloned().collect();
            for actions in actions.chunks(64) {
                capabilities.extend(paths.iter().filter_map(|path| exactly(&namespace, path, actions)));
            }
        }
        Self { capabilities, other_namespace, other_action }
    }
}

/// What follows the first `names` folded names of `path`. One segment can hold several, as `hr%2Fpay` does.
fn rest_of(path: &[Segment], names: usize) -> Vec<Segment> {
    let mut splits = (0..=path.len()).filter_map(|at| path.split_at_checked(at));
    match splits.find(|(start, _)| fold_path(start).len() == names) {
        Some((_, rest)) => rest.to_vec(),
        None => fold_path(path).iter().skip(names).filter_map(|name| name.parse().ok()).collect(),
    }
}

pub(super) fn exactly(namespace: &Id, path: &[Segment], actions: &[Action]) -> Option<Capability> {
    let resource = Resource { namespace: namespace.clone(), path: path.to_vec().try_into().ok()?, owner: None };
    Some(Capability { resource, actions: actions.to_vec().try_into().ok()?, scope: Scope::Exact })
}

fn permitting(sections: &Sections) -> impl Iterator<Item = &Pattern> {
    let roles = sections.roles.iter().flatten().flat_map(|(_, role)| role.may.iter().chain(&role.may_approve));
    let purposes = sections.purposes.iter().flatten().flat_map(|(_, purpose)| &purpose.delegates);
    let matchers = sections.matchers.iter().flatten().flat_map(|(_, matcher)| &matcher.may_allow);
    roles.chain(purposes).chain(matchers).chain(sections.reuse.iter().flat_map(|reuse| &reuse.counted))
}

fn compared_loosely(sections: &Sections) -> impl Iterator<Item = &Pattern> {
    let prohibitions = sections.prohibitions.iter().flatten().map(|it| &it.on);
    let risks = sections.risks.iter().flatten().map(|it| &it.on);
    let budgets = sections.budgets.iter().flatten().filter_map(|it| it.on.as_ref());
    // These permit, but also say which refusals can be taken back, and a refusal forbids.
    let approvable = sections.roles.iter().flatten().flat_map(|(_, role)| &role.may_approve);
    prohibitions.chain(risks).chain(budgets).map(toml::Spanned::get_ref).chain(approvable)
}

/// Whether `outer` is at the path of `inner`, or above it.
pub(super) fn is_above(outer: &Capability, inner: &Capability) -> bool {
    outer.resource.namespace == inner.resource.namespace && inner.resource.path.starts_with(&outer.resource.path)
}
