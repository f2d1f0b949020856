//! Notices a loop that has hung. librdkafka can deadlock when a broker leaves the cluster, and only a restart helps.
//!
//! It counts its own checks and not time, so a process that was frozen as a whole is not taken for hung.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Result, ensure};

/// No step of a loop blocks for nearly this long, whatever Kafka does.
const HUNG_AFTER_CHECKS: u32 = 120;

#[derive(Default)]
pub struct Watchdog {
    loops: Mutex<Vec<Weak<AtomicU32>>>,
}

/// Counts the checks since a loop's last turn. The loop is watched until it drops this.
pub struct Watched(Arc<AtomicU32>);

impl Watchdog {
    pub const CHECK_EVERY: Duration = Duration::from_secs(1);

    pub fn watch(&self) -> Watched {
        let checks = Arc::default();
        self.loops.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&checks));
        Watched(checks)
    }

    pub fn check(&self) -> Result<()> {
        for checks in self.loops.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade) {
            ensure!(
                checks.fetch_add(1, Ordering::Relaxed) < HUNG_AFTER_CHECKS,
                "a loop has hung for {HUNG_AFTER_CHECKS} s, most likely inside the Kafka client; start the process again"
            );
        }
        Ok(())
    }
}

impl Watched {
    pub fn note_turn(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_loop_that_stops_turning_is_found_but_one_that_has_ended_is_not() {
        let watchdog = Watchdog::default();
        let (turning, hung) = (watchdog.watch(), watchdog.watch());
        for _ in 0..HUNG_AFTER_CHECKS {
            turning.note_turn();
            watchdog.check().unwrap();
        }
        assert!(watchdog.check().is_err());
        drop(hung);
        assert!(watchdog.check().is_ok());
    }
}
