//! What one transaction will write, and what to remember and count once it has.

use foldhash::HashMap;

use crate::contract::{Cause, MatcherName};
use crate::decision::Verdict;
use crate::fault::Fault;
use crate::kafka::{Outgoing, Topic};
use crate::ledger::{Ledger, LedgerRecord};
use crate::telemetry::Metrics;
use crate::wire::Record;

#[derive(Default)]
pub(super) struct Outbox {
    records: Vec<Outgoing>,
    /// Each with the index of its encoded twin in `records`.
    ledger_changes: Vec<(usize, LedgerRecord)>,
    verdicts: HashMap<(MatcherName, &'static str, Vec<&'static str>), u64>,
    /// Logged after the commit, so that a retry does not repeat them.
    pub dead_letters: Vec<(i32, i64, String)>,
    pub rerouted: u64,
    pub revocations: Vec<Cause>,
    pub reopened: u64,
}

impl Outbox {
    pub fn records(&self) -> &[Outgoing] {
        &self.records
    }

    pub fn publish(&mut self, topic: Topic, partition: Option<i32>, record: Record) {
        self.records.push(Outgoing { topic, partition, record });
    }

    pub fn write_ledger(&mut self, partition: i32, change: LedgerRecord) {
        self.write_encoded_ledger(change.encode(partition), change);
    }

    pub fn write_encoded_ledger(&mut self, record: Record, change: LedgerRecord) {
        self.ledger_changes.push((self.records.len(), change));
        self.publish(Topic::Ledger, Some(record.partition), record);
    }

    pub fn count(&mut self, verdict: &Verdict) {
        let kind = (verdict.matcher.clone(), verdict.outcome.name(), verdict.outcome.reasons());
        *self.verdicts.entry(kind).or_default() += 1;
    }

    /// Call once the transaction has committed.
    pub fn settle(self, ledger: &mut Ledger, metrics: &Metrics) -> Result<(), Fault> {
        for (index, change) in &self.ledger_changes {
            if let Some(Outgoing { record, .. }) = self.records.get(*index) {
                ledger.apply(record.partition, change, record.value.as_deref().unwrap_or_default())?;
            }
        }
        for ((matcher, outcome, reasons), count) in &self.verdicts {
            metrics.count_verdicts(matcher.handle(), outcome, reasons, *count);
        }
        // The cause may quote the record, so it stays in the dead letter's headers.
        if let Some((partition, offset, field)) = self.dead_letters.first() {
            tracing::warn!(
                count = self.dead_letters.len(),
                partition,
                offset,
                field,
                "proposals dead-lettered; this is the first"
            );
        }
        if !self.revocations.is_empty() || self.reopened > 0 {
            tracing::info!(revoked = self.revocations.len(), reopened = self.reopened, "decisions undone");
        }
        metrics.dead_letters.inc_by(self.dead_letters.len() as u64);
        metrics.rerouted.inc_by(self.rerouted);
        metrics.reopened.inc_by(self.reopened);
        for same in self.revocations.chunk_by(Cause::eq) {
            let cause = same.first().map_or("", |&cause| cause.into());
            metrics.revocations.with_label_values(&[cause]).inc_by(same.len() as u64);
        }
        Ok(())
    }
}
