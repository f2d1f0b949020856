//! What was written with the first release's schemas is still valid and still read, and its readers read ours.

use apache_avro::Schema;
use apache_avro::schema_compatibility::{Compatibility, SchemaCompatibility};
use serde_json::Value;

use super::{project, published};

const RELEASED: [&str; 5] = ["proposal", "answer", "command", "audit", "verdict"];

fn released(file: &str) -> String {
    std::fs::read_to_string(project("tests/data/formats/1/schemas").join(file)).unwrap()
}

/// Every keyword and its value, by path, less those that are only for people.
fn rules(schema: &str) -> Vec<String> {
    fn collect(path: &str, value: &Value, rules: &mut Vec<String>) {
        match value {
            Value::Object(entries) => {
                let are_names = path.ends_with("/properties") || path.ends_with("/definitions");
                for (key, value) in entries {
                    if are_names || !["description", "doc", "examples", "title"].contains(&&**key) {
                        collect(&format!("{path}/{key}"), value, rules);
                    }
                }
            }
            Value::Array(names) if path.ends_with("/required") => {
                rules.extend(names.iter().map(|name| format!("{path} has {name}")));
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, item)| collect(&format!("{path}/{index}"), item, rules));
            }
            plain => rules.push(format!("{path} is {plain}")),
        }
    }
    let mut rules = Vec::new();
    collect("", &serde_json::from_str(schema).unwrap(), &mut rules);
    rules
}

#[track_caller]
fn assert_same_rules(file: &str) {
    let (old, new) = (rules(&released(file)), rules(&published(file)));
    let lost: Vec<_> = old.iter().filter(|rule| !new.contains(rule)).collect();
    let gained: Vec<_> = new.iter().filter(|rule| !old.contains(rule)).collect();
    assert!(lost.is_empty() && gained.is_empty(), "schemas/{file} lost {lost:#?} and gained {gained:#?}");
}

/// The released schemas refuse unknown fields, so even an optional one would break a reader that validates.
#[test]
fn the_json_schemas_differ_from_the_released_ones_only_in_words_for_people() {
    for record in RELEASED {
        assert_same_rules(&format!("json/{record}.json"));
    }
}

/// Single-object Avro names its schema by a fingerprint of the canonical form. Before that form may change, even by
/// an optional field, `Fingerprints` has to learn the released schemas, or what hosts have stored is not read.
#[test]
fn the_avro_schemas_have_the_released_fingerprints_logical_types_and_defaults() {
    for record in RELEASED {
        let file = format!("avro/{record}.avsc");
        assert_same_rules(&file);
        let [old, new] = [released(&file), published(&file)].map(|text| Schema::parse_str(&text).unwrap());
        assert_eq!(old.canonical_form(), new.canonical_form(), "{file}");
        assert_eq!(SchemaCompatibility::mutual_read(&old, &new).unwrap(), Compatibility::Full, "{file}");
    }
}
