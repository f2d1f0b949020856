//! The second pass: time moves forward, the table fills, and each proposal meets the table of its moment.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use precedent::authority::Circumstances;
use precedent::contract::{CapabilityRequest, Id, Proposal};
use precedent::decision::{Outcome, decide};
use precedent::evidence::{Answers, Evidence};
use precedent::matcher::Builtin;

use super::ReplayError;
use super::events::Event;
use super::history::{History, SpooledEntry};
use super::input::SpooledProposal;
use super::progress::ProgressMeter;
use super::rows::UnsortedRows;
use super::score::{Assessment, Mark};
use super::tally::{Mistake, Occasion, Tallies, Tally};

const EVENTS_PER_REPORT: usize = 1024;

/// Replays each sequence from an empty table and new tallies, on as many threads as there are cores, and adds them up.
pub(super) fn replay_all<'a>(
    history: &History,
    sequences: Vec<Vec<Event>>,
    new_tallies: impl Fn() -> Tallies<'a> + Sync,
    rows: Option<&UnsortedRows>,
) -> Result<Tallies<'a>, ReplayError> {
    let progress = Mutex::new(ProgressMeter::new("replaying".into(), Some(sequences.iter().map(Vec::len).sum())));
    let (waiting, total) = (Mutex::new(sequences.into_iter()), Mutex::new(new_tallies()));
    let work = || {
        for sequence in std::iter::from_fn(|| lock(&waiting).next()) {
            let (mut replay, mut tallies) =
                (SequenceReplay { history, rows, answers: Answers::default(), read_ahead: None }, new_tallies());
            for events in sequence.chunks(EVENTS_PER_REPORT) {
                events.iter().try_for_each(|&event| replay.apply(event, &mut tallies))?;
                lock(&progress).advance(events.len());
            }
            lock(&total).add(tallies);
        }
        Ok::<_, ReplayError>(())
    };
    thread::scope(|scope| {
        let workers: Vec<_> =
            (0..thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(total.into_inner().unwrap_or_else(PoisonError::into_inner))
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

struct SequenceReplay<'a> {
    history: &'a History,
    rows: Option<&'a UnsortedRows>,
    answers: Answers,
    /// An answer that was read for the request behind it. It mostly takes effect next.
    read_ahead: Option<SpooledEntry>,
}

impl SequenceReplay<'_> {
    fn apply(&mut self, event: Event, tallies: &mut Tallies) -> Result<(), ReplayError> {
        let History { input, losses, .. } = self.history;
        match event {
            Event::Resolved(resolution) => {
                let known = self.read_ahead.take().filter(|(span, _)| *span == resolution.span).map(|(_, it)| Ok(it));
                known.unwrap_or_else(|| input.spool.entry(resolution.span))?.apply_to(&mut self.answers);
            }
            Event::Proposed(index, proposed) => {
                let proposal = input.spool.proposal(proposed.span)?.content;
                self.score_proposal(index, proposed, &proposal, tallies)?;
                if self.history.is_first(proposed) {
                    let loss = losses.of_request(input, proposed.request, proposed.requested_at);
                    let SpooledProposal { escalation, at, .. } = *proposed;
                    let occasion = Occasion { number: escalation, escalation, at, loss };
                    self.score_yardstick(&proposal.request, occasion, &mut tallies.yardstick)?;
                }
            }
            Event::Unproposed(escalation, unproposed) => {
                let loss = losses.of_request(input, unproposed.request, unproposed.at);
                let occasion = Occasion { number: escalation, escalation, at: unproposed.at, loss };
                let (request, answer) = self.history.request(escalation)?;
                self.read_ahead = answer;
                self.score_yardstick(&request, occasion, &mut tallies.yardstick)?;
            }
        }
        Ok(())
    }

    fn score_proposal(
        &self,
        index: usize,
        proposed: &SpooledProposal,
        proposal: &Proposal,
        tallies: &mut Tallies,
    ) -> Result<(), ReplayError> {
        let (history, escalation) = (self.history, proposed.escalation);
        let loss = history.losses.of_proposal(&history.input, proposed);
        for tally in tallies.of_matcher(proposed.matcher) {
            let assessment =
                self.decide_and_score(proposal, Occasion { number: index, escalation, at: proposed.at, loss }, tally)?;
            if !tally.reported {
                continue;
            }
            if let Assessment::Judged(_, Some(mark)) = assessment
                && mark.score.is_error()
            {
                let namespace_id = &proposal.request.namespace_id;
                let evidence = Evidence::new(&self.answers, tally.rules.keys.as_deref());
                let answered_at = |id: &Id| Some(evidence.standing(namespace_id, id).answer()?.decided_at);
                let cited = proposal.cited_request_ids.iter().map(answered_at);
                tally.mistakes.push(Mistake::new(index, escalation, mark, cited));
            }
            if let Some(rows) = self.rows {
                rows.add(index, proposed, proposal, &assessment, history.human(escalation))?;
            }
        }
        Ok(())
    }

    fn score_yardstick(
        &self,
        request: &CapabilityRequest,
        occasion: Occasion,
        tally: &mut Tally,
    ) -> Result<(), ReplayError> {
        if let Some(loss) = occasion.loss {
            tally.count(occasion, &Assessment::Lost(loss));
        } else if let Some(proposal) = Builtin::Exact.propose(request, &self.answers, tally.rules) {
            self.decide_and_score(&proposal, occasion, tally)?;
        }
        Ok(())
    }

    fn decide_and_score(
        &self,
        proposal: &Proposal,
        occasion: Occasion,
        tally: &mut Tally,
    ) -> Result<Assessment, ReplayError> {
        let Occasion { escalation, at, loss, .. } = occasion;
        let earlier = tally.mark(escalation);
        let assessment = match loss {
            Some(loss) => Assessment::Lost(loss),
            None => {
                let mut circumstances = Circumstances::new(&self.answers, tally.rules, at);
                circumstances.earlier_grants = Some(&tally.grants);
                let mut verdict = decide(proposal, &circumstances);
                // The question is whether a shadow matcher may be enforced, so it is judged as if it were.
                if let Outcome::Shadowed(would_be) = verdict.outcome {
                    verdict.outcome = *would_be;
                }
                if earlier.is_some_and(|mark| !mark.sampled) {
                    verdict.mark_duplicate();
                }
                let mark = Mark::of(&verdict, &proposal.request.owner, self.history.human(escalation), self.history)?;
                Assessment::Judged(verdict, mark.filter(|_| earlier.is_none()))
            }
        };
        tally.count(occasion, &assessment);
        Ok(assessment)
    }
}
