//! Files of records: JSON in any layout, or an Avro container, either of them gzipped or not.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::text::{Broken, JsonText};
use super::{InvalidLine, Line};
use crate::infra::codec::Container;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("can't read {0}: {1}")]
    Io(String, io::Error),
    /// It holds a bad record that can't be skipped.
    #[error("{}:{}: {}", .0.file, .0.line, .0.invalid)]
    Invalid(InvalidLine),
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
