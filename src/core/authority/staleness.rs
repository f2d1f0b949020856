//! When a request can no longer be granted.

use super::{Circumstances, is_dated_ahead};
use crate::contract::{CapabilityRequest, Timestamp};

/// Why a request is not one to grant now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stale {
    /// It is older than [`super::Rules::max_request_age`].
    TooOld,
    /// It is dated further ahead than [`super::CLOCK_SKEW`]. This alone passes with time.
    DatedAhead,
    /// The ledger has dropped decisions of its age, so it may have been decided already.
    Forgotten,
    /// It asked for access only until this time.
    Ended(Timestamp),
}

/// Why a request is stale, if it is.
pub fn staleness(request: &CapabilityRequest, circumstances: &Circumstances) -> Option<Stale> {
    let requested_at = request.requested_at;
    if requested_at < circumstances.rules.fresh_from(circumstances.now) {
        Some(Stale::TooOld)
    } else if is_dated_ahead(requested_at, circumstances.now) {
        Some(Stale::DatedAhead)
    } else if requested_at < circumstances.fresh_from() {
        Some(Stale::Forgotten)
    } else {
        ended_at(request, circumstances.now).map(Stale::Ended)
    }
}

/// The end that a request gave itself, if that has passed.
pub(crate) fn ended_at(request: &CapabilityRequest, now: Timestamp) -> Option<Timestamp> {
    request.constraints.as_ref()?.window.expires_at().filter(|&end| end <= now)
}

impl Circumstances<'_> {
    /// The earliest `requestedAt` that is inside the staleness window, and whose decision the ledger would still have.
    pub fn fresh_from(&self) -> Timestamp {
        let remembered_from = self.forgotten_until.map_or(Timestamp::MIN, |until| until.plus(Timestamp::TICK));
        self.rules.fresh_from(self.now).max(remembered_from)
    }
}
