//! The input's lines in an unnamed temporary file, so that ordering them takes little memory.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use super::ReplayError;
use crate::contract::Proposal;
use crate::evidence::Entry;
use crate::files::{InvalidLine, Line, Saved};

/// Where a line is in the spool.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u64,
    len: usize,
}

pub(super) struct Spool {
    file: BufWriter<File>,
    len: u64,
}

impl Spool {
    pub fn new() -> Result<Self, ReplayError> {
        Ok(Self { file: BufWriter::with_capacity(1 << 18, tempfile::tempfile().map_err(ReplayError::Spool)?), len: 0 })
    }

    pub fn push(&mut self, line: &Line) -> Result<Span, ReplayError> {
        let json = line.json.as_deref().unwrap_or_default();
        self.file.write_all(json).map_err(ReplayError::Spool)?;
        let span = Span { start: self.len, len: json.len() };
        self.len += json.len() as u64;
        Ok(span)
    }

    /// Makes every line readable.
    pub fn flush(&mut self) -> Result<(), ReplayError> {
        self.file.flush().map_err(ReplayError::Spool)
    }

    pub fn proposal(&self, span: Span) -> Result<Saved<Proposal>, ReplayError> {
        self.read(span, Line::proposal)
    }

    pub fn entry(&self, span: Span) -> Result<Saved<Entry>, ReplayError> {
        self.read(span, Line::entry)
    }

    fn read<T>(&self, span: Span, parse: fn(&Line, &str) -> Result<T, InvalidLine>) -> Result<T, ReplayError> {
        let mut json = vec![0; span.len];
        self.file.get_ref().read_exact_at(&mut json, span.start).map_err(ReplayError::Spool)?;
        parse(&Line { number: 0, json: Ok(json) }, "")
            .map_err(|damaged| ReplayError::Spool(io::Error::other(damaged.invalid)))
    }
}
