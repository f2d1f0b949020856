//! Reports waiting: in readiness, in metrics, and in the log without flooding it.

use std::time::{Duration, Instant};

use strum::VariantArray;

use crate::infra::fault::Stall;
use crate::infra::telemetry::Telemetry;

/// A shorter wait is routine, and should not take an instance out of service.
const NOTICE_AFTER: Duration = Duration::from_secs(1);
const LOG_EVERY: Duration = Duration::from_secs(10);
/// Keeps a step that fails at once from spinning.
const SHORTEST_WAIT: Duration = Duration::from_millis(50);

/// How a turn that met no fault went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// It went through every step, which shows that the worker is ready.
    Current,
    /// It had no need to.
    Idle,
}

pub(super) struct Stalls<'a> {
    telemetry: &'a Telemetry,
    turn_began: Instant,
    waiting_since: Option<Instant>,
    logged: Option<(Stall, Instant)>,
    ready: bool,
}

impl<'a> Stalls<'a> {
    pub fn new(telemetry: &'a Telemetry) -> Self {
        Self { telemetry, turn_began: Instant::now(), waiting_since: None, logged: None, ready: false }
    }

    pub fn note_turn(&mut self, pace: Pace) {
        if pace == Pace::Current {
            self.waiting_since = None;
            if !self.ready {
                tracing::info!("ready");
                self.logged = None;
                self.publish(None);
            }
        }
        self.turn_began = Instant::now();
    }

    pub fn note_wait(&mut self, stall: Stall, cause: &str) {
        std::thread::sleep(SHORTEST_WAIT.saturating_sub(self.turn_began.elapsed()));
        let seconds = self.telemetry.metrics.stalled_seconds.with_label_values(&[<&str>::from(stall)]);
        seconds.inc_by(self.turn_began.elapsed().as_secs_f64());

        let noticeable = self.waiting_since.get_or_insert(self.turn_began).elapsed() >= NOTICE_AFTER;
        if noticeable || !self.ready {
            self.publish(Some((stall, cause)));
        }
        if noticeable && self.logged.is_none_or(|(logged, at)| logged != stall || at.elapsed() >= LOG_EVERY) {
            tracing::warn!(reason = %stall, "waiting: {cause}");
            self.logged = Some((stall, Instant::now()));
        }
        self.turn_began = Instant::now();
    }

    fn publish(&mut self, waiting: Option<(Stall, &str)>) {
        let Telemetry { health, metrics } = self.telemetry;
        self.ready = waiting.is_none();
        metrics.ready.set(self.ready.into());
        for &stall in Stall::VARIANTS {
            let is_this = waiting.is_some_and(|(waiting, _)| waiting == stall);
            metrics.stalled.with_label_values(&[<&str>::from(stall)]).set(is_this.into());
        }
        health.set_readiness(waiting.map_or(Ok(()), |(stall, cause)| Err(format!("waiting ({stall}): {cause}"))));
    }
}
