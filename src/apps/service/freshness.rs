//! The freshness wait: a decision sees everything that was acknowledged before its proposal.
//!
//! The ends are asked for after the batch was read, so they cover whatever came before it.

use precedent::engine::{ControlState, Positions};

use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Inbox, Probe, TopicTracker};
use crate::infra::store::{Replica, apply_control};
use crate::infra::telemetry::Metrics;
use crate::infra::worker::READ_BUDGET;

/// Its error keeps proposals from being decided, and lets undoing go on where it can.
pub(super) type MayDecide = Result<(), Fault>;

/// The resolved and control topics, and how far they must be read.
pub(super) struct Sources {
    pub replica: Replica,
    pub control: ControlState,
    pub probe: Probe,
    control_tracker: TopicTracker,
    ends: Positions,
}

impl Sources {
    pub fn open(config: &Config, connection: &Connection) -> Result<Self, Fault> {
        Ok(Self {
            probe: Probe::new(connection)?,
            replica: Replica::open(&config.state_dir, connection, &config.topics.resolved)?,
            control: ControlState::default(),
            control_tracker: TopicTracker::new(connection, &config.topics.control, Stall::Control),
            ends: Positions::default(),
        })
    }

    /// Applies what has arrived, without waiting. It does not make anything fresh.
    pub fn read_available(&mut self, codec: &Codec) -> Result<(), Fault> {
        self.control_tracker.read_available(READ_BUDGET, apply_control(&mut self.control))?;
        self.replica.read_available(codec, READ_BUDGET)
    }

    /// Where the topics ended when [`Self::make_fresh`] last succeeded.
    pub fn ends(&self) -> &Positions {
        &self.ends
    }

    /// How far they have been read.
    pub fn read(&self) -> Positions {
        // A table that has reached the ends is still not fresh until it is known to have missed no tombstone.
        let resolved = self.replica.tracker.is_fresh().then(|| self.replica.tracker.position().clone());
        Positions { resolved, control: self.control_tracker.position().clone() }
    }

    /// Makes the next turn ask for new ends, even if the last have not been reached.
    pub fn ask_again(&mut self) {
        self.replica.tracker.forget_ends();
        self.control_tracker.forget_ends();
    }

    /// Reads towards ends that cover the inbox's batch. It fails unless the control topic is fresh, and its result
    /// says whether the answers are.
    pub fn make_fresh(
        &mut self,
        inbox: Option<&mut Inbox>,
        codec: &Codec,
        metrics: &Metrics,
    ) -> Result<MayDecide, Fault> {
        let keeps_ends = self.replica.tracker.is_catching_up() || self.control_tracker.is_catching_up();
        if let Some(inbox) = inbox.filter(|_| !keeps_ends) {
            inbox.seal();
        }
        let asked = self.ask_ends();
        self.replica.discard_if_reset()?;
        if let Some(reset) = self.control_tracker.take_reset() {
            tracing::info!("reading the control topic from its start: {reset}");
            self.control.clear();
        }
        let has_resolved_ends = asked?;
        self.control_tracker.catch_up(&self.probe, READ_BUDGET, apply_control(&mut self.control))?;
        self.ends = Positions {
            resolved: self.replica.tracker.ends().cloned(),
            control: self.control_tracker.ends().cloned().unwrap_or_default(),
        };
        Ok(has_resolved_ends.and_then(|()| self.replica.catch_up(&self.probe, codec, READ_BUDGET, metrics)))
    }

    fn ask_ends(&mut self) -> Result<MayDecide, Fault> {
        let Self { probe, replica, control_tracker: control, .. } = self;
        let both = match TopicTracker::describe_all(probe, [&mut replica.tracker, control]) {
            Ok(()) => TopicTracker::ask_ends(probe, [&mut replica.tracker, control]),
            missing @ Err(Fault::Wait(Stall::Topic, _)) => missing,
            Err(fault) => return Err(fault),
        };
        if both.is_err() {
            // Orders are still carried out while the resolved topic can't be had.
            TopicTracker::describe_all(probe, [&mut *control])?;
            TopicTracker::ask_ends(probe, [control])?;
        }
        Ok(both)
    }
}
