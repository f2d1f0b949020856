//! Work gets done under a quota, over slow links and on a busy broker. `benches/clusters` measures how fast.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::support::broker::{self, set_quota};
use crate::support::cluster::{AUDIT, Cluster};
use crate::support::instance::Instance;
use crate::support::proxy::{CREATE_TOPICS, Fate, METADATA, Proxy};
use crate::support::records::ask;

fn drain(cluster: &Cluster, instance: &Instance, backlog: u32) {
    cluster.answer(&ask("docs").approved());
    cluster.propose_all((0..backlog).map(|n| ask(&format!("docs/{n}")).allow(&ask("docs"))));
    cluster.wait_for(AUDIT, backlog as usize);
    assert_eq!(cluster.records(AUDIT).len(), backlog as usize);
    assert!(instance.metric(r#"transactions_total{result="committed"}"#) > 0.0);
}

#[test]
fn a_backlog_drains_under_a_quota() {
    let cluster = Cluster::new();
    set_quota(&cluster.brokers, &cluster.group(), Some(50_000));
    let instance = cluster.start(&["-X", &format!("client.id={}", cluster.group())]);
    drain(&cluster, &instance, 1500);
}

#[test]
fn a_backlog_drains_over_a_slow_link() {
    for (partitions, each_way) in [("48", 100), ("6", 400)] {
        let cluster = Cluster::bare(&broker::shared());
        let created = cluster.cli(&["topics", "create", "--partitions", partitions]);
        assert!(created.status < 2, "{created:#?}");
        let link = Proxy::to(&cluster.brokers);
        let instance = cluster.start(&["--brokers", &link.address()]);
        link.set_latency(Duration::from_millis(each_way));
        drain(&cluster, &instance, 120);
    }
}

#[test]
fn topics_create_waits_for_a_broker_that_is_slow_to_have_the_new_topics() {
    let cluster = Cluster::bare(&broker::shared());
    let link = Proxy::to(&cluster.brokers);
    let first_creation = OnceLock::new();
    let (audit, busy_for) = (cluster.name(AUDIT).into_bytes(), Duration::from_secs(35));
    link.set(move |api, request| {
        if api == CREATE_TOPICS {
            first_creation.get_or_init(Instant::now);
        }
        let is_busy = first_creation.get().is_some_and(|at: &Instant| at.elapsed() < busy_for);
        let names_audit = request.windows(audit.len()).any(|bytes| bytes == audit);
        if api == METADATA && names_audit && is_busy { Fate::Delay } else { Fate::Pass }
    });

    let created = cluster.cli(&["topics", "create", "--brokers", &link.address()]);
    link.wait_hit();
    assert!(created.status < 2 && created.stdout.contains(&cluster.name(AUDIT)), "{created:#?}");
}
