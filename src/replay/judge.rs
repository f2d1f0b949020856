//! The second pass: time moves forward, the table fills, and each proposal meets the table of its moment.

use super::events::{self, Event};
use super::history::{Escalation, History};
use super::input::SpooledProposal;
use super::loss::Loss;
use super::progress::ProgressMeter;
use super::score::{Assessment, Mark};
use super::tally::{Field, Mistake, Tally};
use super::{ReplayError, Rows};
use crate::authority::Circumstances;
use crate::contract::{CapabilityRequest, Digest, Id, Proposal, Timestamp};
use crate::decision::{Outcome, decide};
use crate::evidence::{Answers, Evidence};
use crate::matcher::repeat_latest;

pub(super) fn judge_all(history: &History, field: &mut Field, rows: &mut Rows) -> Result<(), ReplayError> {
    let input = &history.input;
    let total = input.proposals.len() + input.resolutions.len() + history.unproposed.len();
    let mut progress = ProgressMeter::new("replaying".into(), Some(total));
    let mut judge = Judge { history, answers: Answers::default() };
    events::each(history, |event| {
        progress.step();
        match event {
            Event::Resolved(record) => record.apply_to(&mut judge.answers),
            Event::Proposed { index, proposed, proposal, first } => {
                judge.proposed(index, proposed, &proposal, field, rows)?;
                if let Some(question) = first {
                    let loss = history.losses.of_request(input, proposed.request, proposed.requested_at);
                    let occasion = Occasion { escalation: proposed.escalation, at: proposed.at, loss };
                    judge.yardstick(&proposal.request, question, occasion, &mut field.yardstick)?;
                }
            }
            Event::Unproposed { unproposed, escalation, request, question } => {
                let loss = history.losses.of_request(input, unproposed.request, unproposed.at);
                let occasion = Occasion { escalation, at: unproposed.at, loss };
                judge.yardstick(&request, question, occasion, &mut field.yardstick)?;
            }
        }
        Ok(())
    })
}

#[derive(Clone, Copy)]
struct Occasion {
    escalation: Escalation,
    at: Timestamp,
    loss: Option<Loss>,
}

struct Judge<'a> {
    history: &'a History,
    answers: Answers,
}

impl Judge<'_> {
    fn proposed(
        &self,
        index: usize,
        proposed: &SpooledProposal,
        proposal: &Proposal,
        field: &mut Field,
        rows: &mut Rows,
    ) -> Result<(), ReplayError> {
        let (history, escalation) = (self.history, proposed.escalation);
        let loss = history.losses.of_proposal(&history.input, proposed);
        for tally in field.of_matcher(proposed.matcher) {
            let assessment = self.judge(proposal, Occasion { escalation, at: proposed.at, loss }, tally)?;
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
            rows.write(proposed, proposal, &assessment, history.human(escalation)).map_err(ReplayError::Rows)?;
        }
        Ok(())
    }

    fn yardstick(
        &self,
        request: &CapabilityRequest,
        question: Digest,
        occasion: Occasion,
        tally: &mut Tally,
    ) -> Result<(), ReplayError> {
        if let Some(loss) = occasion.loss {
            tally.count(occasion.escalation, occasion.at, &Assessment::Lost(loss));
        } else if let Some(proposal) =
            repeat_latest(request, question, &Evidence::new(&self.answers, tally.rules.keys.as_deref()))
        {
            self.judge(&proposal, occasion, tally)?;
        }
        Ok(())
    }

    fn judge(&self, proposal: &Proposal, occasion: Occasion, tally: &mut Tally) -> Result<Assessment, ReplayError> {
        let Occasion { escalation, at, loss } = occasion;
        let earlier = tally.mark(escalation);
        let assessment = match loss {
            Some(loss) => Assessment::Lost(loss),
            None => {
                let circumstances = Circumstances::new(&self.answers, tally.rules, at);
                let mut verdict =
                    decide(proposal, &Circumstances { earlier_grants: &[&tally.grants], ..circumstances });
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
        tally.count(escalation, at, &assessment);
        Ok(assessment)
    }
}
