//! How much one transaction may write. It follows what the cluster is seen to take.

use std::time::Duration;

use crate::engine::Fate;

/// Small enough for a tight quota. A fast cluster doubles it with each commit.
const FIRST_BYTES: usize = 512 << 10;
const MOST_BYTES: usize = 16 << 20;
/// A slow commit of less than this was not slow for its size.
const LEAST_WORTH_SHRINKING: usize = 64 << 10;

/// A limit in bytes, before compression. A transaction takes at least one step, whatever the limit.
pub(super) struct BatchSize(usize);

impl Default for BatchSize {
    fn default() -> Self {
        Self(FIRST_BYTES)
    }
}

impl BatchSize {
    pub fn bytes(&self) -> usize {
        self.0
    }

    /// Learns from a transaction of `bytes`. A failure halves the limit, so no batch is tried for ever.
    pub fn learn(&mut self, bytes: usize, fate: Fate, took: Duration, round_trip: Duration) {
        let would_fit = (bytes as f64 * commit_time_wanted(round_trip).div_duration_f64(took)) as usize;
        self.0 = match fate {
            Fate::Committed if would_fit >= bytes => self.0.max(would_fit.min(bytes * 2)).min(MOST_BYTES),
            Fate::Committed => self.0.min(would_fit.max(LEAST_WORTH_SHRINKING)),
            Fate::Aborted | Fate::InDoubt => self.0.min(bytes / 2),
        };
    }
}

/// Revocations wait for the commit before them, so it should be short. But each partition takes a request, and on a slow
/// link a smaller batch would save little. The most is under half of the transaction's time-out.
fn commit_time_wanted(round_trip: Duration) -> Duration {
    (Duration::from_secs(2) + 60 * round_trip).min(Duration::from_secs(20))
}
