//! Splits JSON text into records, holding one at a time.

use std::io::{self, BufRead, Read};

use precedent::contract::Invalid;
use serde::de::IgnoredAny;

use super::Line;
use crate::infra::codec::{BYTE_ORDER_MARK, MAX_RECORD_BYTES, too_large};

/// Why nothing more of a file can be read.
pub(super) enum Broken {
    Io(io::Error),
    /// At this line.
    Syntax(u64, Invalid),
}

impl From<io::Error> for Broken {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) struct JsonText {
    reader: Box<dyn BufRead>,
    newlines: u64,
    /// Whether each line is a record. Only then does one broken record leave the next readable.
    by_line: bool,
    in_array: bool,
}

impl JsonText {
    /// `head` is a copy of how `reader` starts.
    pub fn new(head: &[u8], reader: Box<dyn BufRead>) -> Self {
        Self { reader, newlines: 0, by_line: has_a_record_a_line(head), in_array: false }
    }

    pub fn read(&mut self) -> Result<Option<Line>, Broken> {
        if self.by_line { Ok(self.read_line()?) } else { self.read_value() }
    }

    fn read_line(&mut self) -> io::Result<Option<Line>> {
        loop {
            let mut json = Vec::with_capacity(1024);
            if (&mut self.reader).take(MAX_RECORD_BYTES as u64 + 1).read_until(b'\n', &mut json)? == 0 {
                return Ok(None);
            }
            self.newlines += 1;
            if json.len() > MAX_RECORD_BYTES && !json.ends_with(b"\n") {
                self.reader.skip_until(b'\n')?;
                return Ok(Some(Line { number: self.newlines, json: Err(too_large()) }));
            }
            // Files that were joined keep each one's mark.
            if json.starts_with(BYTE_ORDER_MARK) {
                json.drain(..BYTE_ORDER_MARK.len());
            }
            if !json.trim_ascii().is_empty() {
                return Ok(Some(Line { number: self.newlines, json: Ok(json) }));
            }
        }
    }

    /// The next value at the top of the file, or in an array that is at the top.
    fn read_value(&mut self) -> Result<Option<Line>, Broken> {
        loop {
            match self.peek()? {
                None if self.in_array => return Err(self.broken("the file ends inside its array")),
                None => return Ok(None),
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(b',') if self.in_array => {}
                Some(b'\n') => self.newlines += 1,
                Some(byte) if byte.is_ascii_whitespace() => {}
                Some(b']' | b'}' | b',') => return Err(self.broken("a bracket or comma is out of place")),
                Some(_) => return self.take_value().map(Some),
            }
            self.reader.consume(1);
        }
    }

    /// Finds where a value ends by its brackets alone. Whether it is JSON is for its reader to say.
    fn take_value(&mut self) -> Result<Line, Broken> {
        let number = self.newlines + 1;
        let (mut json, mut depth, mut in_string, mut escaped) = (Vec::new(), 0_u64, false, false);
        while let Some(byte) = self.peek()? {
            match byte {
                b'\n' if in_string => return Err(self.broken("a string is not closed")),
                _ if in_string => (in_string, escaped) = (escaped || byte != b'"', !escaped && byte == b'\\'),
                b',' | b']' | b'}' | b'\n' if depth == 0 => break,
                b'"' => in_string = true,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'\n' => self.newlines += 1,
                _ => {}
            }
            self.reader.consume(1);
            if json.len() <= MAX_RECORD_BYTES {
                json.push(byte);
            }
            if depth == 0 && !in_string && matches!(byte, b'}' | b']') {
                break;
            }
        }
        if depth > 0 || in_string {
            return Err(Broken::Syntax(number, Invalid::whole("not valid JSON: the file ends inside this record")));
        }
        Ok(Line { number, json: if json.len() > MAX_RECORD_BYTES { Err(too_large()) } else { Ok(json) } })
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.reader.fill_buf()?.first().copied())
    }

    fn broken(&self, why: &str) -> Broken {
        Broken::Syntax(self.newlines + 1, Invalid::whole(&format!("not valid JSON: {why}")))
    }
}

/// Tells JSON lines, even with a bad first line, from an array or from objects laid out over several lines.
fn has_a_record_a_line(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let (first, second) = (lines.next().unwrap_or_default(), lines.next());
    let is_whole = |line| serde_json::from_slice::<IgnoredAny>(line).is_ok();
    match first {
        [b'[', ..] => is_whole(first) && second.is_some_and(|second| second.starts_with(b"{")),
        b"{" => second.is_some_and(|second| second.starts_with(b"{")),
        _ if is_whole(first) => true,
        _ => {
            let mut values = serde_json::Deserializer::from_slice(head).into_iter::<IgnoredAny>();
            let is_value = values.next().is_some_and(|value| value.is_ok());
            let rest = first.get(values.byte_offset()..);
            !(is_value && rest.is_none_or(|rest| rest.trim_ascii_start().starts_with(b"{")))
        }
    }
}
