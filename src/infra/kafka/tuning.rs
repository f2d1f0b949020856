//! How we set up and pace librdkafka. The benchmark's floor includes this file, so it uses no other.

use std::time::Duration;

/// The most records that a group's member takes at once.
pub const MAX_BATCH_RECORDS: usize = 4000;

pub const CLIENT_ID: &str = "precedent";

/// The settings of every client. librdkafka's defaults wait far longer than a decision takes.
pub const EVERY_CLIENT: &[(&str, &str)] = &[
    ("client.id", CLIENT_ID),
    ("allow.auto.create.topics", "false"),
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "10"),
    ("socket.keepalive.enable", "true"),
    ("socket.nagle.disable", "true"),
    // A frozen broker keeps its connections open. With these two, a client has left it by the time that Kafka has
    // moved its partitions, and soon learns where they went.
    ("socket.timeout.ms", "8000"),
    ("topic.metadata.refresh.interval.ms", "3000"),
];

/// The settings of every consumer. librdkafka checks them even on one that joins no group.
pub const CONSUMING: &[(&str, &str)] = &[
    ("group.protocol", "classic"),
    // The least that brokers allow by default. It is most of the time that a failover takes.
    ("session.timeout.ms", "6000"),
];

/// The settings of a consumer that fetches.
pub const FETCHING: &[(&str, &str)] = &[
    ("check.crcs", "true"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("fetch.error.backoff.ms", "100"),
    ("fetch.max.bytes", "1048576"),
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.wait.max.ms", "100"),
    ("isolation.level", "read_committed"),
    ("queued.max.messages.kbytes", "4096"),
];

/// The settings of a consumer that joins a group.
pub const JOINING: &[(&str, &str)] = &[
    ("auto.offset.reset", "earliest"),
    // A frozen coordinator never says that it has been replaced.
    ("coordinator.query.interval.ms", "2000"),
    // A member hears of a rebalance only from a heartbeat.
    ("heartbeat.interval.ms", "250"),
    ("partition.assignment.strategy", "cooperative-sticky"),
];

/// The settings of every producer.
pub const PRODUCING: &[(&str, &str)] = &[
    ("compression.type", "lz4"),
    ("delivery.report.only.error", "true"),
    ("enable.idempotence", "true"),
    // Java's partitioner, so that hosts in any language agree with us on where a key goes.
    ("partitioner", "murmur2_random"),
];

/// The settings of a producer that writes in transactions.
pub const TRANSACTING: &[(&str, &str)] = &[
    // librdkafka sends a request for each partition, so they should be full. But Kafka should take in a large batch
    // while it is being planned. A commit does not wait for this.
    ("linger.ms", "20"),
];

/// How long to wait after committing this many proposals.
///
/// Kafka finishes a commit after it has acknowledged it. A transaction that starts sooner is turned away, and
/// librdkafka then waits 20 ms. Behind a large batch there is more to plan, which covers that wait.
pub fn settling_time(proposals: usize) -> Duration {
    Duration::from_millis(if proposals < MAX_BATCH_RECORDS / 8 { 3 } else { 0 })
}
