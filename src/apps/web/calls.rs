//! Answering calls that may share parts: which requests go on a page together, and what a "no" leaves open.

use std::collections::HashSet;

use precedent::contract::{Digest, EscalationId};

use super::inbox::{MOST_AT_ONCE, Row, ask_of, rows_of};
use super::view::ReviewerView;
use crate::infra::view::KnownEscalation;

/// What is answered together.
#[derive(Default)]
pub struct Picked {
    pub requests: Vec<EscalationId>,
    /// The calls that those are the parts of.
    pub calls: Vec<Digest>,
}

/// What a "no" means for the waiting calls that share its parts.
#[derive(Default)]
pub struct OtherCalls<'a> {
    /// How many of them it ends.
    pub ended: usize,
    /// Their other parts, which no call needs any more.
    pub needless: Vec<&'a KnownEscalation>,
    /// The parts that it need not close, and that the calls which go on need.
    pub left_open: Vec<EscalationId>,
}

impl<'a> ReviewerView<'a> {
    /// All that these calls wait for, and these requests, each with the smallest call that it is a part of.
    pub fn picked(&self, requests: &[EscalationId], calls: &[Digest]) -> Picked {
        let waiting = self.waiting_calls();
        let (mut rows, mut alone) = (Vec::from_iter(waiting.iter().filter(|row| is_named(row, calls))), Vec::new());
        for named in requests.iter().take(MOST_AT_ONCE).filter_map(|&id| self.escalation(id)) {
            let with_it = waiting.iter().filter(|row| row.has(named));
            match with_it.min_by_key(|row| row.parts.len()).filter(|_| self.is_waiting(named)) {
                Some(row) => rows.push(row),
                None => alone.push(named),
            }
        }
        let parts = rows.iter().flat_map(|row| [&row.first].into_iter().chain(&row.parts)).copied();
        let mut asks = HashSet::new();
        let distinct = alone.into_iter().chain(parts).filter(|it| asks.insert(ask_of(it.request())));
        Picked {
            requests: distinct.take(MOST_AT_ONCE).map(|it| it.id).collect(),
            calls: rows.iter().filter_map(|row| row.calls.first().copied()).take(MOST_AT_ONCE).collect(),
        }
    }

    /// `refused` are the requests that are answered, each with whether its refusal is remembered.
    pub fn other_calls(&self, refused: &[(&KnownEscalation, bool)], calls: &[Digest]) -> OtherCalls<'a> {
        // A form that names no call is for single requests.
        let is_answered = |row: &Row| if calls.is_empty() { row.parts.len() == 1 } else { is_named(row, calls) };
        let (answered, others): (Vec<_>, Vec<_>) = self.waiting_calls().into_iter().partition(is_answered);
        // One "no" ends a call, so only its first part must be closed.
        let can_stay_open = |part: &KnownEscalation| {
            answered.iter().any(|row| row.has(part))
                && answered.iter().all(|row| ask_of(row.first.request()) != ask_of(part.request()))
        };
        let (mut closed, mut optional) = (Vec::new(), Vec::new());
        for (place, &(part, is_remembered)) in refused.iter().enumerate() {
            if place > 0 && !is_remembered && can_stay_open(part) { optional.push(part) } else { closed.push(part) }
        }
        let (ended, going_on): (Vec<_>, Vec<_>) = others.iter().partition(|row| closed.iter().any(|it| row.has(it)));
        let is_needed = |part: &&KnownEscalation| going_on.iter().any(|row| row.has(part));
        let mut asks = HashSet::<_>::from_iter(refused.iter().map(|(part, _)| ask_of(part.request())));
        let rest = ended.iter().flat_map(|row| &row.parts).copied().filter(|it| asks.insert(ask_of(it.request())));
        OtherCalls {
            ended: ended.len(),
            needless: rest.filter(|part| !is_needed(part)).collect(),
            left_open: optional.into_iter().filter(is_needed).map(|part| part.id).collect(),
        }
    }

    /// Whether several calls that wait need this.
    pub fn is_shared(&self, escalation: &KnownEscalation) -> bool {
        escalation.calls.iter().filter(|part| !self.state.has_call_ended(part.of)).count() > 1
    }

    /// Whether an agent has stopped to wait for the answer to this.
    pub fn is_awaited(&self, escalation: &KnownEscalation) -> bool {
        escalation.calls.iter().any(|part| part.waits_until > Some(self.now) && !self.state.has_call_ended(part.of))
    }

    fn waiting_calls(&self) -> Vec<Row<'a>> {
        let mut rows = rows_of(self.waiting().filter(|it| !it.calls.is_empty()), self.state, self.now);
        rows.retain(|row| !row.calls.is_empty());
        rows
    }
}

fn is_named(row: &Row, calls: &[Digest]) -> bool {
    row.calls.iter().any(|call| calls.contains(call))
}
