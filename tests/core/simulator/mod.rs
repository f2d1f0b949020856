//! Drives several engines on virtual time, through faults and changing answers, while a checker reads what they commit.
//!
//! One seed is one episode, and always goes the same way. `SIMULATED_PROPOSALS` sets how many proposals to run in all,
//! and `SIMULATION_SEED` the first seed. See docs/reference/guarantees.md.

mod checker;
mod cluster;
mod episode;
mod gate;
mod humans;
mod instance;

use checker::Totals;
use episode::{Episode, PROPOSALS_PER_EPISODE};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn every_promise_holds_in_every_episode() {
    let first = setting("SIMULATION_SEED", 0);
    let episodes = setting("SIMULATED_PROPOSALS", 200_000).div_ceil(PROPOSALS_PER_EPISODE);
    let mut totals = Totals::new();
    crate::for_seeds(first..first + episodes, |rng| {
        Episode::run(rng).into_iter().for_each(|(name, count)| *totals.entry(name).or_default() += count);
    });
    println!("{totals:#?}");
    let exercised = [
        "allowed",
        "denied",
        "duplicate",
        "forwarded",
        "too_many_grants",
        "over_budget",
        "evidence_missing",
        "policy_changed",
        "matcher_revoked",
        "operator_revoked",
        "party_suspended",
        "answer_unreadable",
        "overruled",
        "answer_deleted",
        "reopened denial",
        "human's grant",
        "human's grant after the machine's",
        "human's grant revoked",
        "commit in doubt",
        "fenced",
        "crash",
        "handover",
    ];
    let unseen: Vec<_> = exercised.iter().filter(|name| !totals.contains_key(*name)).collect();
    assert!(unseen.is_empty() || episodes < 10, "the load never reached {unseen:?}");
}

#[test]
fn a_seed_always_goes_the_same_way() {
    let [first, second] = [(); 2].map(|()| Episode::run(&mut fastrand::Rng::with_seed(7)));
    assert_eq!(first, second);
}
