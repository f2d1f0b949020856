//! How much goes into one transaction. It follows what the cluster is seen to take.

use std::time::Duration;

use precedent::engine::Fate;

/// Small enough for a tight quota. A fast cluster doubles it with each commit.
const FIRST_BYTES: usize = 512 << 10;
const MOST_BYTES: usize = 16 << 20;
/// If a commit of less than this is slow, its size is not the cause.
const SMALL_BYTES: usize = 64 << 10;

/// Planning one kind of work keeps the other kind waiting, so it is cut short.
const LEAST_PLANNING: Duration = Duration::from_millis(200);
const MOST_PLANNING: Duration = Duration::from_secs(2);

/// A transaction takes at least one step, whatever these limits are.
pub(super) struct BatchSize {
    /// Before compression.
    pub bytes: usize,
    /// As long as the last commit took, so that slow commits are not spent on a few steps each.
    pub planning: Duration,
}

impl Default for BatchSize {
    fn default() -> Self {
        Self { bytes: FIRST_BYTES, planning: LEAST_PLANNING }
    }
}

impl BatchSize {
    /// Learns from a transaction of `bytes`. A failure halves the limit, so no batch is tried for ever.
    pub fn learn(&mut self, bytes: usize, fate: Fate, took: Duration, round_trip: Duration) {
        let would_fit =
            ((bytes as f64 * commit_time_wanted(round_trip).div_duration_f64(took)) as usize).max(SMALL_BYTES);
        self.bytes = match fate {
            Fate::Committed if would_fit >= bytes => self.bytes.max(would_fit.min(bytes * 2)).min(MOST_BYTES),
            Fate::Committed => self.bytes.min(would_fit),
            Fate::Aborted | Fate::InDoubt => self.bytes.min(bytes / 2),
        };
        self.planning = took.clamp(LEAST_PLANNING, MOST_PLANNING);
    }
}

/// Revocations wait for the commit before them, so it should be short. But each partition takes a request, and on a slow
/// link a smaller batch would save little. The cap stays under half of the transaction's time-out.
fn commit_time_wanted(round_trip: Duration) -> Duration {
    (Duration::from_secs(4) + 60 * round_trip).min(Duration::from_secs(20))
}
