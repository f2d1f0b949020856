//! Once: one decision per escalation, whatever happens to instances, offsets and partitions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_executor::block_on;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use serde_json::{Value, json};

use crate::support::broker::{self, PrivateBroker};
use crate::support::cluster::{
    AUDIT, COMMANDS, CONTROL, Cluster, DEAD_LETTERS, LEDGER, PARTITIONS, PROPOSALS, RESOLVED, VERDICTS,
    producer_config, send,
};
use crate::support::instance::Instance;
use crate::support::proxy::{ADD_OFFSETS_TO_TXN, END_TXN, Fate, HEARTBEAT, INIT_PRODUCER_ID, JOIN_GROUP, Proxy};
use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::{PATIENCE, gist, wait_until};

/// Longer than any test waits.
const NEVER_TIMES_OUT: &[&str] = &["-X", "transaction.timeout.ms=900000"];

fn approved(cluster: Cluster) -> Cluster {
    cluster.answer(&with(ask("docs").approved(), "/decidedAt", hours_ago(48)));
    cluster
}

/// Proposals that will be allowed, spread over the partitions.
fn allows(count: usize) -> Vec<Value> {
    (0..count).map(|n| ask(&format!("docs/{n}")).allow(&ask("docs"))).collect()
}

#[track_caller]
fn assert_decided_once(cluster: &Cluster, escalations: usize) {
    for topic in [AUDIT, COMMANDS] {
        let records = cluster.read(topic);
        let ids: BTreeSet<_> = records.iter().map(|record| record["id"].as_str()).collect();
        assert_eq!((records.len(), ids.len()), (escalations, escalations), "on {topic}");
    }
}

fn share(instances: &[&Instance]) {
    wait_until("the partitions to be shared", || instances.iter().all(|it| it.metric("assigned_partitions") > 0.0));
}

/// An instance that has written ten decisions and is stuck at `api`, in the middle of their transaction.
fn stuck_at(api: i16, cluster: &Cluster, args: &[&str]) -> (Instance, Proxy, Vec<Value>) {
    let proxy = Proxy::to(&cluster.brokers);
    let instance = cluster.start(&[&["--brokers", &proxy.address()], args].concat());
    let proposals = allows(10);
    proxy.on(api, Fate::Delay);
    cluster.propose_all(proposals.clone());
    proxy.wait_hit();
    (instance, proxy, proposals)
}

#[test]
fn one_escalation_is_decided_once_however_it_is_keyed() {
    let cluster = approved(Cluster::new());
    let instances = [cluster.start(&[]), cluster.start(&[])];
    share(&instances.each_ref());
    let crc32: FutureProducer = producer_config(&cluster.brokers).set("partitioner", "consistent").create().unwrap();
    for proposal in allows(10) {
        let json = proposal.to_string();
        (0..PARTITIONS).for_each(|partition| _ = cluster.put(PROPOSALS, Some(partition), None, Some(json.as_bytes())));
        send(&crc32, &cluster.name(PROPOSALS), None, proposal["request"]["id"].as_str(), Some(json.as_bytes()));
    }
    let verdicts = cluster.wait_for(VERDICTS, 40);
    assert_eq!(verdicts.iter().filter(|verdict| gist(verdict) == "duplicate").count(), 30);
    let admissions =
        BTreeSet::from_iter(verdicts.iter().map(|it| json!([it["keyDigest"], it["admission"]]).to_string()));
    assert_eq!(admissions.len(), 10, "a repeat is admitted as the first was");
    assert_decided_once(&cluster, 10);
    assert!(instances.iter().map(|instance| instance.metric("rerouted_total")).sum::<f64>() > 0.0);
}

