//! A topic's records saved in a file, and the reading of files that hold either these or plain records.
//!
//! An exported line keeps what a plain one loses: the key, the place, the time, and whether the record
//! was a deletion or unreadable. A table filled from an export is therefore the table of the topic.

use std::borrow::Cow;
use std::path::Path;

use precedent::contract::{Address, CapabilityRequest, Id, Invalid, Proposal, Timestamp, V1, from_json};
use precedent::evidence::{Answers, Entry, Origin, Unreadable};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{FileError, InvalidLine, Line, RecordFile};
use crate::infra::codec::Codec;
use crate::infra::fault::Fault;
use crate::infra::record::Record;

/// What a line of a file holds, and where on its topic it was.
#[derive(Clone, Debug)]
pub struct Saved<T> {
    pub content: T,
    /// `None` for a plain line.
    pub place: Option<Place>,
}

/// Where an exported record was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub key: Option<Vec<u8>>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
}

impl Saved<Entry> {
    /// Applies it as the replica would. A plain line has no key, so it replaces nothing.
    pub fn apply_to(self, answers: &mut Answers) {
        let origin = self.place.as_ref().map_or_else(Origin::default, |place| Origin {
            partition: place.partition,
            offset: place.offset,
            written_at: place.timestamp.map_or(0, Timestamp::millis),
        });
        answers.apply(self.place.and_then(|place| place.key).as_deref(), origin, self.content);
    }
}

/// Reads a file of answers. A line that can't be read may be a refusal, so it fails the whole file.
pub fn read_answers(path: &Path) -> Result<Answers, FileError> {
    let file = RecordFile::open(path)?;
    let name = file.name().to_owned();
    let mut answers = Answers::default();
    for line in file {
        line?.entry(&name).map_err(FileError::Invalid)?.apply_to(&mut answers);
    }
    Ok(answers)
}

impl Line {
    /// A plain or exported proposal. `file` is named in an error.
    pub fn proposal(&self, file: &str) -> Result<Saved<Proposal>, InvalidLine> {
        self.value(file)
    }

    /// A plain or exported request. `file` is named in an error.
    pub fn request(&self, file: &str) -> Result<Saved<CapabilityRequest>, InvalidLine> {
        self.value(file)
    }

    fn value<T: DeserializeOwned>(&self, file: &str) -> Result<Saved<T>, InvalidLine> {
        self.saved(file, std::convert::identity, |body, place| {
            let (field, cause) = match body {
                Body::Value(json) => return from_json(json.get().as_bytes()),
                Body::Deleted => (None, "the record has no value".to_owned()),
                Body::Unreadable(Damage { field, cause, .. }) => (field, cause),
            };
            let message = format!("{cause} (partition {} offset {})", place.partition, place.offset);
            Err(Invalid::new(field.as_deref().unwrap_or("$"), &message))
        })
    }

    /// A plain answer, or an exported record of the resolved topic. `file` is named in an error.
    pub fn entry(&self, file: &str) -> Result<Saved<Entry>, InvalidLine> {
        self.saved(file, Entry::Answer, |body, _| match body {
            Body::Value(json) => from_json(json.get().as_bytes()).map(Entry::Answer),
            Body::Deleted => Ok(Entry::Deleted),
            Body::Unreadable(Damage { owner, requester, request, says_approved, cause, .. }) => {
                Ok(Entry::Unreadable(Unreadable { owner, requester, request, says_approved, cause }))
            }
        })
    }

    /// The JSON of a plain or exported record of any topic, and the place of an exported one. A deletion's is empty.
    pub fn unwrapped(&self) -> (Result<Cow<'_, [u8]>, Invalid>, Option<Place>) {
        let json = self.json.as_deref().map_err(Invalid::clone);
        let envelope = json.clone().ok().and_then(|json| serde_json::from_slice::<Envelope>(json).ok());
        let Some(envelope) = envelope else {
            let is_damaged = json.as_ref().is_ok_and(|json| serde_json::from_slice::<Marked>(json).is_ok());
            let damage = is_damaged.then(|| self.parse::<Envelope>("").err()).flatten();
            return (damage.map_or(json.map(Cow::Borrowed), |line| Err(line.invalid)), None);
        };
        match envelope.open() {
            Ok((Body::Value(json), place)) => {
                (Ok(Box::<str>::from(json).into_string().into_bytes().into()), Some(place))
            }
            Ok((Body::Deleted, place)) => (Ok(Cow::default()), Some(place)),
            Ok((Body::Unreadable(Damage { field, cause, .. }), place)) => {
                (Err(Invalid::new(field.as_deref().unwrap_or("$"), &cause)), Some(place))
            }
            Err(invalid) => (Err(invalid), None),
        }
    }

    /// The Kafka timestamp of an exported record, whatever it holds.
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.parse::<Envelope>("").ok()?.timestamp
    }

    /// Only a line that has failed as a plain record is tried as an export, so plain ones pay nothing.
    fn saved<Plain: DeserializeOwned, T>(
        &self,
        file: &str,
        plain: impl FnOnce(Plain) -> T,
        exported: impl FnOnce(Body, &Place) -> Result<T, Invalid>,
    ) -> Result<Saved<T>, InvalidLine> {
        let not_plain = match self.parse(file) {
            Ok(record) => return Ok(Saved { content: plain(record), place: None }),
            Err(error) => error,
        };
        let claims_export = || not_plain.invalid.field == "$.export" || self.parse::<Marked>(file).is_ok();
        let envelope = match self.parse::<Envelope>(file) {
            Ok(envelope) => envelope,
            Err(not_exported) if claims_export() => return Err(not_exported),
            Err(_) => return Err(not_plain),
        };
        let opened = envelope.open();
        opened
            .and_then(|(body, place)| Ok(Saved { content: exported(body, &place)?, place: Some(place) }))
            .map_err(|invalid| InvalidLine { invalid, ..not_plain })
    }
}

