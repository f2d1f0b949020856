//! Compression, headers, dead letters and the example host.

use futures_executor::block_on;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, Cluster, DEAD_LETTERS, PROPOSALS, RESOLVED, VERDICTS};
use crate::support::cluster::{producer_config, send};
use crate::support::instance::Instance;
use crate::support::records::{ask, with};
use crate::support::wire::{Registry, python};
use crate::support::{PATIENCE, Ran, gist, wait_until};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

fn propose_traced(cluster: &Cluster, proposal: &Value) {
    let headers = [("traceparent", TRACEPARENT), ("tracestate", "shop=1"), ("authorization", "theirs")];
    let headers =
        headers.iter().fold(OwnedHeaders::new(), |all, &(key, it)| all.insert(Header { key, value: Some(it) }));
    let (topic, json) = (cluster.name(PROPOSALS), proposal.to_string());
    let producer: FutureProducer = producer_config(&cluster.brokers).create().unwrap();
    let record = FutureRecord::to(&topic).key("theirs").payload(&json).headers(headers);
    block_on(producer.send_result(record).unwrap()).unwrap().unwrap();
}

#[test]
fn records_in_every_compression_are_read() {
    let cluster = Cluster::new();
    // A batch that compression would not shrink is sent as it is.
    let padding = json!({"note": "x".repeat(4000)});
    for codec in ["gzip", "snappy", "lz4", "zstd"] {
        let producer = producer_config(&cluster.brokers).set("compression.type", codec).create().unwrap();
        let answer = with(ask(codec).approved(), "/metadata", padding.clone());
        let proposal = with(ask(codec).again(), "/request/metadata", padding.clone());
        for (topic, record) in [(RESOLVED, answer), (PROPOSALS, proposal)] {
            send(&producer, &cluster.name(topic), None, Some(codec), Some(record.to_string().as_bytes()));
        }
    }
    let _instance = cluster.start(&["-X", "compression.type=zstd"]);
    assert_eq!(cluster.wait_for(VERDICTS, 4).iter().map(gist).collect::<Vec<_>>(), ["allowed"; 4]);
}

#[test]
fn outputs_are_cloud_events_in_the_proposals_trace() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    let mut command = cluster.command(&["run"]);
    command.env("RUST_LOG", "info,precedent=debug");
    let instance = Instance::spawn(command);
    propose_traced(&cluster, &ask("docs").again());
    assert_eq!(cluster.wait_for(AUDIT, 1)[0]["traceId"], TRACE);
    assert!(instance.log().lines().any(|line| line.contains("judged") && line.contains(TRACE)), "{}", instance.log());

    let source = cluster.records(PROPOSALS).pop().unwrap();
    for (topic, kind) in
        [(COMMANDS, "grant.issue"), (AUDIT, "escalation.auto_decided"), (VERDICTS, "escalation.verdict")]
    {
        let record = cluster.records(topic).remove(0);
        let id = match record.json()["escalationId"].as_str() {
            Some(id) => json!(format!("{}-{}-{}", id.replace("esc", "verdict"), source.partition, source.offset)),
            None => record.json()["id"].clone(),
        };
        let expected = json!({
            "content-type": "application/json", "ce_specversion": "1.0", "ce_id": id, "ce_type": kind,
            "ce_source": format!("/precedent/{}", cluster.name(topic)), "traceparent": TRACEPARENT, "tracestate": "shop=1",
        });
        assert_eq!(json!(record.headers), expected);
    }
}