#[test]
fn claims_that_share_a_record_all_outlast_a_restart() {
    let (cluster, proposals) = (approved(Cluster::new()), allows(120));
    cluster.propose_all(proposals.clone());
    let mut instance = cluster.start(&["--max-live-grants", "1000"]);
    cluster.wait_for(VERDICTS, 120);
    let shared = Vec::from_iter(cluster.read(LEDGER).iter().filter_map(|it| Some(it.get("others")?.as_array()?.len())));
    assert_eq!(shared.iter().max(), Some(&15));

    instance.restart();
    cluster.propose_all(proposals.into_iter().map(|it| with(it, "/request/requester/agentId", "another")));
    assert!(
        cluster
            .wait_for(VERDICTS, 240)
            .iter()
            .filter(|verdict| gist(verdict) != "allowed")
            .all(|it| gist(it) == "duplicate")
    );
    assert_decided_once(&cluster, 120);
}

#[test]
fn the_documented_key_is_sent_on_at_most_once_and_only_a_decision_closes_an_escalation() {
    let cluster = approved(Cluster::new());
    let instances = [cluster.start(&[]), cluster.start(&[])];
    share(&instances.each_ref());
    for proposal in allows(8) {
        assert_eq!(
            cluster.judge(&with(proposal.clone(), "/citedRequestIds", ["unknown"])),
            "inadmissible precedent_unavailable"
        );
        assert_eq!(cluster.judge(&proposal), "allowed");
        assert_eq!(cluster.judge(&with(proposal, "/marker/matcher", "another")), "duplicate");
    }
    // Only what would be decided goes on to its parties' home.
    assert!(cluster.read(PROPOSALS).len() <= 24 + 16);
}

#[test]
fn an_instance_killed_inside_a_transaction_loses_and_doubles_nothing() {
    let cluster = approved(Cluster::new());
    let (mut killed, proxy, _) = stuck_at(END_TXN, &cluster, NEVER_TIMES_OUT);
    killed.kill();
    drop(proxy);
    let _successor = cluster.start(&[]);
    cluster.wait_for(VERDICTS, 10);
    assert_decided_once(&cluster, 10);
}

#[test]
fn whoever_gains_a_partition_ends_the_transaction_that_is_open_under_its_id() {
    let cluster = approved(Cluster::new());
    let mut config = producer_config(&cluster.brokers);
    config.set("transactional.id", format!("{}-partition-2", cluster.group()));
    let dead: FutureProducer = config.set("transaction.timeout.ms", "900000").create().unwrap();
    dead.init_transactions(PATIENCE).unwrap();
    dead.begin_transaction().unwrap();
    send(&dead, &cluster.name(LEDGER), Some(2), Some("never committed"), None);

    let _successor = cluster.start(&[]);
    assert_eq!(cluster.judge(&allows(1)[0]), "allowed");
    assert!(dead.commit_transaction(PATIENCE).is_err());
}

#[test]
fn a_spare_id_is_used_for_just_as_long_as_the_usual_one_cannot_be() {
    let cluster = approved(Cluster::new());
    let (proxy, uses_spare) = (Proxy::to(&cluster.brokers), Arc::new(AtomicBool::new(true)));
    let names = |request: &[u8], id: &[u8]| request.windows(id.len()).any(|bytes| bytes == id);
    proxy.set(move |api, request| {
        let is_usual = names(request, b"-partition-0") && !names(request, b"-spare");
        if api == INIT_PRODUCER_ID && is_usual { Fate::Delay } else { Fate::Pass }
    });
    let _instance = cluster.start(&["--brokers", &proxy.address()]);
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");

    let noted = Arc::clone(&uses_spare);
    proxy.set(move |api, request| {
        if api == END_TXN {
            noted.store(names(request, b"-spare"), Ordering::SeqCst);
        }
        Fate::Pass
    });
    wait_until("the usual id to be used again", || {
        assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
        !uses_spare.load(Ordering::SeqCst)
    });
}

