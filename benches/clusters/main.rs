//! Trials on three real brokers: a quota, slow links, a frozen broker and a dead instance. See docs/clusters.md.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod outages;
mod slowness;

use support::brokers::Brokers;
use support::cluster::Cluster;
use support::records::ask;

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

/// Arguments such as `request.timeout.ms=5000` are the brokers' settings.
fn three_brokers() -> Brokers {
    let settings: Vec<_> = std::env::args().filter(|arg| arg.contains('=')).collect();
    Brokers::start(&settings.iter().map(String::as_str).collect::<Vec<_>>())
}

/// New topics, with an approval that backs every [`proposal`].
fn topics(brokers: &Brokers, partitions: usize) -> Cluster {
    let cluster = Cluster::bare(&brokers.address());
    cluster.cli(&["topics", "create", "--partitions", &partitions.to_string()]).ok();
    cluster.put_all(support::cluster::RESOLVED, (0..OWNERS).map(|n| (n.to_string(), folder(n).approved())));
    cluster
}

/// Enough that nobody reaches the limit on live grants.
const OWNERS: usize = 1000;

fn folder(n: usize) -> support::records::Ask {
    ask(&format!("docs-{}", n % OWNERS)).of(&format!("owner-{}", n % OWNERS))
}

fn proposal(n: usize) -> serde_json::Value {
    let cited = folder(n);
    ask(&format!("{}/{n}", cited.id)).of(&cited.owner).allow(&cited)
}

fn decided(instance: &support::instance::Instance) -> f64 {
    instance.metric("verdicts_total")
}
