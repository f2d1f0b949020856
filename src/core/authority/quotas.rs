//! The holds for having had too many grants: `too_many_grants` and `over_budget`.

use super::{Case, Circumstances, Code, Hold};
use crate::contract::Parties;

pub(super) fn count_holds(case: &Case, circumstances: &Circumstances) -> Vec<Hold> {
    let Circumstances { rules, earlier_grants, planned_grants, now, .. } = *circumstances;
    let Some(granted) = case.granted.filter(|_| earlier_grants.is_some()) else { return Vec::new() };
    let (Parties { owner, requester, .. }, parties) = (case.parties, case.parties.id());
    let count = |budget| {
        earlier_grants.iter().chain(&planned_grants).map(|counts| counts.at((parties, budget), now)).sum::<usize>()
    };

    let mut holds = Vec::new();
    if case.call_ends_at().is_none() && count(None) >= rules.max_live_grants {
        holds.push(Code::TooManyGrants.because(format!(
            "{requester} has {} live grants from {owner}, and the limit is {}.",
            count(None),
            rules.max_live_grants
        )));
    }
    for budget in rules.policy.iter().flat_map(|policy| policy.budgets()) {
        if budget.counts(&granted.capabilities, owner) && count(Some(budget.id())) >= budget.grants.get() {
            holds.push(Code::OverBudget.because(format!(
                "{requester} has had the {} grants from {owner} that {} allows in {}.",
                budget.grants,
                budget.name.as_ref().map_or_else(|| "a budget".to_owned(), |name| format!("the budget \"{name}\"")),
                humantime::format_duration(budget.per())
            )));
        }
    }
    holds
}
