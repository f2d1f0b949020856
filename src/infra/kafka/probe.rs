//! Asks the cluster what topics are and where they end.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use precedent::engine::Offsets;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::Connection;
use super::connection::CLUSTER_TIMEOUT;
use super::description::{TopicInfo, TopicSettings, largest_record};
use super::native::{BrokerAnswer, Description, NewTopic, Rejection, Requests, Supplied};
use super::quorum::BrokerQuorum;
use super::reporter::Reporter;
use super::tuning::CONSUMING;
use crate::infra::fault::{Fault, Stall};

/// A client that never fetches, so that its requests never queue behind a long poll.
pub struct Probe {
    connection: Connection,
    consumer: Supplied<BaseConsumer<Reporter>>,
    quorum: RefCell<BrokerQuorum>,
    /// The brokers that were in sync for each topic, when it was last described.
    in_sync: RefCell<BTreeMap<String, BTreeSet<i32>>>,
}

impl Probe {
    /// Creates the client. It connects on first use.
    pub fn new(connection: &Connection) -> Result<Self, Fault> {
        // Under read_committed the "end" is the last stable offset, below writes already acknowledged.
        let own = [("isolation.level", "read_uncommitted")];
        let consumer = connection.client(&[CONSUMING, &own])?;
        Ok(Self { connection: connection.clone(), consumer, quorum: RefCell::default(), in_sync: RefCell::default() })
    }

    /// Describes the topics, in the order given. [`Self::ends`] then asks the leaders that this has found.
    pub fn describe<const N: usize>(&self, names: [&str; N]) -> Result<[TopicInfo; N], Fault> {
        let mut found: Vec<_> = self.checked(self.descriptions(&names))?.into_iter().map(|it| it.topic).collect();
        found.sort_by_key(|topic| names.iter().position(|name| *name == topic.name));
        found.try_into().map_err(|_| Stall::Broker.because("a broker's description left out a topic"))
    }

    /// The high watermark of every partition of each topic, in one request to each leader.
    pub fn ends<const N: usize>(&self, topics: [&TopicInfo; N]) -> Result<[Offsets; N], Fault> {
        self.offsets_at(Offset::End, topics)
    }

    /// The first offset that retention has left in every partition of each topic.
    pub fn starts<const N: usize>(&self, topics: [&TopicInfo; N]) -> Result<[Offsets; N], Fault> {
        self.offsets_at(Offset::Beginning, topics)
    }

