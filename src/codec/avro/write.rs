//! Our own records as Avro.

use std::sync::LazyLock;

use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use foldhash::HashMap;
use serde_json::Value as Json;
use strum::VariantArray;

use super::WriterSchema;
use super::fingerprints::{Fingerprint, fingerprints};
use crate::codec::schema::{Object, Public, Shape};
use crate::contract::Timestamp;

/// Our schemas, each with its fingerprint by the specification and then by the library.
pub(super) static OURS: LazyLock<HashMap<Public, (WriterSchema, [Fingerprint; 2])>> = LazyLock::new(|| {
    let parse = |&record: &Public| {
        let schema = WriterSchema::parse(&record.avro_schema(), &[]).ok()?;
        let fingerprints = fingerprints(&schema.root);
        Some((record, (schema, fingerprints)))
    };
    Public::VARIANTS.iter().filter_map(parse).collect()
});

/// The fingerprint of our schema for `record`.
pub fn fingerprint_of(record: Public) -> Option<Fingerprint> {
    OURS.get(&record).map(|(_, [standard, _])| *standard)
}

/// Appends the Avro twin of `json`. It fails rather than drop a field that the schema lacks.
pub fn write(record: Public, json: Json, out: &mut Vec<u8>) -> Result<(), String> {
    let (schema, _) = OURS.get(&record).ok_or("its schema is not valid")?;
    let value = fields(record.object(), json)?;
    // The value was built from the schema's own description.
    let writer = GenericDatumWriter::builder(&schema.root).validate(false).build();
    writer.and_then(|writer| writer.write_value_ref(out, &value)).map(drop).map_err(|error| error.to_string())
}

fn fields(object: &Object, json: Json) -> Result<Value, String> {
    let Json::Object(mut json) = json else { return Err("not an object".into()) };
    let mut fields = Vec::with_capacity(object.fields.len());
    for field in object.fields {
        let value = match (json.remove(field.name).unwrap_or_default(), field.optional) {
            (Json::Null, true) => Ok(Value::Union(0, Box::new(Value::Null))),
            (json, true) => value(field.shape, json).map(|value| Value::Union(1, Box::new(value))),
            (json, false) => value(field.shape, json),
        };
        fields.push((field.name.to_owned(), value.map_err(|fault| format!("{}: {fault}", field.name))?));
    }
    match json.keys().next() {
        Some(name) => Err(format!("{name}: not in the schema")),
        None => Ok(Value::Record(fields)),
    }
}

fn value(shape: Shape, json: Json) -> Result<Value, String> {
    let value = match (shape, json) {
        (Shape::Object(object), json) => Some(fields(object, json)?),
        (Shape::List(item, ..), Json::Array(items)) => {
            Some(Value::Array(items.into_iter().map(|json| value(*item, json)).collect::<Result<_, _>>()?))
        }
        (Shape::Map(item), Json::Object(entries)) => {
            let entries = entries.into_iter().map(|(key, json)| value(*item, json).map(|value| (key, value)));
            Some(Value::Map(entries.collect::<Result<_, _>>()?))
        }
        (Shape::String | Shape::Text(..) | Shape::Pattern(_) | Shape::Word(_), Json::String(text)) => {
            Some(Value::String(text))
        }
        (Shape::Enum(_, symbols), Json::String(word)) => {
            (0..).zip(symbols).find(|(_, symbol)| **symbol == word).map(|(index, _)| Value::Enum(index, word))
        }
        (Shape::Time, Json::String(text)) => text.parse().ok().map(|at: Timestamp| Value::TimestampMillis(at.millis())),
        (Shape::Count(_), Json::Number(number)) => number.as_i64().map(Value::Long),
        (Shape::Boolean, Json::Bool(value)) => Some(Value::Boolean(value)),
        (Shape::Metadata, json @ Json::Object(_)) => Some(Value::String(json.to_string())),
        _ => None,
    };
    value.ok_or_else(|| "does not fit the schema".into())
}
