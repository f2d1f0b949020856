//! Records as hosts' tools wrap them, on topics.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, DEAD_LETTERS, PROPOSALS, VERDICTS};
use crate::support::gist;
use crate::support::records::{ask, with};

fn connect(payload: Value) -> Value {
    json!({"schema": {"type": "struct", "fields": []}, "payload": payload})
}

fn cloud_event(data: Value) -> Value {
    json!({"specversion": "1.0", "id": "e1", "source": "/host", "type": "answer", "data": data})
}

#[test]
fn wrapped_answers_and_proposals_are_read_and_only_connects_null_deletes() {
    let (cluster, docs) = (Cluster::new(), ask("docs"));
    let _instance = cluster.start(&[]);
    cluster.answer_as("docs", &cloud_event(docs.approved()));
    cluster.put(PROPOSALS, None, None, Some(connect(docs.again()).to_string().as_bytes()));
    assert_eq!(gist(&cluster.wait_for(VERDICTS, 1)[0]), "allowed");

    cluster.answer_as("docs", &connect(docs.withdrawn()));
    cluster.wait_commands("grant.revoke", 1);
    cluster.answer_as("docs", &connect(docs.approved()));
    cluster.answer_as("other", &cloud_event(Value::Null));
    assert_eq!(cluster.judge(&docs.again()), "held evidence_unreadable");
    cluster.answer_as("other", &connect(Value::Null));
    assert_eq!(cluster.judge(&docs.again()), "allowed");
}

#[test]
fn a_wrapping_that_is_refused_is_named_and_holds_only_its_owners_allows() {
    let (cluster, anns, bos) = (Cluster::new(), ask("docs"), ask("mail").of("bo"));
    cluster.answer(&anns.approved());
    cluster.answer(&bos.approved());
    let _instance = cluster.start(&[]);
    let refusal = ask("logs").of("bo").refused();
    for (wrapped, said) in [
        (json!(refusal.to_string()), "encoded twice"),
        (connect(json!({"before": null, "after": refusal, "op": "c"})), "Debezium change event"),
        (json!({"topic": "t", "partition": 0, "offset": 0, "payload": refusal.to_string()}), "dump of a topic"),
        (cloud_event(with(refusal.clone(), "/decidedAt", 1_790_931_600_000_i64)), "RFC 3339"),
    ] {
        cluster.answer_as("logs", &wrapped);
        assert_eq!([&anns, &bos].map(|it| cluster.judge(&it.again())), ["allowed", "held evidence_unreadable"]);
        assert!(cluster.cli(&["doctor"]).stdout.contains(said), "{said}");
    }
    cluster.put(PROPOSALS, None, None, Some(json!(anns.again().to_string()).to_string().as_bytes()));
    cluster.wait_for(DEAD_LETTERS, 1);
    assert!(cluster.cli(&["dead-letters", "list"]).ok().stdout.contains("encoded twice"));
}
