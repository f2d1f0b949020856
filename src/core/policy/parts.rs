//! Cutting a capability along the lines that policy draws.

use std::collections::BTreeSet;

use super::Policy;
use crate::contract::{Action, Capability, Resource, Scope};

impl Policy {
    /// `whole`, and each part of it that policy might treat more kindly, widest first.
    pub fn parts_of(&self, whole: &Capability) -> impl Iterator<Item = Capability> {
        let sections = &self.sections;
        let roles = sections.roles.iter().flatten().flat_map(|(_, role)| role.may.iter().chain(&role.may_approve));
        let purposes = sections.purposes.iter().flatten().flat_map(|(_, case)| &case.delegates);
        let patterns: Vec<_> = roles.chain(purposes).filter(|it| it.shares_a_branch_with(whole)).collect();

        let mut actions: BTreeSet<&Action> = whole.actions.iter().collect();
        if whole.has_every_action() {
            let adapter = sections.adapters.as_ref().and_then(|it| it.get(&*whole.resource.namespace));
            actions.extend(adapter.into_iter().flatten().chain(patterns.iter().flat_map(|it| &it.actions)));
        }
        let mut places = vec![(whole.resource.path.clone(), whole.scope)];
        if whole.scope == Scope::Descendants {
            let deeper =
                patterns.iter().map(|it| it.path.clone()).filter(|path| path.len() > whole.resource.path.len());
            let deeper: BTreeSet<_> = deeper.collect();
            places.extend(deeper.into_iter().filter_map(|path| Some((path.try_into().ok()?, Scope::Descendants))));
            places.push((whole.resource.path.clone(), Scope::Exact));
        }
        let actions: Vec<_> = actions.into_iter().cloned().collect();
        let part = |(path, scope): &(_, Scope), actions: &[Action]| {
            let resource = Resource { path: Clone::clone(path), ..whole.resource.clone() };
            Some(Capability { resource, actions: actions.to_vec().try_into().ok()?, scope: *scope })
        };
        let parts_at = move |place| actions.chunks(64).filter_map(|actions| part(&place, actions)).collect::<Vec<_>>();
        places.into_iter().flat_map(parts_at)
    }
}
