//! Readiness.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// An instance is ready while it could decide a proposal.
pub struct Health(Mutex<Result<(), String>>);

impl Default for Health {
    fn default() -> Self {
        Self(Mutex::new(Err("starting".into())))
    }
}

impl Health {
    pub fn set_readiness(&self, readiness: Result<(), String>) {
        *self.state() = readiness;
    }

    /// Fails with what the instance is waiting for.
    pub fn readiness(&self) -> Result<(), String> {
        self.state().clone()
    }

    fn state(&self) -> MutexGuard<'_, Result<(), String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
