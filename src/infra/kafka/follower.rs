//! Reads a topic's committed records outside any consumer group, and knows how far it has got.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use precedent::engine::Offsets;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::native::{self, Fetched, Supplied};
use super::reporter::Reporter;
use super::tuning::{CONSUMING, FETCHING};
use super::{Connection, Probe, TopicInfo};
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

/// The next offset is no longer in the log, so what was read can't be brought up to date.
#[derive(Debug, thiserror::Error)]
#[error("the reader's place is no longer in the log")]
pub struct LostPlace;

/// A reader of some partitions of one topic.
pub struct Follower {
    consumer: Supplied<BaseConsumer<Reporter>>,
    topic: TopicInfo,
    /// Everything below has been handed out, or holds nothing to hand out.
    next: Offsets,
    /// The records that could not be dealt with yet. Their partitions are paused, and the others go on.
    unread: BTreeMap<i32, Record>,
    skipped_offsets: bool,
    lost: bool,
    trouble: Option<String>,
}

impl Follower {
    /// Reads every partition, from `checkpoint` where that has an offset and else from the start.
    pub fn open(connection: &Connection, topic: &TopicInfo, checkpoint: &Offsets) -> Result<Self, Fault> {
        let from = |partition| (partition, checkpoint.get(&partition).copied().unwrap_or(0));
        Self::open_partitions(connection, topic, (0..topic.partitions).map(from).collect())
    }

    /// Reads these partitions from these offsets, where 0 is the start of the log.
    pub fn open_partitions(connection: &Connection, topic: &TopicInfo, next: Offsets) -> Result<Self, Fault> {
        // `assign` needs a group id, but the group is never joined and nothing is committed to it.
        let own = [("group.id", connection.group()), ("auto.offset.reset", "error"), ("enable.partition.eof", "true")];
        let consumer: Supplied<BaseConsumer<Reporter>> = connection.client(&[CONSUMING, FETCHING, &own])?;
        connection.warm_up(consumer.client(), &topic.name);
        let mut assignment = TopicPartitionList::new();
        for (&partition, &offset) in &next {
            let offset = if offset == 0 { Offset::Beginning } else { Offset::Offset(offset) };
            assignment
                .add_partition_offset(&topic.name, partition, offset)
                .map_err(|error| Stall::Broker.because(error))?;
        }
        consumer.assign(&assignment).map_err(|error| Stall::Broker.because(error))?;
        Ok(Self {
            consumer,
            topic: topic.clone(),
            next,
            unread: BTreeMap::new(),
            skipped_offsets: false,
            lost: false,
            trouble: None,
        })
    }

    /// Hands `visit` every committed record that the topic holds now. For commands, not the service.
    pub fn read_all(
        connection: &Connection,
        topic: &str,
        visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<Self, Fault> {
        let probe = Probe::new(connection)?;
        let [topic] = probe.describe([topic])?;
        let [ends] = probe.ends([&topic])?;
        let mut follower = Self::open(connection, &topic, &Offsets::new())?;
        follower.finish(&ends, visit)?;
        Ok(follower)
    }

    /// Reads up to `ends`, giving up once a minute passes with no progress.
    pub fn finish(&mut self, ends: &Offsets, mut visit: impl FnMut(&Record) -> Result<(), Fault>) -> Result<(), Fault> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let mut lag = i64::MAX;
        let mut progressed = Instant::now();
        while lag > 0 {
            let before = lag;
            lag = self.read_until(ends, Duration::from_secs(1), &mut visit)?;
            self.check_place().map_err(|lost| Stall::Broker.because(format!("{}: {lost}", self.topic.name)))?;
            if lag < before {
                progressed = Instant::now();
            } else if progressed.elapsed() > PATIENCE {
                return Err(Stall::Broker.because(self.describe_lag(lag)));
            }
        }
        Ok(())
    }

    /// Reads until it has reached `ends` or `budget` is spent. Returns how many offsets remain.
    ///
    /// A record that `visit` fails on is handed out again by the next call, and holds up only its own partition.
    pub fn read_until(
        &mut self,
        ends: &Offsets,
        budget: Duration,
        mut visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<i64, Fault> {
        let deadline = Instant::now() + budget;
        if !self.unread.is_empty() {
            self.read_available(budget, &mut visit)?;
        }
        while self.lag(ends) > 0 && !self.lost && Instant::now() < deadline {
            // Markers move the position without waking a poll, so the polls are short.
            if self.read_one(Duration::from_millis(2), &mut visit)? {
                self.read_available(deadline.saturating_duration_since(Instant::now()), &mut visit)?;
            }
            self.note_position();
        }
        Ok(self.lag(ends))
    }

    /// Reads whatever comes, for this long.
    pub fn read_for(
        &mut self,
        duration: Duration,
        mut visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let deadline = Instant::now() + duration;
        self.retry_unread(&mut visit)?;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            self.read_one(left, &mut visit)?;
            self.check_place().map_err(|lost| Stall::Broker.because(format!("{}: {lost}", self.topic.name)))?;
        }
        Ok(())
    }

