//! The page's metrics. None names a person or an agent.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus::{Histogram, HistogramOpts, IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder};

use crate::infra::telemetry::{add_metric, new_registry};

pub struct PageMetrics {
    registry: Registry,
    responses: IntCounterVec,
    seconds: Histogram,
    ready: IntGauge,
}

impl PageMetrics {
    pub fn new() -> Result<Self> {
        let registry = new_registry()?;
        let responses = IntCounterVec::new(Opts::new("review_responses_total", "Replies sent."), &["status"]);
        let seconds =
            Histogram::with_opts(HistogramOpts::new("review_response_seconds", "From a request to its reply."));
        Ok(Self {
            responses: add_metric(&registry, responses)?,
            seconds: add_metric(&registry, seconds)?,
            ready: add_metric(&registry, IntGauge::new("ready", "1 while this replica could take an approval."))?,
            registry,
        })
    }

    pub fn count(&self, status: StatusCode, taken: Duration) {
        self.responses.with_label_values(&[status.as_str()]).inc();
        self.seconds.observe(taken.as_secs_f64());
    }

    pub fn render(&self, is_ready: bool) -> String {
        self.ready.set(is_ready.into());
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
