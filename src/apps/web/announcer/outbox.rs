//! One webhook's deliveries. They start at its pace, and each has its own thread, so that none waits for a reply to
//! another.

use std::sync::Arc;
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use foldhash::{HashMap, HashSet};
use precedent::contract::Address;

use super::announcement::{Announcement, ENDS_ARE_TRIED_FOR, Event, RowId};
use super::webhook::{Failure, Webhook};
use crate::apps::web::metrics::{PageMetrics, WebhookMetrics};
use crate::infra::clock::now;
use crate::infra::config::WebhookFormat;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// More than one, since a receiver may refuse for a moment while it is deployed.
const MOST_REFUSALS: u32 = 4;
const MOST_AT_ONCE: usize = 64;
const MOST_AT_ONCE_FOR_AN_OWNER: usize = 4;

pub struct Outbox {
    webhook: Arc<Webhook>,
    metrics: WebhookMetrics,
    due: Vec<Announcement>,
    sending: Vec<(Announcement, JoinHandle<Result<(), Failure>>)>,
    retries: HashMap<(RowId, Event), Retry>,
    /// When each owner last had a turn.
    turns: HashMap<Address, Instant>,
    last_turn: Option<Instant>,
    /// The owners whose last reply had a `Retry-After`, and when that ends.
    throttled: HashMap<Address, Instant>,
}

struct Retry {
    at: Instant,
    wait: Duration,
    refusals: u32,
}

impl Outbox {
    pub fn new(webhook: Arc<Webhook>, metrics: &PageMetrics) -> Self {
        Self {
            metrics: metrics.of_webhook(&webhook.name),
            webhook,
            due: Vec::new(),
            sending: Vec::new(),
            retries: HashMap::default(),
            turns: HashMap::default(),
            last_turn: None,
            throttled: HashMap::default(),
        }
    }

    /// Says what is to be sent, in place of what was.
    pub fn set_due(&mut self, due: Vec<Announcement>) {
        let events = HashSet::from_iter(due.iter().map(|it| (it.row, it.event)));
        let owners = HashSet::from_iter(due.iter().map(|it| &it.owner));
        self.retries.retain(|event, _| events.contains(event));
        self.turns.retain(|owner, _| owners.contains(owner));
        self.metrics.unsent.set(due.len() as i64);
        self.due = due;
    }

    pub fn is_sending(&self) -> bool {
        !self.sending.is_empty()
    }

    /// Starts a delivery, if one may start now.
    pub fn send_next(&mut self) {
        let now = Instant::now();
        self.throttled.retain(|_, until| *until > now);
        let Some(announcement) = self.choose(now).cloned() else { return };
        self.last_turn = Some(now);
        self.turns.insert(announcement.owner.clone(), now);
        let (webhook, sent) = (Arc::clone(&self.webhook), announcement.clone());
        match Builder::new().name("webhook".into()).spawn(move || webhook.send(&sent)) {
            Ok(thread) => self.sending.push((announcement, thread)),
            Err(error) => _ = self.note_failure(&announcement, anyhow!(error).into()),
        }
    }

    /// The announcements that have been delivered or given up since the last call.
    pub fn take_finished(&mut self) -> Vec<Announcement> {
        let mut finished = Vec::new();
        for (announcement, thread) in Vec::from_iter(self.sending.extract_if(.., |(_, it)| it.is_finished())) {
            match thread.join().unwrap_or_else(|_| Err(anyhow!("its thread panicked").into())) {
                Ok(()) => self.metrics.delivered.inc(),
                Err(failure) => match self.note_failure(&announcement, failure) {
                    Next::Retry => continue,
                    Next::GiveUp => {}
                },
            }
            self.due.retain(|it| (it.row, it.event) != (announcement.row, announcement.event));
            finished.push(announcement);
        }
        finished
    }

    /// First tries go before retries, and owners take turns, so that one with many requests holds up no other.
    fn choose(&self, now: Instant) -> Option<&Announcement> {
        let is_too_soon = self.last_turn.is_some_and(|last| now - last < self.webhook.config.interval);
        if is_too_soon || self.is_throttled() || self.sending.len() >= MOST_AT_ONCE {
            return None;
        }
        let retry_of = |it: &Announcement| self.retries.get(&(it.row, it.event));
        let is_ready = |it: &&Announcement| {
            let owners = || self.sending.iter().map(|(sent, _)| sent).filter(|sent| sent.owner == it.owner);
            retry_of(it).is_none_or(|retry| retry.at <= now)
                && !self.throttled.contains_key(&it.owner)
                && owners().count() < MOST_AT_ONCE_FOR_AN_OWNER
                && owners().all(|sent| sent.row != it.row)
        };
        let place =
            |it: &&Announcement| (retry_of(it).map(|retry| retry.at), self.turns.get(&it.owner).copied(), it.at);
        self.due.iter().filter(is_ready).min_by_key(place)
    }

    /// Slack and Teams limit the whole URL. Another receiver may limit one owner, so it takes a second to tell.
    fn is_throttled(&self) -> bool {
        self.throttled.len() >= if self.webhook.config.format == WebhookFormat::Plain { 2 } else { 1 }
    }

    fn note_failure(&mut self, announcement: &Announcement, failure: Failure) -> Next {
        let Failure { cause, is_refusal, retry_after } = failure;
        let (webhook, id) = (&self.webhook.name, announcement.id());
        if let Some(wait) = retry_after {
            self.throttled.insert(announcement.owner.clone(), Instant::now() + wait);
        }
        let before = self.retries.remove(&(announcement.row, announcement.event));
        let wait = before.as_ref().map_or(FIRST_RETRY, |it| LONGEST_RETRY.min(it.wait * 2));
        let refusals = before.map_or(0, |it| it.refusals) + u32::from(is_refusal);
        if refusals >= MOST_REFUSALS
            || (announcement.event.is_end() && announcement.at.plus(ENDS_ARE_TRIED_FOR) < now())
        {
            tracing::error!(webhook, id, "an announcement is given up: {cause}");
            self.metrics.given_up.inc();
            return Next::GiveUp;
        }
        let seconds = wait.max(retry_after.unwrap_or_default()).as_secs();
        tracing::warn!(webhook, id, "an announcement failed, and is tried again in {seconds} s: {cause}");
        self.metrics.failed.inc();
        self.retries
            .insert((announcement.row, announcement.event), Retry { at: Instant::now() + wait, wait, refusals });
        Next::Retry
    }
}

enum Next {
    Retry,
    GiveUp,
}
