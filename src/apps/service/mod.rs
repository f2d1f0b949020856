//! The service: one thread that drives an [`Engine`](precedent::engine::Engine) from Kafka. Each turn of its loop:
//!
//! 1. takes the proposals that have arrived;
//! 2. asks where the resolved and control topics end, and reads them that far;
//! 3. restores the ledger of any partition that is newly ours;
//! 4. plans what must be undone, and commits that;
//! 5. plans the proposals, and commits their records and offsets together.
//!
//! Nothing is remembered as done before its commit, so any step may fail and be tried again.

mod batch_size;
mod freshness;
mod layout;
mod outbox;
mod planning;
mod processor;
mod retention;
mod transaction;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use processor::Processor;

use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::telemetry::Telemetry;
use crate::infra::worker::{Broker, Signals, Stalls};

/// Runs the service on this thread until it is told to stop, or a fault needs an operator.
pub fn run(config: &Config, broker: Broker, telemetry: &Arc<Telemetry>, signals: &Signals) -> Result<(), Fault> {
    let mut processor = Processor::new(config, broker, Arc::clone(telemetry))?;
    let mut stalls = Stalls::new(telemetry);
    while !signals.stop.load(Ordering::Relaxed) {
        match processor.turn(signals) {
            Ok(pace) => stalls.note_turn(pace),
            Err(Fault::Wait(stall, cause)) => stalls.note_wait(stall, &cause),
            Err(fault @ Fault::Stop(_)) => return Err(fault),
        }
    }
    telemetry.health.set_readiness(Err("stopping".into()));
    processor.close()
}
