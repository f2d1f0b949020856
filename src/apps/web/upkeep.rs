//! What needs somebody's attention though nobody is asking: approvals to renew or drop, and a service that is late.

use std::time::Duration;

use precedent::authority::human_grant;
use precedent::contract::{Answer, DecisionState, Timestamp};

use super::view::ReviewerView;

const DAY: Duration = Duration::from_secs(24 * 3600);
const ENDS_SOON: Duration = DAY.saturating_mul(14);
const LIES_UNUSED: Duration = DAY.saturating_mul(7);
/// A running service acts on an answer or an order well within this.
const SERVICE_PATIENCE: Duration = Duration::from_secs(10);
/// How many of a person's latest answers, and of the grants on each, are looked at for that.
const MOST_WATCHED: usize = 8;

/// Why a remembered approval wants renewing or dropping.
#[derive(Clone, Copy)]
pub enum Due {
    /// It ends at this time, which is near. It may have passed.
    Ending(Timestamp),
    UnusedSince(Timestamp),
}

impl ReviewerView<'_> {
    pub fn due(&self, answer: &Answer) -> Option<Due> {
        let bounds = &answer.outcome.approval().filter(|_| !answer.directions().once)?.constraints;
        let end = bounds.window.expires_at().filter(|&end| end < self.now.plus(ENDS_SOON));
        let decisions = &self.state.decisions;
        let last_used = decisions.last_used(&answer.key.namespace_id, &answer.request_id).unwrap_or(Timestamp::MIN);
        let quiet_since = answer.decided_at.max(last_used).max(decisions.uses_known_since(&self.state.rules));
        match end {
            _ if bounds.max_uses.is_some() => None,
            Some(end) => (end > self.now.minus(ENDS_SOON)).then_some(Due::Ending(end)),
            None => (quiet_since <= self.now.minus(LIES_UNUSED)).then_some(Due::UnusedSince(quiet_since)),
        }
    }

    /// Whether the service should have acted by now on one of their latest answers, or on an order of theirs.
    pub fn is_service_late(&self) -> bool {
        let (state, is_old) = (self.state, |at: Timestamp| at < self.now.minus(SERVICE_PATIENCE));
        let is_not_carried_out = |answer: Answer| {
            let circumstances = state.circumstances((&answer.key).into(), self.now);
            let mut grants =
                state.decisions.resting_on(&answer.key.namespace_id, &answer.request_id).take(MOST_WATCHED);
            (answer.asks_grant_for().is_some() && human_grant(&answer, &circumstances).is_ok())
                || (answer.outcome.approval().is_none()
                    && grants.any(|grant| self.due_to_end(grant).is_some_and(|it| !it.from_absence)))
        };
        let latest = state.answer_index.of(self.me, None).take(MOST_WATCHED);
        let mut latest = latest.filter_map(|(_, slot)| self.standing_at(slot, |it| is_old(it.decided_at)));
        let is_live = |id| self.decision(id).is_some_and(|it| it.state(self.now) == DecisionState::Live);
        let orders = state.control.orders();
        latest.any(|answer| is_not_carried_out(Answer::clone(&answer)))
            || orders.revocations.values().any(|order| is_old(order.at) && is_live(order.escalation))
            || orders
                .rollbacks
                .values()
                .any(|it| it.by == *self.me && is_old(it.at) && state.decisions.is_rolling_back(it))
    }
}
