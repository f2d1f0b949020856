//! Picks one member of a consumer group to lead, and keeps a short note from one leader for the next.
//!
//! The leader is whoever has partition 0 of a topic, and the note is the metadata of its offset there. Two may think
//! that they lead for a moment, so it is for work that can be done twice.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{Offset, TopicPartitionList};

use super::Connection;
use super::native::{self, Supplied};
use super::reporter::Reporter;
use super::tuning::{CONSUMING, FETCHING, JOINING};
use crate::infra::fault::{Fault, Stall};

pub struct Leadership {
    consumer: Supplied<BaseConsumer<Reporter>>,
    connection: Connection,
    topic: String,
}

impl Leadership {
    /// The topic's records are read and dropped, so it should be a quiet one.
    pub fn join(connection: &Connection, topic: &str) -> Result<Self, Fault> {
        let own = [("group.id", connection.group())];
        let consumer: Supplied<BaseConsumer<Reporter>> = connection.client(&[CONSUMING, FETCHING, JOINING, &own])?;
        consumer.subscribe(&[topic]).map_err(|error| Fault::Stop(format!("can't subscribe to {topic}: {error}")))?;
        Ok(Self { consumer, connection: connection.clone(), topic: topic.to_owned() })
    }

    /// Serves the group, and returns whether this member leads.
    pub fn poll(&self) -> Result<bool, Fault> {
        use rdkafka::types::RDKafkaErrorCode::{AllBrokersDown, BrokerTransportFailure};
        let reporter = self.consumer.context();
        while let Some(polled) = reporter.skip_reports(|| self.consumer.poll(Duration::ZERO)) {
            match polled {
                Ok(_) | Err(KafkaError::MessageConsumption(AllBrokersDown | BrokerTransportFailure)) => {}
                Err(error @ KafkaError::MessageConsumptionFatal(_)) => {
                    return Err(Fault::Stop(reporter.explain(error)));
                }
                Err(error) => tracing::warn!("in the group {}: {}", self.connection.group(), reporter.explain(error)),
            }
        }
        let has_partition = self.consumer.assignment().is_ok_and(|it| it.find_partition(&self.topic, 0).is_some());
        Ok(has_partition && !self.consumer.assignment_lost())
    }

    /// It is empty if no leader has written one.
    pub fn read_note(&self) -> Result<String, Fault> {
        let mut asked = TopicPartitionList::new();
        asked.add_partition(&self.topic, 0);
        let read = || -> KafkaResult<String> {
            let found = self.consumer.committed_offsets(asked, self.connection.request_timeout())?;
            found.elements().iter().map(|entry| entry.error().map(|()| entry.metadata())).collect()
        };
        read().map_err(|error| self.failed("read", &error))
    }

    /// The broker refuses it from a member that has been evicted.
    pub fn write_note(&self, note: &str) -> Result<(), Fault> {
        // The end, so that the group shows no lag.
        let end = native::last_fetched_end(self.consumer.client(), &self.topic, 0).unwrap_or(0).max(0);
        let mut list = TopicPartitionList::new();
        let mut entry = list.add_partition(&self.topic, 0);
        entry.set_metadata(note);
        let written =
            entry.set_offset(Offset::Offset(end)).and_then(|()| self.consumer.commit(&list, CommitMode::Sync));
        written.map_err(|error| self.failed("commit", &error))
    }

    fn failed(&self, verb: &str, error: &KafkaError) -> Fault {
        Stall::Group.because(format!("can't {verb} the offset of the group {}: {error}", self.connection.group()))
    }
}
