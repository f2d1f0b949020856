//! The page's metrics. None names a person or an agent.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, Result, TextEncoder,
};

use crate::infra::telemetry::{add_metric, new_registry};

pub struct PageMetrics {
    registry: Registry,
    responses: IntCounterVec,
    seconds: Histogram,
    ready: IntGauge,
    pub announcing: IntGauge,
    deliveries: IntCounterVec,
    unsent: IntGaugeVec,
}

pub struct WebhookMetrics {
    pub delivered: IntCounter,
    pub failed: IntCounter,
    pub given_up: IntCounter,
    pub unsent: IntGauge,
}

impl PageMetrics {
    pub fn new() -> Result<Self> {
        let registry = new_registry()?;
        let responses = IntCounterVec::new(Opts::new("review_responses_total", "Replies sent."), &["status"]);
        let seconds =
            Histogram::with_opts(HistogramOpts::new("review_response_seconds", "From a request to its reply."));
        let announcing = IntGauge::new("review_announcing", "1 while this replica sends the announcements.");
        let deliveries = Opts::new("review_announcements_total", "Tries to deliver an announcement.");
        let unsent = Opts::new("review_announcements_unsent", "Announcements that are due, and not yet delivered.");
        Ok(Self {
            announcing: add_metric(&registry, announcing)?,
            deliveries: add_metric(&registry, IntCounterVec::new(deliveries, &["webhook", "outcome"]))?,
            unsent: add_metric(&registry, IntGaugeVec::new(unsent, &["webhook"]))?,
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

    pub fn of_webhook(&self, name: &str) -> WebhookMetrics {
        let counter = |outcome| self.deliveries.with_label_values(&[name, outcome]);
        WebhookMetrics {
            delivered: counter("delivered"),
            failed: counter("failed"),
            given_up: counter("given_up"),
            unsent: self.unsent.with_label_values(&[name]),
        }
    }

    pub fn render(&self, is_ready: bool) -> String {
        self.ready.set(is_ready.into());
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
