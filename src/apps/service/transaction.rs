//! Committing a plan, and finding out what happened when a commit went unanswered.

use std::collections::BTreeSet;
use std::mem::replace;
use std::thread::sleep;
use std::time::{Duration, Instant};

use precedent::engine::{CommitOutcome, Offsets};

use super::outbox::{Outbox, Outgoing};
use crate::infra::clock;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{
    Aborted, Connection, Fencer, Inbox, MOST_PUBLISHED_BYTES, Probe, Publisher, Topic, Topics, settling_time,
};
use crate::infra::telemetry::Metrics;

pub(super) struct Transactions {
    connection: Connection,
    topics: Topics,
    fencer: Fencer,
    publisher: Option<Publisher>,
    /// [`Connection::departures`] when it was last looked at.
    departures: u64,
    max_bytes: usize,
    /// The group's offsets for our partitions.
    committed: Offsets,
    /// The offsets of a commit that may or may not have happened.
    in_doubt: Option<Offsets>,
    /// When Kafka should be ready for the next transaction.
    settles_at: Instant,
}

impl Transactions {
    pub fn new(connection: &Connection, topics: &Topics) -> Result<Self, Fault> {
        Ok(Self {
            connection: connection.clone(),
            topics: topics.clone(),
            fencer: Fencer::start(connection, topics)?,
            publisher: None,
            departures: connection.departures(),
            max_bytes: MOST_PUBLISHED_BYTES,
            committed: Offsets::new(),
            in_doubt: None,
            settles_at: Instant::now(),
        })
    }

    /// The largest record that every output topic takes.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// Makes sure of a producer, if we own a partition. A new one first ends the transaction that its id had open.
    pub fn connect(&mut self, probe: &Probe) -> Result<(), Fault> {
        let departures = self.connection.departures();
        if replace(&mut self.departures, departures) != departures {
            // The broker that dropped out may be frozen. Both the producer and its id would find that out only by waiting.
            self.publisher = None;
            self.fencer.use_spare();
        } else if self.fencer.leave_spare() {
            self.publisher = None;
        }
        let Some(id) = self.fencer.transactional_id().filter(|_| self.publisher.is_none()) else { return Ok(()) };
        // Read again each time, as a lowered limit may be why the last producer failed.
        let written = self.topics.iter().filter(|(topic, _)| !matches!(topic, Topic::Resolved | Topic::Control));
        self.max_bytes = probe.largest_record(&Vec::from_iter(written.map(|(_, name)| name)))?;
        let started = Publisher::start(&self.connection, &self.topics, &id, self.max_bytes);
        self.publisher = Some(started.inspect_err(|_| self.fencer.use_spare())?);
        Ok(())
    }

    /// Drops the producer. One that has lived through an outage can hang in its next commit.
    pub fn disconnect(&mut self) {
        self.publisher = None;
    }

    /// Whether there is a producer, and an offset with which a transaction can have its membership checked.
    pub fn can_commit(&self) -> bool {
        self.publisher.is_some() && self.in_doubt.is_none() && !self.committed.is_empty()
    }

    /// Follows a rebalance. A partition is in both sets if it was taken away and has come back.
    pub fn follow_group(&mut self, owned: &BTreeSet<i32>, revoked: &BTreeSet<i32>) {
        self.committed.retain(|partition, _| !revoked.contains(partition));
        for owned in [&(owned - revoked), owned] {
            let id = self.fencer.transactional_id();
            self.fencer.own(owned);
            if self.fencer.transactional_id() != id {
                self.publisher = None;
            }
        }
    }

    /// Learns the group's offsets for new partitions, and with them the outcome of a commit in doubt.
    pub fn learn_offsets(&mut self, inbox: &mut Inbox) -> Result<(), Fault> {
        if self.in_doubt.is_none() && inbox.owned().iter().all(|partition| self.committed.contains_key(partition)) {
            return Ok(());
        }
        self.committed = if inbox.owned().is_empty() { Offsets::new() } else { inbox.committed()? };
        if let Some(mut attempted) = self.in_doubt.take() {
            attempted.retain(|partition, offset| self.committed.get(partition) == Some(offset));
            inbox.acknowledge(&attempted);
        }
        Ok(())
    }

