//! What the long-running processes share.

mod gauges;
mod stalls;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use gauges::Gauges;
pub use stalls::Stalls;

/// How long one turn may spend reading, before it goes back to serve the group.
pub const READ_BUDGET: Duration = Duration::from_millis(250);

/// Which kind of broker the service talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broker {
    /// Apache Kafka.
    Real,
    /// The demo's, which can't be asked for a topic's settings.
    Embedded,
}

/// What other threads ask of the service.
#[derive(Default)]
pub struct Signals {
    /// Finish the turn, and return.
    pub stop: AtomicBool,
    /// The policy and key files are whole, so take them up.
    pub reload: AtomicBool,
}

/// How a turn that met no fault went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// It went through every step.
    Current,
    /// It had no need to.
    Idle,
}
