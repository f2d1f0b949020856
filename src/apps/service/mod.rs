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
mod decoding;
mod freshness;
mod gauges;
mod layout;
mod outbox;
mod planning;
mod processor;
mod retention;
mod transaction;

use std::sync::Arc;

use processor::Processor;

use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::telemetry::Telemetry;
use crate::infra::worker::{self, Signals};

/// Runs the service on this thread until it is told to stop, or a fault needs an operator.
pub fn run(config: &Config, telemetry: &Arc<Telemetry>, signals: &Signals) -> Result<(), Fault> {
    worker::run(Processor::new(config, Arc::clone(telemetry))?, telemetry, signals)
}
