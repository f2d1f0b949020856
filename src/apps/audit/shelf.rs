//! Keeps records out of memory until their turn comes.

use precedent::contract::{from_json, to_json};
use precedent::engine::{Span, Storage};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::infra::fault::Fault;
use crate::infra::files::ScratchFile;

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
