//! Kafka clients, each set up for one job.

mod connection;
mod creation;
mod follower;
mod inbox;
mod msk;
mod native;
mod panel;
mod probe;
mod properties;
mod publisher;
mod topics;
mod writer;

pub use connection::Connection;
pub use creation::create_topics;
pub use follower::Follower;
pub use inbox::{Inbox, Membership};
pub use native::EmbeddedBroker;
pub use probe::{Offsets, Probe, TopicInfo, TopicSettings};
pub use properties::KafkaConfig;
pub use publisher::{Aborted, Publisher};
pub use topics::{LEAST_PUBLISHED_BYTES, Topic, Topics, risky_settings};
pub use writer::Writer;
