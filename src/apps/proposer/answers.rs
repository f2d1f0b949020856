//! Keeps the matchers' replica as fresh as the service's: a proposal rests on every answer that came before its request.

use std::time::{Duration, Instant};

use precedent::contract::Timestamp;
use precedent::engine::Offsets;

use crate::infra::clock::now;
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Inbox, Probe, TopicSettings};
use crate::infra::store::Replica;
use crate::infra::telemetry::Metrics;
use crate::infra::worker::{Broker, READ_BUDGET};

const SETTINGS_TRUSTED_FOR: Duration = Duration::from_secs(60);

pub(super) struct FreshAnswers {
    pub replica: Replica,
    pub probe: Probe,
    topic: String,
    broker: Broker,
    /// Ends that are still to be reached, and when they were asked for.
    target: Option<(Offsets, Timestamp)>,
    delete_retention: Option<(Duration, Instant)>,
}

impl FreshAnswers {
    pub fn open(config: &Config, connection: &Connection, broker: Broker) -> Result<Self, Fault> {
        Ok(Self {
            probe: Probe::new(connection)?,
            replica: Replica::open(&config.state_dir, connection)?,
            topic: config.topics.resolved.clone(),
            broker,
            target: None,
            delete_retention: None,
        })
    }

    pub fn settings(&self, topic: &str) -> Result<TopicSettings, Fault> {
        match self.broker {
            Broker::Real => self.probe.configuration(topic),
            Broker::Embedded => Ok(TopicSettings::default()),
        }
    }

    /// Reads towards ends that cover the inbox's batch, and fails with a wait until it has reached them.
    pub fn make_fresh(&mut self, inbox: Option<&mut Inbox>, codec: &Codec, metrics: &Metrics) -> Result<(), Fault> {
        let unfinished = self.target.take();
        inbox.filter(|_| unfinished.is_none()).into_iter().for_each(Inbox::seal);
        let as_of = now();
        let [topic] = self.probe.describe([&self.topic])?;
        let restarted = self.replica.follow(&topic, as_of)?;
        let (ends, asked_at) = match unfinished.filter(|_| !restarted) {
            Some(target) => target,
            None => {
                let [ends] = self.probe.ends([&topic])?;
                self.replica.check_ends(&ends, as_of)?;
                (ends, as_of)
            }
        };
        let behind = self.replica.catch_up(codec, &ends, READ_BUDGET)?;
        metrics.replica_lag.set(behind.as_ref().map_or(0, |(lag, _)| *lag));
        if let Some((_, why)) = behind {
            self.target = Some((ends, asked_at));
            return Err(Stall::Replica.because(why));
        }
        let delete_retention = self.delete_retention()?;
        self.replica.vouch(asked_at, now(), delete_retention)?;
        self.replica.compact()
    }

    fn delete_retention(&mut self) -> Result<Duration, Fault> {
        let known = match self.delete_retention.filter(|(_, read_at)| read_at.elapsed() < SETTINGS_TRUSTED_FOR) {
            Some(known) => known,
            None => (self.settings(&self.topic)?.delete_retention(), Instant::now()),
        };
        Ok(self.delete_retention.insert(known).0)
    }
}
