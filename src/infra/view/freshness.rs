//! How current one topic of a live view is, and waiting for it to be.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// A topic that was last whole longer ago than this is behind, and nobody waits longer for one.
pub(super) const CURRENT_FOR: Duration = Duration::from_secs(5);

/// Why a topic is behind. The words are for anyone who uses a server, so they name no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Delay {
    #[strum(to_string = "it is still being read")]
    Reading,
    #[strum(to_string = "Kafka can't be reached")]
    Broker,
    #[strum(to_string = "it is missing, or may not be read")]
    Topic,
    #[strum(to_string = "a record on it waits for the schema registry")]
    Registry,
    #[strum(to_string = "reading has stopped short of its end, most likely at a writer's open transaction")]
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("The topic {topic} is behind: {delay}.")]
pub struct Behind {
    pub topic: String,
    pub delay: Delay,
    /// How long ago the view last had all of it. `None` if it never has, so what it holds can't be used at all.
    pub age: Option<Duration>,
}

#[derive(Clone, Copy)]
struct Status {
    /// The view holds everything that was acknowledged before this.
    whole_as_of: Option<Instant>,
    delay: Option<Delay>,
}

const UNREAD: Status = Status { whole_as_of: None, delay: Some(Delay::Reading) };

pub(super) struct Freshness {
    topic: String,
    status: watch::Sender<Status>,
    is_wanted: AtomicBool,
    reader: OnceLock<Thread>,
}

impl Freshness {
    pub fn new(topic: &str) -> Self {
        let status = watch::Sender::new(UNREAD);
        Self { topic: topic.to_owned(), status, is_wanted: AtomicBool::new(false), reader: OnceLock::new() }
    }

    pub fn check_current(&self) -> Result<(), Behind> {
        let behind = self.as_behind();
        if behind.age.is_some_and(|age| age <= CURRENT_FOR) { Ok(()) } else { Err(behind) }
    }

    pub fn has_been_whole(&self) -> bool {
        self.status.borrow().whole_as_of.is_some()
    }

    /// Has the reader ask where the topic ends. All who call this before it does share that one round trip.
    pub fn want(&self) {
        self.is_wanted.store(true, Ordering::SeqCst);
        if let Some(reader) = self.reader.get() {
            reader.unpark();
        }
    }

    /// Waits until the view holds everything that was acknowledged before `asked_at`.
    pub async fn whole_as_of(&self, asked_at: Instant) -> Result<(), Behind> {
        let mut status = self.status.subscribe();
        let is_whole = async { status.wait_for(|status| status.whole_as_of >= Some(asked_at)).await.is_ok() };
        match tokio::time::timeout_at((asked_at + CURRENT_FOR).into(), is_whole).await {
            Ok(true) => Ok(()),
            _ => Err(self.as_behind()),
        }
    }

    /// Makes [`Self::want`] wake this thread when it is parked.
    pub fn read_on_this_thread(&self) {
        self.reader.get_or_init(thread::current);
    }

    pub fn take_wanted(&self) -> bool {
        self.is_wanted.swap(false, Ordering::SeqCst)
    }

    pub fn set_whole_as_of(&self, at: Instant) {
        self.status.send_replace(Status { whole_as_of: Some(at), delay: None });
    }

    pub fn set_unread(&self) {
        self.status.send_replace(UNREAD);
    }

    /// Returns whether that is news.
    pub fn set_delay(&self, delay: Delay) -> bool {
        self.status.send_if_modified(|status| status.delay.replace(delay) != Some(delay))
    }

    fn as_behind(&self) -> Behind {
        let Status { whole_as_of, delay } = *self.status.borrow();
        // A reader that has nothing to report is waiting for a broker's answer.
        let delay = delay.unwrap_or(Delay::Broker);
        Behind { topic: self.topic.clone(), delay, age: whole_as_of.map(|at| at.elapsed()) }
    }
}
