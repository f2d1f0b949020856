//! One record of the history, from a topic or a file.

use std::fmt;

use precedent::contract::{CapabilityGrant, Command, GrantUse, Instruction, Invalid, Timestamp, V1};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::infra::codec::read_record;

/// A topic, or the file that it was saved in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Log {
    Commands,
    Audit,
    Ledger,
    Resolved,
    Proposals,
    Uses,
}

/// Where a record is in its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RecordPosition {
    Topic {
        partition: i32,
        offset: i64,
    },
    /// In a file that does not say where on the topic it was.
    File {
        line: u64,
    },
}

impl fmt::Display for RecordPosition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Topic { partition, offset } => write!(f, "partition {partition} offset {offset}"),
            Self::File { line } => write!(f, "line {line}"),
        }
    }
}

pub(super) struct Found<'a> {
    pub position: RecordPosition,
    /// Its Kafka timestamp.
    pub written_at: Option<Timestamp>,
    /// It was written after reading began, so the other records of its transaction may not be read.
    pub is_late: bool,
    pub key: Option<&'a [u8]>,
    /// Its value in JSON, whatever its encoding. A tombstone's is empty.
    pub json: Result<&'a [u8], Invalid>,
}

impl Found<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Invalid> {
        match self.json.clone()? {
            [] => Err(Invalid::whole("the record has no value")),
            json => read_record(json).map_err(|unopened| unopened.invalid),
        }
    }

    pub fn grant_use(&self) -> Result<GrantUse, Invalid> {
        let record: GrantUse = self.parse()?;
        if record.questions.is_empty() {
            return Err(Invalid::whole("the call has no question"));
        }
        Ok(record)
    }

    pub fn command(&self) -> Result<Command, Invalid> {
        // Serde buffers a `Command` twice to find its type. Nearly all are issues, which this reads in one go.
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Likely<'a> {
            version: V1,
            id: String,
            r#type: &'a str,
            grant: CapabilityGrant,
        }
        let text = self.json.as_ref().ok().and_then(|json| str::from_utf8(json).ok());
        match text.filter(|text| text.starts_with('{')).and_then(|text| serde_json::from_str(text).ok()) {
            Some(Likely { version, id, r#type: "grant.issue", grant }) => {
                Ok(Command { version, id, instruction: Instruction::Issue { grant } })
            }
            _ => self.parse(),
        }
    }
}
