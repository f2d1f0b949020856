//! An Avro value as the JSON that says the same.

use apache_avro::types::Value;
use precedent::contract::{Invalid, Timestamp};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::infra::codec::refusals::within_limit;

pub(super) fn to_json(value: &Value) -> Result<Vec<u8>, Invalid> {
    let twin = Twin { value, within: Within::Contract };
    let json = serde_json::to_vec(&twin).map_err(|error| {
        // Tracking the path is slow, so only a record that has failed pays for it.
        let tracked = serde_path_to_error::serialize(&twin, &mut serde_json::Serializer::new(std::io::sink()));
        let path = tracked.err().map(|tracked| format!("$.{}", tracked.path())).unwrap_or_default();
        Invalid::new(path.trim_end_matches('.'), &error.to_string())
    })?;
    within_limit(&json)?;
    Ok(json)
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Contract,
    /// A field called `metadata`, where a string is JSON text.
    Metadata,
    /// Beneath such a field, where anything goes.
    HostData,
}

struct Twin<'a> {
    value: &'a Value,
    within: Within,
}

impl<'a> Twin<'a> {
    fn child(&self, name: &str, value: &'a Value) -> Self {
        let within = match self.within {
            Within::Contract if name == "metadata" => Within::Metadata,
            Within::Contract => Within::Contract,
            Within::Metadata | Within::HostData => Within::HostData,
        };
        Self { value, within }
    }

    fn instant<S: Serializer>(&self, millis: i64, serializer: S) -> Result<S::Ok, S::Error> {
        match Timestamp::from_millis(millis) {
            at if at.millis() == millis => at.serialize(serializer),
            _ if self.within != Within::Contract => serializer.serialize_i64(millis),
            // Clamping would turn an expiry in the wrong unit into none.
            _ => Err(S::Error::custom("is outside the years 0 to 9999; is it in another unit than its schema says?")),
        }
    }
}

impl Serialize for Twin<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Union(_, value) => Self { value, within: self.within }.serialize(serializer),
            // Avro can't leave a field out, so null says absent, even for a field that we don't know.
            Value::Record(fields) => {
                let present = fields.iter().filter(|(_, value)| !is_null(value));
                serializer.collect_map(present.map(|(name, value)| (name, self.child(name, value))))
            }
            Value::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, self.child("", value))))
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| self.child("", item))),
            Value::String(text) if self.within == Within::Metadata => serde_json::from_str::<&RawValue>(text)
                .map_err(|error| S::Error::custom(format!("must be a JSON object as text: {error}")))?
                .serialize(serializer),
            Value::String(text) | Value::Enum(_, text) => serializer.serialize_str(text),
            Value::Uuid(uuid) => serializer.collect_str(uuid),
            Value::Null => serializer.serialize_unit(),
            Value::Boolean(value) => serializer.serialize_bool(*value),
            Value::Int(number) => serializer.serialize_i32(*number),
            Value::Long(number) => serializer.serialize_i64(*number),
            // JSON would write NaN as null, which is a bound gone.
            Value::Float(number) if number.is_finite() => serializer.serialize_f32(*number),
            Value::Double(number) if number.is_finite() => serializer.serialize_f64(*number),
            Value::TimestampMillis(millis) => self.instant(*millis, serializer),
            Value::TimestampMicros(micros) => self.instant(micros.div_euclid(1000), serializer),
            Value::TimestampNanos(nanos) => self.instant(nanos.div_euclid(1_000_000), serializer),
            other if self.within != Within::Contract => match serde_json::Value::try_from(other.clone()) {
                Ok(json) => json.serialize(serializer),
                Err(_) => serializer.serialize_str(&format!("{other:?}")),
            },
            Value::LocalTimestampMillis(_) | Value::LocalTimestampMicros(_) | Value::LocalTimestampNanos(_) => {
                Err(S::Error::custom("is a local timestamp, which has no UTC offset; use timestamp-millis"))
            }
            Value::Float(_) | Value::Double(_) => Err(S::Error::custom("is not a finite number")),
            other => {
                let kind = apache_avro::schema::SchemaKind::from(other);
                Err(S::Error::custom(format!("has the Avro type {kind:?}, which no field takes")))
            }
        }
    }
}

fn is_null(value: &Value) -> bool {
    match value {
        Value::Union(_, value) => is_null(value),
        value => matches!(value, Value::Null),
    }
}
