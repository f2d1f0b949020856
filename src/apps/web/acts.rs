//! What a person can do. Each act is judged once the topics that it goes by have been read to their ends.

use std::sync::PoisonError;

use precedent::authority::{CLOCK_SKEW, GrantRevocation};
use precedent::contract::{Address, Answer, AnswerOutcome, DecisionState, EscalationId};
use precedent::engine::ControlRecord;
use precedent::review::{Composed, compose, withdrawal_of};
use uuid::Uuid;

use super::fields::{AnswerForm, Button};
use super::form::{self, MOST_NOTE_CHARS};
use super::view::{CaseFile, ReviewerView, seen_answer};
use super::{ReviewApp, topics};
use crate::infra::clock::now;
use crate::infra::fault::Fault;
use crate::infra::kafka::{Topic, Writer};
use crate::infra::record::Record;
use crate::infra::store::{order_enabling, order_revocation, order_rollback, write_answer};
use crate::infra::view::{Behind, View};

/// Why an act was not carried out.
pub enum Setback {
    /// There is no such thing, or it is not this person's. They are not told which.
    NotFound,
    /// It is stale or not allowed, for these reasons.
    Declined(Vec<String>),
    /// A topic that it goes by is behind, so nothing was sent.
    OutOfTouch(Behind),
    /// It was sent, and not acknowledged.
    Unconfirmed,
}

impl Setback {
    /// Logs the cause, which the person is not told.
    pub(super) fn unconfirmed(me: &Address, fault: &Fault) -> Self {
        tracing::warn!("an act of {:?} was not confirmed: {fault}", me.to_string());
        Self::Unconfirmed
    }
}

pub(super) enum Publication {
    /// An answer, after the withdrawals that it depends on.
    Answer(Vec<Answer>, Box<Answer>),
    Order(ControlRecord),
    /// A tombstone for this record of the control topic.
    Deletion(ControlRecord),
    /// It is so already.
    Nothing,
}

fn declined(reason: &str) -> Setback {
    Setback::Declined(vec![reason.to_owned()])
}

impl ReviewApp {
    pub fn view<T>(&self, me: &Address, look: impl FnOnce(&ReviewerView) -> T) -> T {
        look(&self.reviewer_view(&self.live.read(), me))
    }

    /// What a form would publish now.
    pub fn draft(&self, view: &ReviewerView, case: &CaseFile, fields: &AnswerForm) -> Result<Composed, Vec<String>> {
        if view.state.closed(case.escalation).is_some() {
            return Err(vec!["This request was decided while you were looking at it.".into()]);
        } else if !view.state.is_timely(case.escalation.request(), view.now) {
            return Err(vec!["This request has run out.".into()]);
        }
        let reply = form::reply(view, case, fields).map_err(|fault| vec![fault])?;
        compose(&case.escalation.proposal, reply, self.signer.as_ref(), &view.circumstances(case.escalation.request()))
    }

    pub fn answer(&self, me: &Address, id: EscalationId, fields: &AnswerForm) -> Result<(), Setback> {
        let needed = if fields.choice == Some(Button::Refuse) { topics::STATE } else { topics::ALL };
        self.act(me, needed, |view| {
            let case = view.case(id).ok_or(Setback::NotFound)?;
            let Composed { withdrawals, answer, .. } = self.draft(view, &case, fields).map_err(Setback::Declined)?;
            Ok(Publication::Answer(withdrawals, answer.into()))
        })
    }

