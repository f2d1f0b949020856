//! Lines in an unnamed temporary file, so that ordering them takes little memory.

use std::io;

use precedent::contract::{CapabilityRequest, Proposal};
pub(super) use precedent::engine::Span;
use precedent::engine::Storage;
use precedent::evidence::Entry;

use super::ReplayError;
use crate::infra::files::{InvalidLine, Line, Saved, ScratchFile};

pub(super) struct Spool(ScratchFile);

impl Spool {
    pub fn new() -> Result<Self, ReplayError> {
        ScratchFile::new(&std::env::temp_dir()).map(Self).map_err(ReplayError::Spool)
    }

    pub fn push(&mut self, line: &Line) -> Result<Span, ReplayError> {
        self.put(line.json.as_deref().unwrap_or_default())
    }

    pub fn put(&mut self, json: &[u8]) -> Result<Span, ReplayError> {
        self.0.put(json).map_err(ReplayError::Spool)
    }

    pub fn get(&self, span: Span) -> Result<Vec<u8>, ReplayError> {
        self.0.get(span).map_err(ReplayError::Spool)
    }

    pub fn proposal(&self, span: Span) -> Result<Saved<Proposal>, ReplayError> {
        self.read(span, Line::proposal)
    }

    pub fn request(&self, span: Span) -> Result<Saved<CapabilityRequest>, ReplayError> {
        self.read(span, Line::request)
    }

    pub fn entry(&self, span: Span) -> Result<Saved<Entry>, ReplayError> {
        self.read(span, Line::entry)
    }

    fn read<T>(&self, span: Span, parse: fn(&Line, &str) -> Result<T, InvalidLine>) -> Result<T, ReplayError> {
        parse(&Line { number: 0, json: Ok(self.get(span)?) }, "")
            .map_err(|damaged| ReplayError::Spool(io::Error::other(damaged.invalid)))
    }
}
