//! Brokers that have no topic ids, and gain them later. A proxy hides the ids.

use crate::support::cluster::{CONTROL, Cluster, LEDGER, RESOLVED};
use crate::support::instance::Instance;
use crate::support::proxy::Proxy;
use crate::support::records::ask;

/// An instance that has issued one grant, and been stopped.
fn without_ids(cluster: &Cluster) -> (Instance, Proxy) {
    let proxy = Proxy::to(&cluster.brokers);
    proxy.hide_topic_ids(true);
    let mut instance = cluster.start(&["--brokers", &proxy.address()]);
    cluster.answer(&ask("docs").approved());
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    assert_eq!(cluster.read(CONTROL).last().unwrap()["ledgerTopicId"], uuid::Uuid::nil().to_string());
    instance.stop();
    (instance, proxy)
}

#[test]
fn gaining_ids_stops_and_holds_nothing() {
    let cluster = Cluster::new();
    let (mut instance, proxy) = without_ids(&cluster);
    proxy.hide_topic_ids(false);
    instance.restart();
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    assert!(!cluster.cli(&["doctor"]).stdout.contains("not the topic"));
    cluster.answer(&ask("docs").withdrawn());
    cluster.wait_commands("grant.revoke", 2);
}

#[test]
fn a_recreated_ledger_is_noticed() {
    let mut cluster = Cluster::new();
    let (mut instance, _proxy) = without_ids(&cluster);
    cluster.delete_topic(LEDGER);
    let cluster = cluster.with_topics();
    instance.respawn();
    assert_eq!(instance.wait_exit(), 2);
    instance.wait_for_log("is not the topic that earlier decisions were written to");
    cluster.put(CONTROL, None, Some("layout"), None);
    instance.restart();
}

#[test]
fn an_approval_from_a_topic_that_was_recreated_and_refilled_backs_nothing() {
    let mut cluster = Cluster::new();
    let (mut instance, _proxy) = without_ids(&cluster);
    cluster.delete_topic(RESOLVED);
    let cluster = cluster.with_topics();
    (0..30).for_each(|n| cluster.answer(&ask(&format!("other-{n}")).approved()));
    instance.restart();
    assert_eq!(cluster.judge(&ask("docs").again()), "inadmissible precedent_unavailable");
}