#[test]
fn a_frozen_instance_that_wakes_is_fenced_and_carries_on() {
    let cluster = approved(Cluster::new());
    let (frozen, proxy, _) = stuck_at(ADD_OFFSETS_TO_TXN, &cluster, NEVER_TIMES_OUT);
    frozen.signal("STOP");
    // The successor can't start a producer yet, so only the group can stop the old transaction.
    let successors_link = Proxy::to(&cluster.brokers);
    successors_link.on(INIT_PRODUCER_ID, Fate::Cut);
    let successor = cluster.spawn(&["--brokers", &successors_link.address()]);
    successor.wait_metric("assigned_partitions", PARTITIONS as u32);
    proxy.heal();
    frozen.signal("CONT");
    wait_until("the abort", || frozen.metric(r#"transactions_total{result="aborted"}"#) >= 1.0);
    successors_link.heal();

    cluster.wait_for(VERDICTS, 10);
    share(&[&frozen, &successor]);
    frozen.wait_ready();
    cluster.turn();
    assert_decided_once(&cluster, 10);
}

#[test]
fn a_commit_that_arrives_after_the_successor_has_decided_changes_nothing() {
    let cluster = approved(Cluster::new());
    let (last_owner, proxy, proposals) = stuck_at(END_TXN, &cluster, NEVER_TIMES_OUT);
    last_owner.signal("STOP");
    let _successor = cluster.start(&[]);
    cluster.wait_for(VERDICTS, 10);

    proxy.heal();
    cluster.propose_all(proposals);
    let verdicts = cluster.wait_for(VERDICTS, 20);
    assert_eq!(verdicts.iter().filter(|verdict| gist(verdict) == "duplicate").count(), 10);
    assert_decided_once(&cluster, 10);
}

#[test]
fn a_new_owner_waits_for_a_commit_that_is_under_way_and_sees_it() {
    let (cluster, proposal) = (approved(Cluster::new()), &allows(1)[0]);
    let mut last_owner = cluster.start(&[]);
    assert_eq!(cluster.judge(proposal), "allowed");
    last_owner.stop();
    // The ledger's records are moved into a transaction that no instance can abort.
    let (records, writer) = (cluster.records(LEDGER), cluster.begin_transaction());
    for record in records.iter().filter(|record| record.json().get("decidedAt").is_some()) {
        let (partition, key) = (Some(record.partition), str::from_utf8(record.key.as_ref().unwrap()).ok());
        cluster.put(LEDGER, partition, key, None);
        send(&writer, &cluster.name(LEDGER), partition, key, record.value.as_deref());
    }
    cluster.propose(proposal);
    let new_owner = cluster.spawn(&[]);
    wait_until("a wait for the ledger", || new_owner.metric(r#"stalled_seconds_total{reason="ledger"}"#) > 1.0);

    writer.commit_transaction(PATIENCE).unwrap();
    assert_eq!(gist(&cluster.wait_for(VERDICTS, 2)[1]), "duplicate");
    assert_decided_once(&cluster, 1);
}

#[test]
fn after_a_commit_with_no_answer_a_new_producer_finds_out_and_repeats_nothing() {
    for fate in [Fate::LoseReply, Fate::Cut] {
        let cluster = approved(Cluster::new());
        let proxy = Proxy::to(&cluster.brokers);
        let instance = cluster.start(&["--brokers", &proxy.address()]);
        proxy.on(END_TXN, fate);
        cluster.propose_all(allows(10).into_iter().chain([json!({"bad": true})]));
        wait_until("the commit to be in doubt", || instance.metric(r#"transactions_total{result="in_doubt"}"#) > 0.0);
        proxy.heal();

        cluster.wait_for(VERDICTS, 10);
        cluster.wait_for(DEAD_LETTERS, 1);
        cluster.turn();
        assert_decided_once(&cluster, 10);
        assert_eq!([VERDICTS, DEAD_LETTERS].map(|topic| cluster.read(topic).len()), [11, 1]);
    }
}

#[test]
fn a_broker_restart_inside_a_transaction_is_ridden_out_and_sigterm_needs_no_broker() {
    let mut broker = PrivateBroker::start(&[]);
    let cluster = approved(Cluster::bare(&broker.address()).with_topics());
    let (mut instance, proxy, _) = stuck_at(END_TXN, &cluster, &[]);
    broker.restart();
    proxy.heal();
    cluster.wait_for(VERDICTS, 10);
    cluster.turn();
    assert_decided_once(&cluster, 10);

    broker.kill();
    instance.wait_stalled("broker");
    assert_eq!(instance.get("/healthz").0, 200);
    instance.stop();
}

#[test]
fn a_flood_of_the_clients_own_log_lines_does_not_hide_an_assignment() {
    let cluster = approved(Cluster::new());
    let proxy = Proxy::to(&cluster.brokers);
    proxy.on(JOIN_GROUP, Fate::Delay);
    // As after an outage, thousands of lines queue up ahead of the assignment.
    let flood = ["-X", "debug=metadata,protocol,topic", "-X", "topic.metadata.refresh.interval.ms=5"];
    let instance = cluster.spawn(&[&["--brokers", &proxy.address()][..], &flood].concat());
    wait_until("a wait for the group", || instance.metric("stalled_seconds_total{reason=\"group\"}") > 3.0);
    proxy.heal();
    assert_eq!(cluster.judge(&allows(1)[0]), "allowed");
}

#[test]
fn an_instance_that_has_lost_its_place_in_the_group_is_not_ready() {
    let cluster = approved(Cluster::new());
    let proxy = Proxy::to(&cluster.brokers);
    let instance = cluster.start(&["--brokers", &proxy.address()]);
    proxy.set(|api, _| if [HEARTBEAT, JOIN_GROUP].contains(&api) { Fate::Cut } else { Fate::Pass });
    instance.wait_stalled("group");
    proxy.heal();
    assert_eq!(cluster.judge(&allows(1)[0]), "allowed");
    instance.wait_ready();
}

#[test]
fn sigterm_inside_a_transaction_or_a_restore_leaves_no_partial_output() {
    let cluster = approved(Cluster::new());
    let (mut instance, proxy, _) = stuck_at(ADD_OFFSETS_TO_TXN, &cluster, NEVER_TIMES_OUT);
    instance.stop();
    drop(proxy);

    let writer = cluster.begin_transaction();
    send(&writer, &cluster.name(RESOLVED), None, Some("open"), None);
    let mut restoring = cluster.spawn(&[]);
    restoring.wait_stalled("replica");
    restoring.stop();
    writer.abort_transaction(PATIENCE).unwrap();

    let _successor = cluster.start(&[]);
    cluster.wait_for(VERDICTS, 10);
    assert_decided_once(&cluster, 10);
}

#[test]
fn lost_offsets_and_new_partitions_cause_no_second_decision() {
    let mut cluster = approved(Cluster::new());
    let proposals = allows(12);
    cluster.propose_all(proposals.clone());
    let mut instance = cluster.start(&[]);
    cluster.wait_for(VERDICTS, 12);
    instance.stop();

    cluster.delete_group();
    cluster.add_partitions(PROPOSALS, 5);
    cluster.add_partitions(LEDGER, 5);
    let instances = [cluster.start(&[]), cluster.start(&[])];
    share(&instances.each_ref());
    cluster.propose_all(proposals.into_iter().chain(allows(12)));
    let verdicts = cluster.wait_for(VERDICTS, 48);
    assert_eq!(verdicts.iter().filter(|verdict| gist(verdict) == "duplicate").count(), 24);
    assert_decided_once(&cluster, 24);
}

#[test]
fn old_entries_go_but_live_grants_stay_and_a_wider_window_repeats_nothing() {
    let cluster = approved(Cluster::new());
    cluster.answer(&with(ask("payroll").refused(), "/decidedAt", hours_ago(48)));
    let mut instance = cluster.start(&["--max-request-age", "1h"]);
    let about_to_be_stale = |proposal| with(proposal, "/request/requestedAt", stamp(now_millis() - 3_595_000));
    let (denial, allow) =
        (about_to_be_stale(ask("payroll").deny(&ask("payroll"))), about_to_be_stale(ask("docs").again()));
    cluster.propose_all([denial.clone(), allow.clone()]);
    cluster.wait_for(AUDIT, 2);
    wait_until("the denial's entry to go", || cluster.read(LEDGER).contains(&Value::Null));
    instance.wait_metric("ledger_entries", 1);
    instance.stop();

    let _wider = cluster.start(&["--max-request-age", "30d"]);
    assert_eq!([cluster.judge(&denial), cluster.judge(&allow)], ["held request_stale", "duplicate"]);
}

#[test]
fn oversized_records_become_capped_dead_letters_and_the_next_proposal_proceeds() {
    let cluster = Cluster::bare(&broker::shared());
    cluster.create_topic(AUDIT, 1, &[("max.message.bytes", "20000")]);
    let cluster = approved(cluster.with_topics());
    let _instance = cluster.start(&[]);

    let wide: Vec<_> = (0..64).map(|n| ask(&format!("docs/{n}/{0}/{0}", "x".repeat(250))).asked()[0].clone()).collect();
    let too_large_to_publish = with(ask("docs").again(), "/proposed/capabilities", wide).to_string();
    for value in [&vec![b'x'; 1_048_400], too_large_to_publish.as_bytes(), ask("docs").again().to_string().as_bytes()] {
        cluster.put(PROPOSALS, Some(0), None, Some(value));
    }
    cluster.wait_for(VERDICTS, 1);
    assert_decided_once(&cluster, 1);
    let letters = cluster.records(DEAD_LETTERS);
    let header = |index: usize, name: &str| &*letters[index].headers[&format!("precedent.dlq.{name}")];
    assert_eq!([header(0, "offset"), header(0, "truncated"), header(1, "offset")], ["0", "1048400", "1"]);
    assert!(header(1, "cause").contains("the topics take 20000"));
}

#[test]
fn a_header_whose_name_is_not_text_does_not_stop_the_service() {
    let cluster = approved(Cluster::new());
    let _instance = cluster.start(&[]);
    let producer: FutureProducer = producer_config(&cluster.brokers).create().unwrap();
    let (topic, json) = (cluster.name(PROPOSALS), ask("docs").again().to_string());
    let name = std::hint::black_box(b"odd-\xff".to_vec());
    #[expect(unsafe_code, reason = "rdkafka offers no other way to send such a name")]
    // SAFETY: `insert` only copies the name's bytes.
    let key = unsafe { str::from_utf8_unchecked(&name) };
    let headers = OwnedHeaders::new().insert(Header { key, value: Some("value") });
    block_on(producer.send_result(FutureRecord::<(), _>::to(&topic).payload(&json).headers(headers)).unwrap())
        .unwrap()
        .unwrap();
    cluster.wait_for(COMMANDS, 1);
}

#[test]
fn a_second_group_decides_nothing_until_an_operator_says_so_and_then_repeats_nothing() {
    let cluster = approved(Cluster::new());
    let (mut first, another) = (cluster.start(&[]), cluster.name("another"));
    let second = cluster.spawn(&["--group", &another]);
    assert!(second.wait_stalled("group").contains("precedent topics change-group"));
    assert!(cluster.cli(&["doctor", "--quick", "--group", &another]).stdout.contains("belong to the group"));
    cluster.propose_all(allows(5));
    cluster.wait_for(VERDICTS, 5);
    let refused = cluster.cli(&["topics", "change-group", &another]);
    assert!(refused.status == 2 && refused.stderr.contains("still has members"), "{refused:#?}");

    first.stop();
    let waited = || second.metric(r#"stalled_seconds_total{reason="group"}"#);
    let before = waited();
    wait_until("the second group to go on waiting", || waited() > before + 2.0);
    assert_eq!(cluster.read(VERDICTS).len(), 5);

    cluster.cli(&["topics", "change-group", &another]).ok();
    assert_eq!(cluster.wait_for(VERDICTS, 10).iter().filter(|verdict| gist(verdict) == "duplicate").count(), 5);
    assert_decided_once(&cluster, 5);
}

#[test]
fn a_recreated_ledger_stops_the_service_until_an_operator_accepts_it() {
    let mut cluster = approved(Cluster::new());
    cluster.start(&[]).stop();
    cluster.delete_topic(LEDGER);
    let cluster = cluster.with_topics();
    let mut instance = cluster.spawn(&[]);
    assert_eq!(instance.wait_exit(), 2);
    instance.wait_for_log("is not the topic that earlier decisions were written to");
    cluster.put(CONTROL, None, Some("layout"), None);
    instance.restart();
}
