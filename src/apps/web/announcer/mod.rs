//! Tells people's webhooks what waits in their inboxes, at least once.
//!
//! Every replica follows the inbox rows. One of them, the leader, sends the announcements, so that a webhook's pace
//! holds. It saves what it has sent, and the next leader goes on from there.
//!
//! | Part | Job |
//! |---|---|
//! | [`rows`], [`row`], [`timing`] | Which rows there are, and what each has yet to be told |
//! | [`checkpoint`] | What one leader leaves for the next |
//! | [`routes`] | Whose rows go to which webhook |
//! | [`outbox`] | What is sent next, and what is tried again |
//! | [`announcement`], [`webhook`] | The body, and one signed delivery of it |

mod announcement;
mod checkpoint;
mod outbox;
mod routes;
mod row;
mod rows;
mod timing;
mod webhook;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use checkpoint::Checkpoint;
use outbox::Outbox;
use precedent::contract::Timestamp;
pub(super) use routes::Routes;
use rows::Rows;

use super::{ReviewApp, topics};
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::kafka::Leadership;
use crate::infra::worker::Signals;

const REST: Duration = Duration::from_millis(25);
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A look locks the view, so after a long one it is left alone this many times as long.
const REST_PER_LOOK: u32 = 10;
/// A delivery that is cut short is sent again by the next leader.
const DRAIN_FOR: Duration = Duration::from_secs(2);

pub(super) struct Announcer<'a> {
    app: &'a ReviewApp,
    leadership: Leadership,
    rows: Rows,
    /// By the name of their webhook.
    outboxes: BTreeMap<String, Outbox>,
    /// The time of the last look. Nothing is known of what came after.
    looked_at: Timestamp,
    /// What Kafka holds, while this replica leads.
    saved: Option<Checkpoint>,
}

impl<'a> Announcer<'a> {
    /// `None` if there is no webhook.
    pub fn new(app: &'a ReviewApp) -> Result<Option<Self>> {
        let (config, routes) = (&app.config, Routes::new(&app.config.review)?);
        let outboxes =
            BTreeMap::from_iter(routes.webhooks().map(|it| (it.name.clone(), Outbox::new(it.clone(), &app.metrics))));
        if outboxes.is_empty() {
            return Ok(None);
        }
        let own = Config { group: format!("{}.review.webhooks", config.group), ..config.clone() };
        let leadership = Leadership::join(&own.connection()?, &config.topics.control)?;
        Ok(Some(Self { app, leadership, rows: Rows::new(routes), outboxes, looked_at: Timestamp::MIN, saved: None }))
    }

    pub fn run(mut self, signals: &Signals) -> Result<(), Fault> {
        let mut next_turn = Instant::now();
        while !signals.stop.load(Ordering::Relaxed) {
            self.take_replies();
            if next_turn <= Instant::now() {
                let rest = self.turn()?;
                next_turn = Instant::now() + rest;
            }
            self.outboxes.values_mut().for_each(Outbox::send_next);
            sleep(REST);
        }
        let stopped_at = Instant::now();
        while self.outboxes.values().any(Outbox::is_sending) && stopped_at.elapsed() < DRAIN_FOR {
            sleep(REST);
            self.take_replies();
        }
        self.save();
        Ok(())
    }

    /// Brings the rows and the outboxes up to date. Returns how long to leave it until the next turn.
    fn turn(&mut self) -> Result<Duration, Fault> {
        let is_leader = self.leadership.poll()?;
        if !is_leader && self.saved.take().is_some() {
            tracing::info!("this replica no longer sends the announcements");
        }
        let mut took = self.look();
        if is_leader && took.is_some() && self.saved.is_none() {
            self.take_over();
        }
        // The view may be seconds behind, and the machine may have decided in those.
        if self.saved.is_some() && self.rows.due(self.looked_at).next().is_some() {
            took = self.app.live.catch_up_blocking(topics::ALL).ok().and_then(|()| self.look());
        }
        let may_send = self.saved.is_some() && took.is_some();
        let mut due = BTreeMap::<_, Vec<_>>::new();
        for (webhook, announcement) in self.rows.due(self.looked_at).take_while(|_| may_send) {
            due.entry(webhook).or_default().push(announcement);
        }
        for (name, outbox) in &mut self.outboxes {
            outbox.set_due(due.remove(&**name).unwrap_or_default());
        }
        self.app.metrics.announcing.set(may_send.into());
        // Before any of it is sent, so that the next leader knows what may have been.
        self.save();
        Ok(LOOK_EVERY.max(took.unwrap_or_default() * REST_PER_LOOK))
    }

    /// Returns how long it took, or `None` if a topic is behind.
    fn look(&mut self) -> Option<Duration> {
        let view = self.app.live.read_current(topics::ALL).ok()?;
        let began = Instant::now();
        self.looked_at = now();
        self.rows.update(&view, self.looked_at);
        Some(began.elapsed())
    }

    fn take_over(&mut self) {
        match self.leadership.read_note() {
            Ok(note) => {
                let checkpoint = Checkpoint::parse(&note, self.rows.routes.digest);
                self.rows.resume(&checkpoint);
                self.saved = Some(checkpoint);
                tracing::info!("this replica sends the announcements");
            }
            Err(fault) => tracing::warn!("announcements are waiting: {fault}"),
        }
    }

    fn take_replies(&mut self) {
        for outbox in self.outboxes.values_mut() {
            outbox.take_finished().iter().for_each(|announcement| self.rows.mark_told(announcement));
        }
    }

    fn save(&mut self) {
        let Some(saved) = &mut self.saved else { return };
        let checkpoint = self.rows.checkpoint(self.looked_at);
        if checkpoint != *saved {
            match self.leadership.write_note(&checkpoint.to_json()) {
                Ok(()) => *saved = checkpoint,
                Err(fault) => tracing::warn!("a restart now could repeat announcements: {fault}"),
            }
        }
    }
}
