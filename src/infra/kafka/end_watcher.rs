//! Asks the brokers where an inbox's partitions end. It has its own client, since the inbox's may be what is broken,
//! and its own thread, so that no batch waits for it.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use precedent::engine::Offsets;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::Connection;
use super::native::Supplied;
use super::reporter::Reporter;
use super::tuning::CONSUMING;
use crate::infra::fault::{Fault, Stall};

const ASK_EVERY: Duration = Duration::from_secs(1);

/// What the brokers said of some partitions.
#[derive(Default)]
pub(super) struct Ends {
    /// The last stable offsets: as far as a `read_committed` consumer can get.
    pub stable: Offsets,
    /// Where reading should begin, for the partitions in which it has not.
    pub beginnings: Offsets,
}

pub(super) struct Question {
    pub partitions: BTreeSet<i32>,
    pub not_begun: BTreeSet<i32>,
}

/// Its thread ends once it is dropped.
pub(super) struct EndWatcher {
    questions: Sender<Question>,
    replies: Receiver<Result<Ends, Fault>>,
    /// `None` while a question is unanswered.
    next_question: Option<Instant>,
}

impl EndWatcher {
    pub fn start(connection: &Connection, topic: &str) -> Result<Self, Fault> {
        // The group is never joined. Its name is for reading its offsets.
        let own = [("group.id", connection.group()), ("isolation.level", "read_committed")];
        let consumer = connection.client(&[CONSUMING, &own])?;
        let asker = Asker { consumer, connection: connection.clone(), topic: topic.to_owned() };
        let (questions, asked) = channel();
        let (answered, replies) = channel();
        let work = move || _ = asked.iter().try_for_each(|question| answered.send(asker.ask(&question)));
        let started = thread::Builder::new().name("end-watcher".into()).spawn(work);
        started.map_err(|error| Fault::Stop(format!("can't start a thread: {error}")))?;
        Ok(Self { questions, replies, next_question: Some(Instant::now()) })
    }

    /// Whether it is time for the next question.
    pub fn is_due(&self) -> bool {
        self.next_question.is_some_and(|at| Instant::now() >= at)
    }

    pub fn ask(&mut self, question: Question) {
        self.next_question = None;
        _ = self.questions.send(question);
    }

    /// The reply, if it has come.
    pub fn take_reply(&mut self) -> Option<Result<Ends, Fault>> {
        let reply = self.replies.try_recv().ok()?;
        self.next_question = Some(Instant::now() + ASK_EVERY);
        Some(reply)
    }
}

struct Asker {
    consumer: Supplied<BaseConsumer<Reporter>>,
    connection: Connection,
    topic: String,
}

impl Asker {
    fn ask(&self, question: &Question) -> Result<Ends, Fault> {
        Reporter::serve(&self.consumer);
        self.ends(question).map_err(|error| {
            // The leader that it knows may be frozen, and would never say that it has been replaced.
            _ = self.consumer.fetch_metadata(Some(&self.topic), self.connection.request_timeout());
            let cause = self.consumer.context().explain(error);
            Stall::Partition.because(format!("can't find where {} ends: {cause}", self.topic))
        })
    }

    fn ends(&self, Question { partitions, not_begun }: &Question) -> KafkaResult<Ends> {
        let stable = self.edge(partitions, Offset::End)?;
        let mut beginnings = self.edge(not_begun, Offset::Beginning)?;
        // The group's offsets may be just what can't be had. The whole partition then counts as waiting.
        let committed = self.offsets(not_begun, Offset::Invalid, BaseConsumer::committed_offsets).unwrap_or_default();
        for (partition, offset) in committed {
            beginnings.entry(partition).and_modify(|beginning| *beginning = offset.max(*beginning));
        }
        Ok(Ends { stable, beginnings })
    }

    fn edge(&self, partitions: &BTreeSet<i32>, edge: Offset) -> KafkaResult<Offsets> {
        self.offsets(partitions, edge, BaseConsumer::offsets_for_times)
    }

    fn offsets(
        &self,
        partitions: &BTreeSet<i32>,
        at: Offset,
        request: impl Fn(&BaseConsumer<Reporter>, TopicPartitionList, Duration) -> KafkaResult<TopicPartitionList>,
    ) -> KafkaResult<Offsets> {
        let mut offsets = Offsets::new();
        if partitions.is_empty() {
            return Ok(offsets);
        }
        let mut asked = TopicPartitionList::new();
        partitions.iter().try_for_each(|&partition| asked.add_partition_offset(&self.topic, partition, at))?;
        for entry in request(&self.consumer, asked, self.connection.request_timeout())?.elements() {
            entry.error()?;
            if let Offset::Offset(offset) = entry.offset() {
                offsets.insert(entry.partition(), offset);
            }
        }
        Ok(offsets)
    }
}
