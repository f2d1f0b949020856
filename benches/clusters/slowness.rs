//! How fast a backlog drains under a quota, or over a slow link.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::setup::{OWNERS, decided, folder, proposal, three_brokers, topics};
use crate::support::broker::{PrivateBroker, set_quota};
use crate::support::cluster::{AUDIT, Cluster, RESOLVED};
use crate::support::instance::Instance;
use crate::support::proxy::{Fate, PRODUCE, Proxy};

const QUOTA: usize = 256_000;
const BACKLOG: usize = 20_000;

/// Each broker applies a quota by itself, so one broker is the strictest case.
pub fn quota() {
    let broker = PrivateBroker::start(&[]);
    let cluster = Cluster::bare(&broker.address());
    cluster.cli(&["topics", "create"]).ok();
    cluster.put_all(RESOLVED, (0..OWNERS).map(|n| (n.to_string(), folder(n).approved())));
    cluster.propose_all((0..BACKLOG).map(proposal));
    set_quota(&cluster.brokers, "precedent", Some(QUOTA));

    let (proxy, sent) = (Proxy::to(&cluster.brokers), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&sent);
    proxy.set(move |api, request| {
        counted.fetch_add(if api == PRODUCE { request.len() } else { 0 }, Ordering::SeqCst);
        Fate::Pass
    });
    let seconds = drain(&cluster.spawn(&["--brokers", &proxy.address()]), BACKLOG);
    let sent = sent.load(Ordering::SeqCst) as f64;
    println!(
        "{:.0} bytes a decision, at {:.0}% of the quota",
        sent / BACKLOG as f64,
        100.0 * sent / seconds / QUOTA as f64
    );
    assert_eq!(cluster.records(AUDIT).len(), BACKLOG);
}

pub fn links() {
    let brokers = &three_brokers();
    for (partitions, each_way, backlog) in [(48, 100, 10_000), (6, 1000, 3000)] {
        println!("{partitions} partitions, {each_way} ms each way");
        let cluster = topics(brokers, partitions);
        cluster.propose_all((0..backlog).map(proposal));
        let proxy = Proxy::to(&cluster.brokers);
        proxy.set_latency(Duration::from_millis(each_way));
        drain(&cluster.spawn(&["--brokers", &proxy.address()]), backlog);
        assert_eq!(cluster.records(AUDIT).len(), backlog);
    }
}

/// Returns the seconds from the instance's start to its last decision.
fn drain(instance: &Instance, backlog: usize) -> f64 {
    let began = Instant::now();
    let (mut count, mut commits) = (0.0, vec![]);
    while count < backlog as f64 {
        let quiet = began.elapsed().as_secs_f64() - commits.last().unwrap_or(&0.0);
        assert!(quiet < 400.0, "it has stalled");
        std::thread::sleep(Duration::from_millis(200));
        let now = decided(instance);
        if now > count {
            count = now;
            commits.push(began.elapsed().as_secs_f64());
        }
    }
    let longest = commits.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
    let (first, last) = (commits[0], commits[commits.len() - 1]);
    let failed = instance.metric("transactions_total") - instance.metric("transactions_total{result=\"committed\"}");
    println!(
        "{backlog} decided in {last:.0} s, the first after {first:.0} s; longest pause {longest:.1} s; {failed} failed transactions"
    );
    last
}
