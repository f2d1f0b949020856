//! The freshness wait: a decision sees everything that was acknowledged before its proposal.
//!
//! The ends are asked for after the batch was read, so they cover whatever came before it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use precedent::contract::Timestamp;
use precedent::engine::{ControlState, Offsets, Positions};

use crate::infra::clock::now;
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Follower, Inbox, Probe, TopicInfo, TopicSettings, Topics, risky_settings};
use crate::infra::store::{Replica, apply_control};
use crate::infra::telemetry::Metrics;
use crate::infra::worker::{Broker, READ_BUDGET};

/// After this long out of touch, `delete.retention.ms` is read again before it is relied on.
const SETTINGS_TRUSTED_FOR: Duration = Duration::from_secs(5);

/// The resolved and control topics, and how far they must be read.
pub(super) struct Sources {
    pub replica: Replica,
    pub control: ControlState,
    pub probe: Probe,
    connection: Connection,
    topics: Topics,
    broker: Broker,
    control_reader: Option<Follower>,
    delete_retention: Option<(Duration, Instant)>,
    ends: Positions,
    /// When `ends` were asked for, or `None` once they are reached. Until then they are not asked for again, since a
    /// slow reader might never catch up with ends that kept moving.
    asked_at: Option<Timestamp>,
}

impl Sources {
    pub fn open(config: &Config, connection: &Connection, broker: Broker) -> Result<Self, Fault> {
        Ok(Self {
            probe: Probe::new(connection)?,
            replica: Replica::open(&config.state_dir, connection)?,
            control: ControlState::default(),
            connection: connection.clone(),
            topics: config.topics.clone(),
            broker,
            control_reader: None,
            delete_retention: None,
            ends: Positions::default(),
            asked_at: None,
        })
    }

    pub fn settings(&self, topic: &str) -> Result<TopicSettings, Fault> {
        Ok(self.configurations(&[topic])?.remove(topic).unwrap_or_default())
    }

    /// The configuration of each of these topics, by name. The demo's broker has none.
    pub fn configurations(&self, topics: &[&str]) -> Result<BTreeMap<String, TopicSettings>, Fault> {
        match self.broker {
            Broker::Real => self.probe.configurations(topics),
            Broker::Embedded => Ok(BTreeMap::new()),
        }
    }

    /// Each setting of the topics that puts a promise at risk.
    pub fn risks(&self) -> Result<Vec<String>, Fault> {
        if self.broker == Broker::Embedded {
            return Ok(Vec::new());
        }
        let found = self.probe.settings_of_all(&Vec::from_iter(self.topics.iter().map(|(_, name)| name)))?;
        let risks = self.topics.iter().filter_map(|(topic, name)| Some(risky_settings(topic, name, found.get(name)?)));
        Ok(risks.flatten().collect())
    }

    /// Applies what has arrived, without waiting. It does not make anything fresh.
    pub fn read_available(&mut self, codec: &Codec) -> Result<(), Fault> {
        if let Some(reader) = &mut self.control_reader {
            reader.read_available(READ_BUDGET, apply_control(&mut self.control))?;
        }
        self.replica.read_available(codec, READ_BUDGET)
    }

    /// Where the topics ended when we last asked.
    pub fn ends(&self) -> &Positions {
        &self.ends
    }

    /// How far they have been read.
    pub fn read(&self) -> Positions {
        let control = self.control_reader.as_ref().map(|reader| reader.position().clone()).unwrap_or_default();
        // A table that has reached the ends is still not fresh until it is known to have missed no tombstone.
        Positions { resolved: self.replica.position().filter(|_| self.asked_at.is_none()).cloned(), control }
    }

    /// Makes the next turn ask for new ends, even if the last have not been reached.
    pub fn ask_again(&mut self) {
        self.asked_at = None;
    }

    /// Reads towards ends that cover the inbox's batch. The outer error says that the control topic is not fresh,
    /// and the inner one that the answers are not.
    pub fn make_fresh(
        &mut self,
        mut inbox: Option<&mut Inbox>,
        codec: &Codec,
        metrics: &Metrics,
    ) -> Result<Result<(), Fault>, Fault> {
        let unfinished = self.asked_at.take();
        if unfinished.is_none() {
            inbox.iter_mut().for_each(|inbox| inbox.seal());
        }
        let as_of = now();
        // Asked every time: a new partition or a re-created topic would not show in the offsets.
        let [resolved, control] = match self.probe.describe([&self.topics.resolved, &self.topics.control]) {
            Ok(topics) => topics,
            Err(fault @ Fault::Wait(Stall::Topic, _)) => return self.make_control_fresh(fault),
            Err(fault) => return Err(fault),
        };
        let restarted = self.replica.follow(&resolved, as_of)? | self.follow_control(&control)?;
        let asked_at = unfinished.filter(|_| !restarted);
        if asked_at.is_none() {
            let [resolved, control] = match self.probe.ends([&resolved, &control]) {
                Ok(ends) => ends,
                Err(fault) => return self.make_control_fresh(fault),
            };
            self.replica.check_ends(&resolved, as_of)?;
            self.ends = Positions { resolved: Some(resolved), control };
            self.check_control_ends()?;
        }
        let asked_at = *self.asked_at.insert(asked_at.unwrap_or(as_of));
        self.reach_control_end()?;
        Ok(self.reach_resolved_end(asked_at, codec, metrics))
    }

    /// Reads the control topic alone, so that orders are carried out while `fault` keeps us from the resolved topic.
    fn make_control_fresh(&mut self, fault: Fault) -> Result<Result<(), Fault>, Fault> {
        let [control] = self.probe.describe([&self.topics.control])?;
        self.follow_control(&control)?;
        let [control] = self.probe.ends([&control])?;
        self.ends = Positions { resolved: None, control };
        self.check_control_ends()?;
        self.reach_control_end().map(|()| Err(fault))
    }

    fn check_control_ends(&mut self) -> Result<(), Fault> {
        match self.control_reader.take_if(|reader| reader.check_ends(&self.ends.control).is_err()) {
            Some(_) => Err(Stall::Control.because("the control topic is shorter than what was read from it")),
            None => Ok(()),
        }
    }

    fn reach_control_end(&mut self) -> Result<(), Fault> {
        let reader = self.control_reader.as_mut().ok_or_else(|| Stall::Control.because("not reading yet"))?;
        match reader.read_until(&self.ends.control, READ_BUDGET, apply_control(&mut self.control))? {
            0 => Ok(()),
            lag => Err(Stall::Control.because(reader.describe_lag(lag))),
        }
    }

    fn reach_resolved_end(&mut self, asked_at: Timestamp, codec: &Codec, metrics: &Metrics) -> Result<(), Fault> {
        let ends = self.ends.resolved.as_ref().ok_or_else(|| Stall::Replica.because("its ends are not known"))?;
        let behind = self.replica.catch_up(codec, ends, READ_BUDGET)?;
        metrics.replica_lag.set(behind.as_ref().map_or(0, |(lag, _)| *lag));
        if let Some((_, why)) = behind {
            return Err(Stall::Replica.because(why));
        }
        let delete_retention = self.delete_retention()?;
        self.replica.vouch(asked_at, now(), delete_retention)?;
        self.asked_at = None;
        Ok(())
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
