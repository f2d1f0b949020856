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

/// The waiting calls that a form answers, and the rest.
pub struct Sharing<'a> {
    answered: Vec<Row<'a>>,
    others: Vec<Row<'a>>,
}

impl Sharing<'_> {
    /// One "no" ends a call. So its other parts can stay open for the calls that need them too.
    pub fn can_leave_open(&self, part: &KnownEscalation) -> bool {
        self.others.iter().any(|row| row.has(part))
            && self.answered.iter().any(|row| row.has(part))
            && self.answered.iter().all(|row| ask_of(row.first.request()) != ask_of(part.request()))
    }

    /// How many other calls a "no" to these requests ends.
    pub fn others_needing(&self, refused: &[&KnownEscalation]) -> usize {
        self.others.iter().filter(|row| refused.iter().any(|part| row.has(part))).count()
    }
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

    /// A form that names no call is for single requests.
    pub fn sharing(&self, calls: &[Digest]) -> Sharing<'a> {
        let is_answered = |row: &Row| if calls.is_empty() { row.parts.len() == 1 } else { is_named(row, calls) };
        let (answered, others) = self.waiting_calls().into_iter().partition(is_answered);
        Sharing { answered, others }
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
