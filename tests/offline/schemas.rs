//! The published schemas are true to the code.

use serde_json::{Value, json};

use crate::library::verdict_of_case;
use crate::support::cluster::{AUDIT, PROPOSALS, REQUESTED, RESOLVED, VERDICTS};
use crate::support::decisions::made;
use crate::support::records::{ask, with};
use crate::support::wire::{answers_with_twins, clients, schema_faults};
use crate::support::{check, data, gist, precedent, project};

const NOW: &str = "2026-10-03T12:00:00Z";

#[test]
fn the_files_in_schemas_are_what_the_binary_prints() {
    for record in ["request", "proposal", "answer", "command", "human-grant", "audit", "verdict", "use"] {
        for (format, file) in [("avro", format!("avro/{record}.avsc")), ("json-schema", format!("json/{record}.json"))]
        {
            let printed = precedent(&["schemas", "print", record, "--format", format]).ok().stdout;
            let saved = std::fs::read_to_string(project("schemas").join(&file)).unwrap();
            assert!(printed == saved, "run: precedent schemas print {record} --format {format} > schemas/{file}");
        }
    }
}

/// Verdicts of the conformance vectors, and of the authority cases under their policy.
fn verdicts() -> Vec<Value> {
    let (proposals, answers) = (data("conformance/proposals.jsonl"), data("conformance/resolved.jsonl"));
    let mut verdicts: Vec<_> = check(&proposals, &answers, &["--now", NOW]).into_iter().step_by(3).collect();
    verdicts.extend(data("authority/cases.jsonl").iter().filter(|case| case["policy"] == true).map(verdict_of_case));
    verdicts
}

#[test]
fn the_json_schemas_take_what_we_read_and_write() {
    let (proposals, answers, verdicts) =
        (data("conformance/proposals.jsonl"), data("conformance/resolved.jsonl"), verdicts());
    let events = verdicts.iter().filter_map(|verdict| verdict.get("audit"));
    assert!(events.clone().count() > 10);
    let mut records: Vec<_> = events.map(|event| (AUDIT, event)).collect();
    records.extend(verdicts.iter().map(|verdict| (VERDICTS, verdict)));
    for (topic, all) in [(PROPOSALS, &proposals), (RESOLVED, &answers)] {
        records.extend(all.iter().step_by(3).map(|record| (topic, record)));
    }
    records.extend(proposals.iter().step_by(3).map(|proposal| (REQUESTED, &proposal["request"])));
    let faults: Vec<_> = schema_faults(&records).into_iter().filter(|fault| !fault.is_null()).collect();
    assert_eq!(faults, [] as [Value; 0]);
}

#[test]
fn the_json_schema_takes_the_gates_records() {
    let retry = with(with(made(0, 0).used("use-2", 9), "/retryOf", "use-1"), "/note", "check the totals");
    let records = [made(0, 0).stopped("use-0", 9), retry.clone(), with(retry, "/outcome", "pending")];
    let faults = schema_faults(&records.each_ref().map(|record| ("grant.uses", record)));
    assert_eq!(faults.iter().map(Value::is_null).collect::<Vec<_>>(), [true, true, false], "{faults:?}");
}

#[test]
fn the_json_schema_and_the_reader_agree_at_each_limit() {
    let width = |count: usize| vec![ask("docs").asked()[0].clone(); count];
    let mut cases = vec![
        ("/score", json!(0.9), false),
        ("/traceId", json!(null), true),
        ("/marker", json!(null), true),
        ("/request/owner/agentId", json!("both"), false),
        ("/request/owner/kind", json!("service"), false),
        ("/request/metadata", json!({"any": [{"thing": null}]}), true),
        ("/request/constraints", json!({"maxUses": 0}), false),
        ("/request/constraints", json!({"maxUses": 1, "delegationDepth": 0}), true),
        ("/request/constraints", json!({"ipRange": "10.0.0.0/8"}), false),
        ("/request/capabilities", json!([]), false),
        ("/request/capabilities/0/scope", json!("all"), false),
    ];
    for over in [0, 1] {
        cases.extend([
            ("/request/id", json!("i".repeat(256 + over)), over == 0),
            ("/request/purpose", json!("p".repeat(512 + over)), over == 0),
            ("/request/capabilities", json!(width(64 + over)), over == 0),
            ("/request/capabilities/0/actions", json!(["a".repeat(128 + over)]), over == 0),
            ("/request/capabilities/0/resource/path", json!(vec!["p"; 64 + over]), over == 0),
            ("/citedRequestIds", json!(vec!["docs"; 2048 + over]), over == 0),
        ]);
    }
    let proposals: Vec<_> = cases.iter().map(|(at, value, _)| with(ask("docs").again(), at, value.clone())).collect();
    let faults = schema_faults(&proposals.iter().map(|proposal| (PROPOSALS, proposal)).collect::<Vec<_>>());
    for (((at, _, valid), fault), verdict) in cases.iter().zip(faults).zip(check(&proposals, &[], &[])) {
        assert_eq!((fault.is_null(), gist(&verdict) != "invalid"), (*valid, *valid), "{at}: {fault}");
    }
}

#[test]
fn avro_files_written_by_fastavro_get_the_verdicts_of_their_json_twins() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let (proposals, answers) = (data("conformance/proposals.jsonl"), answers_with_twins());
    clients(&json!({"steps": [
        {"do": "save", "record": "proposal", "file": file("proposals"), "codec": "deflate", "values": proposals},
        {"do": "save", "record": "answer", "file": file("answers"), "codec": "null", "values": answers},
    ]}));
    let ran = precedent(&["check", &file("proposals"), "--resolved", &file("answers"), "--now", NOW, "--json"]);
    let (from_avro, from_json) = (ran.ok().json(), check(&proposals, &answers, &["--now", NOW]));
    assert_eq!(from_avro.len(), 600);
    from_avro.iter().zip(&from_json).for_each(|(avro, json)| assert_eq!(avro, json));
}

#[test]
fn the_manuals_answer_and_proposal_make_a_grant() {
    let manual = std::fs::read_to_string(project("docs/reference/records.md")).unwrap();
    let blocks = manual.split("```json").skip(1).map(|block| block.split_once("```").unwrap().0);
    let records: Vec<Value> = blocks.map(|json| serde_json::from_str(json).unwrap()).collect();
    assert_eq!(gist(&check(&records[1..], &records[..1], &["--now", NOW])[0]), "allowed");
}
