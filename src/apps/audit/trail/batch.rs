//! The lines that one round has gathered, and their delivery in the order of their times.

use std::io::Write;

use precedent::contract::Timestamp;
use precedent::engine::Span;

use super::entry::{Happening, TrailEntry};
use super::ocsf;
use crate::apps::audit::key::DecisionKey;
use crate::infra::fault::Fault;
use crate::infra::files::Spool;
use crate::infra::kafka::Writer;
use crate::infra::record::{Header, Record};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TrailFormat {
    /// OCSF 1.3, class 3005
    Ocsf,
    /// The same facts under this project's own names
    Json,
}

pub enum Destination<'a> {
    Lines(Box<dyn Write + 'a>),
    Topic(Box<Writer>, &'a str),
}

pub(super) struct TrailBatch {
    format: TrailFormat,
    spool: Spool,
    lines: Vec<(Timestamp, Happening, DecisionKey, Span)>,
}

impl TrailBatch {
    pub fn new(format: TrailFormat) -> Result<Self, Fault> {
        Ok(Self { format, spool: Spool::new()?, lines: Vec::new() })
    }

    pub fn add(&mut self, entry: &TrailEntry) -> Result<(), Fault> {
        let span = match self.format {
            TrailFormat::Ocsf => self.spool.put(&ocsf::event(entry))?,
            TrailFormat::Json => self.spool.put(entry)?,
        };
        self.lines.push((entry.at, entry.r#type, DecisionKey::of(&entry.decision_id), span));
        Ok(())
    }

    /// Returns once every line is flushed or acknowledged.
    pub fn deliver(mut self, to: &mut Destination) -> Result<(), Fault> {
        let unwritable = |error| Fault::Stop(format!("can't write the trail: {error}"));
        self.lines.sort_unstable_by_key(|&(at, happening, key, span)| (at, happening, key, span.start));
        for &(.., key, span) in &self.lines {
            let json = self.spool.json(span)?;
            match to {
                Destination::Lines(out) => {
                    out.write_all(&json).and_then(|()| out.write_all(b"\n")).map_err(unwritable)?
                }
                Destination::Topic(writer, topic) => {
                    let headers = vec![Header::new("content-type", "application/json")];
                    writer.send(topic, None, &Record { headers, ..Record::new(key.id("esc"), Some(json)) })?;
                }
            }
        }
        match to {
            Destination::Lines(out) => out.flush().map_err(unwritable),
            Destination::Topic(writer, _) => writer.flush(),
        }
    }
}
