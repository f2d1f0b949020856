//! A log on its topic.

use precedent::contract::Timestamp;
use precedent::engine::Offsets;

use super::Extent;
use crate::apps::audit::found::{Found, Log, RecordPosition};
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::kafka::{Connection, Follower, Probe, TopicInfo};

/// Reads committed records only, and joins no group.
pub(in crate::apps::audit) struct TopicReader {
    connection: Connection,
    probe: Probe,
    follower: Follower,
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
        };
        let connection = config.connection()?;
        let probe = Probe::new(&connection)?;
        let [topic] = probe.describe([name])?;
        Ok(Self { follower: Follower::open(&connection, &topic, from)?, connection, probe, codec: config.codec()? })
    }

    pub fn topic(&self) -> &TopicInfo {
        self.follower.topic()
    }

    /// The offset that each partition has been read up to.
    pub fn position(&self) -> &Offsets {
        self.follower.position()
    }

    pub fn extent(&self) -> Result<Extent, Fault> {
        let ([starts], [ends]) = (self.probe.starts([self.topic()])?, self.probe.ends([self.topic()])?);
        Ok(Extent { starts, ends, read_to: self.position().clone(), records: 0 })
    }

    /// Reads on to where the topic ends now, in partitions that have been added too.
    pub fn read(&mut self, mut visit: impl FnMut(Found) -> Result<(), Fault>) -> Result<(), Fault> {
        let [topic] = self.probe.describe([&self.topic().name])?;
        if topic.id != self.topic().id {
            return Err(Fault::Stop(format!("{} was re-created while it was being read", topic.name)));
        }
        if topic.partitions > self.topic().partitions {
            self.follower = Follower::open(&self.connection, &topic, self.position())?;
        }
        let [ends] = self.probe.ends([&topic])?;
        self.follower.finish(&ends, |record| {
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
