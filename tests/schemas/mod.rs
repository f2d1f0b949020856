//! Derives the files in `schemas/` from the record types, and holds them to those of the first release.
//!
//! After changing a record's type or its doc comments, run `UPDATE_SCHEMAS=1 cargo test --lib schemas_are_derived`.

mod avro;
mod json;
mod released;

use std::path::{Path, PathBuf};

use crate::contract::{Answer, AuditEvent, CapabilityRequest, Command, GrantUse, Proposal};
use crate::review::ReviewedVerdict;

/// The enums that never gain a value. They are enums in Avro too.
const CLOSED: &[&str] = &["AddressKind", "AnswerOutcome", "Decided", "Match", "Scope", "UseOutcome"];
/// The enums whose values JSON Schema checks, and that are strings in Avro. Any enum in neither list is a string in
/// both, with its values as examples, so that a new value breaks no reader.
const CHECKED_IN_JSON: &[&str] = &["AuditType", "Choice", "Layer", "LayerStatus", "Level", "V1"];

/// Each public record's file name, and the schema that its type gives.
fn derived() -> [(&'static str, schemars::Schema); 8] {
    [
        ("request", json::derive::<CapabilityRequest>()),
        ("proposal", json::derive::<Proposal>()),
        ("answer", json::derive::<Answer>()),
        ("command", with_marker(json::derive::<Command>())),
        ("human-grant", json::derive::<Command>()),
        ("audit", json::derive::<AuditEvent>()),
        ("verdict", with_marker(json::derive::<ReviewedVerdict>())),
        ("use", json::derive::<GrantUse>()),
    ]
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of `schemas/`. A new record has none yet.
fn published(file: &str) -> String {
    std::fs::read_to_string(project("schemas").join(file)).unwrap_or_default().trim_end().to_owned()
}

/// Where a grant can only be the machine's, its marker is required and it names no approver.
fn with_marker(mut schema: schemars::Schema) -> schemars::Schema {
    let metadata = schema.pointer_mut("/definitions/GrantMetadata").unwrap();
    metadata["required"].as_array_mut().unwrap().insert(0, "autoDecided".into());
    metadata["properties"].as_object_mut().unwrap().retain(|name, _| name != "decidedBy");
    let marker = &mut metadata["properties"]["autoDecided"];
    *marker = serde_json::json!({"description": "The matcher, and what it cited.", "$ref": marker["anyOf"][0]["$ref"]});
    schema
}

#[test]
fn the_published_schemas_are_derived_from_the_types() {
    let order = avro::FieldOrder::published();
    for (record, json) in derived() {
        let avro = avro::from_json_schema(json.as_value(), &order);
        for (file, derived) in [
            (format!("json/{record}.json"), serde_json::to_string_pretty(&json).unwrap()),
            (format!("avro/{record}.avsc"), serde_json::to_string_pretty(&avro).unwrap()),
        ] {
            if published(&file) != derived {
                assert!(
                    std::env::var_os("UPDATE_SCHEMAS").is_some(),
                    "schemas/{file} is out of date; run: UPDATE_SCHEMAS=1 cargo test --lib schemas_are_derived"
                );
                std::fs::write(project("schemas").join(file), derived + "\n").unwrap();
            }
        }
    }
}
