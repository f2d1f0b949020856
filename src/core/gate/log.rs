//! What all the gate's replicas have asked for and spent.

use super::cases::{Case, Cases};
use super::spends::{Spend, Spends};
use crate::authority::is_dated_ahead;
use crate::contract::{CapabilityRequest, EscalationId, Timestamp};

/// The requests topic and the spends topic, as a gate needs them. They may be read in any order with each other.
#[derive(Default)]
pub struct CallLog {
    pub(super) cases: Cases,
    pub(super) spends: Spends,
    /// The latest date on any of the gate's requests.
    last_requested_at: Option<Timestamp>,
}

impl CallLog {
    /// Applies a record of the requests topic. Only a gate's request that may still be spent is kept.
    pub fn apply_request(&mut self, request: CapabilityRequest, now: Timestamp) {
        if request.is_for_a_call() {
            if !is_dated_ahead(request.requested_at, now) {
                self.last_requested_at = self.last_requested_at.max(Some(request.requested_at));
            }
            let case = Case::new(request);
            if case.ends_at() > now && !self.spends.is_spent(case.id) {
                self.cases.insert(case);
            }
        }
    }

    /// Applies a record of the spends topic. `None` is one that can't be read.
    pub fn apply_spend(&mut self, offset: i64, spend: Option<Spend>) {
        let Some(spend) = spend else { return self.spends.apply_unreadable(offset) };
        for spent in self.spends.apply(offset, spend) {
            self.cases.remove(spent);
        }
    }

    /// Whether the request of this escalation has been read, and its grant is unspent.
    pub fn has_case(&self, id: EscalationId) -> bool {
        self.cases.contains(id)
    }

    /// Gives up the grant of every request so far, whichever clock dated it, since any of them may have been spent.
    pub(super) fn mark(&self, now: Timestamp) -> Spend {
        self.spends.mark(self.last_requested_at.map_or(now, |last| now.max(last.plus(Timestamp::TICK))))
    }

    /// Makes ready to read the requests topic from its start.
    pub fn clear_requests(&mut self) {
        self.cases = Cases::default();
    }

    /// Makes ready to read the spends topic from its start.
    pub fn clear_spends(&mut self) {
        self.spends = Spends::default();
    }

    /// Frees what has run out.
    pub fn prune(&mut self, now: Timestamp) {
        self.cases.prune(now);
        self.spends.prune(now);
    }
}
