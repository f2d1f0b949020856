//! Announces each escalation that is left waiting, at least once.
//!
//! A consumer group reads each topic that can open one. The groups share the work among replicas, and their offsets
//! say what has been announced: an offset is committed only once its record's announcement is delivered, or needless.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use precedent::engine::Offsets;

use super::webhook::{Announcement, Webhook};
use super::{ReviewApp, topics};
use crate::infra::config::{Config, WebhookConfig};
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Inbox, Topic};
use crate::infra::view::RecordPlace;
use crate::infra::worker::Signals;

const REST: Duration = Duration::from_millis(250);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// So that a backlog is committed as it goes, and the groups are served meanwhile.
const MOST_PER_TURN: usize = 10;

pub(super) struct Announcer<'a> {
    app: &'a ReviewApp,
    webhook: Webhook,
    after: Duration,
    /// While the receiver fails: when it was last tried, and how long to leave it.
    backoff: Option<(Instant, Duration)>,
}

impl<'a> Announcer<'a> {
    pub fn new(app: &'a ReviewApp, config: &WebhookConfig) -> Result<Self> {
        Ok(Self { app, webhook: Webhook::new(config)?, after: config.after, backoff: None })
    }

    pub fn run(mut self, signals: &Signals) -> Result<(), Fault> {
        let (config, mut inboxes) = (&self.app.config, Vec::new());
        for topic in [Topic::Requested, Topic::Proposals, Topic::Ledger] {
            let own = Config { group: format!("{}.review.{}", config.group, <&str>::from(topic)), ..config.clone() };
            inboxes
                .push((topic, Inbox::join(&own.connection()?, config.topics.name(topic).unwrap_or_default(), None)?));
        }
        let mut was_stalled = false;
        while !signals.stop.load(Ordering::Relaxed) {
            let mut has_progressed = false;
            for (topic, inbox) in &mut inboxes {
                inbox.poll(Duration::ZERO)?;
                inbox.seal();
                let is_backing_off = self.backoff.is_some_and(|(tried, wait)| tried.elapsed() < wait);
                if !inbox.is_empty() && !is_backing_off && self.app.live.catch_up_blocking(topics::ALL).is_ok() {
                    let done = self.announce(*topic, inbox);
                    has_progressed |= !done.is_empty();
                    inbox.commit(&done);
                }
            }
            let progress = inboxes.iter().try_for_each(|(_, inbox)| inbox.check_progress());
            match (was_stalled, &progress) {
                (false, Err(stall)) => tracing::warn!(reason = %Stall::Partition, "announcements are waiting: {stall}"),
                (true, Ok(())) => tracing::info!("announcements are no longer waiting"),
                _ => {}
            }
            was_stalled = progress.is_err();
            std::thread::sleep(if has_progressed { Duration::ZERO } else { REST });
        }
        Ok(())
    }

    /// Goes through the batch in order, as far as it can. Returns the offsets that are then done with.
    fn announce(&mut self, topic: Topic, inbox: &Inbox) -> Offsets {
        let place = |partition, offset| RecordPlace { topic, partition, offset };
        let due = self.due(inbox.batch().map(|record| place(record.partition, record.offset)));
        let mut done = Offsets::new();
        for (RecordPlace { partition, offset, .. }, announcement) in due {
            if let Some(announcement) = announcement {
                if let Err(error) = self.webhook.send(&announcement) {
                    let wait = self.backoff.map_or(FIRST_RETRY, |(_, wait)| LONGEST_RETRY.min(wait * 2));
                    tracing::warn!("the webhook failed, and is tried again in {} s: {error}", wait.as_secs());
                    self.backoff = Some((Instant::now(), wait));
                    break;
                }
                self.backoff = None;
            }
            done.insert(partition, offset.saturating_add(1));
        }
        done
    }

    /// The first of `places`, each with its announcement if it needs one, up to one that the machine may yet decide.
    fn due(&self, places: impl Iterator<Item = RecordPlace>) -> Vec<(RecordPlace, Option<Announcement>)> {
        let view = self.app.live.read();
        let site = self.app.config.review.url.as_deref().unwrap_or_default();
        let now = crate::infra::clock::now();
        let opened: BTreeMap<_, _> =
            view.undecided(now).map(|it| (view.decisions.reopened_by(it.id).unwrap_or(it.raised_by), it)).collect();
        let (mut due, mut announcements) = (Vec::new(), 0);
        for place in places {
            let (escalation, is_reopened) = (opened.get(&place), place.topic == Topic::Ledger);
            // The gate has said whether it expects the machine to decide a call. Of any other request, time must tell.
            let is_early = escalation.is_some_and(|it| match it.request().is_for_a_call() {
                true => it.is_with_the_machine(now),
                false => !is_reopened && it.heard_at.elapsed() < self.after,
            });
            announcements += usize::from(escalation.is_some());
            if is_early || announcements > MOST_PER_TURN {
                break;
            }
            due.push((place, escalation.map(|escalation| Announcement::of(escalation, is_reopened, site))));
        }
        due
    }
}
