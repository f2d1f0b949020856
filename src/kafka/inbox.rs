//! The consumer of proposals, or of bare requests. It holds each record until what was made of it is committed.

use std::collections::{BTreeSet, VecDeque};
use std::mem::take;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance};
use rdkafka::error::KafkaError;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::connection::Reporter;
use super::tuning::{CLIENT_ID, CONSUMING, FETCHING, JOINING, MAX_BATCH_RECORDS};
use super::{Connection, native};
use crate::engine::Offsets;
use crate::fault::{Fault, Stall};
use crate::record::Record;

const MAX_BYTES: usize = 8 << 20;

struct Rebalances {
    reporter: Reporter,
    /// Partitions, and whether they were gained.
    changes: Mutex<Vec<(Vec<i32>, bool)>>,
}

impl ClientContext for Rebalances {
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

impl ConsumerContext for Rebalances {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance) {
        let (Rebalance::Assign(list) | Rebalance::Revoke(list)) = rebalance else { return };
        let partitions = list.elements().iter().map(|entry| entry.partition()).collect();
        let gained = matches!(rebalance, Rebalance::Assign(_));
        self.changes.lock().unwrap_or_else(PoisonError::into_inner).push((partitions, gained));
    }
}

/// Proof of group membership. The broker refuses a transaction whose proof is out of date.
pub struct Membership {
    pub(super) metadata: ConsumerGroupMetadata,
    pub(super) offsets: TopicPartitionList,
}

/// This instance's share of the topic.
pub struct Inbox {
    consumer: BaseConsumer<Rebalances>,
    connection: Connection,
    topic: String,
    owned: BTreeSet<i32>,
    revoked: BTreeSet<i32>,
    joined: bool,
    paused: bool,
    pending: VecDeque<Record>,
    /// How many of `pending` were read before the last [`Self::seal`].
    sealed: usize,
}

impl Inbox {
    /// Joins the consumer group. Kafka's list of its members shows `instance` in the client id.
    pub fn join(connection: &Connection, topic: &str, instance: Option<&str>) -> Result<Self, Fault> {
        let client_id = instance.map_or_else(|| CLIENT_ID.into(), |name| format!("{CLIENT_ID}-{name}"));
        let own = [("group.id", connection.group()), ("client.id", &client_id)];
        let context = Rebalances { reporter: connection.reporter(), changes: Mutex::default() };
        let consumer: BaseConsumer<_> = connection.client(&[CONSUMING, FETCHING, JOINING, &own], context)?;
        consumer.subscribe(&[topic]).map_err(|error| Fault::Stop(format!("can't subscribe to {topic}: {error}")))?;
        Ok(Self {
            consumer,
            connection: connection.clone(),
            topic: topic.to_owned(),
            owned: BTreeSet::new(),
            revoked: BTreeSet::new(),
            joined: false,
            paused: false,
            pending: VecDeque::new(),
            sealed: 0,
        })
    }

    /// Serves rebalances and takes what has been fetched, waiting at most `wait` for the first record.
    ///
    /// It must be called during a stall too, or the group would evict this instance.
    pub fn poll(&mut self, mut wait: Duration) -> Result<(), Fault> {
        let mut bytes: usize = self.pending.iter().map(Record::size).sum();
        let is_full = |records: usize, bytes: usize| records >= MAX_BATCH_RECORDS || bytes >= MAX_BYTES;
        // Pausing drops what was fetched ahead, so it is kept for when a full batch could not be handled.
        self.set_paused(is_full(self.pending.len(), bytes));
        loop {
            let polled = self.consumer.context().reporter.skip_reports(|| self.consumer.poll(take(&mut wait)));
            let polled = polled.map(|it| it.map(|it| native::to_record(&it)));
            self.apply_rebalances();
            match polled {
                None => return Ok(()),
                Some(Ok(record)) => {
                    bytes += record.size();
                    self.pending.push_back(record);
                    if is_full(self.pending.len(), bytes) {
                        return Ok(());
                    }
                }
                Some(Err(error)) => self.report(&error)?,
            }
        }
    }

    /// Makes everything read so far the batch. Do this before asking where other topics end.
    pub fn seal(&mut self) {
        self.sealed = self.pending.len();
    }

    /// The records that were read before the last [`Self::seal`], and are still ours.
    pub fn batch(&self) -> impl Iterator<Item = &Record> {
        self.pending.iter().take(self.sealed)
    }

    /// Forgets the batch's records below these offsets, now that they are committed.
    pub fn acknowledge(&mut self, committed: &Offsets) {
        self.discard(|record| committed.get(&record.partition).is_some_and(|&next| record.offset < next));
    }

    /// Commits offsets outside any transaction, and forgets the records below them.
    ///
    /// It is for records that may be handled twice, which is the worst that a failed commit leads to.
    pub fn commit(&mut self, offsets: &Offsets) {
        let mut list = TopicPartitionList::new();
        for (&partition, &offset) in offsets.iter().filter(|(partition, _)| self.owned.contains(partition)) {
            _ = list.add_partition_offset(&self.topic, partition, Offset::Offset(offset));
        }
        if list.count() > 0
            && let Err(error) = self.consumer.commit(&list, CommitMode::Sync)
        {
            tracing::info!("some of {} may be read again: {error}", self.topic);
        }
        self.acknowledge(offsets);
    }

