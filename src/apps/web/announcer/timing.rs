//! When an escalation became its human's, and when it stopped being so.

use std::time::Duration;

use precedent::authority::{CLOCK_SKEW, Closed, closing_answer};
use precedent::contract::{AnswerOutcome, Timestamp};
use precedent::gate::MACHINE_DEADLINE;

use crate::infra::view::{KnownEscalation, View};

/// The gate has said that a call needs its owner, so this is only for all of its parts to arrive.
const AFTER_FOR_CALLS: Duration = Duration::from_secs(1);

/// It comes from the topics alone, so that replicas agree on it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Opening {
    pub at: Timestamp,
    pub is_reopening: bool,
}

impl Opening {
    /// `after` is the machine's time to decide first.
    pub fn of(escalation: &KnownEscalation, after: Duration, view: &View, now: Timestamp) -> Self {
        if let Some(at) = reopened_at(escalation, view, now) {
            return Self { at, is_reopening: true };
        }
        let request = escalation.request();
        let raised_at = escalation.raised_at().max(request.requested_at.minus(CLOCK_SKEW));
        let wait = if request.is_covered_call() { MACHINE_DEADLINE } else { wait_of(escalation, after) };
        Self { at: raised_at.plus(wait), is_reopening: false }
    }
}

/// Whether the machine has had its time. This goes by our own clock, since a writer's may be behind.
pub fn is_overdue(escalation: &KnownEscalation, after: Duration, view: &View, now: Timestamp) -> bool {
    escalation.heard_at.elapsed() >= wait_of(escalation, after) || reopened_at(escalation, view, now).is_some()
}

/// When a human or the machine answered it, if either has.
pub fn answered_at(escalation: &KnownEscalation, view: &View) -> Option<Timestamp> {
    match view.closed(escalation)? {
        Closed::ByMachine(decision) => Some(decision.decided_at),
        Closed::ByHuman { answer, grant } => answer.map(|it| it.decided_at).or(grant.map(|it| it.decided_at)),
    }
}

fn wait_of(escalation: &KnownEscalation, after: Duration) -> Duration {
    if escalation.request().is_for_a_call() { AFTER_FOR_CALLS } else { after }
}

/// When its decision was undone, or its answer withdrawn.
fn reopened_at(escalation: &KnownEscalation, view: &View, now: Timestamp) -> Option<Timestamp> {
    let request = escalation.request();
    let undone = view.decisions.by_id().get(&escalation.id).and_then(|decision| decision.reopened_at);
    let withdrawal = closing_answer(request, &view.circumstances(request.into(), now))
        .filter(|answer| answer.outcome == AnswerOutcome::Withdrawn && !answer.is_dismissal());
    undone.max(withdrawal.map(|it| it.decided_at))
}
