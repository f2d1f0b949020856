//! Liveness and readiness.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// No step of the loop blocks for nearly this long, whatever Kafka does.
const HUNG_AFTER: Duration = Duration::from_secs(120);

/// An instance is live while its loop turns, and ready while it could decide a proposal.
pub struct Health(Mutex<State>);

struct State {
    /// `None` while the replica is loaded from disk, which may take any time.
    turned_at: Option<Instant>,
    readiness: Result<(), String>,
}

impl Default for Health {
    fn default() -> Self {
        Self(Mutex::new(State { turned_at: None, readiness: Err("starting".into()) }))
    }
}

impl Health {
    pub fn beat(&self) {
        self.state().turned_at = Some(Instant::now());
    }

    pub fn set_readiness(&self, readiness: Result<(), String>) {
        self.state().readiness = readiness;
    }

    /// Fails if only a restart would help. Waiting for Kafka or a restore is not that.
    pub fn liveness(&self) -> Result<(), String> {
        match self.state().turned_at.map(|at| at.elapsed()).unwrap_or_default() {
            idle if idle > HUNG_AFTER => Err(format!("the processing loop has not turned for {} s", idle.as_secs())),
            _ => Ok(()),
        }
    }

    /// Fails with what the instance is waiting for.
    pub fn readiness(&self) -> Result<(), String> {
        self.liveness()?;
        self.state().readiness.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
