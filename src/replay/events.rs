//! The history as one sequence in time order, read and parsed on a second thread while the first decides.

use std::iter::Peekable;
use std::slice;
use std::sync::mpsc::sync_channel;

use super::ReplayError;
use super::history::{Escalation, History, Unproposed};
use super::input::{Resolution, SpooledProposal};
use crate::contract::{CapabilityRequest, Digest, Proposal};
use crate::evidence::Entry;
use crate::files::Saved;

const BATCH: usize = 128;
const BATCHES_AHEAD: usize = 8;

pub(super) enum Event<'a> {
    /// A record of the resolved topic takes effect.
    Resolved(Saved<Entry>),
    /// A matcher proposes. The first proposal of each escalation comes with the digest of its question.
    Proposed { index: usize, proposed: &'a SpooledProposal, proposal: Proposal, first: Option<Digest> },
    /// An escalation that no matcher spoke to is raised, or is about to be answered.
    Unproposed { unproposed: &'a Unproposed, escalation: Escalation, request: CapabilityRequest, question: Digest },
}

/// Hands `visit` every event, in order.
pub(super) fn each<'a>(
    history: &'a History,
    mut visit: impl FnMut(Event<'a>) -> Result<(), ReplayError>,
) -> Result<(), ReplayError> {
    let (sender, receiver) = sync_channel(BATCHES_AHEAD);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut events = Events::new(history);
            loop {
                let batch: Result<Vec<_>, _> = events.by_ref().take(BATCH).collect();
                if batch.as_ref().is_ok_and(Vec::is_empty) || sender.send(batch).is_err() {
                    break;
                }
            }
        });
        receiver.into_iter().try_for_each(|batch| batch?.into_iter().try_for_each(&mut visit))
    })
}

struct Events<'a> {
    history: &'a History,
    resolutions: Peekable<slice::Iter<'a, Resolution>>,
    next_proposal: usize,
    next_unproposed: usize,
    escalations_seen: usize,
}

impl<'a> Events<'a> {
    fn new(history: &'a History) -> Self {
        let resolutions = history.input.resolutions.iter().peekable();
        Self { history, resolutions, next_proposal: 0, next_unproposed: 0, escalations_seen: 0 }
    }

    fn proposed(&mut self, proposed: &'a SpooledProposal) -> Result<Event<'a>, ReplayError> {
        let index = self.next_proposal;
        let proposal = self.history.input.spool.proposal(proposed.span)?.content;
        let first = (proposed.escalation == self.escalations_seen).then(|| proposal.request.key_digest());
        self.next_proposal += 1;
        self.escalations_seen += usize::from(first.is_some());
        Ok(Event::Proposed { index, proposed, proposal, first })
    }

    fn unproposed(&mut self, unproposed: &'a Unproposed) -> Result<Event<'a>, ReplayError> {
        let escalation = self.history.proposed_escalations() + self.next_unproposed;
        let request = self.history.request(escalation)?;
        self.next_unproposed += 1;
        Ok(Event::Unproposed { unproposed, escalation, question: request.key_digest(), request })
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Result<Event<'a>, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        let History { input, unproposed, .. } = self.history;
        let (proposed, unproposed) = (input.proposals.get(self.next_proposal), unproposed.get(self.next_unproposed));
        let now = proposed.map(|it| it.at).into_iter().chain(unproposed.map(|it| it.at)).min()?;
        // Strictly before: an answer of this very millisecond may be the one being predicted.
        if let Some(resolution) = self.resolutions.next_if(|resolution| resolution.effective < now) {
            return Some(input.spool.entry(resolution.span).map(Event::Resolved));
        }
        match proposed.filter(|proposed| proposed.at == now) {
            Some(proposed) => Some(self.proposed(proposed)),
            None => unproposed.map(|unproposed| self.unproposed(unproposed)),
        }
    }
}
