//! Commits records and input offsets together, or not at all.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::producer::{BaseProducer, Producer};

use super::reporter::Reporter;
use super::tuning::TRANSACTING;
use super::writer::Deliveries;
use super::{Connection, Membership, Topic, Topics, Writer};
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

/// Long, for slow clusters. Failover does not wait for it: see [`super::Fencer`].
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(45);

type Job = Box<dyn FnOnce() + Send>;

/// A transaction that is not known to have committed. Its producer is gone.
pub struct Aborted {
    pub fault: Fault,
    /// The commit was asked for and not answered, so it may have happened.
    pub in_doubt: bool,
}

/// A transactional producer.
pub struct Publisher {
    writer: Writer,
    topics: Topics,
    in_transaction: bool,
    /// The thread that takes each [`Self::step`]. It ends once this is dropped.
    committer: mpsc::Sender<Job>,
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
            // The broker's limit applies to a whole batch.
            ("batch.size", &max_bytes),
            ("message.max.bytes", &max_bytes),
        ];
        let writer = Writer::with_settings(connection, &[TRANSACTING, &settings].concat())?;
        connection.warm_up(writer.producer.client(), &topics.ledger);
        let started = writer.producer.init_transactions(connection.request_timeout() * 2);
        started.map_err(|error| writer.failed(format!("can't start transactions: {error}")))?;
        Ok(Self { writer, topics: topics.clone(), in_transaction: false, committer: start_committer()? })
    }

    /// Whether anything has been sent and not committed.
    pub fn is_in_transaction(&self) -> bool {
        self.in_transaction
    }

    /// Adds a record to the transaction. A `partition` of `None` leaves the choice to the key.
    pub fn send(&mut self, topic: Topic, partition: Option<i32>, record: &Record) -> Result<(), Fault> {
        self.begin()?;
        self.topics.name(topic).map_or(Ok(()), |name| self.writer.send(name, partition, record))
    }

    /// Commits. After a failure the producer is never reused: a commit or abort that it sent earlier could
    /// arrive late, and end its next transaction.
    pub fn commit(mut self, membership: Membership) -> Result<Self, Aborted> {
        let aborted = |fault| Aborted { fault, in_doubt: false };
        // Records first, membership second. If the group then accepts us, the next owner of our
        // partitions joins after the records are in the ledger, and so waits for their outcome.
        self.begin().and_then(|()| self.writer.flush()).map_err(aborted)?;
        let Membership { offsets, metadata } = membership;
        let accepted =
            self.step(move |producer, timeout| producer.send_offsets_to_transaction(&offsets, &metadata, timeout));
        let committed = accepted.map_err(aborted)?.step(|producer, timeout| producer.commit_transaction(timeout));
        Ok(Self { in_transaction: false, ..committed.map_err(|fault| Aborted { fault, in_doubt: true })? })
    }

    /// librdkafka can ignore its time-out and wait for ever if a broker dies while it is asked. So each step hands the
    /// producer to its own thread, and both can be left behind, for the next producer to fence.
    fn step(
        self,
        call: impl FnOnce(&BaseProducer<Reporter<Deliveries>>, Duration) -> KafkaResult<()> + Send + 'static,
    ) -> Result<Self, Fault> {
        // It may have to find a coordinator, connect to it and ask it twice.
        let timeout = self.writer.connection.request_timeout() * 2;
        let (sender, receiver) = mpsc::channel();
        let committer = self.committer.clone();
        let started = committer.send(Box::new(move || {
            let called = call(&self.writer.producer, timeout).map_err(|error| self.failed(&error));
            drop(sender.send(called.map(|()| self)));
        }));
        let outcome = started.ok().and_then(|()| receiver.recv_timeout(timeout + Duration::from_millis(500)).ok());
        outcome.unwrap_or_else(|| Err(Stall::Transaction.because("the transaction's coordinator did not answer")))
    }

    fn begin(&mut self) -> Result<(), Fault> {
        if std::mem::replace(&mut self.in_transaction, true) {
            return Ok(());
        }
        self.writer.producer.begin_transaction().map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &KafkaError) -> Fault {
        self.writer.failed(format!("the transaction did not commit: {error}"))
    }
}

fn start_committer() -> Result<mpsc::Sender<Job>, Fault> {
    let (committer, jobs) = mpsc::channel::<Job>();
    let started = thread::Builder::new().name("committer".into()).spawn(|| jobs.into_iter().for_each(|job| job()));
    started.map_err(|error| Stall::Transaction.because(format!("can't start a thread: {error}")))?;
    Ok(committer)
}