impl Codec {
    /// A record of the proposals topic as a line of an export, without its line break.
    pub fn export_proposal(&self, record: &Record) -> Result<Vec<u8>, Fault> {
        Envelope::around(Body::of(self.proposal(record)?, record)?, record).to_line()
    }

    /// A record of the requests topic as a line of an export, without its line break.
    pub fn export_request(&self, record: &Record) -> Result<Vec<u8>, Fault> {
        Envelope::around(Body::of(self.request(record)?, record)?, record).to_line()
    }

    /// A record of the resolved topic as a line of an export, without its line break.
    pub fn export_entry(&self, record: &Record) -> Result<Vec<u8>, Fault> {
        let body = match self.entry(record)? {
            Entry::Answer(answer) => Body::value(&answer, record)?,
            Entry::Deleted => Body::Deleted,
            Entry::Unreadable(Unreadable { owner, requester, request, says_approved, cause }) => {
                Body::Unreadable(Damage { field: None, cause, owner, requester, request, says_approved })
            }
        };
        Envelope::around(body, record).to_line()
    }
}

/// A record whose value is `json` as a line of an export, without its line break. Any JSON is kept as it is.
pub fn export_json(json: Result<&[u8], Invalid>, record: &Record) -> Result<Vec<u8>, Fault> {
    let on_one_line = |json: Box<RawValue>| match json.get().contains(['\r', '\n']) {
        true => from_json(json.get().replace(['\r', '\n'], " ").as_bytes()),
        false => Ok(json),
    };
    let body = match json {
        Ok(b"" | b"null") => Body::Deleted,
        json => json.and_then(from_json).and_then(on_one_line).map_or_else(
            |Invalid { field, message }| {
                Body::Unreadable(Damage { field: Some(field), cause: message, ..Damage::default() })
            },
            Body::Value,
        ),
    };
    Envelope::around(body, record).to_line()
}

enum Body {
    Value(Box<RawValue>),
    Deleted,
    Unreadable(Damage),
}

impl Body {
    fn of<T: Serialize + DeserializeOwned + PartialEq>(
        read: Result<T, Invalid>,
        record: &Record,
    ) -> Result<Self, Fault> {
        match read {
            Ok(decoded) => Self::value(&decoded, record),
            Err(Invalid { field, message }) => {
                Ok(Self::Unreadable(Damage { field: Some(field), cause: message, ..Damage::default() }))
            }
        }
    }

    /// JSON is kept as its producer wrote it, on one line. Any other encoding becomes JSON.
    fn value<T: Serialize + DeserializeOwned + PartialEq>(decoded: &T, record: &Record) -> Result<Self, Fault> {
        let written = record.value.as_deref().and_then(|bytes| str::from_utf8(bytes).ok());
        let json = match written.filter(|json| serde_json::from_str(json).is_ok_and(|read: T| read == *decoded)) {
            Some(json) => RawValue::from_string(json.replace(['\r', '\n'], " ")),
            None => to_raw_value(decoded),
        };
        json.map(Self::Value).map_err(|error| Fault::Stop(format!("can't export offset {}: {error}", record.offset)))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Damage {
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<Address>,
    /// The namespace and request id that it claims to answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<(Id, Id)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requester: Option<Address>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    says_approved: bool,
}

/// Any object that claims to be an exported record.
#[derive(Deserialize)]
struct Marked {
    #[serde(rename = "export")]
    _version: IgnoredAny,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Envelope {
    export: V1,
    partition: i32,
    offset: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    /// For a key that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    key_hex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    /// Said outright, so that a line which has lost its value never deletes a refusal.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable: Option<Damage>,
}

impl Envelope {
    fn around(body: Body, record: &Record) -> Self {
        let (key, key_hex) = match record.key.clone().map(String::from_utf8) {
            None => (None, None),
            Some(Ok(text)) => (Some(text), None),
            Some(Err(binary)) => (None, Some(const_hex::encode(binary.as_bytes()))),
        };
        let (value, deleted, unreadable) = match body {
            Body::Value(json) => (Some(json), false, None),
            Body::Deleted => (None, true, None),
            Body::Unreadable(damage) => (None, false, Some(damage)),
        };
        let Record { partition, offset, .. } = *record;
        let timestamp = record.timestamp.map(Timestamp::from_millis);
        Self { export: V1::V1, partition, offset, timestamp, key, key_hex, value, deleted, unreadable }
    }

    fn to_line(&self) -> Result<Vec<u8>, Fault> {
        serde_json::to_vec(self).map_err(|error| Fault::Stop(format!("can't export offset {}: {error}", self.offset)))
    }

    fn open(self) -> Result<(Body, Place), Invalid> {
        let body = match (self.value, self.deleted, self.unreadable) {
            (Some(json), false, None) => Body::Value(json),
            (None, true, None) => Body::Deleted,
            (None, false, Some(damage)) => Body::Unreadable(damage),
            _ => return Err(Invalid::whole("an exported record has exactly one of value, deleted and unreadable")),
        };
        let key = match (self.key, self.key_hex) {
            (text, None) => text.map(String::into_bytes),
            (None, Some(hex)) => {
                Some(const_hex::decode(hex).map_err(|error| Invalid::new("$.keyHex", &error.to_string()))?)
            }
            (Some(_), Some(_)) => return Err(Invalid::whole("an exported record has key or keyHex, not both")),
        };
        Ok((body, Place { key, partition: self.partition, offset: self.offset, timestamp: self.timestamp }))
    }
}