    /// Reads what has already been fetched, for at most `budget`.
    pub fn read_available(
        &mut self,
        budget: Duration,
        mut visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let deadline = Instant::now() + budget;
        let retried = self.retry_unread(&mut visit);
        while self.read_one(Duration::ZERO, &mut visit)? && Instant::now() < deadline {}
        retried
    }

    /// The topic as it was when reading began.
    pub fn topic(&self) -> &TopicInfo {
        &self.topic
    }

    /// The offset to resume each partition from.
    pub fn position(&self) -> &Offsets {
        &self.next
    }

    /// Fails for good once the log has moved from under the reader.
    pub fn check_place(&self) -> Result<(), LostPlace> {
        if self.lost { Err(LostPlace) } else { Ok(()) }
    }

    /// Whether `ends`, asked for after the last read, lie before the reader: the log was cut short.
    pub fn is_beyond(&self, ends: &Offsets) -> bool {
        ends.iter().any(|(partition, end)| self.next.get(partition).is_some_and(|next| next > end))
    }

    /// Whether any offset since the last call held no record: a marker, or something compacted away.
    pub fn take_skipped(&mut self) -> bool {
        std::mem::take(&mut self.skipped_offsets)
    }

    /// Says how far behind the reader is, and what may be holding it there.
    pub fn describe_lag(&self, lag: i64) -> String {
        let cause = self.trouble.as_deref().unwrap_or("still reading, or a writer has left a transaction open");
        format!("{lag} offsets behind the end of {}: {cause}", self.topic.name)
    }

    /// How many offsets before `ends` are not read yet.
    pub fn lag(&self, ends: &Offsets) -> i64 {
        ends.iter().map(|(partition, end)| (end - self.next.get(partition).unwrap_or(&0)).max(0)).sum()
    }

    /// Returns whether anything happened.
    fn read_one(
        &mut self,
        wait: Duration,
        visit: &mut impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        if self.lost {
            return Ok(false);
        }
        match native::fetch(self.consumer.client(), wait) {
            None => return Ok(false),
            Some(Fetched::Record(record)) => {
                if let Err(fault) = self.hand_out(&record, visit) {
                    // Reading past the record would lose it, so a failure to pause means starting again.
                    self.lost = self.consumer.pause(&self.partition_of(&record)).is_err();
                    self.unread.insert(record.partition, record);
                    return Err(fault);
                }
            }
            Some(Fetched::End { partition, offset }) => {
                // If compaction removed the last records, no record will ever move the position here.
                self.skip_to(partition, offset);
                self.trouble = None;
            }
            Some(Fetched::Failure(code)) => {
                self.lost = code == RDKafkaErrorCode::AutoOffsetReset;
                self.trouble = Some(self.consumer.context().explain(code));
            }
        }
        Ok(true)
    }

    fn hand_out(&mut self, record: &Record, visit: &mut impl FnMut(&Record) -> Result<(), Fault>) -> Result<(), Fault> {
        visit(record)?;
        self.skip_to(record.partition, record.offset);
        self.next.insert(record.partition, record.offset.saturating_add(1));
        self.trouble = None;
        Ok(())
    }

    /// Hands out each waiting record again, and resumes the partitions of those that pass.
    fn retry_unread(&mut self, visit: &mut impl FnMut(&Record) -> Result<(), Fault>) -> Result<(), Fault> {
        let mut first_fault = Ok(());
        for (partition, record) in std::mem::take(&mut self.unread) {
            let result = self.hand_out(&record, visit);
            if result.is_ok() {
                self.lost |= self.consumer.resume(&self.partition_of(&record)).is_err();
            } else {
                self.unread.insert(partition, record);
            }
            first_fault = first_fault.and(result);
        }
        first_fault
    }

    fn partition_of(&self, record: &Record) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition(&self.topic.name, record.partition);
        list
    }

    fn note_position(&mut self) {
        let Ok(position) = self.consumer.position() else { return };
        for entry in position.elements() {
            if let Offset::Offset(offset) = entry.offset() {
                self.skip_to(entry.partition(), offset);
            }
        }
    }

    fn skip_to(&mut self, partition: i32, offset: i64) {
        if self.unread.contains_key(&partition) {
            return;
        }
        let next = self.next.entry(partition).or_default();
        self.skipped_offsets |= offset > *next;
        *next = offset.max(*next);
    }
}
