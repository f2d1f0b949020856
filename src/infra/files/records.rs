//! Files of records: JSON in any layout, or an Avro container, either of them gzipped or not.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use precedent::contract::Invalid;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::text::{Broken, JsonText};
use crate::infra::codec::{Container, DUMP, read_record};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;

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

/// The records of a file, in order. They end after the first error.
pub struct RecordFile {
    name: String,
    form: Option<Form>,
}

enum Form {
    Text(JsonText),
    /// With the number of records read.
    Avro(Box<Container>, u64),
}

impl RecordFile {
    /// Opens a file, or standard input for `-`. Its form is told from its first bytes, never from its name.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let (name, bytes): (String, io::Result<Box<dyn Read>>) = if path == Path::new("-") {
            ("standard input".into(), Ok(Box::new(io::stdin())))
        } else {
            (path.display().to_string(), File::open(path).map(|file| Box::new(file) as _))
        };
        let form = bytes.map_err(Broken::Io).and_then(Form::of).map_err(|broken| file_error(&name, broken))?;
        Ok(Self { name, form: Some(form) })
    }

    /// The file as errors name it.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Iterator for RecordFile {
    type Item = Result<Line, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        let read = self.form.as_mut()?.read().map_err(|broken| file_error(&self.name, broken));
        if read.is_err() {
            self.form = None;
        }
        read.transpose()
    }
}

impl Form {
    fn of(bytes: Box<dyn Read>) -> Result<Self, Broken> {
        let (mut magic, mut bytes) = peek(bytes, Container::MAGIC.len())?;
        if magic.starts_with(GZIP_MAGIC) {
            (magic, bytes) = peek(MultiGzDecoder::new(bytes), Container::MAGIC.len())?;
        }
        if magic == Container::MAGIC {
            let container = Container::open(Box::new(BufReader::with_capacity(BUFFER_BYTES, bytes)));
            return Ok(Self::Avro(Box::new(container.map_err(|invalid| Broken::Syntax(1, invalid))?), 0));
        }
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let (head, text) = peek(text, BUFFER_BYTES)?;
        Ok(Self::Text(JsonText::new(&head, Box::new(BufReader::with_capacity(BUFFER_BYTES, text)))))
    }

    fn read(&mut self) -> Result<Option<Line>, Broken> {
        match self {
            Self::Text(text) => text.read(),
            Self::Avro(container, count) => {
                *count += 1;
                let json = container.read().map_err(|invalid| Broken::Syntax(*count, invalid))?;
                Ok(json.map(|json| Line { number: *count, json }))
            }
        }
    }
}

/// A copy of up to `count` first bytes, and a reader that still has them all.
fn peek(mut bytes: impl Read + 'static, count: usize) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    bytes.by_ref().take(count as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

fn file_error(name: &str, broken: Broken) -> FileError {
    match broken {
        Broken::Io(error) => FileError::Io(name.to_owned(), error),
        Broken::Syntax(line, invalid) => FileError::Invalid(InvalidLine { file: name.to_owned(), line, invalid }),
    }
}
