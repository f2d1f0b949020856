//! Nothing is decided while Kafka may delete our state by age or size: a lost refusal would let an allow through.

use std::time::{Duration, Instant};

use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Probe, Topics, expiry_risk};

/// Kafka itself looks for expired records every five minutes, by default.
const TRUSTED_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Retention {
    found_safe_at: Option<Instant>,
}

impl Retention {
    pub fn check(&mut self, probe: &Probe, topics: &Topics) -> Result<(), Fault> {
        if self.found_safe_at.is_some_and(|at| at.elapsed() < TRUSTED_FOR) {
            return Ok(());
        }
        let state = || topics.iter().filter(|(topic, _)| topic.is_state());
        let found = probe.configurations(&Vec::from_iter(state().map(|(_, name)| name)))?;
        if let Some(risk) = state().find_map(|(topic, name)| expiry_risk(topic, name, found.get(name)?)) {
            return Err(Stall::Topic.because(risk));
        }
        self.found_safe_at = Some(Instant::now());
        Ok(())
    }
}
