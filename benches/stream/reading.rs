//! Reading what a contender has written.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::support::cluster::Cluster;
use crate::support::{PATIENCE, broker};

/// A `read_committed` reader of every partition of a topic, from its start or else its end.
pub fn tail(cluster: &Cluster, topic: &str, from_start: bool) -> BaseConsumer {
    let mut config = broker::client(&cluster.brokers);
    config.set("group.id", "bench").set("enable.auto.commit", "false").set("fetch.queue.backoff.ms", "5");
    let consumer: BaseConsumer = config.set("enable.partition.eof", from_start.to_string()).create().unwrap();
    let mut partitions = TopicPartitionList::new();
    for (partition, end) in cluster.ends(topic).into_iter().enumerate() {
        let offset = if from_start { Offset::Beginning } else { Offset::Offset(end) };
        partitions.add_partition_offset(&cluster.name(topic), partition as i32, offset).unwrap();
    }
    consumer.assign(&partitions).unwrap();
    consumer
}

/// Visits every record of a topic that is no longer written to.
pub fn scan(cluster: &Cluster, topic: &str, mut visit: impl FnMut(&rdkafka::message::BorrowedMessage)) {
    let consumer = tail(cluster, topic, true);
    let partitions = consumer.assignment().unwrap().count();
    let mut finished = 0;
    while finished < partitions {
        match consumer.poll(PATIENCE).unwrap() {
            Ok(message) if message.payload().is_some() => visit(&message),
            Ok(_) => {}
            Err(error) => finished += usize::from(matches!(error, rdkafka::error::KafkaError::PartitionEOF(_))),
        }
    }
}
