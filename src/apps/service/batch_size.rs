//! How much goes into one transaction. It follows what the cluster is seen to take.

use std::time::Duration;

use precedent::engine::CommitOutcome;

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
    pub fn learn(&mut self, bytes: usize, commit_outcome: CommitOutcome, took: Duration, round_trip: Duration) {
        let would_fit =
            ((bytes as f64 * commit_time_wanted(round_trip).div_duration_f64(took)) as usize).max(SMALL_BYTES);
        self.bytes = match commit_outcome {
            CommitOutcome::Committed if would_fit >= bytes => self.bytes.max(would_fit.min(bytes * 2)).min(MOST_BYTES),
            CommitOutcome::Committed => self.bytes.min(would_fit),
            CommitOutcome::Aborted | CommitOutcome::InDoubt => self.bytes.min(bytes / 2),
        };
        self.planning = took.clamp(LEAST_PLANNING, MOST_PLANNING);
    }
}

/// Revocations wait for the commit before them, so it should be short. But each partition takes a request, and on a
/// slow link a smaller batch would save little. The cap stays under half of the transaction's time-out.
fn commit_time_wanted(round_trip: Duration) -> Duration {
    (Duration::from_secs(4) + 60 * round_trip).min(Duration::from_secs(20))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Commits a full batch, on a fast link.
    fn learn(size: &mut BatchSize, commit_outcome: CommitOutcome, took: Duration) {
        size.learn(size.bytes, commit_outcome, took, Duration::ZERO);
    }

    #[test]
    fn quick_commits_double_it_up_to_the_cap() {
        let mut size = BatchSize::default();
        learn(&mut size, CommitOutcome::Committed, Duration::ZERO);
        assert_eq!((size.bytes, size.planning), (FIRST_BYTES * 2, LEAST_PLANNING));
        for _ in 0..10 {
            learn(&mut size, CommitOutcome::Committed, Duration::from_millis(10));
        }
        assert_eq!(size.bytes, MOST_BYTES);
    }

    #[test]
    fn under_a_quota_it_shrinks_to_what_commits_in_time() {
        let mut size = BatchSize::default();
        learn(&mut size, CommitOutcome::Committed, Duration::from_secs(16));
        assert_eq!((size.bytes, size.planning), (FIRST_BYTES / 4, MOST_PLANNING));
        learn(&mut size, CommitOutcome::Committed, Duration::from_secs(40));
        assert_eq!(size.bytes, SMALL_BYTES);
    }

    #[test]
    fn a_slow_link_or_a_small_batch_does_not_shrink_it() {
        let mut size = BatchSize::default();
        size.learn(FIRST_BYTES, CommitOutcome::Committed, Duration::from_secs(16), Duration::from_millis(200));
        size.learn(100, CommitOutcome::Committed, Duration::from_secs(30), Duration::ZERO);
        assert_eq!(size.bytes, FIRST_BYTES);
    }

    #[test]
    fn each_failure_halves_it() {
        let mut size = BatchSize::default();
        learn(&mut size, CommitOutcome::Aborted, Duration::ZERO);
        learn(&mut size, CommitOutcome::InDoubt, Duration::ZERO);
        assert_eq!(size.bytes, FIRST_BYTES / 4);
    }
}
