//! Asks the cluster what topics are and where they end.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use uuid::Uuid;

use super::connection::Reporter;
use super::{Connection, REQUEST_TIMEOUT, SESSION_TIMEOUT, native};
use crate::fault::{Fault, Stall};

/// An offset for each of some partitions of one topic.
pub type Offsets = BTreeMap<i32, i64>;

/// A topic as a broker described it just now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicInfo {
    /// Its name.
    pub name: String,
    /// Differs once the topic is re-created, and on any other cluster.
    pub id: Uuid,
    /// How many partitions it has.
    pub partitions: i32,
}

/// A topic's configuration.
#[derive(Clone, Debug, Default)]
pub struct TopicSettings(BTreeMap<String, String>);

impl TopicSettings {
    /// One setting.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The largest batch that the topic takes.
    pub fn max_message_bytes(&self) -> usize {
        self.get("max.message.bytes").and_then(|bytes| bytes.parse().ok()).unwrap_or(1 << 20)
    }

    /// How long compaction leaves a tombstone for readers to see.
    pub fn delete_retention(&self) -> Duration {
        Duration::from_millis(self.get("delete.retention.ms").and_then(|ms| ms.parse().ok()).unwrap_or(86_400_000))
    }
}

/// A client that never fetches, so that its requests never queue behind a long poll.
pub struct Probe {
    connection: Connection,
    consumer: BaseConsumer<Reporter>,
    admin: OnceCell<AdminClient<Reporter>>,
}

impl Probe {
    /// Creates the client. It connects on first use.
    pub fn new(connection: &Connection) -> Result<Self, Fault> {
        // Under read_committed the "end" is the last stable offset, below writes already acknowledged.
        let consumer =
            connection.client(&[&[("isolation.level", "read_uncommitted"), SESSION_TIMEOUT]], Reporter::default())?;
        Ok(Self { connection: connection.clone(), consumer, admin: OnceCell::new() })
    }

    /// Describes the topics, in the order given.
    pub fn describe<const N: usize>(&self, names: [&str; N]) -> Result<[TopicInfo; N], Fault> {
        let found = native::describe_topics(self.consumer.client(), &names, REQUEST_TIMEOUT);
        let mut found = self.checked(found)?;
        found.sort_by_key(|topic| names.iter().position(|name| *name == topic.name));
        found.try_into().map_err(|_| Stall::Broker.because("a broker's description left out a topic"))
    }

    /// The high watermark of every partition of each topic, in one request to each leader.
    pub fn ends<const N: usize>(&self, topics: [&TopicInfo; N]) -> Result<[Offsets; N], Fault> {
        let mut asked = TopicPartitionList::new();
        for topic in topics {
            asked.add_partition_range(&topic.name, 0, topic.partitions - 1);
        }
        let found =
            asked.set_all_offsets(Offset::End).and_then(|()| self.consumer.offsets_for_times(asked, REQUEST_TIMEOUT));
        let found = self.checked(found.map_err(|error| Stall::Broker.because(error)))?;

        let mut ends = [const { Offsets::new() }; N];
        for (topic, ends) in topics.iter().zip(&mut ends) {
            for entry in found.elements_for_topic(&topic.name) {
                let (Ok(()), Offset::Offset(end)) = (entry.error(), entry.offset()) else {
                    let cause = format!("can't find the end of {} partition {}", topic.name, entry.partition());
                    return Err(Stall::Broker.because(cause));
                };
                ends.insert(entry.partition(), end);
            }
        }
        Ok(ends)
    }

    /// Reads a topic's configuration.
    pub fn settings(&self, topic: &str) -> Result<TopicSettings, Fault> {
        let options = AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT));
        let resource = ResourceSpecifier::Topic(topic);
        let described = self.admin()?.describe_configs([&resource], &options);
        let described = futures_executor::block_on(described).map_err(|error| Stall::Broker.because(error));
        let entries = self.checked(described)?.into_iter().flatten().flat_map(|resource| resource.entries);
        let settings: BTreeMap<_, _> = entries.filter_map(|entry| Some((entry.name, entry.value?))).collect();
        // The client drops a per-topic error and returns no entries instead.
        if settings.is_empty() {
            return Err(Stall::Topic.because(format!(
                "can't read the settings of {topic}: it does not exist, or this principal lacks DescribeConfigs on it"
            )));
        }
        Ok(TopicSettings(settings))
    }

    /// Whether anything is a member of this consumer group.
    pub fn group_has_members(&self, group: &str) -> Result<bool, Fault> {
        let found = self.consumer.fetch_group_list(Some(group), REQUEST_TIMEOUT);
        let found = self.checked(found.map_err(|error| Stall::Broker.because(error)))?;
        Ok(found.groups().iter().any(|group| !matches!(group.state(), "Empty" | "Dead")))
    }

    pub(super) fn admin(&self) -> Result<&AdminClient<Reporter>, Fault> {
        if let Some(admin) = self.admin.get() {
            return Ok(admin);
        }
        let admin = self.connection.client(&[], Reporter::default())?;
        Ok(self.admin.get_or_init(|| admin))
    }

    /// Serves the client's events, and adds what they say to a failure.
    fn checked<T>(&self, result: Result<T, Fault>) -> Result<T, Fault> {
        while self.consumer.context().skip_reports(|| self.consumer.poll(Duration::ZERO)).is_some() {}
        let trouble = self.consumer.context().take_error();
        result.map_err(|fault| match fault {
            Fault::Wait(Stall::Broker, cause) => Stall::Broker.because(format!(
                "no answer from Kafka at {}: {}",
                self.connection.brokers(),
                trouble.unwrap_or(cause)
            )),
            other => other,
        })
    }
}
