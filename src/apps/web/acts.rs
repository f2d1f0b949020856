//! What a person can do besides answering: changing an answer, ending grants, and switching a matcher off or on.

use precedent::authority::Orders;
use precedent::contract::{Address, Answer, AnswerOutcome, EscalationId, LedgerEntry};
use precedent::engine::ControlRecord;
use precedent::evidence::{Recorded, Standing};
use precedent::review::{Act, Amendment, Effects, amended, withdrawal_of};
use uuid::Uuid;

use super::fields::{AnswerQuery, Change};
use super::form::{MOST_NOTE_CHARS, REMEMBER_FOR};
use super::publishing::{Done, Publication, Setback};
use super::tally::Tally;
use super::view::{ReviewerView, seen_answer};
use super::{ReviewApp, topics};
use crate::infra::store::{order_enabling, order_revocation, order_rollback};
use crate::infra::terminal::count;

const REPLACED: &str = "This answer was replaced while you were looking at it. This is the new one.";

impl<'a> ReviewerView<'a> {
    /// The act that withdraws an answer, and what follows from it for everything else.
    pub fn withdrawing(&self, answer: &Answer) -> Result<(Act, Effects<'a>), String> {
        Ok(self.replacing(self.signed_if_possible(withdrawal_of(answer, self.me, self.now)?)))
    }

    /// The act that puts `new` in the place of the answer to its request id, and what follows for everything else.
    pub fn replacing(&self, new: Answer) -> (Act, Effects<'a>) {
        let act = Act::from(new.clone());
        let mut effects = self.effects(&act);
        effects.stopped.retain(|it| (&it.key.namespace_id, &it.request_id) != (&new.key.namespace_id, &new.request_id));
        (act, effects)
    }

    /// A withdrawal counts without a signature, so nothing about a key may stand in its way.
    pub fn signed_if_possible(&self, withdrawal: Answer) -> Answer {
        self.signer.and_then(|signer| signer.sign(withdrawal.clone(), self.me).ok()).unwrap_or(withdrawal)
    }

    /// The approval that would take the place of one of theirs.
    pub fn changed(&self, standing: &Standing, change: Change) -> Result<Answer, String> {
        let Standing::Sure(answer) = standing else {
            return Err("An answer that is in doubt can't be changed.".into());
        };
        let amendment = match change {
            Change::Renew if !self.would_last_longer(answer) => return Err("It lasts that long already.".into()),
            Change::Renew => Amendment::Until(self.now.plus(REMEMBER_FOR)),
            Change::AnyReason => Amendment::AnyPurpose,
        };
        amended(answer, amendment, self.me, self.signer, &self.state.circumstances((&answer.key).into(), self.now))
    }

    fn would_last_longer(&self, answer: &Recorded) -> bool {
        let end = answer.outcome.approval().and_then(|approval| approval.constraints.window.expires_at());
        end.is_some_and(|end| end < self.now.plus(REMEMBER_FOR))
    }

    /// Their live grants that give the same agent just what this one does, with this one.
    pub fn grants_like(&self, grant: &LedgerEntry) -> Vec<&'a LedgerEntry> {
        let is_like = |it: &&LedgerEntry| {
            let widths = it.granted.as_ref().zip(grant.granted.as_ref());
            widths.is_some_and(|(a, b)| a.capabilities == b.capabilities) && it.parties() == grant.parties()
        };
        self.decisions().filter(is_like).filter(|it| self.is_live(it)).collect()
    }

    /// The orders in force once these have been given too.
    pub fn orders_after(&self, records: &[ControlRecord]) -> Orders {
        let mut orders = self.state.control.orders().clone();
        for record in records {
            match record {
                ControlRecord::RevokeGrant(it) => _ = orders.revocations.insert(it.escalation, it.clone()),
                ControlRecord::RevokeMatcher(it) => {
                    orders.switched_off.insert(it.matcher.clone());
                    orders.rollbacks.insert(it.matcher.clone(), it.clone());
                }
                _ => {}
            }
        }
        orders
    }

    pub fn rolling_back(&self, matcher: &str, reason: Option<String>) -> (ControlRecord, Effects<'a>) {
        let order = order_rollback(Uuid::new_v4(), matcher, self.me.clone(), reason);
        let effects = self.effects_with(&Act::default(), &self.orders_after(std::slice::from_ref(&order)));
        (order, effects)
    }
}

