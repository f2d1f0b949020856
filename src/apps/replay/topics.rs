//! Topics as lines of an export. Replay reads topics this way too, so a topic and its export can't differ.

use std::io::Write;

use precedent::contract::Timestamp;

use super::ReplayError;
use super::input::{Input, ReplayPeriod};
use super::progress::ProgressMeter;
use crate::infra::codec::{Codec, REROUTED_HEADER};
use crate::infra::fault::{Fault, Stall};
use crate::infra::files::Line;
use crate::infra::kafka::{Connection, Follower, Probe, Topics};
use crate::infra::record::Record;

/// The topics that replay needs, read without joining a group.
pub struct Export<'a> {
    pub connection: &'a Connection,
    pub topics: &'a Topics,
    pub codec: &'a Codec,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Exported {
    Requests,
    Proposals,
    Resolved,
}

impl Input {
    /// Adds all that the resolved topic and `asking`, which is one of the other two, hold now.
    pub fn read_topics(&mut self, source: &Export, asking: Exported) -> Result<(), ReplayError> {
        self.reads_requests = asking == Exported::Requests;
        // The answers last, so that none which a proposal cites is written after they are read.
        for topic in [asking, Exported::Resolved] {
            let name = source.name(topic);
            source.lines(topic, ReplayPeriod::default(), |line| {
                let added = match topic {
                    Exported::Requests => self.add_request(line, line.request(name)),
                    Exported::Proposals => self.add_proposal(line, line.proposal(name)),
                    Exported::Resolved => self.add_entry(line, line.entry(name)),
                };
                added.map_err(|error| Fault::Stop(error.to_string()))
            })?;
        }
        Ok(())
    }
}

impl Export<'_> {
    /// The topics that are there to be saved, in the order to read them. Only `match` needs the one of requests.
    pub fn available(&self) -> Result<Vec<Exported>, Fault> {
        let requests = match Probe::new(self.connection)?.describe([&self.topics.requested]) {
            Err(Fault::Wait(Stall::Topic, _)) => None,
            described => described.map(|_| Some(Exported::Requests))?,
        };
        Ok(requests.into_iter().chain([Exported::Proposals, Exported::Resolved]).collect())
    }

    /// Writes the requests or proposals of `period`, or every record of the resolved topic. Returns how many.
    pub fn write(&self, topic: Exported, period: ReplayPeriod, out: &mut impl Write) -> Result<u64, Fault> {
        let mut written = 0;
        self.lines(topic, period, |line| {
            written += 1;
            let done = out.write_all(line.json.as_deref().unwrap_or_default()).and_then(|()| out.write_all(b"\n"));
            done.map_err(|error| Fault::Stop(format!("can't write the export: {error}")))
        })?;
        Ok(written)
    }

    fn name(&self, topic: Exported) -> &str {
        match topic {
            Exported::Requests => &self.topics.requested,
            Exported::Proposals => &self.topics.proposals,
            Exported::Resolved => &self.topics.resolved,
        }
    }

    fn lines(
        &self,
        topic: Exported,
        period: ReplayPeriod,
        visit: impl FnMut(&Line) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let select = |record: &Record| match topic {
            Exported::Resolved => self.codec.export_entry(record).map(Some),
            Exported::Proposals if record.header(REROUTED_HEADER).is_some() => Ok(None),
            _ if !self.is_in(topic, period, record)? => Ok(None),
            Exported::Proposals => self.codec.export_proposal(record).map(Some),
            Exported::Requests => self.codec.export_request(record).map(Some),
        };
        self.read(self.name(topic), select, visit)
    }

    fn is_in(&self, topic: Exported, period: ReplayPeriod, record: &Record) -> Result<bool, Fault> {
        if period == ReplayPeriod::default() {
            return Ok(true);
        }
        let request = match topic {
            Exported::Requests => self.codec.request(record)?,
            _ => self.codec.proposal(record)?.map(|proposal| proposal.request),
        };
        let requested_at = request.ok().map(|request| request.requested_at);
        Ok(period.may_hold(requested_at.or(record.timestamp.map(Timestamp::from_millis))))
    }

    fn read(
        &self,
        topic: &str,
        select: impl Fn(&Record) -> Result<Option<Vec<u8>>, Fault>,
        mut visit: impl FnMut(&Line) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut progress = ProgressMeter::new(format!("reading {topic}"), None);
        let mut number = 0;
        let each = |record: &Record| {
            progress.advance(1);
            let Some(json) = select(record)? else { return Ok(()) };
            number += 1;
            visit(&Line { number, json: Ok(json) })
        };
        Follower::read_all(self.connection, topic, each).map(drop)
    }
}
