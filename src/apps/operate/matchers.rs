//! What is known of each matcher.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use precedent::authority::{Orders, Rollback};
use precedent::contract::{DecisionState, LedgerEntry, Timestamp};
use serde::Serialize;

use crate::infra::store::LedgerView;

/// One matcher's state, and those of its decisions that the ledger holds.
#[derive(Default, Serialize)]
pub struct MatcherSummary {
    pub matcher: String,
    pub state: &'static str,
    pub live: u64,
    pub expired: u64,
    pub revoked: u64,
    pub denied: u64,
    pub reopened: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
}

pub fn summarise_matchers<'a>(
    entries: impl Iterator<Item = &'a LedgerEntry>,
    orders: &'a Orders,
    now: Timestamp,
) -> Vec<MatcherSummary> {
    let mut matchers: BTreeMap<&str, MatcherSummary> =
        orders.rollbacks.keys().map(|name| (&**name, MatcherSummary::default())).collect();
    for (matcher, entry) in entries.filter_map(|entry| Some((entry.matcher()?, entry))) {
        let summary = matchers.entry(matcher).or_default();
        summary.reopened += u64::from(entry.reopened_at.is_some());
        *match entry.state(now) {
            DecisionState::Live => &mut summary.live,
            DecisionState::Expired => &mut summary.expired,
            DecisionState::Revoked => &mut summary.revoked,
            DecisionState::Denied => &mut summary.denied,
        } += 1;
    }
    let complete = |(name, counts): (&str, _)| MatcherSummary {
        matcher: name.to_owned(),
        state: if orders.switched_off.contains(name) { "revoked" } else { "enabled" },
        rollback: orders.rollbacks.get(name).cloned(),
        ..counts
    };
    matchers.into_iter().map(complete).collect()
}

/// Fails for a name that has decided nothing and was never rolled back, as it is most likely mistyped.
pub fn check_matcher_is_known(name: &str, view: &LedgerView, orders: &Orders, advice: &str) -> Result<()> {
    let rolled_back = view.progress().values().flat_map(|progress| progress.rollbacks_done.keys());
    let known: BTreeSet<_> = view.matchers().iter().chain(orders.rollbacks.keys()).chain(rolled_back).collect();
    if known.iter().any(|known| *known == name) {
        return Ok(());
    }
    let likeness = |known: &str| strsim::jaro(&known.to_lowercase(), &name.to_lowercase());
    let nearest = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|it| likeness(it) > 0.7);
    let hint = nearest
        .map_or("`precedent matchers list` shows the names in use.".into(), |it| format!("Did you mean {it:?}?"));
    bail!("the ledger holds no decision by a matcher named {name:?}, so nothing was changed. {hint}{advice}")
}
