//! The thread that keeps one topic of a live view current.
//!
//! It applies records as they arrive. In a round, which it makes every second and whenever somebody waits, it also
//! asks where the topic ends and reads that far. Only a round makes the topic fresh.

use std::sync::atomic::Ordering;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::freshness::{Delay, Freshness};
use super::state::View;
use super::update::Decoder;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Probe, Topic, TopicTracker};
use crate::infra::record::Record;
use crate::infra::worker::Signals;

const ROUND_EVERY: Duration = Duration::from_secs(1);
/// The longest that a record which has been fetched waits to be applied.
const REST: Duration = Duration::from_millis(4);
const REST_AFTER_FAULT: Duration = Duration::from_millis(250);
/// About the longest that one batch locks the view.
const SLICE: Duration = Duration::from_millis(20);
/// A round that gets no further for this long is said to have stopped.
const PATIENCE: Duration = Duration::from_secs(3);
/// A view's roles may not read a topic's settings, so it assumes no more than this of `delete.retention.ms`.
const TOMBSTONES_LAST: Duration = Duration::from_secs(600);
/// The uses topic is kept for ever, so reading begins this many records before the end of each partition.
const USES_READ_BACK: i64 = 20_000;
/// What the tracker calls a wait that is only for more reading.
const LAGGING: Stall = Stall::Partition;

/// The view behind its lock.
pub(super) struct SharedView {
    view: RwLock<View>,
}

impl SharedView {
    pub fn new(view: View) -> Self {
        Self { view: RwLock::new(view) }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, View> {
        self.view.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self, change: impl FnOnce(&mut View)) {
        change(&mut self.view.write().unwrap_or_else(PoisonError::into_inner));
    }
}

pub(super) struct Reader<'a> {
    topic: Topic,
    view: &'a SharedView,
    freshness: &'a Freshness,
    decoder: Decoder,
    probe: Probe,
    tracker: TopicTracker,
    /// When the latest round began.
    asked_at: Instant,
    /// When it last got further.
    progressed_at: Instant,
    described_at: Instant,
    /// Whether any round has ended since reading began from the start.
    has_reached_end: bool,
    /// Whether records were applied since the last round ended.
    has_news: bool,
}

impl<'a> Reader<'a> {
    pub fn new(topic: Topic, config: &Config, freshness: &'a Freshness, view: &'a SharedView) -> Result<Self> {
        let (connection, now) = (config.connection()?, Instant::now());
        let name = config.topics.name(topic).unwrap_or_default();
        Ok(Self {
            topic,
            view,
            freshness,
            decoder: Decoder::new(topic, config)?,
            probe: Probe::new(&connection)?,
            tracker: TopicTracker::new(&connection, name, LAGGING).assuming_delete_retention(TOMBSTONES_LAST),
            asked_at: now,
            progressed_at: now,
            described_at: now,
            has_reached_end: false,
            has_news: false,
        })
    }

    /// Begins once the topic `after` has been read.
    pub fn run(mut self, after: Option<&Freshness>, signals: &Signals) -> Result<()> {
        let is_running = || !signals.stop.load(Ordering::Relaxed);
        while is_running() && after.is_some_and(|topic| !topic.has_been_whole()) {
            thread::sleep(SLICE);
        }
        self.freshness.read_on_this_thread();
        let watched = signals.watchdog.watch();
        while is_running() {
            watched.note_turn();
            let turn = self.turn();
            self.start_over_if_reset();
            match turn {
                Ok(()) => {}
                Err(Fault::Wait(stall, cause)) => self.note_wait(stall, &cause),
                Err(stop) => return Err(stop.into()),
            }
        }
        Ok(())
    }

    fn turn(&mut self) -> Result<(), Fault> {
        let is_due = self.described_at.elapsed() > ROUND_EVERY || !self.freshness.has_been_whole();
        if self.tracker.is_catching_up() {
            // Ends that can't be reached may be those of a topic that is gone.
            if self.described_at.elapsed() > ROUND_EVERY {
                self.describe()?;
            }
        } else if self.freshness.take_wanted() || is_due || !self.tracker.is_fresh() {
            self.asked_at = Instant::now();
            self.describe()?;
            TopicTracker::ask_ends(&self.probe, [&mut self.tracker])?;
            self.progressed_at = Instant::now();
        } else {
            if self.read_slice()? == 0 {
                thread::park_timeout(REST);
            }
            return Ok(());
        }
        self.read_slice()?;
        self.end_round();
        Ok(())
    }

    fn describe(&mut self) -> Result<(), Fault> {
        self.described_at = Instant::now();
        if self.topic == Topic::Uses {
            self.tracker.begin_near_end(&self.probe, USES_READ_BACK)?;
        }
        TopicTracker::describe_all(&self.probe, [&mut self.tracker])
    }

    /// Decodes some records, and only then locks the view to apply them. Returns how many there were.
    /// In a round, it fails until the ends are reached.
    fn read_slice(&mut self) -> Result<usize, Fault> {
        let (mut updates, lag_before) = (Vec::new(), self.tracker.lag());
        let collect = |record: &Record| self.decoder.decode(record).map(|update| updates.extend(update));
        let read = match self.tracker.is_fresh() {
            true => self.tracker.read_available(SLICE, collect),
            false => self.tracker.catch_up(&self.probe, SLICE, collect),
        };
        if self.tracker.lag() < lag_before {
            self.progressed_at = Instant::now();
        }
        let count = updates.len();
        if count > 0 {
            self.has_news = true;
            self.view.write(|view| {
                for update in updates {
                    view.apply(update, &|_| true);
                }
                // In a first reading, it is quicker to look at every escalation once, at the end.
                if self.topic == Topic::Resolved && self.has_reached_end {
                    view.reconsider_answered();
                }
            });
        }
        read.map(|()| count)
    }

    fn end_round(&mut self) {
        if self.topic == Topic::Resolved && std::mem::take(&mut self.has_news) {
            self.view.write(|view| {
                view.answer_index.compact();
                view.reconsider_answered();
            });
        }
        // The first round is a long one, and what it asked for is old by its end.
        if self.has_reached_end {
            self.freshness.set_whole_as_of(self.asked_at);
        }
        self.has_reached_end = true;
    }

    fn start_over_if_reset(&mut self) {
        let Some(reset) = self.tracker.take_reset() else { return };
        tracing::warn!("reading the {} topic again: {reset}", <&str>::from(self.topic));
        self.has_reached_end = false;
        self.progressed_at = Instant::now();
        // In this order, so that nobody finds the topic both current and empty.
        self.freshness.set_unread();
        self.view.write(|view| view.begin(self.topic));
    }

    fn note_wait(&self, stall: Stall, cause: &str) {
        let delay = match stall {
            LAGGING if self.progressed_at.elapsed() < PATIENCE => Delay::Reading,
            LAGGING => Delay::Stopped,
            Stall::Topic => Delay::Topic,
            Stall::Registry => Delay::Registry,
            _ => Delay::Broker,
        };
        if self.freshness.set_delay(delay) && delay != Delay::Reading {
            tracing::warn!(reason = %stall, topic = <&str>::from(self.topic), "waiting: {cause}");
        }
        if delay != Delay::Reading {
            thread::sleep(REST_AFTER_FAULT);
        }
    }
}
