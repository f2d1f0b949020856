//! What every client shares: the brokers, the user's properties and the logging.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rdkafka::client::Client;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};

use super::msk;
use super::native::{HasHandle, Supplied};
use super::properties::{KafkaConfig, is_same_property, may_be_secret, take_msk_choice};
use super::tuning::EVERY_CLIENT;
use crate::infra::fault::Fault;

/// How long the whole cluster may be silent before a question fails. It covers connecting over a slow link.
pub(super) const CLUSTER_TIMEOUT: Duration = Duration::from_secs(10);

/// How to reach one cluster.
#[derive(Clone)]
pub struct Connection {
    brokers: String,
    group: String,
    properties: BTreeMap<String, String>,
    signs_for_msk: bool,
    /// See [`KafkaConfig::embedded`].
    pub(super) is_embedded: bool,
    observed: Arc<Observed>,
}

/// What the probe has seen of the cluster.
#[derive(Default)]
struct Observed {
    round_trip_micros: AtomicU64,
    departures: AtomicU64,
}

impl Connection {
    /// Refuses, by name, a property that would break a promise.
    pub fn new(brokers: &str, group: &str, config: &KafkaConfig) -> Result<Self, Fault> {
        let mut properties = config.resolve()?;
        let signs_for_msk = take_msk_choice(&mut properties)?;
        Ok(Self {
            brokers: brokers.to_owned(),
            group: group.to_owned(),
            properties,
            signs_for_msk,
            is_embedded: config.is_embedded,
            observed: Arc::default(),
        })
    }

    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    /// The service's consumer group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// How long a broker last took to answer a simple question.
    pub fn round_trip(&self) -> Duration {
        Duration::from_micros(self.observed.round_trip_micros.load(Ordering::Relaxed))
    }

    /// How long one broker gets to answer. Short, so that a frozen one is soon left, but longer on a slow link.
    pub(super) fn request_timeout(&self) -> Duration {
        Duration::from_secs(3) + 3 * self.round_trip()
    }

    pub(super) fn note_round_trip(&self, took: Duration) {
        self.observed.round_trip_micros.store(took.min(CLUSTER_TIMEOUT / 3).as_micros() as u64, Ordering::Relaxed);
    }

    /// How many times a broker has been seen to fall out of sync.
    pub fn departures(&self) -> u64 {
        self.observed.departures.load(Ordering::Relaxed)
    }

    pub(super) fn note_departure(&self) {
        self.observed.departures.fetch_add(1, Ordering::Relaxed);
    }

    /// The longest of these time-outs that the user has set.
    pub(super) fn longest_of(&self, names: &[&str]) -> Duration {
        let set = self.properties.iter().filter(|(name, _)| names.iter().any(|it| is_same_property(it, name)));
        Duration::from_millis(set.filter_map(|(_, millis)| millis.parse().ok()).max().unwrap_or(0))
    }

    /// Connects a new client, which would otherwise wait 500 ms after first finding no broker. That takes two round
    /// trips, so on a slow link it is not done.
    pub(super) fn warm_up<C: ClientContext>(&self, client: &Client<C>, topic: &str) {
        if self.round_trip() < Duration::from_millis(250) {
            // The first answer makes it drop the bootstrap connection, and the second makes it open a lasting one.
            _ = (0..2).try_for_each(|_| client.fetch_metadata(Some(topic), self.request_timeout()).map(drop));
        }
    }

    /// A client with our tuning, then each layer of `settings`, then the user's properties.
    pub(super) fn client<C: ClientContext + Default, T: FromClientConfigAndContext<C> + HasHandle>(
        &self,
        settings: &[&[(&str, &str)]],
    ) -> Result<Supplied<T>, Fault> {
        if self.signs_for_msk {
            msk::start_signing()?;
        }
        let mut config = ClientConfig::new();
        // librdkafka logs nothing at this level unless its `debug` property is set.
        config.set("bootstrap.servers", &self.brokers).set_log_level(RDKafkaLogLevel::Debug);
        for (name, value) in EVERY_CLIENT.iter().chain(settings.iter().copied().flatten()) {
            // If ours and theirs were set under two aliases, either value could win.
            if !self.properties.keys().any(|theirs| is_same_property(name, theirs)) {
                config.set(*name, *value);
            }
        }
        config.extend(self.properties.clone());
        let client = config.create_with_context(C::default()).map_err(|error| match error {
            // The error's own text repeats the value, and its cause may.
            KafkaError::ClientConfig(_, cause, name, value) if may_be_secret(&name) && cause.contains(&value) => {
                Fault::Stop(format!("librdkafka refuses the property {name}"))
            }
            KafkaError::ClientConfig(_, cause, name, _) => {
                Fault::Stop(format!("librdkafka refuses the property {name}: {}", cause.trim_end()))
            }
            error if self.properties.is_empty() => Fault::Stop(format!("can't create a Kafka client: {error}")),
            // The cause may name only a setting of ours that one of theirs conflicts with.
            error => {
                let names: Vec<_> = self.properties.keys().map(String::as_str).collect();
                Fault::Stop(format!("can't create a Kafka client with {} as given: {error}", names.join(", ")))
            }
        })?;
        Ok(Supplied::new(client, self.signs_for_msk))
    }
}
