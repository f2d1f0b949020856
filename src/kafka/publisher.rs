//! Commits records and input offsets together, or not at all.

use std::time::Duration;

use rdkafka::error::KafkaError;
use rdkafka::producer::Producer;

use super::{Connection, Membership, REQUEST_TIMEOUT, Topic, Topics, Writer};
use crate::fault::Fault;
use crate::wire::Record;

/// A dead instance's open transaction blocks its successor for this long, plus up to 10 seconds
/// until the broker next looks. Ours last milliseconds: everything is decided before one begins.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(4);

/// A record and where it goes.
pub struct Outgoing {
    /// The topic.
    pub topic: Topic,
    /// `None` leaves the choice to the key.
    pub partition: Option<i32>,
    /// The record.
    pub record: Record,
}

/// A transaction that is not known to have committed. Its producer is gone.
pub struct Aborted {
    /// Why.
    pub fault: Fault,
    /// The commit was asked for and not answered, so it may have happened.
    pub in_doubt: bool,
}

/// A transactional producer.
pub struct Publisher {
    writer: Writer,
    topics: Topics,
}

impl Publisher {
    /// Connects, which also settles any transaction that `transactional_id` left open.
    pub fn start(
        connection: &Connection,
        topics: &Topics,
        transactional_id: &str,
        max_bytes: usize,
    ) -> Result<Self, Fault> {
        let (timeout, max_bytes) = (TRANSACTION_TIMEOUT.as_millis().to_string(), max_bytes.to_string());
        let settings = [
            ("transactional.id", transactional_id),
            ("transaction.timeout.ms", &timeout),
            // The broker's limit applies to a whole batch.
            ("batch.size", &max_bytes),
            ("message.max.bytes", &max_bytes),
            // Every transaction ends in a flush, which does not linger.
            ("linger.ms", "50"),
        ];
        let writer = Writer::with_settings(connection, &settings, TRANSACTION_TIMEOUT)?;
        let started = writer.producer.init_transactions(REQUEST_TIMEOUT * 2);
        started.map_err(|error| writer.failed(format!("can't start transactions: {error}")))?;
        Ok(Self { writer, topics: topics.clone() })
    }

    /// Runs one transaction. After a failure the producer is never reused: a late commit or abort
    /// of its could land on its next transaction.
    pub fn commit(self, records: &[Outgoing], membership: &Membership) -> Result<Self, Aborted> {
        self.prepare(records, membership).map_err(|fault| Aborted { fault, in_doubt: false })?;
        match self.writer.producer.commit_transaction(REQUEST_TIMEOUT) {
            Ok(()) => Ok(self),
            Err(error) => Err(Aborted { fault: self.failed(&error), in_doubt: true }),
        }
    }

    fn prepare(&self, records: &[Outgoing], membership: &Membership) -> Result<(), Fault> {
        let producer = &self.writer.producer;
        producer.begin_transaction().map_err(|error| self.failed(&error))?;
        for Outgoing { topic, partition, record } in records {
            if let Some(name) = self.topics.name(*topic) {
                self.writer.send(name, *partition, record)?;
            }
        }
        // Records first, membership second. If the group then accepts us, the next owner of our
        // partitions joins after the records are in the ledger, and so waits for their outcome.
        self.writer.flush()?;
        producer
            .send_offsets_to_transaction(&membership.offsets, &membership.metadata, REQUEST_TIMEOUT)
            .map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &KafkaError) -> Fault {
        self.writer.failed(format!("the transaction did not commit: {error}"))
    }
}
