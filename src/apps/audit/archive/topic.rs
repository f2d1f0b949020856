//! A log on its topic.

use precedent::contract::Timestamp;
use precedent::engine::Offsets;

use super::Extent;
use crate::apps::audit::found::{Found, Log, RecordPosition};
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Checkpoint, Probe, Reset, TopicInfo, TopicTracker};

/// Whether a topic is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::apps::audit) enum Presence {
    There,
    Absent,
    /// Kafka does not tell a principal that has no ACL for it.
    Hidden,
}

impl Presence {
    pub fn of(probe: &Probe, topic: &str) -> Result<Self, Fault> {
        // These are librdkafka's words. Any other failure stays one.
        match probe.describe([topic]) {
            Err(Fault::Wait(Stall::Topic, cause)) if cause.contains("Unknown topic") => Ok(Self::Absent),
            Err(Fault::Wait(Stall::Topic, cause)) if cause.contains("authorization failed") => Ok(Self::Hidden),
            described => described.map(|_| Self::There),
        }
    }
}

/// Reads committed records only, and joins no group.
pub(in crate::apps::audit) struct TopicReader {
    probe: Probe,
    /// As it was when it was opened.
    topic: TopicInfo,
    tracker: TopicTracker,
    codec: Codec,
}

impl TopicReader {
    /// A partition that `from` lacks is read from its start.
    pub fn open(config: &Config, log: Log, from: &Offsets) -> Result<Self, Fault> {
        let name = match log {
            Log::Commands => &config.topics.commands,
            Log::Audit => &config.topics.audit,
            Log::Ledger => &config.topics.ledger,
            Log::Resolved => &config.topics.resolved,
            Log::Proposals => &config.topics.proposals,
            Log::Uses => &config.topics.uses,
        };
        let connection = config.connection()?;
        let probe = Probe::new(&connection)?;
        let [topic] = probe.describe([name])?;
        let checkpoint = Checkpoint { topic_id: topic.id, offsets: from.clone(), ..Checkpoint::default() };
        let mut tracker = TopicTracker::resume(&connection, name, Stall::Broker, checkpoint).ignoring_absences();
        tracker.follow(&topic)?;
        Ok(Self { probe, topic, tracker, codec: config.codec()? })
    }

    pub fn probe(&self) -> &Probe {
        &self.probe
    }

    pub fn topic(&self) -> &TopicInfo {
        self.tracker.topic().unwrap_or(&self.topic)
    }

    /// The offset that each partition has been read up to.
    pub fn position(&self) -> &Offsets {
        self.tracker.position()
    }

    pub fn extent(&self) -> Result<Extent, Fault> {
        let ([starts], [ends]) = (self.probe.starts([self.topic()])?, self.probe.ends([self.topic()])?);
        Ok(Extent { starts, ends, read_to: self.position().clone(), records: 0 })
    }

    /// Reads on to where the topic ends now, in partitions that have been added too.
    pub fn read(&mut self, mut visit: impl FnMut(Found) -> Result<(), Fault>) -> Result<(), Fault> {
        TopicTracker::describe_all(&self.probe, [&mut self.tracker])?;
        TopicTracker::ask_ends(&self.probe, [&mut self.tracker])?;
        let name = &self.topic.name;
        match self.tracker.take_reset() {
            None => {}
            Some(Reset::Recreated) => {
                return Err(Fault::Stop(format!("{name} was re-created while it was being read")));
            }
            Some(reset) => return Err(Fault::Stop(format!("can't read on in {name}: {reset}"))),
        }
        self.tracker.finish(&self.probe, |record| {
            let json = self.codec.json(record)?;
            visit(Found {
                position: RecordPosition::Topic { partition: record.partition, offset: record.offset },
                written_at: record.timestamp.map(Timestamp::from_millis),
                is_late: false,
                key: record.key.as_deref(),
                json: json.as_deref().map_err(Clone::clone),
            })
        })
    }
}
