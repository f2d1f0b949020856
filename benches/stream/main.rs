//! Benchmarks on real Kafka. `scripts/bench` runs them; docs/performance.md gives the method.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod auditing;
mod contender;
mod files;
mod floor;
mod latency;
mod load;
mod report;
mod throughput;
mod undoing;

const BENCHMARKS: [(&str, fn()); 10] = [
    ("small", || throughput::versus(100_000)),
    ("large", || throughput::versus(1_000_000)),
    ("refusals", throughput::refusals),
    ("latency", latency::versus),
    ("check", files::check_versus_jq),
    ("audit", auditing::million),
    ("rollback", undoing::rollback),
    ("prohibition", undoing::prohibition),
    ("one-answer", undoing::one_answer),
    ("registry-down", undoing::while_the_registry_is_down),
];

fn main() {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let [role, plan] = &args[..]
        && role == "floor"
    {
        floor::run(&serde_json::from_str(plan).unwrap());
    }
    let names = BENCHMARKS.map(|(name, _)| name);
    assert!(args.iter().all(|arg| names.contains(&&**arg)), "the benchmarks are {names:?}");
    for (name, benchmark) in
        BENCHMARKS.into_iter().filter(|(name, _)| args.is_empty() || args.iter().any(|arg| arg == name))
    {
        println!("\n## {name}\n");
        benchmark();
    }
}

/// How many times each contender runs. Medians are reported.
fn rounds() -> usize {
    std::env::var("BENCH_ROUNDS").map_or(3, |rounds| rounds.parse().expect("BENCH_ROUNDS"))
}
