//! The requests that this replica has put to owners, and has not read back yet. Without them, calls that arrive
//! together would each find room under the limit on waiting requests.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use precedent::contract::{CapabilityRequest, EscalationId, Parties, PartiesId};
use precedent::gate::{CallLog, MACHINE_DEADLINE};

#[derive(Default)]
pub(super) struct UnreadRequests(Mutex<Vec<Unread>>);

struct Unread {
    id: EscalationId,
    parties: PartiesId,
    raised_at: Instant,
}

impl UnreadRequests {
    pub fn add(&self, requests: &[CapabilityRequest]) {
        let mut unread = self.lock();
        for request in requests.iter().filter(|request| !request.is_covered_call()) {
            let id = request.escalation_id();
            if !unread.iter().any(|it| it.id == id) {
                unread.push(Unread { id, parties: Parties::from(request).id(), raised_at: Instant::now() });
            }
        }
    }

    /// One that could not be written is never read, so each counts only for a while.
    pub fn count(&self, parties: Parties, log: &CallLog) -> usize {
        let mut unread = self.lock();
        unread.retain(|it| !log.has_case(it.id) && it.raised_at.elapsed() < MACHINE_DEADLINE);
        if unread.is_empty() {
            return 0;
        }
        let parties = parties.id();
        unread.iter().filter(|it| it.parties == parties).count()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Unread>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
