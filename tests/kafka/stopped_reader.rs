//! A partition that is assigned and does not move: it shows, and the reader recovers by itself.

use rdkafka::producer::Producer;

use crate::support::cluster::{Cluster, PROPOSALS, REQUESTED, VERDICTS, send};
use crate::support::instance::Instance;
use crate::support::proxy::{FETCH, Fate, OFFSET_FETCH, Proxy};
use crate::support::receiver::Receiver;
use crate::support::records::ask;
use crate::support::review::Office;
use crate::support::{PATIENCE, gist, wait_until};

const STALLED: &str = r#"stalled{reason="partition"}"#;
const REJOINED: &str = "anew";

fn failing_offset_fetches(cluster: &Cluster) -> Proxy {
    let proxy = Proxy::to(&cluster.brokers);
    proxy.on(OFFSET_FETCH, Fate::NotCoordinator);
    proxy
}

/// Waits until the consumer has given up on the offsets of `topic`.
#[track_caller]
fn wait_for_failed_fetch(instance: &Instance, cluster: &Cluster, topic: &str) {
    let reading = format!("reading {}:", cluster.name(topic));
    wait_until("a failed fetch of offsets", || {
        instance.log().lines().any(|line| line.contains(&reading) && line.contains("NotCoordinator"))
    });
}

/// Each proposal has had one verdict and one grant.
#[track_caller]
fn assert_allowed_once(cluster: &Cluster, count: usize) {
    cluster.wait_commands("grant.issue", count);
    let verdicts = Vec::from_iter(cluster.wait_for(VERDICTS, count).iter().map(gist));
    assert_eq!(verdicts, vec!["allowed"; count]);
    assert_eq!(cluster.commands("grant.issue").len(), count);
}

#[test]
fn run_goes_on_from_its_committed_offsets_after_failing_to_fetch_them() {
    let (cluster, docs) = (Cluster::new(), ask("docs"));
    cluster.answer(&docs.approved());
    cluster.propose_all((0..5).map(|_| docs.again()));
    let mut first = cluster.start(&[]);
    cluster.wait_commands("grant.issue", 5);
    first.stop();

    cluster.propose_all((0..7).map(|_| docs.again()));
    let proxy = failing_offset_fetches(&cluster);
    let service = cluster.spawn(&["--brokers", &proxy.address()]);
    wait_for_failed_fetch(&service, &cluster, PROPOSALS);
    proxy.heal();
    assert!(service.wait_stalled("partition").contains("reading has not begun"));
    service.wait_metric("proposal_lag", 7);

    assert_allowed_once(&cluster, 12);
    service.wait_ready();
    service.wait_metric("proposal_lag", 0);
}

#[test]
fn match_stays_stalled_while_it_cannot_fetch_its_offsets_and_then_goes_on() {
    let (cluster, docs) = (Cluster::new(), ask("docs"));
    cluster.answer(&docs.approved());
    cluster.put_all(REQUESTED, (0..4).map(|n| (n.to_string(), docs.request())));
    let proxy = failing_offset_fetches(&cluster);
    let matching = Instance::spawn(cluster.command(&["match", "--builtin", "exact", "--brokers", &proxy.address()]));
    matching.wait_stalled("partition");
    matching.wait_metric(STALLED, 1);
    matching.wait_metric("match_request_lag", 4);

    // The second consumer fails as the first did.
    wait_until("a second failure", || matching.log().split(REJOINED).nth(1).is_some_and(|it| it.contains("NotCoord")));
    proxy.heal();
    matching.wait_stalled("partition");
    assert!(!matching.log().split_once(REJOINED).unwrap().1.contains(" ready"), "{}", matching.log());

    assert_eq!(cluster.wait_for(PROPOSALS, 4).len(), 4);
    matching.wait_ready();
    matching.wait_metric("match_request_lag", 0);
}

#[test]
fn the_announcer_goes_on_after_failing_to_fetch_its_offsets() {
    let (office, receiver) = (Office::new(), Receiver::failing_once());
    let (url, secret) = (&receiver.url, "A".repeat(44));
    let settings = format!("[review.webhook]\nurl = '{url}'\nsecret = 'whsec_{secret}'\nafter = '1s'");
    let proxy = failing_offset_fetches(&office.cluster);
    let review = office.start(0, &settings, &["--brokers", &proxy.address()]);
    review.wait_for_log("announcements are waiting");
    proxy.heal();
    receiver.wait_for(&office.raise(&ask("docs").again()));
}

#[test]
fn a_consumer_that_stops_fetching_is_replaced_and_undoing_does_not_wait_for_it() {
    let (cluster, docs, plans) = (Cluster::new(), ask("docs"), ask("plans"));
    let proxy = Proxy::to(&cluster.brokers);
    let service = cluster.start(&["--brokers", &proxy.address(), "--instance", "stuck"]);
    cluster.answer(&docs.approved());
    cluster.answer(&plans.approved());
    assert_eq!(cluster.judge(&plans.again()), "allowed");

    // Only the consumer of proposals has the instance's name in its client id.
    let is_named = |request: &[u8]| request.windows(5).any(|it| it == b"stuck");
    proxy.set(move |api, request| if api == FETCH && is_named(request) { Fate::Delay } else { Fate::Pass });
    proxy.wait_hit();
    cluster.propose_all((0..6).map(|_| docs.again()));
    service.wait_metric("proposal_lag", 6);
    service.wait_stalled("partition");
    cluster.answer(&plans.withdrawn());
    cluster.wait_commands("grant.revoke", 1);

    service.wait_for_log(REJOINED);
    proxy.heal();
    assert_allowed_once(&cluster, 7);
    service.wait_ready();
}

#[test]
fn an_open_transaction_is_named_and_neither_it_nor_a_quiet_partition_causes_a_rebalance() {
    let (cluster, docs) = (Cluster::new(), ask("docs"));
    cluster.answer(&docs.approved());
    let service = cluster.start(&[]);
    let [aborted, open] = [0, 1].map(|partition| {
        let (writer, proposal) = (cluster.begin_transaction(), docs.again().to_string());
        send(&writer, &cluster.name(PROPOSALS), Some(partition), None, Some(proposal.as_bytes()));
        writer
    });
    aborted.abort_transaction(PATIENCE).unwrap();
    wait_until("the transaction to be named", || {
        service.get("/readyz").1.contains("partition 1 waits at offset 0 for a writer's open transaction")
    });
    service.wait_metric("proposal_lag", 1);
    wait_until("longer than a stopped reader is given", || {
        service.metric(r#"stalled_seconds_total{reason="partition"}"#) > 10.0
    });

    open.commit_transaction(PATIENCE).unwrap();
    assert_allowed_once(&cluster, 1);
    service.wait_ready();
    service.wait_metric("proposal_lag", 0);
    assert!(!service.log().contains(REJOINED), "{}", service.log());
}
