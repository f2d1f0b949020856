//! The schemas in a registry. A schema never changes, so each is fetched once; no failure is remembered.

mod client;

use std::sync::{Arc, PoisonError, RwLock};

use client::{Client, Reply};
use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::RegistryConfig;
use super::avro::WriterSchema;
use super::framing::SchemaId;
use crate::contract::Invalid;
use crate::fault::{Fault, Stall};
use crate::terminal::printable;

const MAX_REFERENCES: usize = 64;
const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What the bytes after a schema id are.
pub(super) enum Body {
    /// JSON. Our own reader is stricter than any JSON Schema, so the writer's is not consulted.
    Json,
    Avro(WriterSchema),
    /// Nothing that we read, and why.
    Refused(String),
}

/// One of our schemas, as a subject holds it.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Registered {
    /// Its id.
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

pub(super) struct Registry {
    client: Client,
    bodies: RwLock<HashMap<SchemaId, Arc<Body>>>,
}

impl Registry {
    pub fn new(config: &RegistryConfig) -> Result<Option<Self>, Fault> {
        Ok(Client::new(config)?.map(|client| Self { client, bodies: RwLock::default() }))
    }

    /// An id is the record's own fault only when the registry itself says that it has no such schema.
    pub fn body(&self, id: SchemaId) -> Result<Result<Arc<Body>, Invalid>, Fault> {
        if let Some(body) = self.bodies.read().unwrap_or_else(PoisonError::into_inner).get(&id) {
            return Ok(Ok(Arc::clone(body)));
        }
        let path = match id {
            SchemaId::Number(number) => format!("/schemas/ids/{number}"),
            SchemaId::Guid(guid) => format!("/schemas/guids/{guid}"),
        };
        let Reply::Found(stored) = self.client.call::<Stored>(&path, None)? else {
            return Ok(Err(Invalid::whole(&format!("the registry has no schema {id}"))));
        };
        let body = match stored.schema_type.as_deref() {
            Some("JSON") => Body::Json,
            None | Some("AVRO") => {
                let mut texts = Vec::new();
                if let Err(why) = self.gather(&stored, &mut Vec::new(), &mut texts)? {
                    return Ok(Err(Invalid::whole(&format!("schema {id} {why}"))));
                }
                WriterSchema::parse(&stored.schema, &texts)
                    .map_or_else(|error| Body::Refused(format!("schema {id} is not valid Avro: {error}")), Body::Avro)
            }
            Some(other) => Body::Refused(format!("schema {id} is {other}, and only Avro and JSON are read")),
        };
        let body = Arc::new(body);
        self.bodies.write().unwrap_or_else(PoisonError::into_inner).insert(id, Arc::clone(&body));
        Ok(Ok(body))
    }

    /// Finds `schema` under `subject`. If it is not there, it is added only if `may_register`.
    pub fn register(&self, subject: &str, kind: &str, schema: &str, may_register: bool) -> Result<Registered, Fault> {
        let path = format!("/subjects/{}", utf8_percent_encode(subject, PATH_SEGMENT));
        let request = json!({"schemaType": kind, "schema": schema}).to_string();
        // Looking first lets a principal that may only read use what another has registered.
        let mut reply = self.client.call(&path, Some(&request))?;
        if may_register && !matches!(reply, Reply::Found(_)) {
            reply = self.client.call(&format!("{path}/versions"), Some(&request))?;
        }
        match reply {
            Reply::Found(registered) => Ok(registered),
            Reply::Missing => Err(Stall::Registry
                .because(format!("our schema is not under the subject {subject}; run `precedent schemas register`"))),
            Reply::Refused(why) => {
                Err(Fault::Stop(format!("the registry refuses our schema for {subject}: {}", printable(&why))))
            }
        }
    }

    /// Adds the text of every schema that `stored` refers to, each after those that it needs.
    fn gather(
        &self,
        stored: &Stored,
        seen: &mut Vec<Reference>,
        texts: &mut Vec<String>,
    ) -> Result<Result<(), String>, Fault> {
        for reference @ Reference { subject, version } in stored.references.iter().flatten() {
            if seen.contains(reference) {
                continue;
            }
            if seen.len() == MAX_REFERENCES {
                return Ok(Err(format!("refers to more than {MAX_REFERENCES} others")));
            }
            seen.push(reference.clone());
            let segment = utf8_percent_encode(subject, PATH_SEGMENT);
            // Old records outlive a soft deletion of what their schema refers to.
            let path = format!("/subjects/{segment}/versions/{version}?deleted=true");
            let Reply::Found(referred) = self.client.call::<Stored>(&path, None)? else {
                return Ok(Err(format!("refers to version {version} of {subject}, which the registry lacks")));
            };
            if let Err(why) = self.gather(&referred, seen, texts)? {
                return Ok(Err(why));
            }
            texts.push(referred.schema);
        }
        Ok(Ok(()))
    }
}
