//! Two replicas race for the same one-use grants, while they are killed and frozen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::Shop;
use crate::support::calls::{Try, spenders, spent_twice, unrecorded};
use crate::support::cluster::{COMMANDS, REQUESTED, RESOLVED, SPENDS, USES};
use crate::support::gate::{Client, Gate, approval_once, in_parallel, reads};
use crate::support::signing::Files;
use crate::support::wait_until;

const GRANTS: usize = 1000;
const RACES_AT_ONCE: usize = 20;
const FAULTS: usize = 12;

#[test]
fn two_replicas_race_a_thousand_grants_while_killed_and_frozen_and_none_allows_twice() {
    let files = Files::new();
    let args = ["--config", &files.text("config.toml", "gate.max_waiting = 10000\n")];
    let shop = Shop::open(&args);
    let paths = Vec::from_iter((0..GRANTS).map(|n| format!("mail/{n}")));
    approve_each_once(&shop, &paths);
    let Shop { gate, cluster, token, deciders: _deciders, .. } = shop;
    let mut gates = [gate, Gate::start(&cluster, &args)];
    let clients = gates.each_ref().map(|gate| gate.client(&token));

    let races_begun = AtomicUsize::new(0);
    let tries = thread::scope(|scope| {
        scope.spawn(|| strike(&mut gates, &races_begun));
        let race = |path: &String| {
            races_begun.fetch_add(1, Ordering::SeqCst);
            in_parallel(2, &[0, 1], |&side| call_until_judged(&clients[side], &format!("{side}-{path}"), path)).concat()
        };
        in_parallel(RACES_AT_ONCE, &paths, race).concat()
    });

    let mut winners = BTreeMap::<_, Vec<_>>::new();
    for allowed in tries.iter().filter(|it| it.is_allowed()) {
        winners.entry(&allowed.paths).or_default().push(&allowed.call_id);
    }
    let (uses, commands) = (cluster.read(USES), cluster.read(COMMANDS));
    let contested = contested(&cluster.read(SPENDS));
    let by_first = winners.values().filter(|calls| calls[0].starts_with('0')).count();
    let retried = uses.iter().filter(|record| record["retryOf"].is_string()).count();
    println!(
        "{} allowed, {by_first} by the first replica; both bid for {contested}; {retried} were allowed on a retry",
        winners.len()
    );
    assert_eq!(winners.values().find(|calls| calls.len() > 1), None);
    assert_eq!(spent_twice(&uses), []);
    assert!(unrecorded(&tries, &uses, &commands).is_empty());

    // Without these, the run would show nothing. A grant is lost only if its call's retry comes a minute late.
    assert!(winners.len() >= GRANTS * 9 / 10 && spenders(&uses).len() >= winners.len());
    assert!(contested >= GRANTS / 40 && by_first > 0 && by_first < winners.len());
    assert!(tries.iter().any(|it| it.reply.is_null()));
}

fn approve_each_once(shop: &Shop, paths: &[String]) {
    for some in paths.chunks(50) {
        assert_eq!(shop.agent.outcome(&reads(&Vec::from_iter(some.iter().map(String::as_str)))), "pending");
    }
    let requests = shop.cluster.read(REQUESTED);
    let approvals = requests.iter().map(|request| (request["id"].as_str().unwrap().into(), approval_once(request)));
    shop.cluster.put_all(RESOLVED, approvals);
    assert_eq!(shop.cluster.wait_commands("grant.issue", paths.len()).len(), paths.len());
}

/// Retries under the same id, as a client does, while the replica is away or not ready.
fn call_until_judged(client: &Client, call_id: &str, path: &str) -> Vec<Try> {
    let mut tries = Vec::new();
    wait_until("the call to be judged", || {
        let made = Try::make(client, call_id, &[path]);
        let is_judged = made.is_allowed() || made.reply["outcome"] == "pending";
        tries.push(made);
        is_judged
    });
    tries
}

/// Spreads the faults evenly over the races. The sleep is how long a freeze lasts.
fn strike(gates: &mut [Gate; 2], races_begun: &AtomicUsize) {
    for fault in 0..FAULTS {
        wait_until("more races", || races_begun.load(Ordering::SeqCst) > (fault + 1) * GRANTS / (FAULTS + 2));
        let victim = &mut gates[fault % 2].instance;
        if fault % 4 < 2 {
            victim.restart();
        } else {
            victim.signal("STOP");
            thread::sleep(Duration::from_millis(fastrand::u64(200..1500)));
            victim.signal("CONT");
        }
    }
}

/// How many grants two different calls each found unspent, and bid for.
fn contested(spends: &[Value]) -> usize {
    let mut bidders = BTreeMap::<_, BTreeSet<_>>::new();
    for call in spends.iter().filter_map(|spend| spend.get("call")) {
        bidders.entry(call["escalations"][0].as_str()).or_default().insert(call["retryKey"].as_str());
    }
    bidders.values().filter(|calls| calls.len() > 1).count()
}
