//! The consumer of proposals, or of bare requests. It holds each record until what was made of it is committed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::{replace, take};
use std::thread;
use std::time::Duration;

use precedent::engine::Offsets;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance};
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::Connection;
use super::end_watcher::{EndWatcher, Ends, Question};
use super::native::{self, Supplied};
use super::progress::{Place, Progress};
use super::reporter::Reporter;
use super::tuning::{CLIENT_ID, CONSUMING, FETCHING, JOINING, MAX_BATCH_RECORDS};
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

const MAX_BYTES: usize = 8 << 20;

/// Partitions, and whether they were gained, in the order of the rebalances.
#[derive(Default)]
struct Rebalances(Vec<(Vec<i32>, bool)>);

impl ConsumerContext for Reporter<Rebalances> {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance) {
        let (Rebalance::Assign(list) | Rebalance::Revoke(list)) = rebalance else { return };
        let partitions = list.elements().iter().map(|entry| entry.partition()).collect();
        let gained = matches!(rebalance, Rebalance::Assign(_));
        self.collected().0.push((partitions, gained));
    }
}

/// Proof of group membership. The broker refuses a transaction whose proof is out of date.
pub struct Membership {
    pub(super) metadata: ConsumerGroupMetadata,
    pub(super) offsets: TopicPartitionList,
}

/// This instance's share of the topic.
pub struct Inbox {
    consumer: Supplied<BaseConsumer<Reporter<Rebalances>>>,
    connection: Connection,
    topic: String,
    client_id: String,
    owned: BTreeSet<i32>,
    revoked: BTreeSet<i32>,
    joined: bool,
    paused: bool,
    pending: VecDeque<Record>,
    /// How many of `pending` were read before the last [`Self::seal`].
    sealed: usize,
    /// Each partition's high watermark when the consumer last found nothing more to read in it.
    exhausted_at: Offsets,
    watcher: EndWatcher,
    ends: Ends,
    progress: Progress,
}

impl Inbox {
    /// Joins the consumer group. Kafka's list of its members shows `instance` in the client id.
    pub fn join(connection: &Connection, topic: &str, instance: Option<&str>) -> Result<Self, Fault> {
        let client_id = instance.map_or_else(|| CLIENT_ID.into(), |name| format!("{CLIENT_ID}-{name}"));
        Ok(Self {
            consumer: subscribe(connection, topic, &client_id)?,
            connection: connection.clone(),
            topic: topic.to_owned(),
            client_id,
            owned: BTreeSet::new(),
            revoked: BTreeSet::new(),
            joined: false,
            paused: false,
            pending: VecDeque::new(),
            sealed: 0,
            exhausted_at: Offsets::new(),
            watcher: EndWatcher::start(connection, topic)?,
            ends: Ends::default(),
            progress: Progress::default(),
        })
    }

    /// Serves rebalances and takes what has been fetched, waiting at most `wait` for the first record.
    ///
    /// It must be called during a stall too, or the group would evict this instance. If a partition has stopped for
    /// long enough, it gives up all of them and joins the group anew.
    pub fn poll(&mut self, wait: Duration) -> Result<(), Fault> {
        let had_room = self.receive(wait)?;
        self.watch_progress(had_room);
        if self.progress.needs_rejoin() { self.rejoin() } else { Ok(()) }
    }

    /// Fails with a wait while a partition does not move. The others can still be worked on.
    pub fn check_progress(&self) -> Result<(), Fault> {
        self.progress.check()
    }

