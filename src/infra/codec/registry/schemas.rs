//! What is asked of a registry: a schema with those that it refers to, and the id of one of ours.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use precedent::contract::Invalid;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use uuid::Uuid;

use super::client::{Client, RegistryReply};
use crate::infra::codec::avro::WriterSchema;
use crate::infra::codec::framing::SchemaId;
use crate::infra::codec::refusals::Decoded;
use crate::infra::fault::{Fault, Stall};
use crate::infra::terminal::printable;

const MAX_REFERENCES: usize = 64;
const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What the bytes after a schema id are.
pub(in crate::infra::codec) enum BodyFormat {
    /// JSON. Our own reader is stricter than any JSON Schema, so the writer's is not consulted.
    Json,
    Avro(WriterSchema),
    /// Nothing that we read, and why.
    Refused(String),
}

/// One of our schemas, as a subject holds it.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Registered {
    pub id: u32,
    /// Its GUID, if the registry gives them.
    pub guid: Option<Uuid>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Reference {
    subject: String,
    version: i64,
}

/// The inner error means that the registry itself says it has no such schema.
pub(super) fn fetch(client: &Client, id: SchemaId) -> Result<Decoded<BodyFormat>, Fault> {
    let path = match id {
        SchemaId::Number(number) => format!("/schemas/ids/{number}"),
        SchemaId::Guid(guid) => format!("/schemas/guids/{guid}"),
    };
    let mut reply = client.call::<Stored>(&path, None)?;
    // Redpanda answers 403 for an unknown id, and an older registry has no path for GUIDs. A wrong URL or wrong
    // credentials look the same, so the registry must first show that it is well.
    if let (RegistryReply::Forbidden(_), _) | (RegistryReply::NoSuchPath(_), SchemaId::Guid(_)) = (&reply, id) {
        let listed = client.call::<Vec<IgnoredAny>>("/subjects?limit=1", None)?.unless_access_failed()?;
        // A principal that may read nothing is shown an empty list, and the schema may well be there.
        if matches!(reply, RegistryReply::Forbidden(_)) && !matches!(listed, RegistryReply::Found(it) if !it.is_empty())
        {
            return Err(
                Stall::Registry.because(format!("these credentials may read neither schema {id} nor any subject"))
            );
        }
        reply = client.call(&path, None)?;
    }
    let lacks = |how: &str| Ok(Err(Invalid::whole(&format!("the registry has no schema {id}{how}"))));
    let stored = match (reply, id) {
        (RegistryReply::Forbidden(_), _) => return lacks(" that these credentials may read"),
        (RegistryReply::NoSuchPath(_), SchemaId::Guid(_)) => return lacks(", as it has no GUIDs"),
        (reply, _) => match reply.unless_access_failed()? {
            RegistryReply::Found(stored) => stored,
            _ => return lacks(""),
        },
    };
    let body = match stored.schema_type.as_deref() {
        Some("JSON") => BodyFormat::Json,
        None | Some("AVRO") => {
            let mut texts = Vec::new();
            if let Gathered::Incomplete(why) = gather(client, &stored, &mut Vec::new(), &mut texts)? {
                return Ok(Err(Invalid::whole(&format!("schema {id} {why}"))));
            }
            WriterSchema::parse(&stored.schema, &texts).map_or_else(
                |error| BodyFormat::Refused(format!("schema {id} is not valid Avro: {error}")),
                BodyFormat::Avro,
            )
        }
        Some(other) => BodyFormat::Refused(format!("schema {id} is {other}, and only Avro and JSON are read")),
    };
    Ok(Ok(body))
}

pub(super) fn register(
    client: &Client,
    subject: &str,
    kind: &str,
    schema: &str,
    may_register: bool,
) -> Result<Registered, Fault> {
    let path = format!("/subjects/{}", utf8_percent_encode(subject, PATH_SEGMENT));
    let request = json!({"schemaType": kind, "schema": schema}).to_string();
    // Looking first lets a principal that may only read use what another has registered.
    let mut reply = client.call(&path, Some(&request))?.unless_access_failed()?;
    if may_register && !matches!(reply, RegistryReply::Found(_)) {
        reply = client.call(&format!("{path}/versions"), Some(&request))?.unless_access_failed()?;
    }
    match reply {
        RegistryReply::Found(registered) => Ok(registered),
        RegistryReply::Missing => Err(Stall::Registry
            .because(format!("our schema is not under the subject {subject}; run `precedent schemas register`"))),
        RegistryReply::Forbidden(fault) | RegistryReply::NoSuchPath(fault) => Err(fault),
        RegistryReply::Refused(why) => {
            Err(Fault::Stop(format!("the registry refuses our schema for {subject}: {}", printable(&why))))
        }
    }
}

enum Gathered {
    All,
    /// With words that follow the schema's name, and say why.
    Incomplete(String),
}

/// Adds the text of every schema that `stored` refers to, each after those that it needs.
fn gather(
    client: &Client,
    stored: &Stored,
    seen: &mut Vec<Reference>,
    texts: &mut Vec<String>,
) -> Result<Gathered, Fault> {
    for reference @ Reference { subject, version } in stored.references.iter().flatten() {
        if seen.contains(reference) {
            continue;
        }
        if seen.len() == MAX_REFERENCES {
            return Ok(Gathered::Incomplete(format!("refers to more than {MAX_REFERENCES} others")));
        }
        seen.push(reference.clone());
        let segment = utf8_percent_encode(subject, PATH_SEGMENT);
        // Old records outlive a soft deletion of what their schema refers to.
        let path = format!("/subjects/{segment}/versions/{version}?deleted=true");
        let RegistryReply::Found(referred) = client.call::<Stored>(&path, None)?.unless_access_failed()? else {
            return Ok(Gathered::Incomplete(format!(
                "refers to version {version} of {subject}, which the registry lacks"
            )));
        };
        if let Gathered::Incomplete(why) = gather(client, &referred, seen, texts)? {
            return Ok(Gathered::Incomplete(why));
        }
        texts.push(referred.schema);
    }
    Ok(Gathered::All)
}
