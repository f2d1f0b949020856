//! The context of every client: what librdkafka calls to log and to report an error.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode;

/// Keeps a client's last error, which says far more than the time-out that follows it.
#[derive(Default)]
pub(super) struct Reporter<T = ()> {
    /// What the callbacks of one kind of client collect, such as rebalances.
    collected: Mutex<T>,
    last_error: Mutex<Option<String>>,
    was_called: AtomicBool,
}

impl Reporter {
    /// Serves the events of a consumer that fetches nothing.
    pub fn serve(consumer: &BaseConsumer<Self>) {
        while consumer.context().skip_reports(|| consumer.poll(Duration::ZERO)).is_some() {}
    }
}

impl<T> Reporter<T> {
    pub fn collected(&self) -> MutexGuard<'_, T> {
        self.collected.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Repeats `poll` while all that it finds is something to report.
    ///
    /// A poll that serves a log line returns nothing, just as for an empty queue. An outage queues
    /// thousands, and at one a turn they would keep a rebalance, and so the whole group, waiting for minutes.
    pub fn skip_reports<P>(&self, mut poll: impl FnMut() -> Option<P>) -> Option<P> {
        loop {
            let polled = poll();
            if polled.is_some() || !self.was_called.swap(false, Ordering::Relaxed) {
                return polled;
            }
        }
    }

    pub fn take_error(&self) -> Option<String> {
        self.last_error.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// `failure`, with the connection trouble behind it if there was any.
    pub fn explain(&self, failure: impl std::fmt::Display) -> String {
        self.take_error().map_or_else(|| failure.to_string(), |cause| format!("{failure} ({cause})"))
    }
}

impl<T: Send> ClientContext for Reporter<T> {
    // The clients would each repeat one outage; the loop reports it once, as a stall.
    fn log(&self, _level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.was_called.store(true, Ordering::Relaxed);
        // Its dump of the properties hides fewer of them than `precedent config` does.
        if facility != "CONF" {
            tracing::debug!(target: "librdkafka", facility, "{message}");
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() == Some(RDKafkaErrorCode::PartitionEOF) {
            return;
        }
        self.was_called.store(true, Ordering::Relaxed);
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *self.last_error.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Reporter {}
