//! Topic records as format 1 stored them must open whole. Never edit the data; add a migration.

use crate::contract::{AuditEvent, Command};
use crate::control::Control;
use crate::ledger::LedgerRecord;
use crate::record::Record;
use serde_json::{Value, from_slice, to_value};

use super::support::data;

fn read<T: serde::de::DeserializeOwned>(json: &Value) -> T {
    serde_json::from_value(json.clone()).unwrap()
}

fn stored(topic: &str) -> Vec<(Record, Value)> {
    let record = |mut line: Value| {
        let value = line["value"].take();
        (Record::new(line["key"].as_str().unwrap(), (!value.is_null()).then(|| value.to_string().into())), value)
    };
    let records: Vec<_> = data(&format!("formats/1/topics/{topic}.jsonl")).into_iter().map(record).collect();
    assert!(records.len() >= 4);
    records
}

#[test]
fn the_ledger_opens_with_nothing_lost() {
    for (record, value) in stored("ledger") {
        let again = LedgerRecord::decode(&record).unwrap().encode(0);
        assert_eq!(
            (again.key, again.value.map_or(Value::Null, |json| from_slice(&json).unwrap())),
            (record.key, value)
        );
    }
}

#[test]
fn the_control_topic_means_what_it_meant() {
    let (mut control, mut switched_off) = (Control::default(), Vec::new());
    for (record, _) in stored("control") {
        control.apply(&record);
        switched_off.push(control.switched_off().contains("v1"));
    }
    control.check_readable().unwrap();
    assert_eq!(switched_off, [false, true, false, false]);
    assert_eq!(control.rollbacks()["v1"].by.to_string(), "human:on-call");
    assert_eq!((control.ledger_partitions(), &*control.confirmation().unwrap().shown), (Some(1), &[(0, 1)][..]));
}

#[test]
fn commands_and_audit_events_open_with_nothing_lost() {
    for (_, command) in stored("commands") {
        assert_eq!(to_value(read::<Command>(&command)).unwrap(), command);
    }
    for (_, event) in stored("audit") {
        assert_eq!(to_value(read::<AuditEvent>(&event)).unwrap(), event);
    }
}
