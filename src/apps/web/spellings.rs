//! The *spellings* of an email address: the user ids in use that differ from it only in the case of A to Z.
//!
//! The service and the host compare ids exactly, and a provider may write an address in another case than they do. So
//! a person acts under one spelling at a time, and all that they see and publish has exactly that id.

use precedent::contract::Address;

use crate::infra::config::ReviewConfig;
use crate::infra::view::View;

/// The one to act under comes first. Unless people sign in by email, there are none.
pub fn spellings(person: &Address, state: &View, config: &ReviewConfig) -> Vec<Address> {
    if config.oidc.as_ref().is_none_or(|oidc| oidc.claim != "email") {
        return Vec::new();
    }
    let operators = Vec::from_iter(config.operators.iter().filter_map(|id| id.parse().ok()).map(Address::Human));
    // Answers rank first, so that no new request can move somebody away from theirs.
    let answering = state.answer_index.people().map(|it| (0, it));
    let owning = state.escalations().map(|it| &it.request().owner);
    let owning = owning.chain(state.control.agents().filter_map(|agent| agent.owner.as_ref())).map(|it| (1, it));
    let listed = state.rules.policy.iter().flat_map(|policy| policy.members()).chain(&operators).map(|it| (2, it));

    let mut found = Vec::from_iter(answering.chain(owning).chain(listed).filter(|(_, it)| is_spelling_of(person, it)));
    found.sort_unstable_by_key(|&(rank, it)| (rank, it != person, it));
    let found = indexmap::IndexSet::<_>::from_iter(found.into_iter().map(|(_, it)| it));
    found.into_iter().cloned().collect()
}

/// Not `Address::folded`, under which the Kelvin sign is a K and two mailboxes could be one.
fn is_spelling_of(person: &Address, other: &Address) -> bool {
    matches!(other, Address::Human(id) if id.eq_ignore_ascii_case(person.id()))
}
