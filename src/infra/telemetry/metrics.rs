//! The Prometheus metrics. Every label but `matcher` comes from a closed set.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use precedent::authority::Code;
use precedent::contract::Cause;
use prometheus::core::Collector;
use prometheus::{
    CounterVec, Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, Result,
    TextEncoder, exponential_buckets,
};
use strum::VariantArray;

use crate::infra::fault::Stall;

/// Matcher names come from outside, so only this many get a label of their own.
const MAX_MATCHER_LABELS: usize = 100;

const LIMITS: [Code; 2] = [Code::TooManyGrants, Code::OverBudget];

/// The metrics of one instance. [`Self::new`] says what each means.
pub struct Metrics {
    registry: Registry,
    matchers: Mutex<HashSet<String>>,
    verdicts: IntCounterVec,
    reasons: IntCounterVec,
    limited: IntCounterVec,
    pub dead_letters: IntCounter,
    pub rerouted: IntCounter,
    pub proposal_lag: IntGauge,
    pub decision_seconds: Histogram,
    pub transactions: IntCounterVec,
    pub transaction_seconds: Histogram,
    pub ready: IntGauge,
    pub stalled: IntGaugeVec,
    pub stalled_seconds: CounterVec,
    pub replica_lag: IntGauge,
    pub replica_rows: IntGauge,
    pub replica_bytes: IntGauge,
    pub replica_doubts: IntGaugeVec,
    pub replica_records: IntCounter,
    pub replica_rebuilds: IntCounter,
    pub replica_rebuilt_at: IntGauge,
    pub assigned_partitions: IntGauge,
    pub ledger_entries: IntGauge,
    pub revocations: IntCounterVec,
    pub reopened: IntCounter,
    pub awaiting_confirmation: IntGauge,
    pub answers_missing: IntGauge,
    pub rules_outdated: IntGauge,
}

/// A registry that has only the metric that names the release.
pub fn new_registry() -> Result<Registry> {
    let registry = Registry::new_custom(Some("precedent".into()), None)?;
    let build = IntGaugeVec::new(Opts::new("build_info", "1, with the release as a label."), &["version"]);
    add_metric(&registry, build)?.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
    Ok(registry)
}

pub fn add_metric<T: Collector + Clone + 'static>(registry: &Registry, metric: Result<T>) -> Result<T> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

