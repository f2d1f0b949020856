//! Trials on three real brokers: a quota, slow links, a frozen broker and a dead instance.
//! See docs/reference/clusters.md.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod outages;
mod setup;
mod slowness;

const TRIALS: [(&str, fn()); 4] = [
    ("failover", outages::failover),
    ("freeze", outages::freeze),
    ("quota", slowness::quota),
    ("links", slowness::links),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-') && !arg.contains('=')).collect();
    let find = |name: &String| {
        *TRIALS.iter().find(|(it, _)| it == name).unwrap_or_else(|| panic!("no trial is called {name}"))
    };
    let trials = if chosen.is_empty() { TRIALS.to_vec() } else { chosen.iter().map(find).collect() };
    for (name, trial) in trials {
        println!("\n{name}");
        trial();
    }
}
