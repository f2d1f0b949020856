//! `precedent doctor` against deployments that are broken in known ways.

use serde_json::json;

use crate::support::cluster::{AUDIT, CONTROL, Cluster, LEDGER, PROPOSALS, RESOLVED};
use crate::support::records::{ask, with};
use crate::support::wire::Registry;
use crate::support::{broker, precedent};

/// Each problem as `check: message; fix`.
fn problems(cluster: &Cluster, args: &[&str]) -> Vec<String> {
    let ran = cluster.cli(&[&["doctor", "--json"], args].concat());
    let found = ran.json().into_iter().filter(|finding| finding["status"] == "problem").map(|finding| {
        let text = |field: &str| finding[field].as_str().unwrap().to_owned();
        format!("{}: {}; {}", text("check"), text("message"), text("fix"))
    });
    let found: Vec<_> = found.collect();
    assert_eq!(ran.status, i32::from(!found.is_empty()), "{ran:#?}");
    found
}

#[track_caller]
fn assert_finds(found: &[String], expected: &[&str]) {
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for text in expected {
        assert!(found.iter().any(|problem| problem.contains(text)), "{text} is not in {found:#?}");
    }
}

#[test]
fn it_finds_missing_topics_and_nothing_once_they_are_made() {
    let cluster = Cluster::bare(&broker::shared());
    assert_finds(&problems(&cluster, &[]), &["precedent topics create"; 8]);
    assert_finds(&problems(&cluster.with_topics(), &[]), &[]);
}

#[test]
fn it_finds_bad_settings_a_short_topic_and_rows_in_doubt() {
    let cluster = Cluster::bare(&broker::shared());
    cluster.create_topic(PROPOSALS, 2, &[]);
    cluster.create_topic(LEDGER, 3, &[("cleanup.policy", "delete")]);
    cluster.create_topic(AUDIT, 3, &[("max.message.bytes", "1000")]);
    let cluster = cluster.with_topics();
    let layout = json!({"version": "2", "type": "ledger.layout", "partitions": 3, "claimKey": "00".repeat(16),
        "ledgerTopicId": "00000000-0000-0000-0000-000000000001", "group": cluster.group()})
    .to_string();
    cluster.put(CONTROL, Some(0), Some("layout"), Some(layout.as_bytes()));
    let approved = ask("reports").approved();
    cluster.answer_as("one", &approved);
    cluster.answer_as("two", &with(ask("reports").refused(), "/decidedAt", approved["decidedAt"].clone()));
    cluster.put(RESOLVED, Some(1), Some("bad"), Some(b"{"));

    let quick = ["cleanup.policy=compact", "max.message.bytes=1000", "not the topic that earlier", "--partitions 3"];
    assert_finds(&problems(&cluster, &["--quick"]), &quick);
    let both_sides_of_the_tie = ["the same decidedAt"; 2];
    assert_finds(&problems(&cluster, &[]), &[&quick[..], &both_sides_of_the_tie, &["unreadable ("]].concat());
}

#[test]
fn it_finds_grants_that_await_confirmation_and_leaves_the_service_alone() {
    let cluster = Cluster::new();
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "undo.max_deletions = 0").unwrap();
    let instance = cluster.start(&["--instance", "a", "--config", config.path().to_str().unwrap()]);
    let approved = ask("reports").approved();
    cluster.answer_as("key", &approved);
    assert_eq!(cluster.judge(&ask("reports").again()), "allowed");
    cluster.delete_answer("key");
    instance.wait_metric("grants_awaiting_confirmation", 1);

    assert_finds(&problems(&cluster, &["--instance", "a"]), &["precedent deletions confirm"]);
    cluster.turn();
}

#[test]
fn it_finds_a_registry_that_is_down() {
    let (cluster, registry) = (Cluster::new(), Registry::stub(json!({})));
    let args = ["--registry-url", &registry.url];
    assert_finds(&problems(&cluster, &args), &[]);
    registry.set_down(true);
    assert_finds(&problems(&cluster, &args), &["registry: "]);
}

#[test]
fn it_finds_a_broker_that_does_not_answer() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let ran = precedent(&["doctor", "--trust", "topic-acl", "--brokers", &silent.local_addr().unwrap().to_string()]);
    assert!(ran.status == 1 && ran.stdout.contains("problem  kafka         no answer from Kafka"), "{ran:#?}");
}
