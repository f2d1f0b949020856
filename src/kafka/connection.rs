//! What every client shares: the brokers, the user's properties and the logging.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rdkafka::client::Client;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};

use super::REQUEST_TIMEOUT;
use super::properties::{KafkaConfig, may_be_secret};
use crate::fault::Fault;

/// librdkafka's defaults wait far longer than a decision takes.
const TUNING: &[(&str, &str)] = &[
    ("client.id", "precedent"),
    ("allow.auto.create.topics", "false"),
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "10"),
    ("socket.keepalive.enable", "true"),
    ("socket.nagle.disable", "true"),
    ("topic.metadata.refresh.interval.ms", "10000"),
];

/// The settings of a consumer that fetches.
pub(super) const FETCHING: &[(&str, &str)] = &[
    ("check.crcs", "true"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("fetch.error.backoff.ms", "100"),
    ("fetch.max.bytes", "1048576"),
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.wait.max.ms", "100"),
    ("isolation.level", "read_committed"),
    ("queued.max.messages.kbytes", "4096"),
];

/// How to reach one cluster.
#[derive(Clone)]
pub struct Connection {
    brokers: String,
    group: String,
    properties: BTreeMap<String, String>,
}

impl Connection {
    /// Refuses, by name, a property that would break a promise.
    pub fn new(brokers: &str, group: &str, config: &KafkaConfig) -> Result<Self, Fault> {
        Ok(Self { brokers: brokers.to_owned(), group: group.to_owned(), properties: config.resolve()? })
    }

    /// The bootstrap servers.
    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    /// The service's consumer group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// A client with our tuning, then each layer of `settings`, then the user's properties.
    pub(super) fn client<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        settings: &[&[(&str, &str)]],
        context: C,
    ) -> Result<T, Fault> {
        let mut config = ClientConfig::new();
        // It says nothing at this level unless its `debug` property is set.
        config.set("bootstrap.servers", &self.brokers).set_log_level(RDKafkaLogLevel::Debug);
        for (name, value) in TUNING.iter().chain(settings.iter().copied().flatten()) {
            config.set(*name, *value);
        }
        config.extend(self.properties.clone());
        config.create_with_context(context).map_err(|error| match error {
            // The error's own text repeats the value, and its cause may.
            KafkaError::ClientConfig(_, cause, name, value) if may_be_secret(&name) && cause.contains(&value) => {
                Fault::Stop(format!("librdkafka refuses the property {name}"))
            }
            KafkaError::ClientConfig(_, cause, name, _) => {
                Fault::Stop(format!("librdkafka refuses the property {name}: {}", cause.trim_end()))
            }
            error => Fault::Stop(format!("can't create a Kafka client: {error}")),
        })
    }
}

/// Connects a new client, which would otherwise sit out a 500 ms timer on first finding no broker.
pub(super) fn warm_up<C: ClientContext>(client: &Client<C>, topic: &str) {
    // The first answer makes it drop the bootstrap connection, and the second makes it open a lasting one.
    _ = (0..2).try_for_each(|_| client.fetch_metadata(Some(topic), REQUEST_TIMEOUT).map(drop));
}

/// Keeps a client's last error, which says far more than the time-out that follows it.
#[derive(Default)]
pub(super) struct Reporter {
    last_error: Mutex<Option<String>>,
    was_called: AtomicBool,
}

impl Reporter {
    /// Repeats `poll` while all that it finds is something to report.
    ///
    /// A poll that serves a log line returns nothing, just as for an empty queue. An outage queues
    /// thousands, and at one a turn they would keep a rebalance, and so the whole group, waiting for minutes.
    pub fn skip_reports<T>(&self, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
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

impl ClientContext for Reporter {
    // The clients would each repeat one outage; the loop reports it once, as a stall.
    fn log(&self, _level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.was_called.store(true, Ordering::Relaxed);
        // Its dump of the properties hides fewer of them than `precedent config` does.
        if facility != "CONF" {
            tracing::debug!(target: "librdkafka", facility, "{message}");
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.was_called.store(true, Ordering::Relaxed);
        if error.rdkafka_error_code() != Some(rdkafka::types::RDKafkaErrorCode::AllBrokersDown) {
            *self.last_error.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Reporter {}
