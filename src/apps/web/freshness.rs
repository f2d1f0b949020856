//! How current the mirror is, and waiting for it to be.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A mirror that is older than this is said to be out of touch.
const CURRENT_FOR: Duration = Duration::from_secs(5);

/// What the pages can say of the mirror.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contact {
    /// It is being filled.
    Loading,
    /// It has never been filled, and Kafka does not answer.
    NeverReached,
    Current,
    /// It was whole this long ago.
    Lost(Duration),
}

#[derive(Default)]
struct Reading {
    /// The mirror holds everything that was acknowledged before this.
    whole_as_of: Option<Instant>,
    is_failing: bool,
    is_wanted: bool,
}

#[derive(Default)]
pub struct Freshness {
    reading: Mutex<Reading>,
    changed: Condvar,
}

impl Freshness {
    pub fn contact(&self) -> Contact {
        let reading = self.lock();
        match reading.whole_as_of.map(|at| at.elapsed()) {
            None if reading.is_failing => Contact::NeverReached,
            None => Contact::Loading,
            Some(age) if age > CURRENT_FOR => Contact::Lost(age),
            Some(_) => Contact::Current,
        }
    }

    /// Waits until the mirror holds everything that has been acknowledged by now. Returns whether it does.
    #[must_use]
    pub fn catch_up(&self) -> bool {
        if self.contact() != Contact::Current {
            return false;
        }
        let (asked, mut reading) = (Some(Instant::now()), self.lock());
        reading.is_wanted = true;
        self.changed.notify_all();
        let waited = self.changed.wait_timeout_while(reading, CURRENT_FOR, |reading| reading.whole_as_of < asked);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// For the reader: rests for this long, or until somebody is waiting.
    pub fn rest(&self, longest: Duration) {
        let waited = self.changed.wait_timeout_while(self.lock(), longest, |reading| !reading.is_wanted);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_wanted = false;
    }

    /// `None` says that the mirror has been emptied.
    pub fn set_whole_as_of(&self, at: Option<Instant>) {
        self.lock().whole_as_of = at;
        self.changed.notify_all();
    }

    /// Returns whether that is news.
    pub fn set_failing(&self, is_failing: bool) -> bool {
        std::mem::replace(&mut self.lock().is_failing, is_failing) != is_failing
    }

    fn lock(&self) -> MutexGuard<'_, Reading> {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
