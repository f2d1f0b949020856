//! From a topic's bytes to the contract's types, and back.

use std::borrow::Cow;
use std::sync::OnceLock;

use precedent::contract::{Answer, CapabilityRequest, Command, GrantUse, Instruction, Invalid, Proposal, to_json};
use precedent::evidence::{Entry, Unreadable};
use serde::de::DeserializeOwned;

use super::avro::{self, Fingerprints};
use super::envelope::{ENDED, Unopened, announces_an_end, is_deletion, read_record};
use super::framing::{Framing, SchemaId, single_object_prefix, unframe};
use super::headers::{headers, trace_id};
use super::refusals::{Decoded, NO_REGISTRY, NO_WRITER_SCHEMA, within_limit};
use super::registry::{BodyFormat, Registered, Registry};
use super::{Encoding, Output, Public, PublicTopics, WireConfig};
use crate::infra::fault::Fault;
use crate::infra::record::{Header, Record};

/// What some editors put before UTF-8 text.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Encoded {
    pub value: Vec<u8>,
    pub headers: Vec<Header>,
}

impl Encoded {
    pub fn keyed(self, key: impl Into<Vec<u8>>) -> Record {
        Record { headers: self.headers, ..Record::new(key, Some(self.value)) }
    }
}

/// How one topic is written.
struct Outlet {
    record: Public,
    encoding: Encoding,
    subject: String,
    event_source: String,
    registered: OnceLock<Registered>,
}

/// Reads and writes the public topics' records.
///
/// A [`Fault`] says that the record could not be judged yet, and is never the record's own fault.
pub struct Codec {
    outlets: Vec<Outlet>,
    registry: Option<Registry>,
    fingerprints: Fingerprints,
    auto_register: bool,
    id_in_header: bool,
}

impl Codec {
    /// A codec with these settings. It calls the registry only once a record needs it.
    pub fn new(config: &WireConfig, topics: PublicTopics) -> Result<Self, Fault> {
        let registry = Registry::new(&config.registry)?;
        let mut outlets = Vec::new();
        for (record, encoding, topic) in [
            (Public::Command, config.commands, Some(topics.commands)),
            (Public::HumanGrant, config.commands, Some(topics.commands)),
            (Public::Audit, config.audit, Some(topics.audit)),
            (Public::Verdict, config.verdicts, topics.verdicts),
            (Public::Answer, config.resolved, Some(topics.resolved)),
            (Public::Proposal, config.proposals, Some(topics.proposals)),
            (Public::Request, config.requested, Some(topics.requested)),
            (Public::Use, config.uses, Some(topics.uses)),
        ] {
            let Some(topic) = topic else { continue };
            if encoding.needs_registry() && registry.is_none() {
                return Err(Fault::Stop(format!(
                    "the encoding of {topic} is {encoding}, which needs --registry-url; avro-single-object needs none"
                )));
            }
            let (subject, event_source) = (format!("{topic}-value"), format!("/precedent/{topic}"));
            outlets.push(Outlet { record, encoding, subject, event_source, registered: OnceLock::new() });
        }
        Ok(Self {
            outlets,
            registry,
            fingerprints: Fingerprints::load(&config.writer_schemas)?,
            auto_register: config.registry.auto_register,
            id_in_header: config.registry.id_in_header,
        })
    }

    /// This codec, made fit for the service's loop: it waits only a moment for the registry. The request goes on in
    /// the background, and each call that needs it is a [`Fault::Wait`] until it has ended.
    pub fn without_blocking(mut self) -> Self {
        if let Some(registry) = &mut self.registry {
            registry.blocks = false;
        }
        self
    }

    pub fn proposal(&self, record: &Record) -> Result<Decoded<Proposal>, Fault> {
        let mut proposal = self.value(record)?;
        if let Ok(Proposal { trace_id: absent @ None, .. }) = &mut proposal {
            *absent = trace_id(record).and_then(|id| id.parse().ok());
        }
        Ok(proposal)
    }

    pub fn request(&self, record: &Record) -> Result<Decoded<CapabilityRequest>, Fault> {
        self.value(record)
    }

    pub fn grant_use(&self, record: &Record) -> Result<Decoded<GrantUse>, Fault> {
        self.value(record)
    }

    fn value<T: DeserializeOwned>(&self, record: &Record) -> Result<Decoded<T>, Fault> {
        Ok(self.json(record)?.and_then(|json| match *json {
            [] => Err(Invalid::whole("the record has no value")),
            _ => read_record(&json).map_err(|unopened| unopened.invalid),
        }))
    }

    pub fn entry(&self, record: &Record) -> Result<Entry, Fault> {
        let has_ended = || record.header("ce_type").is_some_and(|it| announces_an_end(&String::from_utf8_lossy(it)));
        Ok(match self.json(record)? {
            Err(invalid) => Entry::Unreadable(Unreadable::of(b"", &invalid)),
            Ok(json) => match read_record::<Answer>(&json) {
                Ok(answer) if answer.outcome.approval().is_some() && has_ended() => {
                    Entry::Unreadable(Unreadable::of(&to_json(&answer), &Invalid::whole(ENDED)))
                }
                Ok(answer) => Entry::Answer(answer),
                Err(_) if is_deletion(&json) => Entry::Deleted,
                Err(Unopened { json, invalid }) => Entry::Unreadable(Unreadable::of(&json, &invalid)),
            },
        })
    }