    /// Whether no record is waiting.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Whether the group has given this instance its share, even an empty one, since it last lost everything.
    pub fn has_joined(&self) -> bool {
        self.joined
    }

    /// The partitions that are ours.
    pub fn owned(&self) -> &BTreeSet<i32> {
        &self.owned
    }

    /// The partitions taken away since the last call, even if they have come back.
    pub fn take_revoked(&mut self) -> BTreeSet<i32> {
        take(&mut self.revoked)
    }

    /// The group's offsets for our partitions, once no transaction is about to change them.
    pub fn committed(&self) -> Result<Offsets, Fault> {
        let mut asked = TopicPartitionList::new();
        self.owned.iter().for_each(|&partition| _ = asked.add_partition(&self.topic, partition));
        let unknown = |error| Stall::Ledger.because(format!("can't read the group's offsets: {error}"));
        let found = self.consumer.committed_offsets(asked, self.connection.request_timeout()).map_err(unknown)?;
        let offset = |entry: &rdkafka::topic_partition_list::TopicPartitionListElem| {
            entry.error().map_err(unknown)?;
            Ok((entry.partition(), entry.offset().to_raw().unwrap_or(0).max(0)))
        };
        found.elements().iter().map(offset).collect()
    }

    /// How many offsets our partitions are behind, as of the last fetch.
    pub fn lag(&self, committed: &Offsets) -> i64 {
        let position = self.consumer.position().unwrap_or_default();
        let behind = |&partition: &i32| {
            let waiting = self.pending.iter().find(|record| record.partition == partition).map(|it| it.offset);
            let read = position.find_partition(&self.topic, partition).and_then(|entry| entry.offset().to_raw());
            let next = waiting.or(read.filter(|&read| read >= 0)).or(committed.get(&partition).copied())?;
            Some((native::last_fetched_end(self.consumer.client(), &self.topic, partition)? - next).max(0))
        };
        self.owned.iter().filter_map(behind).sum()
    }

    /// Fails if this instance knows that it has been evicted from the group.
    pub fn check_membership(&self) -> Result<(), Fault> {
        let is_evicted = self.consumer.assignment_lost() || native::generation(self.consumer.client()) < 0;
        if is_evicted { Err(evicted()) } else { Ok(()) }
    }

    /// The proof under which to commit `offsets`.
    pub fn membership(&self, offsets: &Offsets) -> Result<Membership, Fault> {
        let metadata = self.consumer.group_metadata().ok_or_else(evicted)?;
        // An evicted member has no generation. The broker would take it for an old client, and skip the check.
        self.check_membership()?;
        let mut list = TopicPartitionList::new();
        for (&partition, &offset) in offsets {
            list.add_partition_offset(&self.topic, partition, Offset::Offset(offset))
                .map_err(|error| Stall::Transaction.because(error))?;
        }
        Ok(Membership { metadata, offsets: list })
    }

    fn report(&self, error: &KafkaError) -> Result<(), Fault> {
        use rdkafka::types::RDKafkaErrorCode::{AllBrokersDown, BrokerTransportFailure};
        let cause = self.consumer.context().reporter.explain(error);
        match error {
            KafkaError::MessageConsumptionFatal(_) => return Err(Fault::Stop(cause)),
            KafkaError::MessageConsumption(AllBrokersDown | BrokerTransportFailure) => tracing::debug!("{cause}"),
            _ => tracing::warn!("reading {}: {cause}", self.topic),
        }
        Ok(())
    }

    fn apply_rebalances(&mut self) {
        let changes = take(&mut *self.consumer.context().changes.lock().unwrap_or_else(PoisonError::into_inner));
        for (partitions, gained) in changes {
            if !partitions.is_empty() {
                tracing::info!(?partitions, "partitions {}", if gained { "assigned" } else { "revoked" });
            }
            if gained {
                self.joined = true;
                self.owned.extend(partitions);
                // A partition keeps its pause across assignments, so every one is set again.
                self.send_pause();
            } else {
                // The broker would let any member commit these partitions' offsets, so their records must go.
                self.discard(|record| partitions.contains(&record.partition));
                self.owned.retain(|partition| !partitions.contains(partition));
                self.revoked.extend(partitions);
                self.joined &= !self.owned.is_empty();
            }
        }
    }

    fn discard(&mut self, is_done: impl Fn(&Record) -> bool) {
        self.sealed = self.batch().filter(|record| !is_done(record)).count();
        self.pending.retain(|record| !is_done(record));
    }

    fn set_paused(&mut self, paused: bool) {
        if std::mem::replace(&mut self.paused, paused) != paused {
            self.send_pause();
        }
    }

    fn send_pause(&self) {
        let toggle = if self.paused { BaseConsumer::pause } else { BaseConsumer::resume };
        if let Err(error) = self.consumer.assignment().and_then(|assignment| toggle(&self.consumer, &assignment)) {
            tracing::warn!("can't pause or resume {}: {error}", self.topic);
        }
    }
}

fn evicted() -> Fault {
    Stall::Transaction.because("this instance has lost its place in the consumer group")
}
