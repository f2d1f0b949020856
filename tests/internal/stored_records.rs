//! Topic records as each released format stored them must open whole. Never edit the data; add a migration.

use precedent::contract::{AuditEvent, Command};
use precedent::engine::{ControlState, LedgerRecord};
use serde_json::{Value, from_slice, to_value};

use super::support::data;

fn read<T: serde::de::DeserializeOwned>(json: &Value) -> T {
    serde_json::from_value(json.clone()).unwrap()
}

/// Each record's key, bytes and JSON.
fn stored(format: u8, topic: &str) -> Vec<(String, Option<Vec<u8>>, Value)> {
    let record = |mut line: Value| {
        let value = line["value"].take();
        (line["key"].as_str().unwrap().into(), (!value.is_null()).then(|| value.to_string().into()), value)
    };
    let records: Vec<_> = data(&format!("formats/{format}/topics/{topic}.jsonl")).into_iter().map(record).collect();
    assert!(records.len() >= 4);
    records
}

#[test]
fn the_ledger_opens_with_nothing_lost() {
    for (key, bytes, mut value) in [1, 2, 3, 5].into_iter().flat_map(|format| stored(format, "ledger")) {
        // Only `topics migrate` reads this field of format 1.
        value.as_object_mut().map(|fields| fields.remove("resolvedTopicId"));
        let (same_key, again) = LedgerRecord::decode(key.as_bytes(), bytes.as_deref()).unwrap().encode(0);
        assert_eq!(again.map_or(Value::Null, |json| from_slice(&json).unwrap()), value);
        assert!(same_key == key || key.starts_with("progress/"));
    }
}

#[test]
fn the_control_topic_of_format_1_means_what_it_meant() {
    let (mut control, mut switched_off) = (ControlState::default(), Vec::new());
    for (key, bytes, _) in stored(1, "control") {
        control.apply(key.as_bytes(), bytes.as_deref());
        switched_off.push(control.orders().switched_off.contains("v1"));
    }
    assert_eq!((switched_off, &control.orders().unreadable), (vec![false, true, false, false], &None));
    assert_eq!(control.orders().rollbacks["v1"].by.to_string(), "human:on-call");
    assert_eq!((control.layout().unwrap().partitions, &*control.confirmation().unwrap().shown), (1, &[(0, 1)][..]));
}

#[test]
fn the_control_topic_of_format_2_means_what_it_meant() {
    let (mut control, mut revocations) = (ControlState::default(), Vec::new());
    for (key, bytes, _) in stored(2, "control") {
        control.apply(key.as_bytes(), bytes.as_deref());
        revocations.push(control.orders().revocations.len());
    }
    assert_eq!((revocations, &control.orders().unreadable), (vec![0, 1, 0, 0], &None));
    assert!(control.layout().unwrap().claim_key.is_some());
    assert!(control.confirmation().unwrap().shown_missing.iter().all(|&(_, count)| count > 0));
}

#[test]
fn the_control_topic_of_format_4_means_what_it_meant() {
    let (mut control, mut suspended) = (ControlState::default(), Vec::new());
    for (key, bytes, _) in stored(4, "control") {
        control.apply(key.as_bytes(), bytes.as_deref());
        suspended.push(control.orders().suspension_of(&"human:ann".parse().unwrap()).is_some());
    }
    assert_eq!((suspended, &control.orders().unreadable), (vec![true, true, false, true], &None));
    assert!(control.sign_out_of(&"human:bo".parse().unwrap()).is_some());
}

/// Format 2 keeps decisions where this says, so it may never change.
#[test]
fn the_parties_of_a_stored_claim_hash_as_they_did() {
    let records = stored(2, "ledger");
    let decoded =
        || records.iter().map(|(key, bytes, _)| LedgerRecord::decode(key.as_bytes(), bytes.as_deref()).unwrap());
    let (id, claim) = decoded()
        .find_map(|it| if let LedgerRecord::Claim(id, claim) = it { Some((id, claim)) } else { None })
        .unwrap();
    assert!(
        decoded().any(
            |it| matches!(it, LedgerRecord::Entry(entry) if entry.id == id && entry.parties().id() == claim.parties)
        )
    );
}

#[test]
fn commands_and_audit_events_open_with_nothing_lost() {
    for (.., command) in stored(1, "commands") {
        assert_eq!(to_value(read::<Command>(&command)).unwrap(), command);
    }
    for (.., event) in stored(1, "audit") {
        assert_eq!(to_value(read::<AuditEvent>(&event)).unwrap(), event);
    }
}
