//! A producer for a server: each caller awaits its own record's acknowledgement, and no thread waits with it.

use std::time::Duration;

use rdkafka::producer::{FutureProducer, FutureRecord};

use super::Connection;
use super::native::Supplied;
use super::reporter::Reporter;
use super::tuning::PRODUCING;
use super::writer::headers_of;
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

/// After this a record counts as lost, though it may yet be written.
const ACKNOWLEDGED_WITHIN: Duration = Duration::from_secs(5);

const SETTINGS: &[(&str, &str)] =
    &[("delivery.report.only.error", "false"), ("linger.ms", "1"), ("message.timeout.ms", "5000")];

pub struct AsyncWriter {
    producer: Supplied<FutureProducer<Reporter>>,
}

impl AsyncWriter {
    pub fn new(connection: &Connection) -> Result<Self, Fault> {
        Ok(Self { producer: connection.client(&[PRODUCING, SETTINGS])? })
    }

    /// Queues a record at once, for `partition` or for its key's. The future ends with its acknowledgement.
    pub fn send(
        &self,
        topic: &str,
        partition: Option<i32>,
        record: &Record,
    ) -> impl Future<Output = Result<(), Fault>> + use<> {
        let (key, payload) = (record.key.as_deref(), record.value.as_deref());
        let outgoing = FutureRecord { topic, partition, key, payload, timestamp: None, headers: headers_of(record) };
        let queued = self.producer.send_result(outgoing).map_err(|(error, _)| error);
        let (topic, deadline) = (topic.to_owned(), tokio::time::Instant::now() + ACKNOWLEDGED_WITHIN);
        async move {
            let failed =
                |cause: &dyn std::fmt::Display| Stall::Broker.because(format!("can't write to {topic}: {cause}"));
            match tokio::time::timeout_at(deadline, queued.map_err(|error| failed(&error))?).await {
                Ok(Ok(Ok(_))) => Ok(()),
                Ok(Ok(Err((error, _)))) => Err(failed(&error)),
                Ok(Err(_)) | Err(_) => Err(failed(&"it was not acknowledged in time")),
            }
        }
    }
}
