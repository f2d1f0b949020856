//! Kafka clients, each set up for one job.

mod connection;
mod follower;
mod inbox;
mod native;
mod probe;
mod properties;
mod publisher;
mod topics;
mod writer;

pub use connection::Connection;
pub use follower::Follower;
pub use inbox::{Inbox, Membership};
pub use native::EmbeddedBroker;
pub use probe::{Offsets, Probe, TopicInfo, TopicSettings};
pub use properties::KafkaConfig;
pub use publisher::Publisher;
pub use topics::{LEAST_PUBLISHED_BYTES, Topic, Topics, create_topics, risky_settings};
pub use writer::Writer;

use std::time::Duration;

/// How long one request may block. Short, so that the loop keeps polling and sees a stop signal.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// Set on consumers that join no group too, as librdkafka checks `max.poll.interval.ms` against it.
const SESSION_TIMEOUT: (&str, &str) = ("session.timeout.ms", "6000");
