//! The Avro twin of one of our JSON Schemas.

use std::collections::{BTreeMap, BTreeSet};

use apache_avro::schema::{ResolvedSchema, Schema};
use serde::Serialize;
use serde_json::Value;

use super::json::{description, items};
use super::{CLOSED, derived, published};

const NAMESPACE: &str = "precedent.v1";

/// The fields of each published record. Their order is part of the encoding, so it stays, and a new field goes last.
pub struct FieldOrder(BTreeMap<String, Vec<String>>);

impl FieldOrder {
    pub fn published() -> Self {
        let mut order = BTreeMap::new();
        let texts = derived().map(|(record, _)| published(&format!("avro/{record}.avsc")));
        for text in texts.iter().filter(|text| !text.is_empty()) {
            let root = Schema::parse_str(text).unwrap();
            for (name, named) in ResolvedSchema::new(&root).unwrap().get_names() {
                if let Schema::Record(record) = named {
                    order.insert(name.name().to_owned(), record.fields.iter().map(|it| it.name.clone()).collect());
                }
            }
        }
        Self(order)
    }

    fn position(&self, record: &str, field: &str) -> usize {
        self.0.get(record).and_then(|fields| fields.iter().position(|name| name == field)).unwrap_or(usize::MAX)
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum AvroType {
    Record {
        name: String,
        namespace: &'static str,
        doc: String,
        fields: Vec<AvroField>,
    },
    Enum {
        name: String,
        namespace: &'static str,
        symbols: Value,
    },
    Array {
        items: Box<AvroType>,
    },
    Map {
        values: Box<AvroType>,
    },
    Long {
        logical_type: &'static str,
    },
    #[serde(untagged)]
    Union(Vec<AvroType>),
    #[serde(untagged)]
    Named(String),
}

#[derive(Serialize)]
pub struct AvroField {
    name: String,
    doc: String,
    r#type: AvroType,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
}

pub fn from_json_schema(root: &Value, order: &FieldOrder) -> AvroType {
    Translation { root, order, defined: BTreeSet::new() }.record(root["title"].as_str().unwrap(), root)
}

struct Translation<'a> {
    root: &'a Value,
    order: &'a FieldOrder,
    /// Avro defines a named type where it is first used, and refers to it after.
    defined: BTreeSet<&'a str>,
}

impl<'a> Translation<'a> {
    fn record(&mut self, name: &str, object: &'a Value) -> AvroType {
        let mut properties: Vec<_> = object["properties"].as_object().unwrap().iter().collect();
        properties.sort_by_key(|(field, _)| self.order.position(name, field));
        let fields = properties.into_iter().map(|(name, property)| self.field(name, property)).collect();
        AvroType::Record { name: name.into(), namespace: NAMESPACE, doc: description(object).into(), fields }
    }

    fn field(&mut self, name: &str, property: &'a Value) -> AvroField {
        let optional = property.pointer("/anyOf/0");
        let present = optional.unwrap_or(property);
        let doc = description(property).to_owned() + &what_a_string_holds(present.get("items").unwrap_or(present));
        let r#type = match self.of(present) {
            present if optional.is_some() => AvroType::Union(vec![AvroType::Named("null".into()), present]),
            present => present,
        };
        AvroField { name: name.into(), doc, r#type, default: optional.map(|_| Value::Null) }
    }

    fn of(&mut self, schema: &'a Value) -> AvroType {
        let object = schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/definitions/"));
        match (object.or(closed_enum(schema)), schema["type"].as_str()) {
            (Some(name), _) if !self.defined.insert(name) => AvroType::Named(format!("{NAMESPACE}.{name}")),
            (Some(name), None) => self.record(name, &self.root["definitions"][name]),
            (Some(name), _) => {
                AvroType::Enum { name: name.into(), namespace: NAMESPACE, symbols: schema["enum"].clone() }
            }
            (_, Some("string")) if schema["format"] == "date-time" => {
                AvroType::Long { logical_type: "timestamp-millis" }
            }
            (_, Some(same @ ("string" | "boolean"))) => AvroType::Named(same.into()),
            (_, Some("integer")) => AvroType::Named("long".into()),
            (_, Some("array")) => AvroType::Array { items: self.of(&schema["items"]).into() },
            (_, Some("object")) => match schema.get("additionalProperties") {
                Some(values) => AvroType::Map { values: self.of(values).into() },
                None => AvroType::Named("string".into()),
            },
            _ => panic!("no Avro type is chosen for {schema}"),
        }
    }
}

fn closed_enum(schema: &Value) -> Option<&str> {
    schema["title"].as_str().filter(|name| CLOSED.contains(name))
}

/// A sentence for the doc of a field whose Avro type, a string, says less than its JSON Schema does.
fn what_a_string_holds(schema: &Value) -> String {
    let words = |keyword| items(schema.get(keyword)).filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
    if schema.get("examples").is_some() {
        format!(" One of these, or a code added later: {}.", words("examples"))
    } else if schema.get("enum").is_some() && closed_enum(schema).is_none() {
        format!(" One of: {}.", words("enum"))
    } else if schema["type"] == "object" && schema.get("additionalProperties").is_none() {
        " A JSON object, as text.".into()
    } else {
        String::new()
    }
}
