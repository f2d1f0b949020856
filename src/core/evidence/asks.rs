//! The approvals that ask the service for a grant, found without unpacking any row.

use super::indexing::Indexing;
use super::row::Fingerprint;
use super::{Answers, Changes, Slot, Subject};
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
    /// Whether `changes` may have altered what comes of it.
    pub fn is_touched_by(&self, changes: &Changes) -> bool {
        changes.touch(&[Subject::shorten(self.request)]) || changes.touch(&self.subjects)
    }
}

impl Answers {
    /// The asks of the answers given after `since`, newest first.
    pub fn grant_asks(&self, since: Timestamp) -> impl Iterator<Item = GrantAsk> {
        self.grant_asks.iter().rev().map(|(ask, _)| *ask).take_while(move |ask| ask.decided_at > since)
    }

    pub(super) fn index_grant_ask(&mut self, slot: Slot, answer: &Answer, indexing: Indexing) {
        let Some(escalation) = answer.asks_grant_for() else { return };
        let (parties, request) = (Parties::from(&answer.key), self.row(slot).request);
        let subjects = [Subject::parties(parties), Subject::party(parties.owner)];
        let member =
            (GrantAsk { decided_at: answer.decided_at, escalation, parties: parties.id(), request, subjects }, slot);
        indexing.in_set(&mut self.grant_asks, member);
    }
}
