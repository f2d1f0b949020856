//! A backlog drains under a quota and over slow links. `benches/clusters` measures how fast.

use std::time::Duration;

use crate::support::broker::{self, set_quota};
use crate::support::cluster::{AUDIT, Cluster};
use crate::support::instance::Instance;
use crate::support::proxy::Proxy;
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
        assert!(cluster.cli(&["topics", "create", "--partitions", partitions]).status < 2);
        let link = Proxy::to(&cluster.brokers);
        let instance = cluster.start(&["--brokers", &link.address()]);
        link.set_latency(Duration::from_millis(each_way));
        drain(&cluster, &instance, 120);
    }
}