    pub fn withdraw(&self, me: &Address, namespace_id: &str, request_id: &str, seen: &str) -> Result<(), Setback> {
        self.act(me, topics::FOR_WITHDRAWING, |view| {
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
        self.act(me, topics::FOR_ORDERS, |view| {
            if view.decision(escalation).ok_or(Setback::NotFound)?.state(view.now) != DecisionState::Live {
                return Ok(Publication::Nothing);
            }
            Ok(Publication::Order(order_revocation(escalation, me.clone(), None)))
        })
    }

    pub fn roll_back(&self, me: &Address, matcher: &str, reason: &str) -> Result<(), Setback> {
        self.act(me, topics::FOR_ORDERS, |view| {
            let summary = view.matchers().into_iter().find(|it| it.matcher == matcher).ok_or(Setback::NotFound)?;
            if view.state.control.orders().switched_off.contains(matcher) {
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
        self.act(me, topics::FOR_ORDERS, |view| match view.state.control.orders().rollback_in_force(matcher) {
            _ if !view.is_operator() => Err(Setback::NotFound),
            _ if view.state.control.orders().unreadable.is_some() => {
                Err(declined("An order on the control topic can't be read, and may be about this matcher."))
            }
            None => Ok(Publication::Nothing),
            Some(rollback) if rollback.id.to_string() != seen => {
                Err(declined("This matcher was rolled back again while you were looking at it."))
            }
            Some(rollback) => Ok(Publication::Order(order_enabling(rollback, me.clone()))),
        })
    }

    pub(super) fn reviewer_view<'a>(&'a self, view: &'a View, me: &'a Address) -> ReviewerView<'a> {
        ReviewerView { state: view, config: &self.config.review, me, now: now() }
    }

    /// Publishes what `choose` makes of the view, once the `needed` topics are fresh.
    pub(super) fn act(
        &self,
        me: &Address,
        needed: &[Topic],
        choose: impl FnOnce(&ReviewerView) -> Result<Publication, Setback>,
    ) -> Result<(), Setback> {
        // The long wait comes before the lock, so that it holds up no act that needs fewer topics.
        self.live.catch_up_blocking(needed).map_err(Setback::OutOfTouch)?;
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let written: Vec<_> = [Topic::Control, Topic::Resolved].into_iter().filter(|it| needed.contains(it)).collect();
        self.live.catch_up_blocking(&written).map_err(Setback::OutOfTouch)?;
        let publication = {
            let view = self.live.read_current(needed).map_err(Setback::OutOfTouch)?;
            choose(&self.reviewer_view(&view, me))?
        };
        let sent = match publication {
            Publication::Nothing => return Ok(()),
            Publication::Answer(withdrawals, answer) => {
                write_answer(&writer, &self.codec, &self.config.topics.resolved, &withdrawals, &answer)
            }
            Publication::Order(order) => self.send_order(&writer, &order),
            Publication::Deletion(record) => {
                writer.send(&self.config.topics.control, Some(0), &Record::new(record.key(), None))
            }
        };
        sent.and_then(|()| writer.flush()).map_err(|fault| Setback::unconfirmed(me, &fault))?;
        drop(writer);
        // The next page should show it. If it can't, it will say which topic is behind.
        _ = self.live.catch_up_blocking(&written);
        Ok(())
    }

    /// Sends an order, and deletes the earlier orders to end a grant that have done their job.
    fn send_order(&self, writer: &Writer, order: &ControlRecord) -> Result<(), Fault> {
        let topic = &self.config.topics.control;
        let done = self.revocations_done();
        writer.send(topic, Some(0), &Record::new(order.key(), Some(order.value())))?;
        for revocation in done {
            writer.send(topic, Some(0), &Record::new(ControlRecord::RevokeGrant(revocation).key(), None))?;
        }
        Ok(())
    }

    fn revocations_done(&self) -> Vec<GrantRevocation> {
        let Ok(view) = self.live.read_current(topics::FOR_ORDERS) else { return Vec::new() };
        let now = now();
        let is_done = |order: &&GrantRevocation| match view.decisions.by_id().get(&order.escalation) {
            Some(entry) => entry.state(now) != DecisionState::Live,
            // The topics are read apart, so a new order may be ahead of its grant.
            None => order.at < now.minus(2 * CLOCK_SKEW),
        };
        view.control.orders().revocations.values().filter(is_done).cloned().collect()
    }
}
