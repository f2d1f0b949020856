//! What the long-lived processes share: the loop of `run` and `match`, how that reports on itself, and a server.

mod gauges;
mod server;
mod stalls;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use gauges::ReplicaGauges;
pub use server::{run_together, serve};
pub use stalls::Pace;
use stalls::Stalls;
pub use watchdog::Watchdog;

use crate::infra::fault::Fault;
use crate::infra::kafka::Inbox;
use crate::infra::telemetry::Telemetry;

/// How often an idle instance goes through a whole turn, to prove that it still could.
pub const PROVE_EVERY: Duration = Duration::from_millis(500);
/// How often the gauges are brought up to date.
pub const REPORT_EVERY: Duration = Duration::from_secs(1);
/// How long one turn may spend reading, before it goes back to serve the group.
pub const READ_BUDGET: Duration = Duration::from_millis(250);

/// What other threads ask of a long-running command.
#[derive(Default)]
pub struct Signals {
    /// Finish the turn, and return.
    pub stop: AtomicBool,
    /// The policy and key files are whole, so take them up.
    pub reload: Arc<AtomicBool>,
    /// Keep turning, or the process is ended.
    pub watchdog: Arc<Watchdog>,
}

impl Signals {
    /// For a thread that must outlast the others.
    pub fn with_own_stop(&self) -> Self {
        Self { stop: AtomicBool::default(), reload: Arc::clone(&self.reload), watchdog: Arc::clone(&self.watchdog) }
    }
}

/// A member of a consumer group that works in short turns. A turn that fails with a wait is tried again.
pub trait Worker {
    fn turn(&mut self, signals: &Signals) -> Result<Pace, Fault>;

    /// `None` until it has set out to join its group.
    fn inbox(&self) -> Option<&Inbox>;

    /// Saves what it keeps, then leaves the group so that others take over at once.
    fn close(self) -> Result<(), Fault>;
}

/// Runs `worker` on this thread until it is told to stop, or a fault needs an operator.
pub fn run(mut worker: impl Worker, telemetry: &Telemetry, signals: &Signals) -> Result<(), Fault> {
    let (mut stalls, watched) = (Stalls::new(telemetry), signals.watchdog.watch());
    while !signals.stop.load(Ordering::Relaxed) {
        watched.note_turn();
        match take_turn(&mut worker, signals) {
            Ok(pace) => stalls.note_turn(pace),
            Err(Fault::Wait(stall, cause)) => stalls.note_wait(stall, &cause),
            Err(fault @ Fault::Stop(_)) => return Err(fault),
        }
    }
    telemetry.health.set_readiness(Err("stopping".into()));
    worker.close()
}

fn take_turn(worker: &mut impl Worker, signals: &Signals) -> Result<Pace, Fault> {
    let pace = worker.turn(signals)?;
    // Last, so that a partition that has stopped holds up neither the others nor undoing.
    if let Some(inbox) = worker.inbox() {
        inbox.check_progress()?;
    }
    Ok(pace)
}
