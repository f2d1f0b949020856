//! The fault suite: three instances, two gates and the matchers on three brokers, under a mixed load and a seeded run
//! of faults, then the checkers.
//!
//! `FAULTS`, `FAULT_PROPOSALS` and `FAULT_SEED` size and seed the run. See docs/reference/guarantees.md.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod checker;
mod counts;
mod gate_checker;
mod gates;
mod load;
mod nemesis;
mod operator;
mod verdicts;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use checker::History;
use gate_checker::{is_for_a_call, split_commands};
use gates::Gates;
use load::Pace;
use nemesis::{FAULTS, Nemesis};
use support::brokers::Brokers;
use support::cluster::{AUDIT, COMMANDS, CONTROL, Cluster, DEAD_LETTERS, LEDGER, PROPOSALS, RESOLVED, USES};
use support::{Ran, wait_for, wait_until};
use verdicts::Verdicts;

/// So that replicas and ledgers are restored from logs that have been compacted.
const COMPACTED_OFTEN: &[(&str, &str)] = &[
    ("cleanup.policy", "compact"),
    ("message.timestamp.type", "LogAppendTime"),
    ("min.cleanable.dirty.ratio", "0.2"),
    ("min.insync.replicas", "2"),
    ("segment.ms", "15000"),
];

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn nothing_is_lost_doubled_or_stale_under_faults() {
    let (faults, proposals, seed) =
        (setting("FAULTS", FAULTS.len()), setting("FAULT_PROPOSALS", 3000), setting("FAULT_SEED", 9) as u64);
    let (began, brokers) = (Instant::now(), Brokers::start(&[]));
    let cluster = Cluster::bare(&brokers.address());
    cluster.cli(&["topics", "create", "--partitions", "6"]).ok();
    for topic in [RESOLVED, LEDGER, CONTROL] {
        cluster.configure(topic, COMPACTED_OFTEN);
    }
    let pace = Pace::default();
    let mut nemesis = Nemesis::new(&cluster, brokers, &pace, seed);
    let mut gates = Gates::start(&cluster, &nemesis.operator.args);

    let (brokers, prefix, clients) = (cluster.brokers.clone(), cluster.prefix.clone(), gates.clients.clone());
    let (load::Sent { proposals: sent, answers }, calls) = std::thread::scope(|scope| {
        let load = scope.spawn(|| load::run(&brokers, &prefix, seed, proposals, faults, &pace));
        let agents = scope.spawn(|| agents::run(&brokers, &prefix, &clients, seed, &pace));
        let release_the_load = Release(&pace.faults_begun);
        (0..faults).for_each(|_| nemesis.strike(&mut gates));
        drop(release_the_load);
        (load.join().unwrap(), agents.join().unwrap())
    });
    gates.keep_running();
    drop(gates);

    println!("{:>4} s  the load has ended", began.elapsed().as_secs());
    let mut unjudged = usize::MAX;
    while unjudged > 0 {
        unjudged = wait_for("more verdicts", || Some(Verdicts::of(&cluster).lacking()).filter(|&now| now < unjudged));
    }
    // The agents' owner has withdrawn everything.
    wait_until("the grants of the calls to be revoked", || {
        let (commands, _) = split_commands(cluster.read(COMMANDS));
        let count = |kind: &str| commands.iter().filter(|command| command["type"] == kind).count();
        count("grant.issue") == count("grant.revoke")
    });
    gate_checker::assert_the_promises_held(&calls, &cluster.read(USES), &cluster.read(COMMANDS));

    let (mut proposals, mut events) = (cluster.records(PROPOSALS), cluster.read(AUDIT));
    proposals.retain(|proposal| !is_for_a_call(&proposal.json()["request"]["id"]));
    events.retain(|event| !is_for_a_call(&event["metadata"]["escalation"]["requestId"]));
    let mut history = History { answers, proposals, commands: vec![], events, orders: nemesis.operator.orders.clone() };
    // The last revocations may still be on their way, and only those may be waited for.
    let found = wait_for("the last revocations", || {
        (_, history.commands) = split_commands(cluster.read(COMMANDS));
        let found = checker::check(&history);
        println!("{:>4} s  {found}", began.elapsed().as_secs());
        let is_final = found.violations.keys().any(|kind| !checker::TRANSIENT.contains(kind));
        (is_final || found.violations.is_empty()).then_some(found)
    });
    println!("seed {seed}: {sent} proposals and {faults} faults: {:?}", nemesis.struck());
    assert!(found.violations.is_empty());
    Verdicts::of(&cluster).assert_one_for_each_proposal(sent);
    assert_eq!(cluster.count(DEAD_LETTERS), 0);
    assert_the_commands_find_nothing_wrong(&cluster, &nemesis.operator.args, &history);

    // A run in which these never happened would show nothing.
    let (kept, written) = (cluster.count(RESOLVED), history.answers.len() + calls.answers.len());
    println!("compaction left {kept} of {written} answers");
    assert!(kept < written);
    assert!(found.grants > 0 && found.denials > 0 && found.revocations > 0 && found.had_to_be_refused > 0);
    assert!(found.at_live_limit > 0 && found.at_budget > 0);
    // It copies the history many times, which is too slow for a long run.
    if faults <= FAULTS.len() {
        checker::assert_it_notices_tampering(&history);
    }
}

/// The product's own checks, on the topics that the run has left.
fn assert_the_commands_find_nothing_wrong(cluster: &Cluster, rules: &[String], history: &History) {
    let live: Vec<_> = history.live_grants().map(|grant| format!("{grant}\n")).collect();
    let ran = Ran::of(cluster.command(&["recheck", "-", "--json"]).args(rules), live.concat().as_bytes());
    assert_eq!((ran.status, ran.stdout.lines().count()), (0, live.len()), "{}", ran.stderr);
    println!("`recheck` would still allow all {} live grants", live.len());

    let ran = Ran::of(&mut cluster.command(&["audit", "verify", "--live", "-", "--json"]), live.concat().as_bytes());
    let checked = &ran.ok().json()[0]["checked"];
    let decisions = ["grants", "denials"].map(|kind| checked[kind].as_u64().unwrap() as usize);
    assert_eq!(decisions.iter().sum::<usize>(), cluster.count(AUDIT));
    assert_eq!(checked["liveGrants"], live.len());
    println!("`audit verify` passes: {checked}");
}

/// Lets the load finish, also when a fault has panicked.
struct Release<'a>(&'a AtomicUsize);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.store(usize::MAX, Ordering::SeqCst);
    }
}
