//! What one transaction writes, and what to remember and count once it has.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::contract::{Cause, MatcherName};
use crate::decision::Verdict;
use crate::fault::Fault;
use crate::kafka::{Publisher, Topic};
use crate::ledger::{Book, Change, Ledger, LedgerRecord};
use crate::record::Record;
use crate::telemetry::Metrics;

/// Well inside the transaction's time-out, however slow signatures or the machine are.
const FILL_FOR: Duration = Duration::from_millis(500);
const MAX_BYTES: usize = 16 << 20;

/// Records leave as they are made, so that the broker works while the next are decided.
pub(super) struct Outbox<'a> {
    publisher: &'a mut Publisher,
    books: &'a BTreeMap<i32, Book>,
    opened: Instant,
    bytes: usize,
    pub effects: Effects,
}

/// What holds once the transaction has committed.
#[derive(Default)]
pub(super) struct Effects {
    ledger_changes: Vec<(i32, Change)>,
    verdicts: HashMap<Judged, u64>,
    /// Logged after the commit, so that a retry does not repeat them.
    pub dead_letters: Vec<(i32, i64, String)>,
    pub rerouted: u64,
    pub revocations: Vec<Cause>,
    pub reopened: u64,
}

/// As much of a verdict as is logged and counted.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Judged {
    pub matcher: MatcherName,
    pub outcome: &'static str,
    pub reasons: Vec<&'static str>,
}

impl Judged {
    pub fn of(verdict: &Verdict) -> Self {
        Self { matcher: verdict.matcher.clone(), outcome: verdict.outcome.name(), reasons: verdict.outcome.reasons() }
    }
}

impl<'a> Outbox<'a> {
    pub fn new(publisher: &'a mut Publisher, books: &'a BTreeMap<i32, Book>) -> Self {
        Self { publisher, books, opened: Instant::now(), bytes: 0, effects: Effects::default() }
    }

    /// Whether what remains should wait for the next transaction.
    pub fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES || self.opened.elapsed() > FILL_FOR
    }

    pub fn publish(&mut self, topic: Topic, partition: Option<i32>, record: &Record) -> Result<(), Fault> {
        self.bytes += record.size();
        self.publisher.send(topic, partition, record)
    }

    pub fn write_ledger(&mut self, partition: i32, change: LedgerRecord) -> Result<(), Fault> {
        self.write_encoded_ledger(change.encode(partition), change)
    }

    pub fn write_encoded_ledger(&mut self, record: Record, change: LedgerRecord) -> Result<(), Fault> {
        self.publish(Topic::Ledger, Some(record.partition), &record)?;
        if let Some(book) = self.books.get(&record.partition) {
            let staged = book.stage(change, record.value.as_deref().unwrap_or_default())?;
            self.effects.ledger_changes.push((record.partition, staged));
        }
        Ok(())
    }
}

impl Effects {
    pub fn count(&mut self, judged: Judged) {
        *self.verdicts.entry(judged).or_default() += 1;
    }

    /// Call once the transaction has committed.
    pub fn settle(self, ledger: &mut Ledger, metrics: &Metrics) -> Result<(), Fault> {
        ledger.apply(self.ledger_changes)?;
        for (Judged { matcher, outcome, reasons }, count) in &self.verdicts {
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
