//! How a record says which schema it was written with.

use precedent::contract::Invalid;
use uuid::Uuid;

use crate::infra::record::{Header, Record};

/// Where Confluent's newer clients may put the schema's id.
pub(super) const SCHEMA_ID_HEADER: &str = "__value_schema_id";

const SINGLE_OBJECT: [u8; 2] = [0xc3, 0x01];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum SchemaId {
    Number(u32),
    Guid(Uuid),
}

impl SchemaId {
    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Number(number) => [&[0][..], &number.to_be_bytes()].concat(),
            Self::Guid(guid) => [&[1][..], guid.as_bytes()].concat(),
        }
    }

    pub fn to_header(self) -> Header {
        Header::new(SCHEMA_ID_HEADER, self.to_bytes())
    }

    fn split_from(bytes: &[u8]) -> Result<(Self, &[u8]), Invalid> {
        let split = match bytes {
            [0, rest @ ..] => rest
                .split_first_chunk()
                .and_then(|(id, rest)| Some((Self::Number(i32::from_be_bytes(*id).try_into().ok()?), rest))),
            [1, rest @ ..] => rest.split_first_chunk().map(|(id, rest)| (Self::Guid(Uuid::from_bytes(*id)), rest)),
            _ => None,
        };
        split.ok_or_else(|| Invalid::whole("its schema id is cut short, or in no known form"))
    }
}

impl std::fmt::Display for SchemaId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Guid(guid) => guid.fmt(f),
        }
    }
}

pub(super) enum Framing {
    /// None: plain JSON, which never starts as the others do.
    Plain,
    Registry(SchemaId),
    SingleObject([u8; 8]),
}

/// A record's framing, and the bytes inside it.
pub(super) fn unframe(record: &Record) -> Result<(Framing, &[u8]), Invalid> {
    let value = record.value.as_deref().unwrap_or_default();
    let (framing, body) = if let Some(header) = record.header(SCHEMA_ID_HEADER).filter(|_| !value.is_empty()) {
        (Framing::Registry(SchemaId::split_from(header)?.0), value)
    } else if let [0 | 1, ..] = value {
        SchemaId::split_from(value).map(|(id, body)| (Framing::Registry(id), body))?
    } else if let Some((fingerprint, body)) = value.strip_prefix(&SINGLE_OBJECT).and_then(<[u8]>::split_first_chunk) {
        (Framing::SingleObject(*fingerprint), body)
    } else {
        return Ok((Framing::Plain, value));
    };
    // It would otherwise pass for a tombstone.
    if body.trim_ascii().is_empty() {
        return Err(Invalid::whole("it names a schema, and nothing follows"));
    }
    Ok((framing, body))
}

pub(super) fn single_object_prefix(fingerprint: [u8; 8]) -> Vec<u8> {
    [&SINGLE_OBJECT[..], &fingerprint].concat()
}
