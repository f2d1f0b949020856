//! The fault suite: three instances under a mixed load and a seeded run of faults, then a checker.
//!
//! `FAULTS`, `FAULT_PROPOSALS` and `FAULT_SEED` size and seed the run. See docs/guarantees.md.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]

#[path = "../support/mod.rs"]
mod support;

mod checker;
mod load;
mod nemesis;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use checker::History;
use nemesis::Nemesis;
use support::broker::PrivateBroker;
use support::cluster::{AUDIT, COMMANDS, Cluster, DEAD_LETTERS, PROPOSALS, RESOLVED, VERDICTS};
use support::wait_until;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn nothing_is_lost_doubled_or_stale_under_faults() {
    let (faults, proposals, seed) =
        (setting("FAULTS", 7), setting("FAULT_PROPOSALS", 3000), setting("FAULT_SEED", 9) as u64);
    let (began, broker) = (Instant::now(), PrivateBroker::start(&[]));
    let cluster = Cluster::bare(&broker.address());
    cluster.cli(&["topics", "create", "--partitions", "6"]).ok();
    let mut nemesis = Nemesis::new(&cluster, broker, seed);

    let faults_begun = AtomicUsize::new(0);
    let (brokers, prefix) = (cluster.brokers.clone(), cluster.prefix.clone());
    let sent = std::thread::scope(|scope| {
        let load = scope.spawn(|| load::run(&brokers, &prefix, seed, proposals, faults, &faults_begun));
        let release_the_load = Release(&faults_begun);
        for _ in 0..faults {
            faults_begun.fetch_add(1, Ordering::SeqCst);
            nemesis.strike();
        }
        drop(release_the_load);
        load.join().unwrap()
    });

    let history = || History {
        answers: cluster.records(RESOLVED),
        proposals: cluster.records(PROPOSALS),
        commands: cluster.read(COMMANDS),
        events: cluster.read(AUDIT),
    };
    wait_until("every proposal to be judged", || cluster.records(VERDICTS).len() >= sent);
    let mut found = checker::check(&history());
    // The last revocations may still be on their way, and only those may be waited for.
    wait_until("the last revocations", || {
        found = checker::check(&history());
        found.violations.is_empty() || found.violations.keys().any(|kind| *kind != checker::UNSUPPORTED)
    });
    println!("seed {seed}: {sent} proposals and {faults} faults in {} s", began.elapsed().as_secs());
    println!("{:?}\n{found}", nemesis.struck());
    assert!(found.violations.is_empty());
    assert_eq!([VERDICTS, DEAD_LETTERS].map(|topic| cluster.records(topic).len()), [sent, 0]);
    assert!(found.grants > 0 && found.denials > 0 && found.revocations > 0 && found.had_to_be_refused > 0);
    checker::assert_it_notices_tampering(&history());
}

/// Lets the load finish, also when a fault has panicked.
struct Release<'a>(&'a AtomicUsize);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.store(usize::MAX, Ordering::SeqCst);
    }
}
