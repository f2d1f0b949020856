//! Keeps records out of memory until their turn comes.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::contract::{from_json, to_json};
use crate::engine::{Span, Storage};
use crate::fault::Fault;
use crate::files::ScratchFile;

pub(super) struct Shelf(ScratchFile);

impl Shelf {
    pub fn new() -> Result<Self, Fault> {
        ScratchFile::new(&std::env::temp_dir()).map(Self).map_err(fault)
    }

    pub fn put(&mut self, record: &impl Serialize) -> Result<Span, Fault> {
        self.0.put(&to_json(record)).map_err(fault)
    }

    pub fn json(&self, span: Span) -> Result<Vec<u8>, Fault> {
        self.0.get(span).map_err(fault)
    }

    pub fn get<T: DeserializeOwned>(&self, span: Span) -> Result<T, Fault> {
        from_json(&self.json(span)?).map_err(fault)
    }
}

fn fault(error: impl std::fmt::Display) -> Fault {
    Fault::Stop(format!(
        "can't use a scratch file in {}; TMPDIR names another folder: {error}",
        std::env::temp_dir().display()
    ))
}
