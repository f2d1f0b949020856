//! What the brokers say of a topic.

use std::collections::BTreeMap;
use std::time::Duration;

use uuid::Uuid;

use crate::infra::fault::Fault;

/// The lowest `max.message.bytes` under which a dead letter or a revocation is sure to fit.
pub const LEAST_PUBLISHED_BYTES: usize = 16_384;
/// librdkafka's default. A larger record would trouble the topics' readers, whatever the broker takes.
pub const MOST_PUBLISHED_BYTES: usize = 1_000_000;

/// A topic as a broker described it just now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicInfo {
    pub name: String,
    /// Differs once the topic is re-created, and on any other cluster. Nil if the broker has no topic ids.
    pub id: Uuid,
    pub partitions: i32,
}

/// A topic's configuration.
#[derive(Clone, Debug, Default)]
pub struct TopicSettings {
    pub(super) values: BTreeMap<String, String>,
    /// The fewest replicas that any partition has.
    pub(super) replicas: usize,
    /// How many brokers the cluster has.
    pub(super) brokers: usize,
}

impl TopicSettings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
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

/// The largest record that may be written to all of these topics. One that takes too little needs an operator.
pub(super) fn largest_record(topics: &BTreeMap<String, TopicSettings>) -> Result<usize, Fault> {
    let strictest = topics.iter().map(|(name, settings)| (settings.max_message_bytes(), name)).min();
    match strictest {
        Some((limit, name)) if limit < LEAST_PUBLISHED_BYTES => {
            Err(Fault::Stop(format!("{name} has max.message.bytes={limit}; it needs at least {LEAST_PUBLISHED_BYTES}")))
        }
        Some((limit, _)) => Ok(limit.min(MOST_PUBLISHED_BYTES)),
        None => Ok(MOST_PUBLISHED_BYTES),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn largest_for(limits: &[usize]) -> Result<usize, Fault> {
        let topic = |limit: &usize| {
            let values = [("max.message.bytes".to_owned(), limit.to_string())].into();
            (format!("takes-{limit}"), TopicSettings { values, ..TopicSettings::default() })
        };
        largest_record(&limits.iter().map(topic).collect())
    }

    #[test]
    fn the_strictest_topic_sets_the_largest_record() {
        assert_eq!(largest_for(&[50_000, 16_384, 5_000_000]), Ok(16_384));
        assert_eq!(largest_for(&[5_000_000]), Ok(MOST_PUBLISHED_BYTES));
        let too_little = "takes-16383 has max.message.bytes=16383; it needs at least 16384";
        assert_eq!(largest_for(&[50_000, 16_383]), Err(Fault::Stop(too_little.into())));
    }
}
