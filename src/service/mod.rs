//! The service: one thread, one loop, and at most one transaction per turn.
//!
//! 1. Take the proposals that have arrived.
//! 2. Ask where the resolved and control topics end, and read them that far.
//! 3. Restore the ledger of any partition that is newly ours.
//! 4. Undo what has lost its support, and decide the proposals.
//! 5. Commit the records and the proposals' offsets together.
//!
//! Nothing is remembered as done before step 5, so any step may fail and be tried again.

mod deletions;
mod freshness;
mod judge;
mod layout;
mod outbox;
mod processor;
mod stalls;
mod transaction;
mod undo;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use processor::Processor;
use stalls::Stalls;

use crate::config::Config;
use crate::fault::Fault;
use crate::telemetry::Telemetry;

/// Which kind of broker the service talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broker {
    /// Apache Kafka.
    Real,
    /// The demo's, which can't be asked for a topic's settings.
    Embedded,
}

/// Runs the service on this thread until `stop` is set, or a fault needs an operator.
pub fn run(config: &Config, broker: Broker, telemetry: &Arc<Telemetry>, stop: &AtomicBool) -> Result<(), Fault> {
    let mut processor = Processor::new(config, broker, Arc::clone(telemetry))?;
    let mut stalls = Stalls::new(telemetry);
    while !stop.load(Ordering::Relaxed) {
        match processor.turn() {
            Ok(pace) => stalls.note_turn(pace),
            Err(Fault::Wait(stall, cause)) => stalls.note_wait(stall, &cause),
            Err(fault @ Fault::Stop(_)) => return Err(fault),
        }
    }
    telemetry.health.set_readiness(Err("stopping".into()));
    processor.close()
}
