//! One record of a file, and where in the file its fault is.

use precedent::contract::Invalid;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::infra::codec::{DUMP, read_record};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InvalidLine {
    /// The file as the user named it.
    pub file: String,
    /// The line that the record starts on, from 1.
    pub line: u64,
    #[serde(flatten)]
    pub invalid: Invalid,
}

pub struct Line {
    /// The line that it starts on, from 1. In an Avro file, its place among the records.
    pub number: u64,
    /// Its JSON, or why there is none.
    pub json: Result<Vec<u8>, Invalid>,
}

impl Line {
    /// The record. `file` is named in an error.
    pub fn parse<T: DeserializeOwned>(&self, file: &str) -> Result<T, InvalidLine> {
        let parsed = self.json.as_deref().map_err(Invalid::clone).and_then(|json| {
            read_record(json)
                .map_err(|unopened| if is_console_output(json) { Invalid::whole(DUMP) } else { unopened.invalid })
        });
        parsed.map_err(|invalid| InvalidLine { file: file.to_owned(), line: self.line_at_fault(), invalid })
    }

    /// A syntax error has a line of its own, which in a record of many lines need not be the first.
    fn line_at_fault(&self) -> u64 {
        let json = self.json.as_deref().unwrap_or_default().trim_ascii_end();
        let syntax = json.contains(&b'\n').then(|| serde_json::from_slice::<IgnoredAny>(json).err()).flatten();
        self.number + syntax.map_or(0, |error| error.line().saturating_sub(1) as u64)
    }
}

/// Whether Kafka's console consumer printed this line: a tombstone, a record after its key or time, or the last line.
fn is_console_output(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let ends_in_a_value = line.ends_with(b"\tnull") || line.windows(2).any(|pair| pair == b"\t{");
    line == b"null"
        || line.starts_with(b"Processed a total of ")
        || (ends_in_a_value && !line.starts_with(b"{") && !line.starts_with(b"["))
}
