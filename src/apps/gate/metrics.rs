//! The gate's metrics. None names an agent or an owner.

use std::time::Duration;

use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder,
    exponential_buckets,
};
use strum::VariantArray;

use super::reply::Outcome;
use crate::infra::telemetry::{add_metric, new_registry};

pub(super) struct GateMetrics {
    registry: Registry,
    calls: IntCounterVec,
    seconds: Histogram,
    waiting: IntGauge,
    ready: IntGauge,
    pub undecided: IntCounter,
}

/// Counts a call as waiting until it is dropped, which is also how a call ends whose client has gone.
pub(super) struct Waiting<'a>(&'a IntGauge);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl GateMetrics {
    pub fn new() -> Result<Self> {
        let registry = new_registry()?;
        let calls = IntCounterVec::new(Opts::new("gate_calls_total", "Calls answered."), &["outcome"]);
        let seconds =
            HistogramOpts::new("gate_call_seconds", "From a call to its reply, unless it waited for a human.");
        let undecided = IntCounter::new("gate_undecided_total", "Calls that the service did not decide in time.");
        let metrics = Self {
            calls: add_metric(&registry, calls)?,
            seconds: add_metric(
                &registry,
                Histogram::with_opts(seconds.buckets(exponential_buckets(0.001, 2.0, 14)?)),
            )?,
            waiting: add_metric(&registry, IntGauge::new("gate_waiting_calls", "Calls that wait for a human now."))?,
            ready: add_metric(&registry, IntGauge::new("ready", "1 while this replica could allow a call."))?,
            undecided: add_metric(&registry, undecided)?,
            registry,
        };
        for outcome in Outcome::VARIANTS {
            metrics.calls.with_label_values(&[<&str>::from(outcome)]);
        }
        Ok(metrics)
    }

    pub fn count(&self, outcome: Outcome) {
        self.calls.with_label_values(&[<&str>::from(outcome)]).inc();
    }

    pub fn time(&self, taken: Duration) {
        self.seconds.observe(taken.as_secs_f64());
    }

    pub fn waiting(&self) -> Waiting<'_> {
        self.waiting.inc();
        Waiting(&self.waiting)
    }

    pub fn render(&self, is_ready: bool) -> String {
        self.ready.set(is_ready.into());
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
