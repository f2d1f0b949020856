//! Whether a session may still be used, and ending it.
//!
//! A session remembers its person's latest sign-out, and is good only while that is still the latest. So one record
//! on the control topic ends all of a person's sessions on every replica, with no clock and no list of sessions.

use std::sync::PoisonError;

use precedent::contract::Address;
use precedent::engine::{ControlRecord, SignOut};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ReviewApp;
use super::freshness::Contact;
use crate::infra::fault::Fault;
use crate::infra::record::Record;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub person: Address,
    after_sign_out: Option<Uuid>,
}

/// Why a session may not be used.
pub enum Barred {
    SignedOut,
    Suspended,
    /// The mirror is being filled, so the orders are not known.
    Loading,
    /// It has never been filled, and Kafka does not answer.
    NeverReached,
    /// An act needs fresh orders, and they can't be had.
    OutOfTouch,
}

impl ReviewApp {
    pub fn open_session(&self, person: Address) -> Session {
        // If the mirror stays behind and misses a sign-out, the session only ends early.
        _ = self.freshness.catch_up();
        Session { after_sign_out: self.mirror().control.sign_out_of(&person), person }
    }

    /// Goes by the mirror as it is, unless that bars the session: it may be behind the replica that opened it.
    pub fn may_look(&self, session: &Session) -> Result<(), Barred> {
        self.check(session).or_else(|_| {
            _ = self.freshness.catch_up();
            self.check(session)
        })
    }

    /// Goes by every order that has been acknowledged by now.
    pub fn may_act(&self, session: &Session) -> Result<(), Barred> {
        if self.freshness.catch_up() { self.check(session) } else { Err(Barred::OutOfTouch) }
    }

    /// Ends all of the person's sessions.
    pub fn sign_out(&self, session: &Session) -> Result<(), Fault> {
        // A copy of an ended session must not be able to end the sessions that came after it.
        if matches!(self.may_look(session), Err(Barred::SignedOut)) && self.freshness.catch_up() {
            return Ok(());
        }
        let (person, at) = (session.person.clone(), crate::infra::clock::now());
        let order = ControlRecord::SignOut(SignOut { id: Uuid::new_v4(), person, at });
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        writer.send(&self.config.topics.control, Some(0), &Record::new(order.key(), Some(order.value())))?;
        writer.flush()
    }

    fn check(&self, Session { person, after_sign_out }: &Session) -> Result<(), Barred> {
        // While the mirror is locked, it can't be emptied.
        let mirror = self.mirror();
        match self.freshness.contact() {
            Contact::Loading => Err(Barred::Loading),
            Contact::NeverReached => Err(Barred::NeverReached),
            _ if mirror.control.sign_out_of(person) != *after_sign_out => Err(Barred::SignedOut),
            _ if mirror.control.orders().suspension_of(person).is_some() => Err(Barred::Suspended),
            Contact::Current | Contact::Lost(_) => Ok(()),
        }
    }
}
