//! The metrics that only `match` has.

use prometheus::{IntCounterVec, IntGauge, Opts, Result};
use strum::VariantArray;

use crate::infra::matchers::FailureKind;
use crate::infra::telemetry::Metrics;

/// What `match` made of a request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum RequestResult {
    Proposed,
    Unmatched,
    Stale,
    DeadLettered,
}

pub(super) struct MatchMetrics {
    pub requests: IntCounterVec,
    pub request_lag: IntGauge,
    pub proposals: IntCounterVec,
    pub program_failures: IntCounterVec,
}

impl MatchMetrics {
    /// Adds them to `metrics`. Each series starts at zero, which lets `increase` see its first event.
    pub fn register(metrics: &Metrics, matchers: &[String]) -> Result<Self> {
        let counters = |name: &str, help: &str, label: &str, values: Vec<&str>| -> Result<_> {
            let counters = metrics.add(IntCounterVec::new(Opts::new(name, help), &[label]))?;
            for value in values {
                counters.with_label_values(&[value]);
            }
            Ok(counters)
        };
        Ok(Self {
            requests: counters(
                "match_requests_total",
                "Bare requests handled.",
                "result",
                RequestResult::VARIANTS.iter().map(<&str>::from).collect(),
            )?,
            request_lag: metrics.add(IntGauge::new("match_request_lag", "Offsets of requests not yet handled."))?,
            proposals: counters(
                "match_proposals_total",
                "Proposals written.",
                "matcher",
                matchers.iter().map(String::as_str).collect(),
            )?,
            program_failures: counters(
                "match_program_failures_total",
                "Requests that the program of --exec gave no usable reply to. Each restarts it.",
                "reason",
                FailureKind::VARIANTS.iter().map(<&str>::from).collect(),
            )?,
        })
    }
}
