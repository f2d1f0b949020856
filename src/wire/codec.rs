//! From a topic's bytes to the contract's types, and back.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Header, MAX_RECORD_BYTES, PublicTopics, Record, WireConfig, to_json};
use crate::contract::{Address, Answer, AuditEvent, Command, Invalid, Proposal, from_json};
use crate::decision::Verdict;
use crate::evidence::{Entry, Unreadable};
use crate::fault::Fault;

/// A record that goes to a public topic.
#[derive(Clone, Copy)]
pub enum Output<'a> {
    /// For the command topic.
    Command(&'a Command),
    /// For the audit topic.
    Audit(&'a AuditEvent),
    /// For the verdicts topic.
    Verdict(&'a Verdict),
    /// For the resolved topic.
    Answer(&'a Answer),
}

/// A value and its headers.
pub struct Encoded {
    /// The value.
    pub value: Vec<u8>,
    /// The headers.
    pub headers: Vec<Header>,
}

impl Encoded {
    /// The record with this key.
    pub fn keyed(self, key: impl Into<Vec<u8>>) -> Record {
        Record { headers: self.headers, ..Record::new(key, Some(self.value)) }
    }
}

/// Reads and writes the public topics' records.
///
/// A [`Fault`] says that the record could not be judged yet, and is never the record's own fault.
#[derive(Default)]
pub struct Codec {}

impl Codec {
    /// A codec with these settings.
    pub fn new(_config: &WireConfig, _topics: PublicTopics) -> Result<Self, Fault> {
        Ok(Self {})
    }

    /// A record of the proposals topic.
    pub fn proposal(&self, record: &Record) -> Result<Result<Proposal, Invalid>, Fault> {
        Ok(match record.value.as_deref() {
            None | Some([]) => Err(Invalid::whole("the record has no value")),
            Some(value) => json(value),
        })
    }

    /// A record of the resolved topic.
    pub fn entry(&self, record: &Record) -> Result<Entry, Fault> {
        let value = record.value.as_deref().unwrap_or_default();
        if matches!(value.trim_ascii(), b"" | b"null") {
            return Ok(Entry::Deleted);
        }
        Ok(match json(value) {
            Ok(answer) => Entry::Answer(answer),
            Err(invalid) => Entry::Unreadable(Unreadable { owner: claimed_owner(value), cause: invalid.to_string() }),
        })
    }

    /// Encodes a record. `source` is the proposal that led to it, if one did.
    pub fn encode(&self, output: Output, _source: Option<&Record>) -> Result<Encoded, Fault> {
        let value = match output {
            Output::Command(command) => to_json(command),
            Output::Audit(event) => to_json(event),
            Output::Verdict(verdict) => to_json(verdict),
            Output::Answer(answer) => to_json(answer),
        };
        Ok(Encoded { value, headers: vec![Header::new("content-type", "application/json")] })
    }
}

fn json<T: DeserializeOwned>(value: &[u8]) -> Result<T, Invalid> {
    if value.len() > MAX_RECORD_BYTES {
        return Err(Invalid::whole(&format!("the record is over {MAX_RECORD_BYTES} bytes")));
    }
    // Producers that are fed from a file pass its byte-order mark on.
    from_json(value.strip_prefix("\u{feff}".as_bytes()).unwrap_or(value))
}

fn claimed_owner(value: &[u8]) -> Option<Address> {
    #[derive(Deserialize)]
    struct Claim {
        key: Key,
    }
    #[derive(Deserialize)]
    struct Key {
        owner: Address,
    }
    json::<Claim>(value).ok().map(|claim| claim.key.owner)
}
