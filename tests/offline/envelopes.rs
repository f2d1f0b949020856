//! Records as hosts' tools wrap them or dump them, in files.

use base64::Engine;
use serde_json::json;

use crate::support::records::ask;
use crate::support::signing::Files;
use crate::support::{Ran, check, gist, precedent, project};

fn report(name: &str) -> Ran {
    let file = |file: &str| project(&format!("tests/data/reports/{name}/{file}.jsonl")).to_str().unwrap().to_owned();
    precedent(&["check", &file("proposals"), "--resolved", &file("answers"), "--now", "2026-10-03T12:00:00Z", "--json"])
}

#[test]
fn a_cloud_event_or_a_connect_envelope_is_read_as_the_record_inside() {
    for name in ["cloudevents-structured", "connect-envelope"] {
        assert_eq!(gist(&report(name).ok().json()[0]), "allowed");
    }
    let encoded = base64::prelude::BASE64_STANDARD.encode(ask("docs").approved().to_string());
    let answer = json!({"specversion": "1.0", "id": "1", "source": "/", "type": "answer", "data_base64": encoded});
    let wrapped = |proposal| json!({"schema": null, "payload": {"specversion": "1.0", "data": proposal}});
    let mut scored = ask("docs").again();
    scored["score"] = json!(1);
    let verdicts = check(&[wrapped(ask("docs").again()), wrapped(scored)], &[answer], &[]);
    assert_eq!((gist(&verdicts[0]), &verdicts[1]["error"]["field"]), ("allowed".into(), &json!("$.score")));
}

#[test]
fn any_other_wrapping_is_refused_by_name_without_showing_the_record() {
    for (name, said) in [
        ("double-encoded", "encoded twice"),
        ("debezium-envelope", "Debezium change event. Unwrap it with the transform io.debezium.transforms.Extract"),
        ("topic-dump", "with `precedent export`"),
        ("console-dump", "with `precedent export`"),
        ("epoch-time", "$.decidedAt: is a number, and a time is RFC 3339 text, as in \"2026-10-03T12:00:00Z\""),
    ] {
        let ran = report(name);
        assert!(ran.status == 2 && ran.stderr.contains(said) && !ran.stderr.contains("helper"), "{ran:#?}");
    }
}

#[test]
fn each_way_of_dumping_a_topic_points_to_export() {
    let (files, answer) = (Files::new(), ask("docs").approved());
    let proposals = files.lines("proposals", &[ask("docs").again()]);
    let rpk = json!({"topic": "t", "key": "k", "value": answer.to_string(), "partition": 0, "offset": 0});
    for dump in [
        format!("docs\t{answer}\n"),
        format!("CreateTime:1790931600000\tdocs\t{answer}\nCreateTime:1790931600001\tdocs\tnull\n"),
        format!("{answer}\nProcessed a total of 1 messages\n"),
        format!("{rpk:#}\n{rpk:#}\n"),
    ] {
        let ran = precedent(&["check", &proposals, "--resolved", &files.text("answers", &dump)]);
        assert!(ran.status == 2 && ran.stderr.contains("dump of a topic"), "{dump}: {ran:#?}");
    }
}

#[test]
fn an_approval_in_an_event_that_announces_its_end_is_not_read_as_one() {
    let files = Files::new();
    let proposals = files.text("proposals.jsonl", ask("docs").again().to_string());
    let read = |event_type: &str, data| {
        let event = json!({"specversion": "1.0", "id": "1", "source": "/", "type": event_type, "data": data});
        precedent(&["check", &proposals, "--resolved", &files.text("answers.jsonl", event.to_string())])
    };
    let deleted = read("com.host.answer.deleted", ask("docs").approved());
    assert!(deleted.status == 2 && deleted.stderr.contains("Publish a withdrawal or a tombstone"), "{deleted:#?}");
    read("com.host.answer.withdrawn", ask("docs").withdrawn()).ok();
    let changed = read("change", json!({"before": null, "after": ask("docs").approved()}));
    assert!(changed.stderr.contains("Debezium"), "{changed:#?}");
}