impl Metrics {
    pub(super) fn new() -> Result<Self> {
        let registry = new_registry()?;
        let counter = |name, help| add_metric(&registry, IntCounter::new(name, help));
        let counters =
            |name, help, labels: &[&str]| add_metric(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauge = |name, help| add_metric(&registry, IntGauge::new(name, help));
        let gauges = |name, help, label| add_metric(&registry, IntGaugeVec::new(Opts::new(name, help), &[label]));
        let seconds = |name, help| {
            let options = HistogramOpts::new(name, help).buckets(exponential_buckets(0.001, 2.0, 18)?);
            add_metric(&registry, Histogram::with_opts(options))
        };
        let stalled_seconds = Opts::new("stalled_seconds_total", "Time spent waiting instead of deciding.");
        let metrics = Self {
            matchers: Mutex::default(),
            verdicts: counters("verdicts_total", "Proposals judged.", &["outcome", "matcher"])?,
            reasons: counters(
                "verdict_reasons_total",
                "Hold codes and admission reasons.",
                &["outcome", "reason", "matcher"],
            )?,
            limited: counters(
                "grant_limit_holds_total",
                "Allows held for too many live grants, or by a budget.",
                &["reason"],
            )?,
            dead_letters: counter("dead_letters_total", "Proposals sent to the dead-letter topic.")?,
            rerouted: counter("rerouted_total", "Proposals sent on to the partition that holds their ledger.")?,
            proposal_lag: gauge("proposal_lag", "Offsets not yet handled in this instance's partitions.")?,
            decision_seconds: seconds("decision_seconds", "From a proposal's Kafka timestamp to its commit.")?,
            transactions: counters("transactions_total", "Kafka transactions.", &["result"])?,
            transaction_seconds: seconds("transaction_seconds", "From the start of a transaction to its commit.")?,
            ready: gauge("ready", "1 while this instance could decide a proposal.")?,
            stalled: gauges("stalled", "1 for what this instance is waiting for.", "reason")?,
            stalled_seconds: add_metric(&registry, CounterVec::new(stalled_seconds, &["reason"]))?,
            replica_lag: gauge("replica_lag", "Offsets of the resolved topic not yet applied.")?,
            replica_rows: gauge("replica_rows", "Keys in the replica, deleted ones included.")?,
            replica_bytes: gauge("replica_disk_bytes", "The size of the replica on disk.")?,
            replica_doubts: gauges("replica_doubtful_rows", "Rows that need an operator.", "kind")?,
            replica_records: counter(
                "replica_records_total",
                "Records of the resolved topic applied since the start.",
            )?,
            replica_rebuilds: counter("replica_rebuilds_total", "Times the replica was discarded and read again.")?,
            replica_rebuilt_at: gauge("replica_last_rebuild_timestamp_seconds", "When that last happened, or 0.")?,
            assigned_partitions: gauge(
                "assigned_partitions",
                "Partitions of the proposals topic that this instance owns.",
            )?,
            ledger_entries: gauge("ledger_entries", "Decisions remembered for this instance's partitions.")?,
            revocations: counters("revocations_total", "Grants revoked.", &["cause"])?,
            reopened: counter("reopened_total", "Escalations handed back to their humans.")?,
            awaiting_confirmation: gauge("grants_awaiting_confirmation", "Grants whose answers vanished all at once.")?,
            answers_missing: gauge(
                "answers_missing",
                "1 while allows are held because many answers vanished at once.",
            )?,
            rules_outdated: gauge(
                "rules_outdated",
                "1 while a changed policy or key file is bad or may be half written, and the old one is in force.",
            )?,
            registry,
        };
        // A series that starts at zero lets `increase` see its first event.
        for &stall in Stall::VARIANTS {
            metrics.stalled.with_label_values(&[<&str>::from(stall)]);
            metrics.stalled_seconds.with_label_values(&[<&str>::from(stall)]);
        }
        for &cause in Cause::VARIANTS {
            metrics.revocations.with_label_values(&[<&str>::from(cause)]);
        }
        for result in ["committed", "aborted", "in_doubt"] {
            metrics.transactions.with_label_values(&[result]);
        }
        for code in LIMITS {
            metrics.limited.with_label_values(&[<&str>::from(code)]);
        }
        for kind in ["doubtful", "unreadable"] {
            metrics.replica_doubts.with_label_values(&[kind]);
        }
        Ok(metrics)
    }

    /// Serves a metric that only one command has.
    pub fn add<T: Collector + Clone + 'static>(&self, metric: Result<T>) -> Result<T> {
        add_metric(&self.registry, metric)
    }

    /// Counts `count` verdicts of one matcher with this outcome and these reasons.
    pub fn count_verdicts(&self, matcher: &str, outcome: &str, reasons: &[&str], count: u64) {
        let mut labelled = self.matchers.lock().unwrap_or_else(PoisonError::into_inner);
        let has_label =
            labelled.contains(matcher) || (labelled.len() < MAX_MATCHER_LABELS && labelled.insert(matcher.into()));
        let matcher = if has_label { matcher } else { "(other)" };
        self.verdicts.with_label_values(&[outcome, matcher]).inc_by(count);
        for reason in reasons {
            self.reasons.with_label_values(&[outcome, reason, matcher]).inc_by(count);
            if outcome == "held" && LIMITS.iter().any(|code| <&str>::from(code) == *reason) {
                self.limited.with_label_values(&[reason]).inc_by(count);
            }
        }
    }

    /// Everything, in Prometheus's text format.
    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_matcher_names_shares_one_label() {
        let metrics = Metrics::new().unwrap();
        for n in (0..MAX_MATCHER_LABELS + 50).chain([0]) {
            metrics.count_verdicts(&format!("m{n}"), "allowed", &[], 1);
        }
        let text = metrics.render();
        assert_eq!(text.matches("precedent_verdicts_total{").count(), MAX_MATCHER_LABELS + 1);
        assert!(text.contains(r#"{matcher="(other)",outcome="allowed"} 50"#));
        assert!(text.contains(r#"{matcher="m0",outcome="allowed"} 2"#));
    }
}
