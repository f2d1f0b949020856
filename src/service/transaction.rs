//! Committing a turn, and finding out what happened when a commit went unanswered.

use std::time::Instant;

use super::freshness::Sources;
use crate::config::Config;
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Inbox, LEAST_PUBLISHED_BYTES, Offsets, Publisher, Topic, Topics};
use crate::telemetry::Metrics;

/// librdkafka's default. A larger record would trouble the topics' readers, whatever the broker takes.
const MAX_PUBLISHED_BYTES: usize = 1_000_000;

pub(super) struct Transactions {
    connection: Connection,
    topics: Topics,
    id: String,
    publisher: Option<Publisher>,
    max_bytes: usize,
    /// The group's offsets for our partitions.
    committed: Offsets,
    /// The offsets of a commit that may or may not have happened.
    in_doubt: Option<Offsets>,
}

impl Transactions {
    pub fn new(config: &Config, connection: &Connection) -> Self {
        let instance = config
            .instance
            .clone()
            .filter(|name| !name.trim().is_empty())
            .unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        Self {
            connection: connection.clone(),
            topics: config.topics.clone(),
            id: format!("{}-{instance}", config.group),
            publisher: None,
            max_bytes: MAX_PUBLISHED_BYTES,
            committed: Offsets::new(),
            in_doubt: None,
        }
    }

    /// The largest record that every output topic takes.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    pub fn committed(&self) -> &Offsets {
        &self.committed
    }

    /// Makes sure of a producer. A new one first settles the transaction that the last one left.
    pub fn connect(&mut self, sources: &Sources) -> Result<(), Fault> {
        if self.publisher.is_some() {
            return Ok(());
        }
        // Read again each time, as a lowered limit may be why the last producer failed.
        self.max_bytes = MAX_PUBLISHED_BYTES;
        for (_, name) in self.topics.iter().filter(|(topic, _)| !matches!(topic, Topic::Resolved | Topic::Control)) {
            let limit = sources.settings(name)?.max_message_bytes();
            if limit < LEAST_PUBLISHED_BYTES {
                return Err(Fault::Stop(format!(
                    "{name} has max.message.bytes={limit}; it needs at least {LEAST_PUBLISHED_BYTES}"
                )));
            }
            self.max_bytes = self.max_bytes.min(limit);
        }
        self.publisher = Some(Publisher::start(&self.connection, &self.topics, &self.id, self.max_bytes)?);
        Ok(())
    }

    /// Drops the producer. One that has lived through an outage can hang in its next commit.
    pub fn disconnect(&mut self) {
        self.publisher = None;
    }

    /// Whether the books may lack what our own last transaction wrote.
    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt.is_some()
    }

    pub fn forget(&mut self, partition: i32) {
        self.committed.remove(&partition);
    }

    /// Learns the group's offsets for new partitions, and with them the fate of a commit in doubt.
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

    /// The producer that [`Self::connect`] has made sure of.
    pub fn publisher(&mut self) -> Result<&mut Publisher, Fault> {
        self.publisher.as_mut().ok_or_else(|| Stall::Transaction.because("no producer"))
    }

    /// Gives up whatever this turn has sent. The next producer's start aborts it.
    pub fn abandon(&mut self, fault: &Fault, metrics: &Metrics) {
        if self.publisher.take_if(|publisher| publisher.in_transaction()).is_some() {
            report_abort(fault, false, metrics);
        }
    }

    /// Commits what has been sent since `began`, with the offsets of the inbox's batch.
    pub fn commit(&mut self, inbox: &mut Inbox, began: Instant, metrics: &Metrics) -> Result<(), Fault> {
        let batch = inbox.batch_offsets();
        if !self.publisher()?.in_transaction() && batch.is_empty() {
            return Ok(());
        }
        // Only offsets make the group check our membership, so a turn without proposals repeats one.
        let repeated = self.committed.iter().take(usize::from(batch.is_empty())).map(|(&p, &offset)| (p, offset));
        let membership = inbox.membership(&batch.clone().into_iter().chain(repeated).collect())?;
        match self.publisher.take().map(|publisher| publisher.commit(membership)).transpose() {
            Ok(publisher) => self.publisher = publisher,
            Err(aborted) => {
                report_abort(&aborted.fault, aborted.in_doubt, metrics);
                self.in_doubt = aborted.in_doubt.then_some(batch);
                return Err(aborted.fault);
            }
        }
        metrics.transactions.with_label_values(&["committed"]).inc();
        metrics.transaction_seconds.observe(began.elapsed().as_secs_f64());
        let (latency, now) = (metrics.decision_seconds.local(), crate::clock::now().millis());
        for written_at in inbox.batch().filter_map(|record| record.timestamp) {
            latency.observe(now.saturating_sub(written_at).max(0) as f64 / 1000.0);
        }
        inbox.acknowledge(&batch);
        self.committed.extend(batch);
        Ok(())
    }
}

fn report_abort(fault: &Fault, in_doubt: bool, metrics: &Metrics) {
    tracing::warn!(in_doubt, "{fault}");
    metrics.transactions.with_label_values(&[if in_doubt { "in_doubt" } else { "aborted" }]).inc();
}
