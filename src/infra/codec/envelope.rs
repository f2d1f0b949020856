//! What hosts' tools wrap around a record: the envelopes that are opened, and those that are refused by name.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use precedent::contract::{Invalid, from_json};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

/// Enough for a CloudEvent inside Kafka Connect's envelope, and what that may hold.
const MAX_LAYERS: usize = 4;

const ENCODED_TWICE: &str = "this is JSON that was encoded twice: a string that holds the record. Write the record \
     itself. In Kafka Connect, use StringConverter for a value that is JSON already";
const CHANGE_EVENT: &str = "this is a Debezium change event. Unwrap it with the transform \
     io.debezium.transforms.ExtractNewRecordState, and keep its tombstones";
/// The refusal of an approval in an event that announces its end.
pub(super) const ENDED: &str = "the CloudEvent's type says that this approval was deleted, removed, revoked or \
     withdrawn, so it is not read as an approval. Publish a withdrawal or a tombstone";
/// The refusal of what a console consumer has printed.
pub const DUMP: &str = "this is a dump of a topic, which loses what replaces or deletes each record. Save the topic \
     with `precedent export`";

/// JSON that is not a record.
pub struct Unopened<'a> {
    /// The innermost JSON that was found, which may still say whose record it is.
    pub json: Cow<'a, [u8]>,
    /// Why it is not read.
    pub invalid: Invalid,
}

/// Reads a record that is bare, in a structured CloudEvent, or in Kafka Connect's envelope.
pub fn read_record<T: DeserializeOwned>(json: &[u8]) -> Result<T, Unopened<'_>> {
    let (mut json, mut refusal) = (Cow::Borrowed(json), None);
    for _ in 0..MAX_LAYERS {
        // Only what has failed as a bare record is looked into, so those pay nothing.
        let invalid = match refusal.map_or_else(|| from_json(&json), |why| Err(Invalid::whole(why))) {
            Ok(record) => return Ok(record),
            Err(invalid) => invalid,
        };
        // A line of `precedent export` has a topic and an offset too, but is no dump: its reader tries it next.
        let Some(Wrapping { inside, refused }) = (invalid.field != "$.export").then(|| outer_layer(&json)).flatten()
        else {
            return Err(Unopened { json, invalid: with_example(invalid) });
        };
        json = inside.into();
        refusal = refusal.or(refused);
    }
    Err(Unopened { json, invalid: Invalid::whole(refusal.unwrap_or("the record is in too many envelopes")) })
}

/// Whether this is how Kafka Connect may write a tombstone: its envelope around `null`.
fn is_wrapped_null(json: &[u8]) -> bool {
    json.trim_ascii_start().starts_with(b"{")
        && serde_json::from_slice::<Connect>(json).is_ok_and(|connect| connect.payload.get() == "null")
}

/// Whether a value of the resolved topic deletes its key's answer.
pub fn is_deletion(json: &[u8]) -> bool {
    matches!(json.trim_ascii(), b"" | b"null") || is_wrapped_null(json)
}

struct Wrapping {
    inside: Vec<u8>,
    /// Why what is inside may not be read as the record.
    refused: Option<&'static str>,
}

/// What `JsonConverter` writes with `schemas.enable=true`. The schema adds nothing to our own checks.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Connect<'a> {
    #[serde(rename = "schema", borrow)]
    _schema: &'a RawValue,
    payload: &'a RawValue,
}

/// The fields by which the other envelopes are known.
#[derive(Deserialize)]
struct Fields<'a> {
    specversion: Option<IgnoredAny>,
    r#type: Option<String>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    data_base64: Option<String>,
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    topic: Option<IgnoredAny>,
    offset: Option<IgnoredAny>,
    /// kcat says `payload`, and rpk `value`.
    #[serde(alias = "value")]
    payload: Option<&'a RawValue>,
}

fn outer_layer(json: &[u8]) -> Option<Wrapping> {
    let layer = |inside: &RawValue, refused| Some(Wrapping { inside: inside.get().into(), refused });
    if json.trim_ascii_start().starts_with(b"\"") {
        let text: String = serde_json::from_slice(json).ok()?;
        return text
            .trim_start()
            .starts_with(['{', '"'])
            .then(|| Wrapping { inside: text.into(), refused: Some(ENCODED_TWICE) });
    }
    // Serde would read a struct from an array too.
    json.trim_ascii_start().starts_with(b"{").then_some(())?;
    if let Ok(Connect { payload, .. }) = serde_json::from_slice(json) {
        return layer(payload, None);
    }
    match serde_json::from_slice(json).ok()? {
        Fields { specversion: Some(_), r#type, data: Some(data), data_base64: None, .. } => {
            Some(cloud_event(r#type.as_deref(), data.get().into()))
        }
        Fields { specversion: Some(_), r#type, data: None, data_base64: Some(data), .. } => {
            Some(cloud_event(r#type.as_deref(), BASE64_STANDARD.decode(data).ok()?))
        }
        Fields { after: Some(row), .. } | Fields { before: Some(row), .. } => layer(row, Some(CHANGE_EVENT)),
        Fields { topic: Some(_), offset: Some(_), payload, .. } => layer(payload.unwrap_or(RawValue::NULL), Some(DUMP)),
        _ => None,
    }
}

fn cloud_event(event_type: Option<&str>, data: Vec<u8>) -> Wrapping {
    // Only this field is read, so that no depth of the others can hide it.
    #[derive(Deserialize)]
    struct Said {
        outcome: String,
    }
    let is_approval = || serde_json::from_slice::<Said>(&data).is_ok_and(|it| it.outcome == "approved");
    let refused = (event_type.is_some_and(announces_an_end) && is_approval()).then_some(ENDED);
    Wrapping { inside: data, refused }
}

/// By convention, an event such as `answer.deleted` carries the record as it last was.
pub(super) fn announces_an_end(event_type: &str) -> bool {
    let event_type = event_type.to_lowercase();
    ["delet", "remov", "revok", "withdraw"].iter().any(|stem| event_type.contains(stem))
}

/// A number does not say whether it counts seconds, milliseconds or microseconds, so it is never read as a time.
fn with_example(invalid: Invalid) -> Invalid {
    let is_time = invalid.field.ends_with("At") || invalid.field.ends_with(".notBefore");
    let is_number =
        ["invalid type: integer", "invalid type: floating point"].iter().any(|it| invalid.message.starts_with(it));
    if is_time && is_number {
        return Invalid::new(
            &invalid.field,
            "is a number, and a time is RFC 3339 text, as in \"2026-10-03T12:00:00Z\"",
        );
    }
    invalid
}
