//! A producer that knows whether everything it was given has arrived.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::message::{Header, Message, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::types::RDKafkaErrorCode;

use super::connection::Reporter;
use super::{Connection, native};
use crate::fault::{Fault, Stall};
use crate::record::Record;

const PRODUCING: &[(&str, &str)] = &[
    ("compression.type", "lz4"),
    ("delivery.report.only.error", "true"),
    ("enable.idempotence", "true"),
    // Java's partitioner, so that hosts in any language agree with us on where a key goes.
    ("partitioner", "murmur2_random"),
];

pub(super) struct Deliveries {
    pub reporter: Reporter,
    failure: Mutex<Option<String>>,
}

impl ClientContext for Deliveries {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = Reporter::ENABLE_REFRESH_OAUTH_TOKEN;

    fn generate_oauth_token(&self, config: Option<&str>) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        self.reporter.generate_oauth_token(config)
    }

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.reporter.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.reporter.error(error, reason);
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((error, message)) = result {
            let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
            failure.get_or_insert_with(|| format!("can't write to {}: {error}", message.topic()));
        }
    }
}

/// Writes records, outside any transaction unless a [`super::Publisher`] wraps it.
pub struct Writer {
    pub(super) producer: BaseProducer<Deliveries>,
    patience: Duration,
}

impl Writer {
    /// Creates the client. It connects on first use.
    pub fn new(connection: &Connection) -> Result<Self, Fault> {
        Self::with_settings(connection, &[("message.timeout.ms", "15000")], Duration::from_secs(20))
    }

    pub(super) fn with_settings(
        connection: &Connection,
        settings: &[(&str, &str)],
        patience: Duration,
    ) -> Result<Self, Fault> {
        let context = Deliveries { reporter: connection.reporter(), failure: Mutex::default() };
        let writer = Self { producer: connection.client(&[PRODUCING, settings], context)?, patience };
        // A new client asks for its token this way.
        writer.serve_events();
        Ok(writer)
    }

    /// Queues a record for `partition`, or for its key's partition.
    pub fn send(&self, topic: &str, partition: Option<i32>, record: &Record) -> Result<(), Fault> {
        let headers = (!record.headers.is_empty()).then(|| {
            record.headers.iter().fold(OwnedHeaders::new_with_capacity(record.headers.len()), |headers, header| {
                headers.insert(Header { key: &header.name, value: header.value.as_deref() })
            })
        });
        let mut outgoing = BaseRecord {
            topic,
            partition,
            key: record.key.as_deref(),
            payload: record.value.as_deref(),
            timestamp: record.timestamp,
            headers,
            delivery_opaque: (),
        };
        loop {
            match self.producer.send(outgoing) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), returned)) => outgoing = returned,
                Err((error, _)) => return Err(self.failed(format!("can't write to {topic}: {error}"))),
            }
            self.flush()?;
        }
    }

    /// Waits until the brokers have acknowledged everything sent.
    pub fn flush(&self) -> Result<(), Fault> {
        let started = Instant::now();
        loop {
            let drained = native::flush(self.producer.client(), Duration::from_millis(20));
            self.serve_events();
            let failure = self.producer.context().failure.lock().unwrap_or_else(PoisonError::into_inner).take();
            match failure {
                Some(failure) => return Err(self.failed(failure)),
                None if drained => return Ok(()),
                None if started.elapsed() > self.patience => {
                    return Err(self.failed("writes were not acknowledged in time"));
                }
                None => {}
            }
        }
    }

    pub(super) fn failed(&self, failure: impl std::fmt::Display) -> Fault {
        self.producer.poll(Duration::from_millis(1));
        self.serve_events();
        Stall::Transaction.because(self.producer.context().reporter.explain(failure))
    }

    fn serve_events(&self) {
        self.producer.context().reporter.skip_reports(|| {
            self.producer.poll(Duration::ZERO);
            None::<()>
        });
    }
}
