//! What a person can do. Each act is judged on a mirror that has just been brought up to date.

use std::sync::PoisonError;

use precedent::contract::{Address, Answer, AnswerOutcome, DecisionState, EscalationId};
use precedent::engine::ControlRecord;
use precedent::review::{Composed, compose, withdrawal_of};
use uuid::Uuid;

use super::ReviewApp;
use super::fields::AnswerForm;
use super::form::{self, MOST_NOTE_CHARS};
use super::view::{CaseFile, ReviewerView, seen_answer};
use crate::apps::operate::{order_enabling, order_revocation, order_rollback, write_answer};
use crate::infra::fault::Fault;
use crate::infra::kafka::Writer;
use crate::infra::record::Record;

/// Why an act was not carried out.
pub enum Setback {
    /// There is no such thing, or it is not this person's. They are not told which.
    NotFound,
    /// It is stale or not allowed, for these reasons.
    Declined(Vec<String>),
    /// Kafka can't be reached, so nothing was sent.
    OutOfTouch,
    /// It was sent, and not acknowledged.
    Unconfirmed,
}

enum Publication {
    /// An answer, after the withdrawals that it depends on.
    Answer(Vec<Answer>, Box<Answer>),
    Order(ControlRecord),
    /// It is so already.
    Nothing,
}

fn declined(reason: &str) -> Setback {
    Setback::Declined(vec![reason.to_owned()])
}

impl ReviewApp {
    pub fn view<T>(&self, me: &Address, look: impl FnOnce(&ReviewerView) -> T) -> T {
        look(&ReviewerView { mirror: &self.mirror(), config: &self.config.review, me, now: crate::infra::clock::now() })
    }

    /// What a form would publish now.
    pub fn draft(&self, view: &ReviewerView, case: &CaseFile, fields: &AnswerForm) -> Result<Composed, Vec<String>> {
        if view.mirror.closed(case.escalation).is_some() {
            return Err(vec!["This request was decided while you were looking at it.".into()]);
        } else if !view.mirror.is_timely(case.escalation.request(), view.now) {
            return Err(vec!["This request has run out.".into()]);
        }
        let reply = form::reply(view, case, fields).map_err(|fault| vec![fault])?;
        compose(&case.escalation.proposal, reply, self.signer.as_ref(), &view.circumstances())
    }

    pub fn answer(&self, me: &Address, id: EscalationId, fields: &AnswerForm) -> Result<(), Setback> {
        self.act(me, |view| {
            let case = view.case(id).ok_or(Setback::NotFound)?;
            let Composed { withdrawals, answer, .. } = self.draft(view, &case, fields).map_err(Setback::Declined)?;
            Ok(Publication::Answer(withdrawals, answer.into()))
        })
    }

    pub fn withdraw(&self, me: &Address, namespace_id: &str, request_id: &str, seen: &str) -> Result<(), Setback> {
        self.act(me, |view| {
            let standing = view.answer(namespace_id, request_id).ok_or(Setback::NotFound)?;
            let answer = standing.answer().ok_or(Setback::NotFound)?;
            if seen_answer(answer) != seen {
                return match answer.outcome {
                    AnswerOutcome::Withdrawn => Ok(Publication::Nothing),
                    _ => Err(declined("This answer was replaced while you were looking at it. This is the new one.")),
                };
            }
            let withdrawal = withdrawal_of(answer, me, view.now).map_err(|reason| declined(&reason))?;
            // A withdrawal counts without a signature, so nothing about a key may stand in its way.
            let signed = self.signer.as_ref().and_then(|signer| signer.sign(withdrawal.clone(), me).ok());
            Ok(Publication::Answer(Vec::new(), signed.unwrap_or(withdrawal).into()))
        })
    }

    pub fn end_grant(&self, me: &Address, escalation: EscalationId) -> Result<(), Setback> {
        self.act(me, |view| {
            if view.decision(escalation).ok_or(Setback::NotFound)?.state(view.now) != DecisionState::Live {
                return Ok(Publication::Nothing);
            }
            Ok(Publication::Order(order_revocation(escalation, me.clone(), None)))
        })
    }

    pub fn roll_back(&self, me: &Address, matcher: &str, reason: &str) -> Result<(), Setback> {
        self.act(me, |view| {
            let summary = view.matchers().into_iter().find(|it| it.matcher == matcher).ok_or(Setback::NotFound)?;
            if view.mirror.control.orders().switched_off.contains(matcher) {
                return Ok(Publication::Nothing);
            }
            if reason.chars().count() > MOST_NOTE_CHARS {
                return Err(declined("That reason is too long."));
            }
            let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
            Ok(Publication::Order(order_rollback(Uuid::new_v4(), &summary.matcher, me.clone(), reason)))
        })
    }

    /// Lifts the rollback that the operator saw, and no later one.
    pub fn enable(&self, me: &Address, matcher: &str, seen: &str) -> Result<(), Setback> {
        self.act(me, |view| match view.mirror.control.orders().rollback_in_force(matcher) {
            _ if !view.is_operator() => Err(Setback::NotFound),
            _ if view.mirror.control.orders().unreadable.is_some() => {
                Err(declined("An order on the control topic can't be read, and may be about this matcher."))
            }
            None => Ok(Publication::Nothing),
            Some(rollback) if rollback.id.to_string() != seen => {
                Err(declined("This matcher was rolled back again while you were looking at it."))
            }
            Some(rollback) => Ok(Publication::Order(order_enabling(rollback, me.clone()))),
        })
    }

    fn act(
        &self,
        me: &Address,
        judge: impl FnOnce(&ReviewerView) -> Result<Publication, Setback>,
    ) -> Result<(), Setback> {
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.freshness.catch_up() {
            return Err(Setback::OutOfTouch);
        }
        let sent = match self.view(me, judge)? {
            Publication::Nothing => return Ok(()),
            Publication::Answer(withdrawals, answer) => {
                write_answer(&writer, &self.codec, &self.config.topics.resolved, &withdrawals, &answer)
            }
            Publication::Order(order) => self.send_order(&writer, &order),
        };
        sent.and_then(|()| writer.flush()).map_err(|fault| {
            tracing::warn!("an act of {:?} was not confirmed: {fault}", me.to_string());
            Setback::Unconfirmed
        })?;
        drop(writer);
        // The next page should show it. If it can't, it will say that it is out of touch.
        _ = self.freshness.catch_up();
        Ok(())
    }

    /// Sends an order, and deletes the earlier orders to end a grant that have done their job.
    fn send_order(&self, writer: &Writer, order: &ControlRecord) -> Result<(), Fault> {
        let done: Vec<_> = {
            let (mirror, now) = (self.mirror(), crate::infra::clock::now());
            let is_live = |id| mirror.decisions.by_id().get(id).is_some_and(|it| it.state(now) == DecisionState::Live);
            let revocations = mirror.control.orders().revocations.iter().filter(|(id, _)| !is_live(*id));
            revocations.map(|(_, it)| Record::new(ControlRecord::RevokeGrant(it.clone()).key(), None)).collect()
        };
        let mut records = [Record::new(order.key(), Some(order.value()))].into_iter().chain(done);
        records.try_for_each(|record| writer.send(&self.config.topics.control, Some(0), &record))
    }
}
