//! What is known of each matcher.

use std::collections::BTreeMap;

use precedent::authority::Rollback;
use precedent::contract::{DecisionState, Timestamp};
use serde::Serialize;

use super::View;

/// One matcher's state, and those of its decisions that the ledger holds.
#[derive(Default, Serialize)]
pub struct MatcherSummary {
    pub matcher: String,
    pub state: &'static str,
    pub live: u64,
    /// Only a view that has the uses can tell these from the rest.
    #[serde(skip)]
    pub used: u64,
    pub expired: u64,
    pub revoked: u64,
    pub denied: u64,
    pub reopened: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
}

impl View {
    /// Every matcher that has a decision in the ledger or was ever rolled back, by name.
    pub fn matchers(&self, now: Timestamp) -> Vec<MatcherSummary> {
        let orders = self.control.orders();
        let mut matchers: BTreeMap<&str, MatcherSummary> =
            orders.rollbacks.keys().map(|name| (name.as_str(), MatcherSummary::default())).collect();
        for entry in self.decisions.entries() {
            let Some(matcher) = entry.matcher() else { continue };
            let summary = matchers.entry(matcher).or_default();
            summary.reopened += u64::from(entry.reopened_at.is_some());
            match entry.state(now) {
                _ if self.uses.spent_at(entry.id).is_some() => summary.used += 1,
                DecisionState::Live => summary.live += 1,
                DecisionState::Expired => summary.expired += 1,
                DecisionState::Revoked => summary.revoked += 1,
                DecisionState::Denied => summary.denied += 1,
            }
        }
        let complete = |(name, counts): (&str, _)| MatcherSummary {
            matcher: name.to_owned(),
            state: if orders.switched_off.contains(name) { "revoked" } else { "enabled" },
            rollback: orders.rollbacks.get(name).cloned(),
            ..counts
        };
        matchers.into_iter().map(complete).collect()
    }
}
