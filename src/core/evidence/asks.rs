//! The approvals that ask the service for a grant, found without unpacking any row.

use super::ids::Fingerprint;
use super::{Changes, Subject};
use crate::contract::{Answer, EscalationId, Parties, PartiesId, Timestamp};

/// A row that asks for a grant. Whether it stands, and may be believed, is still to be judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GrantAsk {
    /// When the answer was given.
    pub decided_at: Timestamp,
    /// The escalation that it wants a grant for.
    pub escalation: EscalationId,
    /// The answer's parties.
    pub parties: PartiesId,
    pub(super) request: Fingerprint,
    /// Its parties, and its owner.
    subjects: [Subject; 2],
}

impl GrantAsk {
    /// The ask that an answer makes, if any. `request` is the fingerprint of its request id.
    pub(super) fn of(answer: &Answer, request: Fingerprint) -> Option<Self> {
        let escalation = answer.asks_grant_for()?;
        let parties = Parties::from(&answer.key);
        let subjects = [Subject::parties(parties), Subject::party(parties.owner)];
        Some(Self { decided_at: answer.decided_at, escalation, parties: parties.id(), request, subjects })
    }

    /// Whether `changes` may have altered what comes of it.
    pub fn is_touched_by(&self, changes: &Changes) -> bool {
        changes.touch(&[Subject::shorten(self.request)]) || changes.touch(&self.subjects)
    }
}
