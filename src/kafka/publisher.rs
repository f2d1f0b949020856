//! Commits records and input offsets together, or not at all.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rdkafka::error::KafkaError;
use rdkafka::producer::Producer;

use super::connection::warm_up;
use super::{Connection, Membership, Topic, Topics, Writer};
use crate::fault::{Fault, Stall};
use crate::record::Record;

/// A dead instance's open transaction blocks its successor for this long, plus up to 10 seconds
/// until the broker next looks. A turn stops adding to its own long before.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(4);
/// Longer than the time-outs of all a commit's steps together.
const GIVE_UP_AFTER: Duration = Duration::from_secs(12);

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
    connection: Connection,
    topics: Topics,
    in_transaction: bool,
}

impl Publisher {
    /// Connects, which also settles any transaction that `transactional_id` left open.
    pub fn start(
        connection: &Connection,
        topics: &Topics,
        transactional_id: &str,
        max_bytes: usize,
    ) -> Result<Self, Fault> {
        // librdkafka refuses a time-out that is longer than the transaction's.
        let timeout = TRANSACTION_TIMEOUT.max(connection.longest_of(&["socket.timeout.ms", "message.timeout.ms"]));
        let (timeout, max_bytes) = (timeout.as_millis().to_string(), max_bytes.to_string());
        let settings = [
            ("transactional.id", transactional_id),
            ("transaction.timeout.ms", &timeout),
            ("socket.timeout.ms", "3900"),
            // The broker's limit applies to a whole batch.
            ("batch.size", &max_bytes),
            ("message.max.bytes", &max_bytes),
            // librdkafka sends a request for each partition, so they should be full. A commit does not wait for this.
            ("linger.ms", "50"),
        ];
        let writer = Writer::with_settings(connection, &settings, TRANSACTION_TIMEOUT)?;
        warm_up(writer.producer.client(), &topics.ledger);
        let started = writer.producer.init_transactions(connection.request_timeout() * 2);
        started.map_err(|error| writer.failed(format!("can't start transactions: {error}")))?;
        Ok(Self { writer, connection: connection.clone(), topics: topics.clone(), in_transaction: false })
    }

    /// Adds a record to the transaction. A `partition` of `None` leaves the choice to the key.
    pub fn send(&mut self, topic: Topic, partition: Option<i32>, record: &Record) -> Result<(), Fault> {
        self.begin()?;
        self.topics.name(topic).map_or(Ok(()), |name| self.writer.send(name, partition, record))
    }

    /// Commits. After a failure the producer is never reused: a late commit or abort of its could
    /// land on its next transaction.
    ///
    /// librdkafka can ignore its time-out and wait for ever if the broker dies while offsets are being
    /// sent. So this runs on a thread that can be left behind, for the next producer to fence.
    pub fn commit(self, membership: Membership) -> Result<Self, Aborted> {
        let (sender, receiver) = mpsc::channel();
        let started = thread::Builder::new().spawn(move || drop(sender.send(self.commit_blocking(&membership))));
        let outcome = started.ok().and_then(|_| receiver.recv_timeout(GIVE_UP_AFTER).ok());
        outcome.unwrap_or_else(|| {
            Err(Aborted { fault: Stall::Transaction.because("the commit did not return"), in_doubt: true })
        })
    }

    fn commit_blocking(mut self, membership: &Membership) -> Result<Self, Aborted> {
        self.prepare(membership).map_err(|fault| Aborted { fault, in_doubt: false })?;
        match self.writer.producer.commit_transaction(self.connection.request_timeout()) {
            Ok(()) => Ok(Self { in_transaction: false, ..self }),
            Err(error) => Err(Aborted { fault: self.failed(&error), in_doubt: true }),
        }
    }

    fn begin(&mut self) -> Result<(), Fault> {
        if std::mem::replace(&mut self.in_transaction, true) {
            return Ok(());
        }
        self.writer.producer.begin_transaction().map_err(|error| self.failed(&error))
    }

    fn prepare(&mut self, membership: &Membership) -> Result<(), Fault> {
        self.begin()?;
        let producer = &self.writer.producer;
        // Records first, membership second. If the group then accepts us, the next owner of our
        // partitions joins after the records are in the ledger, and so waits for their outcome.
        self.writer.flush()?;
        producer
            .send_offsets_to_transaction(&membership.offsets, &membership.metadata, self.connection.request_timeout())
            .map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &KafkaError) -> Fault {
        self.writer.failed(format!("the transaction did not commit: {error}"))
    }
}