    /// A record's value as JSON text, whatever its encoding. The text is not checked, and a tombstone's is empty.
    pub fn json<'a>(&self, record: &'a Record) -> Result<Decoded<Cow<'a, [u8]>>, Fault> {
        // Producers that are fed from a file pass its byte-order mark on.
        let text = |body: &'a [u8]| Ok(body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body).into());
        Ok(match within_limit(record.value.as_deref().unwrap_or_default()).and_then(|()| unframe(record)) {
            Err(invalid) => Err(invalid),
            Ok((Framing::Plain, body)) => text(body),
            Ok((Framing::SingleObject(fingerprint), body)) => match self.fingerprints.find(fingerprint) {
                Some(schema) => schema.to_json(body).map(Cow::Owned),
                None => Err(Invalid::whole(&format!(
                    "no Avro schema has the fingerprint {}; {NO_WRITER_SCHEMA}",
                    const_hex::encode(fingerprint)
                ))),
            },
            Ok((Framing::Registry(id), body)) => match &self.registry {
                None => Err(Invalid::whole(&format!("it names schema {id}, and {NO_REGISTRY}"))),
                Some(registry) => registry.body(id, record)?.and_then(|kind| match &*kind {
                    BodyFormat::Json => text(body),
                    BodyFormat::Avro(schema) => schema.to_json(body).map(Cow::Owned),
                    BodyFormat::Refused(why) => Err(Invalid::whole(why)),
                }),
            },
        })
    }

    /// Encodes a record. `source` is the proposal or request that led to it, if one did.
    pub fn encode(&self, output: Output, source: Option<&Record>) -> Result<Encoded, Fault> {
        let record = match output {
            // The released schema requires the marker, and a host without humans' grants must see no other schema.
            Output::Command(Command { instruction: Instruction::Issue { grant }, .. })
                if grant.metadata.auto_decided.is_none() =>
            {
                Public::HumanGrant
            }
            Output::Command(_) => Public::Command,
            Output::Audit(_) => Public::Audit,
            Output::Verdict(_) => Public::Verdict,
            Output::Answer(_) => Public::Answer,
            Output::Proposal(_) => Public::Proposal,
            Output::Request(_) => Public::Request,
            Output::Use(_) => Public::Use,
        };
        let unwritable = |why: &dyn std::fmt::Display| Fault::Stop(format!("can't write a {record} record: {why}"));
        let outlet = self.outlets.iter().find(|outlet| outlet.record == record);
        let outlet = outlet.ok_or_else(|| unwritable(&"its topic is not named"))?;

        let (mut value, id_header) = self.frame(outlet)?;
        let content_type = match outlet.encoding {
            Encoding::Json => {
                value = to_json(&output);
                "application/json"
            }
            Encoding::JsonSchema => {
                value.extend(to_json(&output));
                // With an id before it, the value is not JSON, and must not say that it is.
                if id_header.is_some() { "application/json" } else { "application/octet-stream" }
            }
            Encoding::Avro | Encoding::AvroSingleObject => {
                avro::write(record, &output, &mut value).map_err(|why| unwritable(&why))?;
                "application/avro"
            }
        };
        let mut headers = headers(output, &value, content_type, &outlet.event_source, source);
        headers.extend(id_header);
        Ok(Encoded { value, headers })
    }

    /// Registers our schema for each topic whose encoding uses the registry. Returns each subject and its id.
    pub fn register(&self, human_grants: bool) -> Result<Vec<(&str, Encoding, Registered)>, Fault> {
        let mut subjects = Vec::new();
        for outlet in self.outlets.iter().filter(|outlet| human_grants || outlet.record != Public::HumanGrant) {
            subjects.extend(self.registered(outlet, true)?.map(|it| (&*outlet.subject, outlet.encoding, it)));
        }
        Ok(subjects)
    }

    /// The bytes that go before a value, or the header that goes with it.
    fn frame(&self, outlet: &Outlet) -> Result<(Vec<u8>, Option<Header>), Fault> {
        if outlet.encoding == Encoding::AvroSingleObject {
            return Ok((avro::fingerprint_of(outlet.record).map(single_object_prefix).unwrap_or_default(), None));
        }
        Ok(match self.registered(outlet, self.auto_register)? {
            None => (Vec::new(), None),
            Some(Registered { id, guid }) if self.id_in_header => {
                (Vec::new(), Some(guid.map_or(SchemaId::Number(id), SchemaId::Guid).to_header()))
            }
            Some(Registered { id, .. }) => (SchemaId::Number(id).to_bytes(), None),
        })
    }

    fn registered(&self, outlet: &Outlet, may_register: bool) -> Result<Option<Registered>, Fault> {
        let Some(registry) = self.registry.as_ref().filter(|_| outlet.encoding.needs_registry()) else {
            return Ok(None);
        };
        if outlet.registered.get().is_none() {
            let (kind, schema) = match outlet.encoding {
                Encoding::JsonSchema => ("JSON", outlet.record.json_schema()),
                _ => ("AVRO", outlet.record.avro_schema()),
            };
            _ = outlet.registered.set(registry.register(&outlet.subject, kind, schema.into(), may_register)?);
        }
        Ok(outlet.registered.get().copied())
    }
}
