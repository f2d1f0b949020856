//! The input in time order, with each escalation matched to its human's answer.

use std::time::Duration;

use foldhash::HashMap;

use super::ReplayError;
use super::input::{Input, Request, Said};
use super::loss::Losses;
use crate::contract::{Answer, Timestamp};
use crate::evidence::Entry;

/// An escalation, numbered.
pub(super) type Escalation = usize;

pub(super) struct History {
    /// Its proposals and resolutions are in time order, and `said` is by request and then time.
    pub input: Input,
    /// The human's answer to each escalation that has a proposal.
    humans: Vec<Option<usize>>,
    /// Escalations that no matcher spoke to, known only by their answers, in time order.
    pub unproposed: Vec<Said>,
    pub losses: Losses,
    pub window: Duration,
}

impl History {
    pub fn new(mut input: Input, window: Duration) -> Self {
        input.close();
        input.proposals.sort_by_key(|proposed| (proposed.at, proposed.order));
        input.resolutions.sort_by_key(|resolution| resolution.effective);
        // Answers given in one millisecond are one answer, and a refusal if any of them is.
        input.said.sort_unstable_by_key(|said| (said.request, said.decided_at, said.approved));
        input.said.dedup_by_key(|said| (said.request, said.decided_at));

        let answer_to = |(request, requested_at): (Request, Timestamp)| {
            first_said(&input.said, request, requested_at, requested_at.plus(window))
        };
        let mut numbers = HashMap::default();
        let mut humans = Vec::new();
        for proposed in &mut input.proposals {
            proposed.escalation =
                *numbers.entry((proposed.request, proposed.requested_at)).or_insert_with_key(|&asking| {
                    humans.push(answer_to(asking));
                    humans.len() - 1
                });
        }

        let mut unclaimed: Vec<_> = input.said.iter().map(|said| input.period.holds(said.decided_at)).collect();
        for index in humans.iter().copied().chain(input.outside.iter().copied().map(answer_to)).flatten() {
            unclaimed.get_mut(index).into_iter().for_each(|unclaimed| *unclaimed = false);
        }
        let mut unproposed: Vec<_> =
            input.said.iter().zip(unclaimed).filter_map(|(said, unclaimed)| unclaimed.then_some(*said)).collect();
        unproposed.sort_by_key(|said| said.decided_at);

        let losses = Losses::find(&input);
        Self { input, humans, unproposed, losses, window }
    }

    /// How many escalations have a proposal. Those of [`Self::unproposed`] are numbered from here.
    pub fn proposed_escalations(&self) -> usize {
        self.humans.len()
    }

    pub fn escalations(&self) -> u64 {
        (self.humans.len() + self.unproposed.len()) as u64
    }

    /// What the human said to an escalation.
    pub fn human(&self, escalation: Escalation) -> Option<Said> {
        match escalation.checked_sub(self.humans.len()) {
            Some(unproposed) => self.unproposed.get(unproposed).copied(),
            None => self.input.said.get((*self.humans.get(escalation)?)?).copied(),
        }
    }

    /// What a human said to a request id at this very time.
    pub fn said_at(&self, request: Request, at: Timestamp) -> Option<Said> {
        self.input.said.get(first_said(&self.input.said, request, at, at)?).copied()
    }

    /// The whole of an answer.
    pub fn answer(&self, said: Said) -> Result<Answer, ReplayError> {
        match self.input.spool.entry(said.span)?.content {
            Entry::Answer(answer) => Ok(answer),
            Entry::Deleted | Entry::Unreadable(_) => Err(ReplayError::Spool(std::io::ErrorKind::InvalidData.into())),
        }
    }

    /// The times of the first and last escalations.
    pub fn span(&self) -> Option<(Timestamp, Timestamp)> {
        let times = || {
            let asked = self.input.proposals.iter().map(|proposed| proposed.requested_at);
            asked.chain(self.unproposed.iter().map(|said| said.decided_at))
        };
        times().min().zip(times().max())
    }
}

fn first_said(said: &[Said], request: Request, from: Timestamp, to: Timestamp) -> Option<usize> {
    let index = said.partition_point(|said| (said.request, said.decided_at) < (request, from));
    said.get(index).is_some_and(|said| said.request == request && said.decided_at <= to).then_some(index)
}