#[test]
fn dead_letters_are_listed_and_sent_again_once_mended() {
    let (cluster, registry) = (Cluster::new(), Registry::stub(json!({})));
    cluster.answer(&ask("docs").approved());
    let _instance = cluster.start(&["--registry-url", &registry.url]);
    let scored = with(ask("docs/\u{9b}2J\u{202e}a").allow(&ask("docs")), "/score", 0.9);
    propose_traced(&cluster, &scored);
    cluster.wait_for(DEAD_LETTERS, 1);
    let early = [&[0, 0, 0, 0, 1], ask("docs/b").allow(&ask("docs")).to_string().as_bytes()].concat();
    let (partition, offset) = cluster.put(PROPOSALS, None, None, Some(&early));
    wait_until("two dead letters", || cluster.records(DEAD_LETTERS).len() == 2);

    let dead_letters = |args: &[&str], input: &str| {
        let mut command = cluster.command(&[&["dead-letters"], args].concat());
        Ran::of(command.args(["--registry-url", &registry.url]), input.as_bytes())
    };
    let listed = dead_letters(&["list", "--json"], "").ok().json();
    let ids: Vec<_> = listed.iter().map(|letter| letter["id"].as_str().unwrap()).collect();
    let second = json!({"id": ids[1], "topic": cluster.name(PROPOSALS), "partition": partition, "offset": offset,
        "field": "$", "cause": "the registry has no schema 1", "truncated": false});
    assert_eq!((&listed[0]["field"], &listed[1]), (&json!("$.score"), &second));
    assert!(dead_letters(&["list"], "").ok().stdout.contains("unknown field `score`"));
    assert!(dead_letters(&["show", "0:999"], "").stderr.contains("has no dead letter 0:999"));

    // One is mended by registering its schema, and the other by hand.
    registry.register("proposals", &json!({"schemaType": "JSON", "schema": "{}"}));
    let all = dead_letters(&["resend", "--all"], "");
    assert!(all.status == 1 && all.stdout.ends_with("1 sent again, 1 still unreadable\n"), "{all:#?}");
    assert_eq!(cluster.wait_for(AUDIT, 1)[0]["metadata"]["escalation"]["requestId"], "docs/b");

    let shown = dead_letters(&["show", ids[0]], "").ok();
    assert!(shown.stdout.is_ascii() && shown.json() == [scored], "{shown:#?}");
    assert_eq!(dead_letters(&["resend", ids[0], "--mended", "-"], &shown.stdout).status, 2);
    dead_letters(&["resend", ids[0], "--mended", "-"], &shown.stdout.replace(",\"score\":0.9", "")).ok();
    assert!(cluster.wait_for(AUDIT, 2).iter().any(|event| event["traceId"] == TRACE));
    assert_eq!(cluster.records(DEAD_LETTERS).len(), 2);
}

#[test]
fn the_example_host_applies_each_committed_command_once() {
    let cluster = Cluster::new();
    let issue = |id: &str| {
        let nobody = json!({"kind": "service", "serviceId": "nobody"});
        let grant = json!({"id": id, "namespaceId": "shop", "issuer": nobody, "subject": nobody, "constraints": {}});
        json!({"version": "1", "id": id, "type": "grant.issue", "grant": grant}).to_string()
    };
    // Whichever partition the example's commands take, these come before them.
    let aborted = cluster.begin_transaction();
    for partition in 0..crate::support::cluster::PARTITIONS {
        send(&aborted, &cluster.name(COMMANDS), Some(partition), None, Some(issue("aborted").as_bytes()));
        (0..2).for_each(|_| _ = cluster.put(COMMANDS, Some(partition), None, Some(issue("twice").as_bytes())));
    }
    aborted.abort_transaction(PATIENCE).unwrap();

    let _instances = [cluster.start(&[]), Instance::spawn(cluster.command(&["match", "--builtin", "exact,within"]))];
    let mut host = python("examples/host.py");
    let said = Ran::of(host.args(["--brokers", &cluster.brokers, "--topic-prefix", &cluster.prefix]), b"").ok().stdout;
    let expected =
        ["applied grant.issue issue-", "applied grant.revoke revoke-", "applied grant.issue twice", "aborted"];
    assert_eq!(expected.map(|text| said.matches(text).count()), [1, 1, 1, 0], "{said}");
    assert!(said.contains("skipped grant.issue twice"), "{said}");
    let calls = Vec::from_iter(said.lines().filter(|line| line.contains(": ")));
    let until_withdrawn = ["read reports/q3: allowed", "write reports/q3: denied", "read payroll: denied"];
    assert_eq!(calls, [&until_withdrawn[..], &["read reports/q3: denied"]].concat());
}

#[test]
fn the_example_host_enforces_each_limit_of_a_grant() {
    Ran::of(&mut python("tests/python/host_store.py"), b"").ok();
}
