//! Whether a session may still be used, and ending it.
//!
//! A session remembers its person's latest sign-out, and is good only while that is still the latest. So one record
//! on the control topic ends all of a person's sessions on every replica, with no clock and no list of sessions.

use std::sync::PoisonError;

use precedent::contract::Address;
use precedent::engine::{ControlRecord, SignOut};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ReviewApp, topics};
use crate::infra::fault::Fault;
use crate::infra::record::Record;
use crate::infra::view::Behind;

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
    /// The orders have not been read yet.
    Loading(Behind),
    /// An act needs fresh orders, and they can't be had.
    OutOfTouch(Behind),
}

impl ReviewApp {
    pub fn open_session(&self, person: Address) -> Session {
        // If the view stays behind and misses a sign-out, the session only ends early.
        _ = self.catch_up_on_orders();
        Session { after_sign_out: self.live.read().control.sign_out_of(&person), person }
    }

    /// Goes by the view as it is, unless that bars the session: it may be behind the replica that opened it.
    pub fn may_look(&self, session: &Session) -> Result<(), Barred> {
        self.check(session).or_else(|_| {
            _ = self.catch_up_on_orders();
            self.check(session)
        })
    }

    /// Goes by every order that has been acknowledged by now.
    pub fn may_act(&self, session: &Session) -> Result<(), Barred> {
        self.catch_up_on_orders().map_err(Barred::OutOfTouch)?;
        self.check(session)
    }

    /// Ends all of the person's sessions.
    pub fn sign_out(&self, session: &Session) -> Result<(), Fault> {
        // A copy of an ended session must not be able to end the sessions that came after it.
        if matches!(self.may_look(session), Err(Barred::SignedOut)) && self.catch_up_on_orders().is_ok() {
            return Ok(());
        }
        let (person, at) = (session.person.clone(), crate::infra::clock::now());
        let order = ControlRecord::SignOut(SignOut { id: Uuid::new_v4(), person, at });
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        writer.send(&self.config.topics.control, Some(0), &Record::new(order.key(), Some(order.value())))?;
        writer.flush()
    }

    fn check(&self, Session { person, after_sign_out }: &Session) -> Result<(), Barred> {
        // While the view is held, it can't be emptied.
        let view = self.live.read();
        self.live.check_loaded(topics::FOR_SESSIONS).map_err(Barred::Loading)?;
        if view.control.sign_out_of(person) != *after_sign_out {
            Err(Barred::SignedOut)
        } else if view.control.orders().suspension_of(person).is_some() {
            Err(Barred::Suspended)
        } else {
            Ok(())
        }
    }

    fn catch_up_on_orders(&self) -> Result<(), Behind> {
        self.live.catch_up_blocking(topics::FOR_SESSIONS)
    }
}
