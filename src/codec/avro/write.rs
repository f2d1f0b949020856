//! Our own records as Avro.

use std::sync::LazyLock;

use apache_avro::Schema;
use apache_avro::schema::{NamesRef, RecordSchema};
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use foldhash::HashMap;
use serde_json::{Map, Value as Json};
use strum::VariantArray;

use super::WriterSchema;
use super::fingerprints::{SchemaFingerprint, fingerprints};
use crate::codec::Public;
use crate::contract::Timestamp;

/// Our schemas, each with its fingerprint by the specification and then by the library.
pub(super) static OURS: LazyLock<HashMap<Public, (WriterSchema, [SchemaFingerprint; 2])>> = LazyLock::new(|| {
    let parse = |&record: &Public| {
        let schema = WriterSchema::parse(record.avro_schema(), &[]).ok()?;
        let fingerprints = fingerprints(&schema.root);
        Some((record, (schema, fingerprints)))
    };
    Public::VARIANTS.iter().filter_map(parse).collect()
});

/// The fingerprint of our schema for `record`.
pub fn fingerprint_of(record: Public) -> Option<SchemaFingerprint> {
    OURS.get(&record).map(|(_, [standard, _])| *standard)
}

/// Appends the Avro twin of `json`. It fails rather than drop a field that the schema lacks.
pub fn write(record: Public, json: Json, out: &mut Vec<u8>) -> Result<(), String> {
    let (schema, _) = OURS.get(&record).ok_or("its schema is not valid")?;
    let resolved = schema.resolved().map_err(|error| error.to_string())?;
    let value = value(&schema.root, resolved.get_names(), json)?;
    // The value was built from the schema, so it needs no second check.
    let writer = GenericDatumWriter::builder(&schema.root).resolved_schemata(resolved).validate(false).build();
    writer.and_then(|writer| writer.write_value_ref(out, &value)).map(drop).map_err(|error| error.to_string())
}

fn fields(record: &RecordSchema, names: &NamesRef, mut json: Map<String, Json>) -> Result<Value, String> {
    let mut fields = Vec::with_capacity(record.fields.len());
    for field in &record.fields {
        let value = value(&field.schema, names, json.remove(&field.name).unwrap_or_default());
        fields.push((field.name.clone(), value.map_err(|fault| format!("{}: {fault}", field.name))?));
    }
    match json.keys().next() {
        Some(name) => Err(format!("{name}: not in the schema")),
        None => Ok(Value::Record(fields)),
    }
}

fn value(schema: &Schema, names: &NamesRef, json: Json) -> Result<Value, String> {
    let inner = |schema: &Schema, json| value(schema, names, json);
    let value = match (schema, json) {
        (Schema::Ref { name }, json) => names.get(name).map(|named| inner(named, json)).transpose()?,
        (Schema::Union(union), json) => match (union.variants(), json) {
            ([Schema::Null, _], Json::Null) => Some(Value::Union(0, Box::new(Value::Null))),
            ([Schema::Null, present], json) => Some(Value::Union(1, Box::new(inner(present, json)?))),
            _ => None,
        },
        (Schema::Record(record), Json::Object(json)) => Some(fields(record, names, json)?),
        (Schema::Array(array), Json::Array(items)) => {
            Some(Value::Array(items.into_iter().map(|json| inner(&array.items, json)).collect::<Result<_, _>>()?))
        }
        (Schema::Map(map), Json::Object(entries)) => {
            let entries = entries.into_iter().map(|(key, json)| inner(&map.types, json).map(|value| (key, value)));
            Some(Value::Map(entries.collect::<Result<_, _>>()?))
        }
        (Schema::String, Json::String(text)) => Some(Value::String(text)),
        // A host's metadata. Avro has no type for any JSON, so it is JSON text.
        (Schema::String, json @ Json::Object(_)) => Some(Value::String(json.to_string())),
        (Schema::Enum(set), Json::String(word)) => {
            (0..).zip(&set.symbols).find(|(_, symbol)| **symbol == word).map(|(index, _)| Value::Enum(index, word))
        }
        (Schema::TimestampMillis, Json::String(text)) => {
            text.parse().ok().map(|at: Timestamp| Value::TimestampMillis(at.millis()))
        }
        (Schema::Long, Json::Number(number)) => number.as_i64().map(Value::Long),
        (Schema::Boolean, Json::Bool(value)) => Some(Value::Boolean(value)),
        _ => None,
    };
    value.ok_or_else(|| "does not fit the schema".into())
}
