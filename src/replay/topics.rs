//! Topics as lines of an export. Replay reads topics this way too, so a topic and its export can't differ.

use std::io::Write;

use super::ReplayError;
use super::input::{Input, Period};
use super::progress::Progress;
use crate::codec::{Codec, REROUTED_HEADER};
use crate::contract::Timestamp;
use crate::fault::Fault;
use crate::files::Line;
use crate::kafka::{Connection, Follower, Topics};
use crate::record::Record;

/// The two topics that replay needs, read without joining a group.
pub struct Export<'a> {
    /// The cluster.
    pub connection: &'a Connection,
    /// The topics' names.
    pub topics: &'a Topics,
    /// Their encoding.
    pub codec: &'a Codec,
}

/// Writes the proposals of `period` and every record of the resolved topic. Returns how many of each.
pub fn export(
    source: &Export,
    period: Period,
    proposals: &mut impl Write,
    resolved: &mut impl Write,
) -> Result<[u64; 2], Fault> {
    fn write(out: &mut impl Write, line: &Line, written: &mut u64) -> Result<(), Fault> {
        *written += 1;
        let done = out.write_all(line.json.as_deref().unwrap_or_default()).and_then(|()| out.write_all(b"\n"));
        done.map_err(|error| Fault::Stop(format!("can't write the export: {error}")))
    }
    let [mut proposed, mut answered] = [0, 0];
    source.proposals(period, |line| write(proposals, line, &mut proposed))?;
    source.resolved(|line| write(resolved, line, &mut answered))?;
    Ok([proposed, answered])
}

impl Input {
    /// Adds all that the topics hold now.
    pub fn read_topics(&mut self, source: &Export) -> Result<(), ReplayError> {
        let stop = |error: ReplayError| Fault::Stop(error.to_string());
        let topics = source.topics;
        // Proposals first, so that no answer which one of them cites is written after the answers are read.
        source.proposals(Period::default(), |line| {
            self.add_proposal(line, line.proposal(&topics.proposals)).map_err(stop)
        })?;
        Ok(source.resolved(|line| self.add_entry(line, line.entry(&topics.resolved)).map_err(stop))?)
    }
}

impl Export<'_> {
    fn proposals(&self, period: Period, visit: impl FnMut(&Line) -> Result<(), Fault>) -> Result<(), Fault> {
        let select = |record: &Record| {
            if record.header(REROUTED_HEADER).is_some() || !self.is_in(period, record)? {
                return Ok(None);
            }
            self.codec.export_proposal(record).map(Some)
        };
        self.read(&self.topics.proposals, select, visit)
    }

    fn resolved(&self, visit: impl FnMut(&Line) -> Result<(), Fault>) -> Result<(), Fault> {
        self.read(&self.topics.resolved, |record| self.codec.export_entry(record).map(Some), visit)
    }

    fn is_in(&self, period: Period, record: &Record) -> Result<bool, Fault> {
        if period == Period::default() {
            return Ok(true);
        }
        let requested_at = self.codec.proposal(record)?.ok().map(|proposal| proposal.request.requested_at);
        Ok(period.may_hold(requested_at.or(record.timestamp.map(Timestamp::from_millis))))
    }

    fn read(
        &self,
        topic: &str,
        select: impl Fn(&Record) -> Result<Option<Vec<u8>>, Fault>,
        mut visit: impl FnMut(&Line) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut progress = Progress::new(format!("reading {topic}"), None);
        let mut number = 0;
        let each = |record: &Record| {
            progress.step();
            let Some(json) = select(record)? else { return Ok(()) };
            number += 1;
            visit(&Line { number, json: Ok(json) })
        };
        Follower::read_all(self.connection, topic, each).map(drop)
    }
}
