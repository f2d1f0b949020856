//! Records put aside in a scratch file under `TMPDIR`, so that ordering or joining them takes little memory.

use precedent::contract::{CapabilityRequest, Proposal, from_json, to_json};
use precedent::engine::{Span, Storage};
use precedent::evidence::Entry;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{InvalidLine, Line, Saved, ScratchFile};
use crate::infra::fault::Fault;

pub struct Spool(ScratchFile);

impl Spool {
    pub fn new() -> Result<Self, Fault> {
        ScratchFile::new(&std::env::temp_dir()).map(Self).map_err(fault)
    }

    pub fn put(&mut self, record: &impl Serialize) -> Result<Span, Fault> {
        self.0.put(&to_json(record)).map_err(fault)
    }

    pub fn get<T: DeserializeOwned>(&self, span: Span) -> Result<T, Fault> {
        from_json(&self.json(span)?).map_err(fault)
    }

    pub fn json(&self, span: Span) -> Result<Vec<u8>, Fault> {
        self.0.get(span).map_err(fault)
    }

    /// Keeps a line as it was read, for [`Self::proposal`], [`Self::request`] or [`Self::entry`] to parse again.
    pub fn put_line(&mut self, line: &Line) -> Result<Span, Fault> {
        self.0.put(line.json.as_deref().unwrap_or_default()).map_err(fault)
    }

    pub fn proposal(&self, span: Span) -> Result<Saved<Proposal>, Fault> {
        self.parse_line(span, Line::proposal)
    }

    pub fn request(&self, span: Span) -> Result<Saved<CapabilityRequest>, Fault> {
        self.parse_line(span, Line::request)
    }

    pub fn entry(&self, span: Span) -> Result<Saved<Entry>, Fault> {
        self.parse_line(span, Line::entry)
    }

    fn parse_line<T>(&self, span: Span, parse: fn(&Line, &str) -> Result<T, InvalidLine>) -> Result<T, Fault> {
        let line = Line { number: 0, json: Ok(self.json(span)?) };
        parse(&line, "").map_err(|damaged| fault(damaged.invalid))
    }
}

fn fault(error: impl std::fmt::Display) -> Fault {
    let folder = std::env::temp_dir();
    Fault::Stop(format!("can't use a scratch file in {}; TMPDIR names another folder: {error}", folder.display()))
}