    fn offsets_at<const N: usize>(&self, edge: Offset, topics: [&TopicInfo; N]) -> Result<[Offsets; N], Fault> {
        let mut asked = TopicPartitionList::new();
        for topic in topics {
            asked.add_partition_range(&topic.name, 0, topic.partitions - 1);
        }
        let found = asked
            .set_all_offsets(edge)
            .and_then(|()| self.consumer.offsets_for_times(asked, self.connection.request_timeout()));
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

    /// Reads a topic's configuration, and how it is replicated.
    pub fn settings(&self, topic: &str) -> Result<TopicSettings, Fault> {
        take_settings(&mut self.settings_of_all(&[topic])?, topic)
    }

    /// [`Self::settings`] of each topic, by name, in as few round trips as for one.
    pub fn settings_of_all(&self, topics: &[&str]) -> Result<BTreeMap<String, TopicSettings>, Fault> {
        let brokers = self.checked(self.find_brokers(topics.first().unwrap_or(&"")))?;
        let (described, mut configured) = (self.checked(self.descriptions(topics))?, self.configurations(topics)?);
        let join = |Description { topic, replicas, .. }| {
            let settings = take_settings(&mut configured, &topic.name)?;
            Ok((topic.name, TopicSettings { replicas, brokers, ..settings }))
        };
        described.into_iter().map(join).collect()
    }

    /// Reads a topic's configuration alone.
    pub fn configuration(&self, topic: &str) -> Result<TopicSettings, Fault> {
        take_settings(&mut self.configurations(&[topic])?, topic)
    }

    /// [`Self::configuration`] of each topic, by name, in one round trip.
    pub fn configurations(&self, topics: &[&str]) -> Result<BTreeMap<String, TopicSettings>, Fault> {
        if self.connection.is_embedded {
            return Ok(topics.iter().map(|&topic| (topic.to_owned(), TopicSettings::default())).collect());
        }
        let read = || {
            self.ensure_brokers(topics.first().unwrap_or(&""))?;
            let requests = self.requests(CLUSTER_TIMEOUT);
            let send = |broker| requests.describe_settings(broker, topics);
            self.quorum.borrow_mut().ask_one(&requests, send, |reply| reply.settings())
        };
        let found = self.checked(read())?;
        if let Some(topic) = topics.iter().find(|topic| !found.iter().any(|(name, _)| name == *topic)) {
            return Err(left_out(topic));
        }
        Ok(found.into_iter().map(|(topic, values)| (topic, TopicSettings { values, ..Default::default() })).collect())
    }

    /// The largest record that may be written to all of these topics, in one round trip.
    pub fn largest_record(&self, topics: &[&str]) -> Result<usize, Fault> {
        largest_record(&self.configurations(topics)?)
    }

    /// Whether anything is a member of this consumer group. A group that we may not describe is an error.
    pub fn group_has_members(&self, group: &str) -> Result<bool, Fault> {
        let requests = self.requests(CLUSTER_TIMEOUT);
        match self.checked(requests.describe_group(group).and_then(|()| requests.only_reply()?.members()))? {
            Ok(members) => Ok(members > 0),
            Err(Rejection { code: RDKafkaErrorCode::GroupIdNotFound, .. }) => Ok(false),
            Err(Rejection { reason, .. }) => {
                Err(Stall::Group.because(format!("can't tell whether the group {group} is running: {reason}")))
            }
        }
    }

    /// Learns the cluster's brokers, by asking about any topic. Returns how many there are.
    pub(super) fn find_brokers(&self, topic: &str) -> Result<usize, Fault> {
        Reporter::serve(&self.consumer);
        let found =
            self.consumer.fetch_metadata(Some(topic), CLUSTER_TIMEOUT).map_err(|it| Stall::Broker.because(it))?;
        let partitions = found.topics().iter().flat_map(|topic| topic.partitions());
        let in_sync = partitions.flat_map(|partition| partition.isr()).copied();
        self.quorum.borrow_mut().extend(in_sync.chain(found.brokers().iter().map(|broker| broker.id())));
        Ok(found.brokers().len())
    }

    pub(super) fn create(&self, topic: &NewTopic) -> Result<BrokerAnswer<()>, Fault> {
        let ask = |broker| {
            let requests = self.requests(CLUSTER_TIMEOUT * 3);
            requests.create_topic(broker, topic)?;
            requests.only_reply()?.creation()
        };
        let answering = self.quorum.borrow().first();
        self.checked(match ask(answering) {
            // Only a cluster that still has ZooKeeper says this.
            Ok(Err(Rejection { code: RDKafkaErrorCode::NotController, .. })) => ask(None),
            answer => answer,
        })
    }

    fn ensure_brokers(&self, topic: &str) -> Result<(), Fault> {
        if self.quorum.borrow().first().is_none() {
            self.find_brokers(topic)?;
        }
        Ok(())
    }

    fn descriptions(&self, names: &[&str]) -> Result<Vec<Description>, Fault> {
        self.ensure_brokers(names.first().unwrap_or(&""))?;
        let began = Instant::now();
        while began.elapsed() < CLUSTER_TIMEOUT {
            let asked = Instant::now();
            if let Some(agreed) = self.quorum.borrow_mut().describe(&self.requests(CLUSTER_TIMEOUT), names)? {
                self.connection.note_round_trip(asked.elapsed());
                for Description { topic, in_sync, .. } in &agreed {
                    let before = self.in_sync.borrow_mut().insert(topic.name.clone(), in_sync.clone());
                    if before.is_some_and(|before| !before.is_subset(in_sync)) {
                        self.connection.note_departure();
                    }
                }
                return Ok(agreed);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Err(Stall::Topic.because(format!("the brokers disagree on who leads {}", names.join(" and "))))
    }

    fn requests(&self, timeout: Duration) -> Requests<'_> {
        Requests::new(self.consumer.client(), Instant::now() + timeout)
    }

    /// Serves the client's events, and adds what they say to a failure.
    fn checked<T>(&self, result: Result<T, Fault>) -> Result<T, Fault> {
        Reporter::serve(&self.consumer);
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

fn take_settings(found: &mut BTreeMap<String, TopicSettings>, topic: &str) -> Result<TopicSettings, Fault> {
    found.remove(topic).ok_or_else(|| left_out(topic))
}

fn left_out(topic: &str) -> Fault {
    Stall::Broker.because(format!("a broker left out the settings of {topic}"))
}
