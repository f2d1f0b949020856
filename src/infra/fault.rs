//! Failures, sorted by what happens next.
//!
//! The third kind, a bad record that goes to the dead-letter topic, is [`precedent::contract::Invalid`].

use std::fmt::Display;

/// Something that keeps the service from going on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It may pass. Nothing is decided or dropped, and the step is tried again.
    #[error("{1}")]
    Wait(Stall, String),
    /// It needs an operator. The process exits.
    #[error("{0}")]
    Stop(String),
}

/// What the service is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Stall {
    Broker,
    /// A topic that does not exist, that this principal may not see, or whose state Kafka may delete.
    Topic,
    /// The replica to reach the end of the resolved topic.
    Replica,
    /// The control topic to be read to its end.
    Control,
    /// The consumer group to give this instance its share of the partitions.
    Group,
    /// A partition of this instance's to be read further.
    Partition,
    /// The ledger of newly assigned partitions to be restored.
    Ledger,
    Transaction,
    Registry,
    /// This machine's clock to agree with Kafka's.
    Clock,
}

impl Stall {
    pub fn because(self, cause: impl Display) -> Fault {
        Fault::Wait(self, cause.to_string())
    }
}
