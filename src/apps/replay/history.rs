//! The input in time order, with each escalation matched to its human's answer.

use std::ops::Range;
use std::time::Duration;

use foldhash::HashMap;
use precedent::contract::{Answer, CapabilityRequest, Timestamp};
use precedent::engine::Span;
use precedent::evidence::Entry;

use super::input::{Asked, HumanAnswer, Input, Request, SpooledProposal};
use super::loss::Losses;
use super::{ReplayError, yardstick};
use crate::infra::fault::Fault;
use crate::infra::files::Saved;

/// An escalation, numbered.
pub(super) type Escalation = usize;

/// A record of the resolved topic, and where the spool has it.
pub(super) type SpooledEntry = (Span, Saved<Entry>);

/// An escalation that no matcher spoke to.
pub(super) struct Unproposed {
    /// When it was asked, or else answered.
    pub at: Timestamp,
    pub request: Request,
    /// Its bare request. Without one, it is known only by its answer.
    asked: Option<Span>,
    /// Its place in [`Input::human_answers`].
    human: Option<usize>,
}

pub(super) struct History {
    /// Its proposals and resolutions are in time order, and `human_answers` is by request and then time.
    pub input: Input,
    /// The human's answer to each escalation that has a proposal.
    humans: Vec<Option<usize>>,
    /// The first proposal of each of those.
    first_proposals: Vec<Span>,
    /// In time order.
    pub unproposed: Vec<Unproposed>,
    pub losses: Losses,
    pub window: Duration,
}

impl History {
    pub fn new(mut input: Input, window: Duration) -> Self {
        input.sort();
        // Answers given in one millisecond are one answer, and a refusal if any of them is.
        input.human_answers.sort_by_key(|said| (said.request, said.decided_at, said.approved));
        input.human_answers.dedup_by_key(|said| (said.request, said.decided_at));

        // Searching all the answers for each escalation would miss the cache at every step.
        let mut places: HashMap<Request, Range<usize>> = HashMap::default();
        for (place, said) in input.human_answers.iter().enumerate() {
            places.entry(said.request).or_insert(place..place).end += 1;
        }
        let answer_to = |(request, requested_at): (Request, Timestamp)| {
            let places = places.get(&request)?;
            let said = input.human_answers.get(places.clone())?;
            Some(places.start + first_said(said, request, requested_at, requested_at.plus(window))?)
        };
        let mut numbers = HashMap::default();
        let (mut humans, mut first_proposals) = (Vec::new(), Vec::new());
        for proposed in &mut input.proposals {
            proposed.escalation =
                *numbers.entry((proposed.request, proposed.requested_at)).or_insert_with_key(|&asking| {
                    humans.push(answer_to(asking));
                    first_proposals.push(proposed.span);
                    humans.len() - 1
                });
        }

        let bare = input.asked.iter().filter(|asked| !numbers.contains_key(&(asked.request, asked.at)));
        let mut unproposed: Vec<_> = bare
            .map(|&Asked { at, request, span, .. }| Unproposed {
                at,
                request,
                asked: Some(span),
                human: answer_to((request, at)),
            })
            .collect();
        let mut unclaimed: Vec<_> =
            input.human_answers.iter().map(|said| input.period.holds(said.decided_at)).collect();
        let claimed = humans.iter().copied().chain(unproposed.iter().map(|unproposed| unproposed.human));
        for index in claimed.chain(input.outside.iter().copied().map(answer_to)).flatten() {
            if let Some(is_unclaimed) = unclaimed.get_mut(index) {
                *is_unclaimed = false;
            }
        }
        for (index, (said, _)) in
            input.human_answers.iter().zip(unclaimed).enumerate().filter(|(_, (_, unclaimed))| *unclaimed)
        {
            unproposed.push(Unproposed { at: said.decided_at, request: said.request, asked: None, human: Some(index) });
        }
        // Ties go by the input, since how requests are numbered depends on the readers' timing.
        let answered =
            |it: &Unproposed| input.human_answers.get(it.human.filter(|_| it.asked.is_none())?).map(|it| it.span.start);
        unproposed.sort_by_key(|unproposed| (unproposed.at, answered(unproposed)));

        let losses = Losses::find(&input);
        Self { input, humans, first_proposals, unproposed, losses, window }
    }

    /// How many escalations have a proposal. Those of [`Self::unproposed`] are numbered from here.
    pub fn proposed_escalations(&self) -> usize {
        self.humans.len()
    }

    /// Whether no proposal for its escalation comes before it.
    pub fn is_first(&self, proposed: &SpooledProposal) -> bool {
        self.first_proposals.get(proposed.escalation) == Some(&proposed.span)
    }

    pub fn escalations(&self) -> u64 {
        (self.humans.len() + self.unproposed.len()) as u64
    }

    pub fn human(&self, escalation: Escalation) -> Option<HumanAnswer> {
        let index = match escalation.checked_sub(self.humans.len()) {
            Some(unproposed) => self.unproposed.get(unproposed)?.human,
            None => *self.humans.get(escalation)?,
        };
        self.input.human_answers.get(index?).copied()
    }

    /// What an escalation asked, and the record of the answer that this was read from, if it was.
    pub fn request(&self, escalation: Escalation) -> Result<(CapabilityRequest, Option<SpooledEntry>), ReplayError> {
        if let Some(&span) = self.first_proposals.get(escalation) {
            return Ok((self.input.spool.proposal(span)?.content.request, None));
        }
        let asked = self.unproposed.get(escalation - self.humans.len()).and_then(|unproposed| unproposed.asked);
        if let Some(span) = asked {
            return Ok((self.input.spool.request(span)?.content, None));
        }
        let span = self.human(escalation).ok_or_else(damaged)?.span;
        let saved = self.input.spool.entry(span)?;
        let Entry::Answer(answer) = &saved.content else { return Err(damaged()) };
        Ok((yardstick::request_behind(answer), Some((span, saved))))
    }

    /// What a human said to a request id at this very time.
    pub fn said_at(&self, request: Request, at: Timestamp) -> Option<HumanAnswer> {
        self.input.human_answers.get(first_said(&self.input.human_answers, request, at, at)?).copied()
    }

    pub fn answer(&self, said: HumanAnswer) -> Result<Answer, ReplayError> {
        match self.input.spool.entry(said.span)?.content {
            Entry::Answer(answer) => Ok(answer),
            Entry::Deleted | Entry::Unreadable(_) => Err(damaged()),
        }
    }

    /// The times of the first and last escalations.
    pub fn span(&self) -> Option<(Timestamp, Timestamp)> {
        let times = || {
            let asked = self.input.proposals.iter().map(|proposed| proposed.requested_at);
            asked.chain(self.unproposed.iter().map(|unproposed| unproposed.at))
        };
        times().min().zip(times().max())
    }
}

fn damaged() -> ReplayError {
    Fault::Stop("the scratch file under TMPDIR does not hold the answer that was put there".into()).into()
}

fn first_said(said: &[HumanAnswer], request: Request, from: Timestamp, to: Timestamp) -> Option<usize> {
    let index = said.partition_point(|said| (said.request, said.decided_at) < (request, from));
    said.get(index).is_some_and(|said| said.request == request && said.decided_at <= to).then_some(index)
}