    /// Returns whether it would have taken more records.
    fn receive(&mut self, mut wait: Duration) -> Result<bool, Fault> {
        let mut bytes: usize = self.pending.iter().map(Record::size).sum();
        let is_full = |records: usize, bytes: usize| records >= MAX_BATCH_RECORDS || bytes >= MAX_BYTES;
        // Pausing drops what was fetched ahead, so it is kept for when a full batch could not be handled.
        self.set_paused(is_full(self.pending.len(), bytes));
        loop {
            let polled = self.consumer.context().skip_reports(|| self.consumer.poll(take(&mut wait)));
            let polled = polled.map(|it| it.map(|it| native::to_record(&it)));
            self.apply_rebalances();
            match polled {
                None => return Ok(!self.paused),
                Some(Ok(record)) => {
                    bytes += record.size();
                    self.pending.push_back(record);
                    if is_full(self.pending.len(), bytes) {
                        return Ok(false);
                    }
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.exhausted_at.insert(partition, self.last_fetched_end(partition));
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
        for &partition in &self.owned {
            asked.add_partition(&self.topic, partition);
        }
        let unknown = |error| Stall::Ledger.because(format!("can't read the group's offsets: {error}"));
        let found = self.consumer.committed_offsets(asked, self.connection.request_timeout()).map_err(unknown)?;
        let offset = |entry: &rdkafka::topic_partition_list::TopicPartitionListElem| {
            entry.error().map_err(unknown)?;
            Ok((entry.partition(), entry.offset().to_raw().unwrap_or(0).max(0)))
        };
        found.elements().iter().map(offset).collect()
    }

    /// How many offsets our partitions are behind the brokers' ends.
    pub fn lag(&self) -> i64 {
        let read = self.read();
        let behind = |partition: &i32| {
            let waiting = self.pending.iter().find(|record| record.partition == *partition).map(|it| &it.offset);
            let next = waiting.or(read.get(partition)).or(self.ends.beginnings.get(partition))?;
            let end = self.last_fetched_end(*partition).max(self.stable_end(*partition).unwrap_or(0));
            Some((end - next).max(0))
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

    /// How far each partition has been read, if reading has begun.
    fn read(&self) -> Offsets {
        let positions = self.consumer.position().unwrap_or_default();
        let read = |&partition: &i32| {
            let position = positions.find_partition(&self.topic, partition).and_then(|it| it.offset().to_raw());
            // The position is unset until the first record, and does not pass a tail that compaction has removed.
            let exhausted =
                self.exhausted_at.get(&partition).map(|&at| at.min(self.stable_end(partition).unwrap_or(at)));
            Some((partition, position.filter(|&offset| offset >= 0).max(exhausted)?))
        };
        self.owned.iter().filter_map(read).collect()
    }

    fn stable_end(&self, partition: i32) -> Option<i64> {
        self.ends.stable.get(&partition).copied()
    }

    fn last_fetched_end(&self, partition: i32) -> i64 {
        native::last_fetched_end(self.consumer.client(), &self.topic, partition).unwrap_or(0)
    }

    fn watch_progress(&mut self, had_room: bool) {
        match self.watcher.take_reply() {
            Some(Ok(ends)) if self.joined => {
                self.ends = ends;
                self.progress.note(&self.topic, self.places(), had_room);
            }
            Some(Err(fault)) => self.progress.note_failure(fault),
            _ => {}
        }
        if self.joined && self.watcher.is_due() {
            let read = self.read();
            let not_begun = self.owned.iter().copied().filter(|partition| !read.contains_key(partition)).collect();
            self.watcher.ask(Question { partitions: self.owned.clone(), not_begun });
        }
    }

    fn places(&self) -> BTreeMap<i32, Place> {
        let read = self.read();
        let place = |partition| match read.get(&partition) {
            None => Place::NotBegun,
            Some(&offset) if offset < self.stable_end(partition).unwrap_or(0) => Place::Behind(offset),
            Some(&offset) if offset < self.last_fetched_end(partition) => Place::AtOpenTransaction(offset),
            Some(_) => Place::AtEnd,
        };
        self.owned.iter().map(|&partition| (partition, place(partition))).collect()
    }

    /// Replaces the consumer. To the caller that is an eviction, so nothing that the old one read can be committed.
    ///
    /// librdkafka never starts a partition whose committed offset it failed to fetch. Assigning it again by hand
    /// could be taken for the reply to a rebalance, and would mend only that one cause.
    fn rejoin(&mut self) -> Result<(), Fault> {
        if let Err(stall) = self.progress.check() {
            tracing::warn!("joining the group {} anew: {stall}", self.connection.group());
        }
        let old = replace(&mut self.consumer, subscribe(&self.connection, &self.topic, &self.client_id)?);
        // Leaving the group waits for a broker. If no thread can be had, it is done here.
        _ = thread::Builder::new().name("leaving".into()).spawn(move || drop(old));
        self.release(&Vec::from_iter(self.owned.iter().copied()));
        self.progress.note_rejoin();
        Ok(())
    }

    fn report(&self, error: &KafkaError) -> Result<(), Fault> {
        use RDKafkaErrorCode::{AllBrokersDown, BrokerTransportFailure};
        let cause = self.consumer.context().explain(error);
        match error {
            KafkaError::MessageConsumptionFatal(_) => return Err(Fault::Stop(cause)),
            KafkaError::MessageConsumption(AllBrokersDown | BrokerTransportFailure) => tracing::debug!("{cause}"),
            _ => tracing::warn!("reading {}: {cause}", self.topic),
        }
        Ok(())
    }

    fn apply_rebalances(&mut self) {
        let Rebalances(changes) = take(&mut *self.consumer.context().collected());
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
                self.release(&partitions);
            }
        }
    }

    fn release(&mut self, partitions: &[i32]) {
        // The broker would let any member commit these partitions' offsets, so their records must go.
        self.discard(|record| partitions.contains(&record.partition));
        self.owned.retain(|partition| !partitions.contains(partition));
        self.exhausted_at.retain(|partition, _| !partitions.contains(partition));
        self.progress.forget(partitions);
        self.revoked.extend(partitions);
        self.joined &= !self.owned.is_empty();
    }

    fn discard(&mut self, is_done: impl Fn(&Record) -> bool) {
        self.sealed = self.batch().filter(|record| !is_done(record)).count();
        self.pending.retain(|record| !is_done(record));
    }

    fn set_paused(&mut self, paused: bool) {
        if replace(&mut self.paused, paused) != paused {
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

fn subscribe(
    connection: &Connection,
    topic: &str,
    client_id: &str,
) -> Result<Supplied<BaseConsumer<Reporter<Rebalances>>>, Fault> {
    let own = [("group.id", connection.group()), ("client.id", client_id), ("enable.partition.eof", "true")];
    let consumer: Supplied<BaseConsumer<Reporter<Rebalances>>> =
        connection.client(&[CONSUMING, FETCHING, JOINING, &own])?;
    consumer.subscribe(&[topic]).map_err(|error| Fault::Stop(format!("can't subscribe to {topic}: {error}")))?;
    Ok(consumer)
}

fn evicted() -> Fault {
    Stall::Transaction.because("this instance has lost its place in the consumer group")
}
