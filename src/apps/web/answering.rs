//! Answering a request, or several at once.

use precedent::authority::Closed;
use precedent::contract::{Address, Answer, Digest, EscalationId};
use precedent::review::{Act, Choice, Effects, Remembered, dismissal, settle};

use super::calls::OtherCalls;
use super::fields::{AnswerForm, Button};
use super::inbox::{MOST_AT_ONCE, repeats_of};
use super::publishing::{Done, Publication, Setback};
use super::tally::Tally;
use super::view::{CaseFile, ReviewerView};
use super::{ReviewApp, form, topics};

/// What a form would publish now, and what would follow.
pub struct Draft<'a> {
    pub act: Act,
    pub effects: Effects<'a>,
    /// For each of the requests.
    pub remembered: Vec<Remembered>,
    /// How many requests under other ids it answers too.
    pub repeats: usize,
    pub calls: OtherCalls<'a>,
    pub tally: Tally,
}

impl Draft<'_> {
    /// Names what a preview shows. Grants come and go all the time, so their number is not part of it.
    pub fn token(&self) -> String {
        let places =
            self.remembered.iter().map(|it| if let Remembered::Place(place) = it { Some(place) } else { None });
        let stopped = Vec::from_iter(self.effects.stopped.iter().map(|it| &it.request_id));
        let undoes =
            [self.tally.ended, self.effects.reopened.len(), self.tally.returning, self.calls.ended].map(|it| it > 0);
        format!("{:.32}", Digest::of_json(&(Vec::from_iter(places), stopped, undoes)))
    }

    /// Whether it does more than to answer what was asked.
    fn needs_preview(&self) -> bool {
        let has_more_answers = self.act.answers.len() > self.remembered.len() + self.repeats;
        has_more_answers
            || self.remembered.iter().any(|it| *it != Remembered::AsAsked)
            || self.calls.ended > 0
            || self.tally.has_losses()
    }
}

impl<'a> ReviewerView<'a> {
    /// The request in a form's URL, and the others that the form names and that still wait.
    pub fn cases_in(&self, id: EscalationId, form: &AnswerForm) -> Option<Vec<CaseFile<'a>>> {
        let others = form.others().take(MOST_AT_ONCE).filter_map(|(other, _)| self.case(other));
        let others = others.filter(|case| case.escalation.id != id && self.is_waiting(case.escalation));
        Some([self.case(id)?].into_iter().chain(others).collect())
    }

    pub fn draft(&self, cases: &[CaseFile], fields: &AnswerForm) -> Result<Draft<'a>, Vec<String>> {
        if cases.len() > 1 && fields.is_for_part() {
            return Err(vec!["A part can be picked of only one request at a time.".into()]);
        }
        let is_for_a_call = cases.iter().any(|case| case.escalation.request().is_for_a_call());
        if is_for_a_call && fields.is_for_part() && fields.choice() == Some(Button::Once) {
            return Err(vec!["A call runs whole or not at all, so a part of it can't be approved once.".into()]);
        }
        let remembered: Result<Vec<_>, _> = cases.iter().map(|case| form::remembered(self, case, fields)).collect();
        let remembered = remembered.map_err(|fault| vec![fault])?;
        let calls = if fields.choice().is_some_and(Button::refuses) {
            let refused = cases.iter().zip(&remembered).map(|(case, it)| (case.escalation, *it != Remembered::Nothing));
            self.other_calls(&Vec::from_iter(refused), &fields.calls())
        } else {
            OtherCalls::default()
        };
        let waiting = Vec::from_iter(self.state.waiting(self.now));
        let (mut act, mut all_repeats) = (Act::default(), 0);
        for (case, remembered) in cases.iter().zip(&remembered) {
            let (proposal, circumstances) = (&case.escalation.proposal, self.circumstances(case.escalation.request()));
            if self.state.closed(case.escalation).is_some() {
                return Err(vec!["This request was decided while you were looking at it.".into()]);
            } else if !self.state.is_timely(&proposal.request, self.now) {
                return Err(vec!["This request has run out.".into()]);
            } else if calls.left_open.contains(&case.escalation.id) {
                continue;
            }
            let reply = form::reply(self, case, fields).map_err(|fault| vec![fault])?;
            let repeats = Vec::from_iter(repeats_of(case.escalation, &waiting).into_iter().map(|it| &it.proposal));
            let settled = settle(proposal, reply, remembered, &repeats, self.signer, &circumstances)?;
            all_repeats +=
                repeats.iter().filter(|it| settled.all().any(|answer| answer.request_id == it.request.id)).count();
            act.join(settled).map_err(|fault| vec![fault])?;
        }
        // What is said of next time is of one request.
        act.about.take_if(|_| cases.len() > 1);
        let dismissals = calls.needless.iter().filter_map(|part| self.dismissing(part.id));
        act.answers.extend(dismissals.map(|answer| self.signed_if_possible(answer)));
        let effects = self.effects(&act);
        let tally = Tally::of(self, &effects);
        Ok(Draft { act, effects, remembered, repeats: all_repeats, calls, tally })
    }

    /// The unsigned "no" to a request that is not remembered, if they may refuse it.
    pub fn dismissing(&self, id: EscalationId) -> Option<Answer> {
        let case = self.case(id)?;
        let may_refuse = case.review.controls.iter().any(|it| it.choice == Choice::Refuse && it.allowed);
        let request = case.escalation.request();
        may_refuse.then(|| dismissal(request, self.me, &self.circumstances(request)))
    }

    /// Whether their own answer of this kind has closed it, as after a double click.
    fn has_answered(&self, case: &CaseFile, button: Option<Button>) -> bool {
        let Some(Closed::ByHuman { answer: Some(answer), .. }) = self.state.closed(case.escalation) else {
            return false;
        };
        answer.decided_by.as_ref() == Some(self.me)
            && button.map(Button::refuses) == Some(answer.outcome.approval().is_none())
    }
}

impl ReviewApp {
    pub fn answer(&self, me: &Address, id: EscalationId, fields: &AnswerForm) -> Done {
        let needed = if fields.choice() == Some(Button::Refuse) { topics::STATE } else { topics::ALL };
        self.act(me, needed, |view| {
            let cases = view.cases_in(id, fields).ok_or(Setback::NotFound)?;
            if cases.first().is_some_and(|case| view.has_answered(case, fields.choice())) {
                return Ok(Publication::nothing("You had answered this already. That answer stands, as shown here."));
            }
            let draft = view.draft(&cases, fields).map_err(Setback::Declined)?;
            if draft.needs_preview() && fields.text("shown") != draft.token() {
                return Err(Setback::Unseen);
            }
            let answered = cases.len() - draft.calls.left_open.len();
            let mut publication = Publication::of(view, draft.act, &draft.effects);
            if answered > 1 {
                publication.news.insert_str(0, &format!("You have answered {answered} requests. "));
            }
            Ok(publication)
        })
    }
}
