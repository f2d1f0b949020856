//! Benchmarks on real Kafka. `scripts/bench` runs them; docs/performance.md gives the method.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../../tests/support/mod.rs"]
mod support;

#[path = "../../src/infra/codec/avro/encoder.rs"]
mod encoder;
#[path = "../../src/infra/codec/avro/shape.rs"]
mod shape;
#[path = "../../src/infra/kafka/tuning.rs"]
mod tuning;

mod auditing;
mod contender;
mod files;
mod floor;
mod latency;
mod load;
mod peer;
mod production;
mod reading;
mod report;
mod throughput;
mod undoing;

/// As in the service, for the floor.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How many of the first benchmarks run when none is named.
const BY_DEFAULT: usize = 4;

const BENCHMARKS: [(&str, fn()); 14] = [
    ("small", || throughput::versus(100_000)),
    ("large", || throughput::versus(1_000_000)),
    ("conflicts", throughput::conflicts),
    ("latency", latency::versus),
    ("peers", throughput::of_peers),
    ("production", throughput::of_production),
    ("match", throughput::of_matchers),
    ("check", files::check_versus_jq),
    ("audit", auditing::million),
    ("rollback", undoing::rollback),
    ("suspension", undoing::suspension),
    ("prohibition", undoing::prohibition),
    ("one-answer", undoing::one_answer),
    ("registry-down", undoing::while_the_registry_is_down),
];

fn main() {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let [role, plan] = &args[..]
        && role == "floor"
    {
        floor::run(plan.as_ref());
    }
    let names = BENCHMARKS.map(|(name, _)| name);
    assert!(args.iter().all(|arg| names.contains(&&**arg)), "the benchmarks are {names:?}");
    let chosen = BENCHMARKS.into_iter().filter(|(name, _)| args.is_empty() || args.iter().any(|arg| arg == name));
    for (name, benchmark) in chosen.take(if args.is_empty() { BY_DEFAULT } else { args.len() }) {
        println!("\n## {name}\n");
        benchmark();
    }
}
