//! How long it takes to fail over, to roll a matcher back, and to act on a withdrawal.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rdkafka::Message;
use serde_json::Value;

use crate::contender::{PARTITIONS, Topics, tail};
use crate::report::{Report, percentile};
use crate::rounds;
use crate::support::cluster::{COMMANDS, Cluster, PROPOSALS, RESOLVED};
use crate::support::instance::Instance;
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::records::{Ask, ask, hours_ago, now_millis, stamp, with};
use crate::support::{PATIENCE, wait_until};

const GRANTS: usize = 100_000;

/// The worst case: the instance dies with a transaction open, which the broker has to time out.
pub fn failover() {
    let mut seconds = Vec::new();
    for _ in 0..rounds() * 2 {
        let Topics(cluster) = &Topics::new();
        let proxy = Proxy::to(&cluster.brokers);
        cluster.answer(&ask("docs").approved());
        let (mut doomed, survivor) = (cluster.start(&["--brokers", &proxy.address()]), cluster.start(&[]));
        let sharing =
            |it: &Instance| it.metric("assigned_partitions") == f64::from(PARTITIONS / 2) && it.metric("ready") == 1.0;
        wait_until("the partitions to be shared", || sharing(&doomed) && sharing(&survivor));
        // The broker looks for timed-out transactions every 10 seconds; this varies where in that we fall.
        std::thread::sleep(Duration::from_millis(fastrand::u64(1000..11_000)));

        proxy.on(END_TXN, Fate::Delay);
        cluster.propose_all((0..60).map(|n| ask(&format!("docs/{n}")).allow(&ask("docs"))));
        proxy.wait_hit();
        doomed.kill();
        let killed = Instant::now();
        cluster.wait_for(COMMANDS, 60);
        seconds.push(killed.elapsed().as_secs_f64());
    }
    let [least, median, most] = [0.0, 0.5, 1.0].map(|share| percentile(&seconds, share));
    println!(
        "From kill -9 until its proposals were decided, {} runs: {least:.1} s least, {median:.1} s median, {most:.1} s most.",
        seconds.len()
    );
}

pub fn rollback() {
    let mut report = Report::default();
    for _ in 0..rounds() {
        let Topics(cluster) = &Topics::new();
        let _instance = with_live_grants(cluster);
        let began = Instant::now();
        let done = cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
        assert!(done.stdout.contains(&format!("{GRANTS} grants revoked")), "{done:#?}");
        report.add("precedent", "seconds for `matchers revoke` of 100,000 grants", began.elapsed().as_secs_f64());
    }
    report.print();
}

pub fn withdrawal() {
    let Topics(cluster) = &Topics::new();
    let _instance = with_live_grants(cluster);
    let commands = tail(cluster, COMMANDS, false);
    let mut rng = fastrand::Rng::with_seed(1);
    let withdrawn: HashSet<_> = (0..300).map(|_| rng.usize(..GRANTS)).collect();
    let withdraw = |n| {
        let began = Instant::now();
        cluster.answer(&folder(n).withdrawn());
        let command: Value =
            serde_json::from_slice(commands.poll(PATIENCE).unwrap().unwrap().payload().unwrap()).unwrap();
        assert_eq!(command["answerRequestId"], folder(n).id);
        began.elapsed().as_secs_f64() * 1000.0
    };
    let millis: Vec<_> = withdrawn.into_iter().map(withdraw).collect();
    let [median, tail] = [0.5, 0.99].map(|share| percentile(&millis, share));
    println!(
        "From a withdrawal to its revocation, {} times: {median:.0} ms median, {tail:.0} ms at the 99th percentile.",
        millis.len()
    );
}

fn folder(n: usize) -> Ask {
    ask(&format!("docs/{n}"))
}

fn with_live_grants(cluster: &Cluster) -> Instance {
    let answer = |n| (folder(n).id, with(folder(n).approved(), "/decidedAt", hours_ago(1)));
    cluster.put_all(RESOLVED, (0..GRANTS).map(answer));
    cluster.put_all(
        PROPOSALS,
        (0..GRANTS).map(|n| (n.to_string(), with(folder(n).again(), "/request/requestedAt", stamp(now_millis())))),
    );
    let instance = cluster.start(&[]);
    instance.wait_metric("ledger_entries", GRANTS as u32);
    instance
}
