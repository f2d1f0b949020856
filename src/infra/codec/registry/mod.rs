//! The schemas in a registry. A schema never changes, so each is fetched once; a failure is never taken for an answer.

mod background;
mod client;
mod http;
mod oauth;
mod schemas;

use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use background::BackgroundRequests;
use client::Client;
use foldhash::HashMap;
pub use http::http_agent;
use precedent::contract::{Invalid, Timestamp};
pub(super) use schemas::BodyFormat;
pub use schemas::Registered;

use super::RegistryConfig;
use super::framing::SchemaId;
use super::refusals::Decoded;
use crate::infra::clock::now;
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

/// How long a registry's follower may lack a schema that its leader has just registered.
const CATCH_UP: Duration = Duration::from_secs(5);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// How long a record stays known to lack its schema. A batch that is read again must not start its waits again.
const MISS_KEPT_FOR: Duration = Duration::from_secs(60);

struct Lookup {
    body: Decoded<Arc<BodyFormat>>,
    asked_at: Timestamp,
}

/// A record's schema id, partition, offset and timestamp.
type RecordKey = (SchemaId, i32, i64, Option<i64>);

/// The registry's answers that it lacks one record's schema.
#[derive(Clone)]
struct Miss {
    /// An answer from this time on is final.
    final_from: Timestamp,
    asked_at: Timestamp,
    invalid: Invalid,
}

pub(super) struct Registry {
    client: Arc<Client>,
    /// Whether a request is waited for in full, rather than left to go on in the background.
    pub blocks: bool,
    bodies: RwLock<HashMap<SchemaId, Arc<BodyFormat>>>,
    misses: Mutex<HashMap<RecordKey, Miss>>,
    lookups: BackgroundRequests<SchemaId, Lookup>,
    registrations: BackgroundRequests<String, Registered>,
}

impl Registry {
    pub fn new(config: &RegistryConfig) -> Result<Option<Self>, Fault> {
        Ok(Client::new(config)?.map(|client| Self {
            client: Arc::new(client),
            blocks: true,
            bodies: RwLock::default(),
            misses: Mutex::default(),
            lookups: BackgroundRequests::default(),
            registrations: BackgroundRequests::default(),
        }))
    }

    /// The schema that `record` names. It is the record's own fault only once the registry, which has had time to
    /// hear of that schema, says that it has none.
    pub fn body(&self, id: SchemaId, record: &Record) -> Result<Decoded<Arc<BodyFormat>>, Fault> {
        if let Some(body) = self.bodies.read().unwrap_or_else(PoisonError::into_inner).get(&id) {
            return Ok(Ok(Arc::clone(body)));
        }
        let place = (id, record.partition, record.offset, record.timestamp);
        let mut misses = self.misses.lock().unwrap_or_else(PoisonError::into_inner);
        let mut miss = misses.get(&place).filter(|miss| now() < miss.asked_at.plus(MISS_KEPT_FOR)).cloned();
        loop {
            match &miss {
                Some(miss) if miss.asked_at >= miss.final_from => return Ok(Err(miss.invalid.clone())),
                Some(_) if self.blocks => std::thread::sleep(ASK_AGAIN_AFTER),
                Some(miss) if (miss.asked_at..miss.asked_at.plus(ASK_AGAIN_AFTER)).contains(&now()) => {
                    return Err(Stall::Registry.because(format!("{}, but it may be new", miss.invalid.message)));
                }
                _ => {}
            }
            let Lookup { body, asked_at } = self.look_up(id)?;
            let invalid = match body {
                Ok(body) => {
                    self.bodies.write().unwrap_or_else(PoisonError::into_inner).insert(id, Arc::clone(&body));
                    return Ok(Ok(body));
                }
                Err(invalid) => invalid,
            };
            let written = Timestamp::from_millis(record.timestamp.unwrap_or(0)).min(now());
            let final_from = miss.iter().map(|miss| miss.final_from).fold(written.plus(CATCH_UP), Timestamp::min);
            let miss = miss.insert(Miss { final_from, asked_at, invalid });
            if !self.blocks {
                if misses.len() == misses.capacity() {
                    misses.retain(|_, miss| asked_at < miss.asked_at.plus(MISS_KEPT_FOR));
                }
                misses.insert(place, miss.clone());
            }
        }
    }

    /// Finds `schema` under `subject`. If it is not there, it is added only if `may_register`.
    pub fn register(
        &self,
        subject: &str,
        kind: &'static str,
        schema: String,
        may_register: bool,
    ) -> Result<Registered, Fault> {
        let (client, name) = (Arc::clone(&self.client), subject.to_owned());
        let request = move || schemas::register(&client, &name, kind, &schema, may_register);
        if self.blocks { request() } else { self.registrations.run(subject.to_owned(), request) }
    }

    fn look_up(&self, id: SchemaId) -> Result<Lookup, Fault> {
        let (client, asked_at) = (Arc::clone(&self.client), now());
        let request = move || Ok(Lookup { body: schemas::fetch(&client, id)?.map(Arc::new), asked_at });
        if self.blocks { request() } else { self.lookups.run(id, request) }
    }
}
