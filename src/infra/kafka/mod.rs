//! Kafka clients, each set up for one job.

mod broker_clock;
mod connection;
mod creation;
mod description;
mod end_watcher;
mod fencing;
mod follower;
mod inbox;
mod msk;
mod native;
mod probe;
mod progress;
mod properties;
mod publisher;
mod quorum;
mod reporter;
mod topics;
mod tracker;
mod tuning;
mod writer;

pub use broker_clock::BrokerClock;
pub use connection::Connection;
pub use creation::create_topics;
pub use description::{LEAST_PUBLISHED_BYTES, MOST_PUBLISHED_BYTES, TopicInfo, TopicSettings};
pub use fencing::Fencer;
pub use follower::Follower;
pub use inbox::{Inbox, Membership};
pub use native::EmbeddedBroker;
pub use probe::Probe;
pub use properties::KafkaConfig;
pub use publisher::{Aborted, Publisher};
pub use topics::{Topic, Topics, expiry_risk, old_broker_risk, risky_settings};
pub use tracker::{Checkpoint, Reset, TopicTracker};
pub use tuning::settling_time;
pub use writer::Writer;
