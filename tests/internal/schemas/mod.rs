//! Derives the files in `schemas/` from the record types, and holds them to those of the first release.
//!
//! After changing a record's type or its doc comments, run `UPDATE_SCHEMAS=1 cargo test --lib schemas_are_derived`.

mod avro;
mod json;
mod released;

use strum::VariantArray;

use super::support::project;
use crate::codec::Public;
use crate::contract::{Answer, AuditEvent, CapabilityRequest, Command, Proposal};
use crate::review::ReviewedVerdict;

/// The enums that never gain a value. They are enums in Avro too.
const CLOSED: &[&str] = &["AddressKind", "AnswerOutcome", "Decided", "Match", "Scope"];
/// The enums whose values JSON Schema checks, and that are strings in Avro. Any enum in neither list is a string in
/// both, with its values as examples, so that a new value breaks no reader.
const CHECKED_IN_JSON: &[&str] = &["AuditType", "Choice", "Layer", "LayerStatus", "Level", "V1"];

fn json_schema(record: Public) -> schemars::Schema {
    match record {
        Public::Request => json::derive::<CapabilityRequest>(),
        Public::Proposal => json::derive::<Proposal>(),
        Public::Answer => json::derive::<Answer>(),
        Public::Command => with_marker(json::derive::<Command>()),
        Public::HumanGrant => json::derive::<Command>(),
        Public::Audit => json::derive::<AuditEvent>(),
        Public::Verdict => with_marker(json::derive::<ReviewedVerdict>()),
    }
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
    for &record in Public::VARIANTS {
        let json = json_schema(record);
        let avro = avro::from_json_schema(json.as_value(), &order);
        for (file, published, derived) in [
            (format!("json/{record}.json"), record.json_schema(), serde_json::to_string_pretty(&json).unwrap()),
            (format!("avro/{record}.avsc"), record.avro_schema(), serde_json::to_string_pretty(&avro).unwrap()),
        ] {
            if published != derived {
                assert!(
                    std::env::var_os("UPDATE_SCHEMAS").is_some(),
                    "schemas/{file} is out of date; run: UPDATE_SCHEMAS=1 cargo test --lib schemas_are_derived"
                );
                std::fs::write(project("schemas").join(file), derived + "\n").unwrap();
            }
        }
    }
}
