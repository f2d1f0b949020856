//! Files of records, one JSON object a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::MAX_RECORD_BYTES;
use crate::contract::{Invalid, from_json};

/// A file that can't be used.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// It can't be opened or read.
    #[error("can't read {0}: {1}")]
    Io(String, io::Error),
    /// It holds a bad record that can't be skipped.
    #[error("{}:{}: {}", .0.file, .0.line, .0.invalid)]
    Invalid(InvalidLine),
}

/// A record in a file that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InvalidLine {
    /// The file as the user named it.
    pub file: String,
    /// The line that the record starts on, from 1.
    pub line: u64,
    /// The field and the cause.
    #[serde(flatten)]
    pub invalid: Invalid,
}

/// One record of a file, not yet parsed.
pub struct Line {
    /// The line that it starts on, from 1.
    pub number: u64,
    /// Its JSON, or why there is none.
    pub json: Result<Vec<u8>, Invalid>,
}

impl Line {
    /// The record. `file` is named in an error.
    pub fn parse<T: DeserializeOwned>(&self, file: &str) -> Result<T, InvalidLine> {
        let parsed = self.json.as_deref().map_err(Invalid::clone).and_then(from_json);
        parsed.map_err(|invalid| InvalidLine { file: file.to_owned(), line: self.number, invalid })
    }
}

/// The records of a file, in order.
pub struct RecordFile {
    name: String,
    reader: Box<dyn BufRead>,
    lines_read: u64,
}

impl RecordFile {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let (name, bytes): (String, Box<dyn Read>) = if path == Path::new("-") {
            ("standard input".into(), Box::new(io::stdin()))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).map_err(|error| FileError::Io(name.clone(), error))?;
            (name, Box::new(file))
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { name, reader: Box::new(BufReader::with_capacity(1 << 16, text)), lines_read: 0 })
    }

    /// The file as errors name it.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn read_line(&mut self) -> io::Result<Option<Line>> {
        loop {
            let mut json = Vec::with_capacity(1024);
            if (&mut self.reader).take(MAX_RECORD_BYTES as u64 + 1).read_until(b'\n', &mut json)? == 0 {
                return Ok(None);
            }
            self.lines_read += 1;
            let json = if json.len() > MAX_RECORD_BYTES && !json.ends_with(b"\n") {
                self.reader.skip_until(b'\n')?;
                Err(Invalid::whole(&format!("the record is over {MAX_RECORD_BYTES} bytes")))
            } else if json.trim_ascii().is_empty() {
                continue;
            } else {
                Ok(json)
            };
            return Ok(Some(Line { number: self.lines_read, json }));
        }
    }
}

impl Iterator for RecordFile {
    type Item = Result<Line, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_line().map_err(|error| FileError::Io(self.name.clone(), error)).transpose()
    }
}
