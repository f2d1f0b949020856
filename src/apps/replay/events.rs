//! The history as sequences in time order, each of which can be replayed without the others.

use std::cmp::Reverse;

use super::history::{Escalation, History, Unproposed};
use super::input::{Resolution, SpooledProposal};
use super::related::{Node, RelatedRecords};

/// Small groups share a sequence. With this many, the table of one mostly fits in a core's cache.
const MOST_SEQUENCES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Event<'a> {
    /// A record of the resolved topic takes effect.
    Resolved(&'a Resolution),
    /// A matcher proposes. The number is its place among all proposals.
    Proposed(usize, &'a SpooledProposal),
    /// An escalation that no matcher spoke to is raised, or is about to be answered.
    Unproposed(Escalation, &'a Unproposed),
}

/// The longest comes first.
pub(super) fn sequences<'a>(history: &'a History, mut related: RelatedRecords) -> Vec<Vec<Event<'a>>> {
    // An unreadable answer may be anyone's.
    let count = if history.input.unreadable_answers > 0 { 1 } else { MOST_SEQUENCES };
    let mut sequences = vec![Vec::new(); count];
    for event in in_time_order(history) {
        if let Some(sequence) = sequences.get_mut(related.root(event.node()) % count) {
            sequence.push(event);
        }
    }
    sequences.retain(|sequence| !sequence.is_empty());
    sequences.sort_by_key(|sequence| Reverse(sequence.len()));
    sequences
}

/// It ends with the last escalation, since no later answer is evidence.
fn in_time_order(history: &History) -> impl Iterator<Item = Event<'_>> {
    let mut resolutions = history.input.resolutions.iter().peekable();
    let mut proposals = history.input.proposals.iter().enumerate().peekable();
    let mut unproposed = (history.proposed_escalations()..).zip(&history.unproposed).peekable();
    std::iter::from_fn(move || {
        let now =
            proposals.peek().map(|(_, it)| it.at).into_iter().chain(unproposed.peek().map(|(_, it)| it.at)).min()?;
        // Strictly before: an answer of this very millisecond may be the one being predicted.
        let resolved = resolutions.next_if(|resolution| resolution.effective < now).map(Event::Resolved);
        resolved
            .or_else(|| proposals.next_if(|(_, it)| it.at == now).map(|(index, it)| Event::Proposed(index, it)))
            .or_else(|| unproposed.next().map(|(escalation, it)| Event::Unproposed(escalation, it)))
    })
}

impl Event<'_> {
    fn node(self) -> Node {
        match self {
            Self::Resolved(resolution) => resolution.node,
            Self::Proposed(_, proposed) => proposed.request,
            Self::Unproposed(_, unproposed) => unproposed.request,
        }
    }
}