    /// Waits for [`settling_time`], less the two round trips that the freshness wait is about to take. Proposals that
    /// arrive meanwhile join the next batch. [`Self::send`] waits for whatever is then left.
    pub fn wait_for_last_commit(&self) {
        sleep(self.time_to_settle().saturating_sub(2 * self.connection.round_trip()));
    }

    fn time_to_settle(&self) -> Duration {
        self.settles_at.saturating_duration_since(Instant::now())
    }

    /// Sends what the outbox has so far, which opens the transaction. It must then be committed or aborted.
    pub fn send(&mut self, outbox: &mut Outbox, inbox: &Inbox) -> Result<(), Fault> {
        if !self.publisher.as_ref().is_some_and(Publisher::is_in_transaction) {
            sleep(self.time_to_settle());
            inbox.check_membership()?;
        }
        let mut publisher = self.publisher.take().ok_or_else(no_producer)?;
        for Outgoing { topic, partition, record } in outbox.take_unsent() {
            publisher.send(topic, partition, &record)?;
        }
        self.publisher = Some(publisher);
        Ok(())
    }

    /// Reports a failed transaction, and drops a producer that has it open. The next one's start aborts it.
    pub fn abort(
        &mut self,
        Aborted { fault, in_doubt }: Aborted,
        metrics: &Metrics,
    ) -> (CommitOutcome, Result<(), Fault>) {
        self.publisher.take_if(|publisher| publisher.is_in_transaction());
        tracing::warn!(in_doubt, "{fault}");
        metrics.transactions.with_label_values(&[if in_doubt { "in_doubt" } else { "aborted" }]).inc();
        (if in_doubt { CommitOutcome::InDoubt } else { CommitOutcome::Aborted }, Err(fault))
    }

    /// Commits the outbox with the offsets of the first `handled` records of the inbox's batch.
    pub fn commit(
        &mut self,
        outbox: &mut Outbox,
        inbox: &mut Inbox,
        handled: usize,
        metrics: &Metrics,
    ) -> (CommitOutcome, Result<(), Fault>) {
        let batch: Offsets =
            inbox.batch().take(handled).map(|it| (it.partition, it.offset.saturating_add(1))).collect();
        if outbox.bytes == 0 && batch.is_empty() {
            return (CommitOutcome::Committed, Ok(()));
        }
        let began = Instant::now();
        if let Err(failed) = self.transact(outbox, inbox, &batch) {
            self.in_doubt = failed.in_doubt.then_some(batch);
            return self.abort(failed, metrics);
        }
        metrics.transactions.with_label_values(&["committed"]).inc();
        metrics.transaction_seconds.observe(began.elapsed().as_secs_f64());
        let latency = metrics.decision_seconds.local();
        let now = clock::now().millis();
        for written_at in inbox.batch().take(handled).filter_map(|record| record.timestamp) {
            latency.observe(now.saturating_sub(written_at).max(0) as f64 / 1000.0);
        }
        outbox.report(metrics);
        inbox.acknowledge(&batch);
        self.committed.extend(batch);
        self.settles_at = Instant::now() + settling_time(handled);
        (CommitOutcome::Committed, Ok(()))
    }

    /// After a failure the producer is gone, and the next one's start aborts whatever it had sent.
    fn transact(&mut self, outbox: &mut Outbox, inbox: &Inbox, batch: &Offsets) -> Result<(), Aborted> {
        let aborted = |fault| Aborted { fault, in_doubt: false };
        // Only offsets make the group check our membership, so a transaction without proposals repeats one.
        let offsets = match self.committed.first_key_value() {
            Some((&partition, &offset)) if batch.is_empty() => &Offsets::from([(partition, offset)]),
            _ => batch,
        };
        // Either order is safe. In this one, the records are on their way while the consumer is asked.
        self.send(outbox, inbox).map_err(aborted)?;
        let membership = inbox.membership(offsets).map_err(aborted)?;
        let publisher = self.publisher.take().ok_or_else(|| aborted(no_producer()))?;
        self.publisher = Some(publisher.commit(membership)?);
        Ok(())
    }
}

fn no_producer() -> Fault {
    Stall::Transaction.because("no producer")
}
