//! Tests of the pure core that try millions of cases, and so are built with optimisation:
//!
//!     cargo test --profile simulation --no-default-features --test core
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]

#[path = "../support/growth.rs"]
mod large_inputs;
#[path = "../support"]
mod support {
    #[expect(dead_code, reason = "shared with the other tests")]
    pub mod records;
}

mod growth;
mod model;
mod policy_diff;
mod simulator;
mod worlds;

/// Runs `case` once per seed. A failure names its seed.
fn for_seeds(seeds: std::ops::Range<u64>, mut case: impl FnMut(&mut fastrand::Rng)) {
    for seed in seeds {
        let run = std::panic::AssertUnwindSafe(|| case(&mut fastrand::Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "failed with seed {seed}");
    }
}
