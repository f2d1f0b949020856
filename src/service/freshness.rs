//! The freshness wait: a decision sees everything that was acknowledged before its proposal.
//!
//! The ends are asked for after the batch was read, so they cover whatever came before it.

use std::time::{Duration, Instant};

use super::Broker;
use crate::clock::now;
use crate::codec::Codec;
use crate::config::Config;
use crate::contract::Timestamp;
use crate::control::Control;
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Follower, Inbox, Offsets, Probe, TopicInfo, TopicSettings, Topics};
use crate::replica::Replica;
use crate::telemetry::Metrics;

/// How long one turn may spend reading, before it goes back to serve the group.
pub(super) const READ_BUDGET: Duration = Duration::from_millis(250);

/// After this long out of touch, `delete.retention.ms` is read again before it is relied on.
const SETTINGS_TRUSTED_FOR: Duration = Duration::from_secs(5);

/// The resolved and control topics, and how far they must be read.
pub(super) struct Sources {
    pub replica: Replica,
    pub control: Control,
    pub probe: Probe,
    connection: Connection,
    topics: Topics,
    broker: Broker,
    control_reader: Option<Follower>,
    delete_retention: Option<(Duration, Instant)>,
    /// Kept across turns: ends that moved with every turn might never be reached.
    barrier: Option<Barrier>,
}

struct Barrier {
    as_of: Timestamp,
    resolved: Offsets,
    control: Offsets,
}

impl Sources {
    pub fn open(config: &Config, connection: &Connection, broker: Broker) -> Result<Self, Fault> {
        Ok(Self {
            probe: Probe::new(connection)?,
            replica: Replica::open(&config.state_dir, connection)?,
            control: Control::default(),
            connection: connection.clone(),
            topics: config.topics.clone(),
            broker,
            control_reader: None,
            delete_retention: None,
            barrier: None,
        })
    }

    pub fn settings(&self, topic: &str) -> Result<TopicSettings, Fault> {
        match self.broker {
            Broker::Real => self.probe.settings(topic),
            Broker::Embedded => Ok(TopicSettings::default()),
        }
    }

    /// Applies what has arrived, without waiting. It does not make anything fresh.
    pub fn read_available(&mut self, codec: &Codec) -> Result<(), Fault> {
        if let Some(reader) = &mut self.control_reader {
            reader.read_available(READ_BUDGET, self.control.visitor())?;
        }
        self.replica.read_available(codec, READ_BUDGET)
    }

    /// Succeeds once the answers and the control state are fresh enough for the inbox's batch.
    pub fn make_fresh(&mut self, mut inbox: Option<&mut Inbox>, codec: &Codec, metrics: &Metrics) -> Result<(), Fault> {
        let unfinished = self.barrier.take();
        if unfinished.is_none() {
            inbox.iter_mut().for_each(|inbox| inbox.seal());
        }
        let as_of = now();
        // Asked every time: a new partition or a re-created topic would not show in the offsets.
        let [resolved, control] = self.probe.describe([&self.topics.resolved, &self.topics.control])?;
        let restarted = self.replica.follow(&resolved, as_of)? | self.follow_control(&control)?;
        let barrier = match unfinished {
            Some(barrier) if !restarted => barrier,
            _ => {
                let [resolved, control] = self.probe.ends([&resolved, &control])?;
                self.replica.check_ends(&resolved, as_of)?;
                if self.control_reader.take_if(|reader| reader.check_ends(&control).is_err()).is_some() {
                    return Err(Stall::Control.because("the control topic is shorter than what was read from it"));
                }
                Barrier { as_of, resolved, control }
            }
        };
        if let Err(fault) = self.reach(&barrier, codec, metrics) {
            self.barrier = Some(barrier);
            return Err(fault);
        }
        let delete_retention = self.delete_retention()?;
        self.replica.vouch(barrier.as_of, now(), delete_retention)?;
        self.control.check_readable()
    }

    fn reach(&mut self, barrier: &Barrier, codec: &Codec, metrics: &Metrics) -> Result<(), Fault> {
        let behind = self.replica.catch_up(codec, &barrier.resolved, READ_BUDGET)?;
        metrics.replica_lag.set(behind.as_ref().map_or(0, |(lag, _)| *lag));
        if let Some((_, why)) = behind {
            return Err(Stall::Replica.because(why));
        }
        let reader = self.control_reader.as_mut().ok_or_else(|| Stall::Control.because("not reading yet"))?;
        match reader.read_until(&barrier.control, READ_BUDGET, self.control.visitor())? {
            0 => Ok(()),
            lag => Err(Stall::Control.because(reader.describe_lag(lag))),
        }
    }

    /// Returns whether reading had to start anew.
    fn follow_control(&mut self, topic: &TopicInfo) -> Result<bool, Fault> {
        if self.control_reader.as_ref().is_some_and(|reader| reader.topic() == topic && reader.check_place().is_ok()) {
            return Ok(false);
        }
        self.control_reader = Some(Follower::open(&self.connection, topic, &Offsets::new())?);
        self.control.clear();
        Ok(true)
    }

    fn delete_retention(&mut self) -> Result<Duration, Fault> {
        let in_touch = self.replica.whole_as_of() >= now().minus(SETTINGS_TRUSTED_FOR);
        match self.delete_retention {
            Some((retention, read_at)) if in_touch && read_at.elapsed() < Duration::from_secs(60) => Ok(retention),
            _ => {
                let retention = self.settings(&self.topics.resolved)?.delete_retention();
                self.delete_retention = Some((retention, Instant::now()));
                Ok(retention)
            }
        }
    }
}