impl ReviewApp {
    pub fn withdraw(&self, me: &Address, query: &AnswerQuery, seen: &str) -> Done {
        self.act(me, topics::FOR_WITHDRAWING, |view| {
            let standing = view.answer(&query.namespace, &query.request).ok_or(Setback::NotFound)?;
            let answer = standing.answer().ok_or(Setback::NotFound)?;
            if seen_answer(answer) != seen {
                return match answer.outcome {
                    AnswerOutcome::Withdrawn => Ok(Publication::nothing("It had been withdrawn already.")),
                    _ => Err(Setback::declined(REPLACED)),
                };
            }
            let (act, effects) = view.withdrawing(answer).map_err(Setback::declined)?;
            Ok(Publication::of(view, act, &effects))
        })
    }

    pub fn change(&self, me: &Address, query: &AnswerQuery, seen: &str) -> Done {
        self.act(me, topics::ALL, |view| {
            let standing = view.answer(&query.namespace, &query.request).ok_or(Setback::NotFound)?;
            if standing.answer().is_none_or(|answer| seen_answer(answer) != seen) {
                return Ok(Publication::nothing("This answer had been replaced already. This is the one that stands."));
            }
            let changed = view.changed(&standing, query.change.ok_or(Setback::NotFound)?);
            let (act, effects) = view.replacing(changed.map_err(Setback::declined)?);
            Ok(Publication::of(view, act, &effects))
        })
    }

    /// Ends a grant, and every other that is just like it.
    pub fn end_grant(&self, me: &Address, escalation: EscalationId) -> Done {
        self.act(me, topics::FOR_ORDERS, |view| {
            let grants = view.grants_like(view.decision(escalation).ok_or(Setback::NotFound)?);
            let orders = Vec::from_iter(grants.iter().map(|grant| order_revocation(grant.id, me.clone(), None)));
            let news = format!("You have ordered {} ended.", count(orders.len(), "grant"));
            Ok(Publication {
                news: if orders.len() > 1 { news } else { String::new() },
                orders,
                ..Publication::default()
            })
        })
    }

    pub fn roll_back(&self, me: &Address, matcher: &str, reason: &str) -> Done {
        self.act(me, topics::FOR_ORDERS, |view| {
            view.matchers().iter().find(|it| it.matcher == matcher).ok_or(Setback::NotFound)?;
            match view.state.control.orders().rollback_in_force(matcher) {
                Some(rollback) if rollback.by == *me => {
                    return Ok(Publication::nothing("You had rolled it back already."));
                }
                Some(_) => return Err(Setback::declined("Somebody else rolled it back while you were looking at it.")),
                None if reason.chars().count() > MOST_NOTE_CHARS => {
                    return Err(Setback::declined("That reason is too long."));
                }
                None => {}
            }
            let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
            let (order, effects) = view.rolling_back(matcher, reason);
            let ended = count(Tally::of(view, &effects).ended, "live grant");
            let reopened = count(effects.reopened.len(), "request");
            let news = format!("The rollback is ordered. It ends {ended}, and reopens {reopened}.");
            Ok(Publication { orders: vec![order], news, ..Publication::default() })
        })
    }

    /// Lifts the rollback that the operator saw, and no later one.
    pub fn enable(&self, me: &Address, matcher: &str, seen: &str) -> Done {
        self.act(me, topics::FOR_ORDERS, |view| match view.state.control.orders().rollback_in_force(matcher) {
            _ if !view.is_operator() => Err(Setback::NotFound),
            _ if view.state.control.orders().unreadable.is_some() => {
                Err(Setback::declined("An order on the control topic can't be read, and may be about this matcher."))
            }
            None => Ok(Publication::default()),
            Some(rollback) if rollback.id.to_string() != seen => {
                Err(Setback::declined("This matcher was rolled back again while you were looking at it."))
            }
            Some(rollback) => {
                Ok(Publication { orders: vec![order_enabling(rollback, me.clone())], ..Publication::default() })
            }
        })
    }
}
