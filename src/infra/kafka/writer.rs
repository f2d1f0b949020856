//! A producer that knows whether everything it was given has arrived.

use std::time::{Duration, Instant};

use rdkafka::error::KafkaError;
use rdkafka::message::{Header, Message, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::types::RDKafkaErrorCode;

use super::Connection;
use super::native::{self, Supplied};
use super::reporter::Reporter;
use super::tuning::PRODUCING;
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

/// What the brokers have reported of a producer's records.
#[derive(Default)]
pub(super) struct Deliveries {
    first_failure: Option<String>,
    /// The timestamp of the last record reported as written.
    timestamp: Option<i64>,
    refused_timestamp: bool,
}

impl ProducerContext for Reporter<Deliveries> {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        let mut deliveries = self.collected();
        match result {
            Ok(message) => deliveries.timestamp = message.timestamp().to_millis(),
            Err((error, message)) => {
                deliveries.refused_timestamp |= error.rdkafka_error_code() == Some(RDKafkaErrorCode::InvalidTimestamp);
                deliveries.first_failure.get_or_insert_with(|| format!("can't write to {}: {error}", message.topic()));
            }
        }
    }
}

/// Writes records, outside any transaction unless a [`super::Publisher`] wraps it.
pub struct Writer {
    pub(super) producer: Supplied<BaseProducer<Reporter<Deliveries>>>,
    pub(super) connection: Connection,
    least_patience: Duration,
}

impl Writer {
    /// Creates the client. It connects on first use.
    pub fn new(connection: &Connection) -> Result<Self, Fault> {
        // A command can't try again as the service does, so it sits out a change of leader.
        let writer = Self::with_settings(connection, &[("message.timeout.ms", "20000")])?;
        Ok(Self { least_patience: Duration::from_secs(25), ..writer })
    }

    /// A writer for topics that take batches of at most `max_bytes`.
    pub fn within(connection: &Connection, max_bytes: usize) -> Result<Self, Fault> {
        let max_bytes = max_bytes.to_string();
        Self::with_settings(connection, &[("batch.size", &max_bytes), ("message.max.bytes", &max_bytes)])
    }

    /// Writes one record to partition 0. Returns the timestamp that it has there, or `None` if its own was refused.
    pub(super) fn write_for_timestamp(
        connection: &Connection,
        topic: &str,
        record: &Record,
    ) -> Result<Option<i64>, Fault> {
        // Without idempotence, there is no producer id to wait for.
        let writer = Self::with_settings(
            connection,
            &[("delivery.report.only.error", "false"), ("enable.idempotence", "false")],
        )?;
        connection.warm_up(writer.producer.client(), topic);
        let written = writer.send(topic, Some(0), record).and_then(|()| writer.flush());
        let deliveries = writer.producer.context().collected();
        if deliveries.refused_timestamp { Ok(None) } else { written.map(|()| deliveries.timestamp) }
    }

    pub(super) fn with_settings(connection: &Connection, settings: &[(&str, &str)]) -> Result<Self, Fault> {
        let producer = connection.client(&[PRODUCING, settings])?;
        Ok(Self { producer, connection: connection.clone(), least_patience: Duration::ZERO })
    }

    /// Queues a record for `partition`, or for its key's partition.
    pub fn send(&self, topic: &str, partition: Option<i32>, record: &Record) -> Result<(), Fault> {
        let mut outgoing = BaseRecord {
            topic,
            partition,
            key: record.key.as_deref(),
            payload: record.value.as_deref(),
            timestamp: record.timestamp,
            headers: headers_of(record),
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

    /// Waits until the brokers have acknowledged everything sent, for as long as they keep acknowledging.
    pub fn flush(&self) -> Result<(), Fault> {
        let patience = self.least_patience.max(self.connection.request_timeout() * 2);
        let (mut unacknowledged, mut progressed) = (i32::MAX, Instant::now());
        loop {
            let drained = native::flush(self.producer.client(), Duration::from_millis(20));
            self.serve_events();
            let failure = self.producer.context().collected().first_failure.take();
            match (failure, self.producer.in_flight_count()) {
                (Some(failure), _) => return Err(self.failed(failure)),
                _ if drained => return Ok(()),
                (_, left) if left < unacknowledged => {
                    unacknowledged = left;
                    progressed = Instant::now();
                }
                _ if progressed.elapsed() > patience => return Err(self.failed("writes were not acknowledged in time")),
                _ => {}
            }
        }
    }

    pub(super) fn failed(&self, failure: impl std::fmt::Display) -> Fault {
        self.producer.poll(Duration::from_millis(1));
        self.serve_events();
        Stall::Transaction.because(self.producer.context().explain(failure))
    }

    fn serve_events(&self) {
        self.producer.context().skip_reports(|| {
            self.producer.poll(Duration::ZERO);
            None::<()>
        });
    }
}

pub(super) fn headers_of(record: &Record) -> Option<OwnedHeaders> {
    (!record.headers.is_empty()).then(|| {
        record.headers.iter().fold(OwnedHeaders::new_with_capacity(record.headers.len()), |headers, header| {
            headers.insert(Header { key: &header.name, value: header.value.as_deref() })
        })
    })
}
