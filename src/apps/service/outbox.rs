//! A plan's steps as bytes, ready for one transaction, and what to count once that has committed.

use foldhash::HashMap;
use precedent::contract::{Cause, Instruction, Invalid, MatcherName};
use precedent::decision::{Outcome, Verdict};
use precedent::engine::{Forward, LedgerWrite, Step};
use precedent::review::ReviewedVerdict;

use crate::infra::codec::{CLAIM_HEADER, Codec, Output, REROUTED_HEADER, dead_letter};
use crate::infra::fault::Fault;
use crate::infra::kafka::{Topic, Topics};
use crate::infra::record::{Header, Record};
use crate::infra::telemetry::Metrics;

/// Room for a ledger entry to grow when its decision is undone.
const UNDO_HEADROOM: usize = 256;

/// Its error says that a step has a record too large to publish, and was left out.
pub(super) type Fits = Result<(), Invalid>;

/// A record and where it goes. A `partition` of `None` leaves the choice to the key.
pub(super) struct Outgoing {
    pub topic: Topic,
    pub partition: Option<i32>,
    pub record: Record,
}

pub(super) struct Outbox<'a> {
    codec: &'a Codec,
    topics: &'a Topics,
    max_record_bytes: usize,
    unsent: Vec<Outgoing>,
    has_sent: bool,
    /// Of all its records, sent or not.
    pub bytes: usize,
    verdicts: HashMap<VerdictLabels, u64>,
    /// Logged after the commit, so that a retry does not repeat them.
    dead_letters: Vec<(i32, i64, String)>,
    rerouted: u64,
    revocations: Vec<Cause>,
    reopened: u64,
}

/// As much of a verdict as is counted.
#[derive(PartialEq, Eq, Hash)]
struct VerdictLabels {
    matcher: MatcherName,
    outcome: &'static str,
    reasons: Vec<&'static str>,
}

impl<'a> Outbox<'a> {
    pub fn new(codec: &'a Codec, topics: &'a Topics, max_record_bytes: usize) -> Self {
        Self {
            codec,
            topics,
            max_record_bytes,
            unsent: Vec::new(),
            has_sent: false,
            bytes: 0,
            verdicts: HashMap::default(),
            dead_letters: Vec::new(),
            rerouted: 0,
            revocations: Vec::new(),
            reopened: 0,
        }
    }

    pub fn add_undoing(&mut self, step: &Step) -> Result<(), Fault> {
        let records = self.encode(step, None)?;
        self.add(step, records);
        Ok(())
    }

    /// Adds the step for the proposal in `source`, or for a human's grant.
    pub fn add_decision(&mut self, step: &Step, source: Option<&Record>) -> Result<Fits, Fault> {
        let records = self.encode(step, source)?;
        let limit = self.max_record_bytes;
        let size = |it: &Outgoing| it.record.size() + if it.topic == Topic::Ledger { UNDO_HEADROOM } else { 0 };
        if let Some(size) = records.iter().map(size).find(|&size| size > limit) {
            let message = format!("handling it takes a record of {size} bytes, and the topics take {limit}");
            return Ok(Err(Invalid::whole(&message)));
        }
        self.add(step, records);
        Ok(Ok(()))
    }

    /// Their record is far below the least size that a topic must take, so it always fits.
    pub fn add_claims(&mut self, claims: &LedgerWrite) {
        self.push(to_ledger(claims));
    }

    pub fn add_dead_letter(&mut self, source: &Record, invalid: Invalid) {
        let record = dead_letter(&self.topics.proposals, source, &invalid, self.max_record_bytes);
        self.push(Outgoing { topic: Topic::DeadLetters, partition: None, record });
        self.dead_letters.push((source.partition, source.offset, invalid.field));
    }

    pub fn take_unsent(&mut self) -> impl Iterator<Item = Outgoing> {
        self.has_sent = true;
        self.unsent.drain(..)
    }

    /// Whether any of it may have reached Kafka.
    pub fn has_sent(&self) -> bool {
        self.has_sent
    }

    /// Call once the transaction has committed.
    pub fn report(&self, metrics: &Metrics) {
        for (VerdictLabels { matcher, outcome, reasons }, count) in &self.verdicts {
            metrics.count_verdicts(matcher.handle(), outcome, reasons, *count);
        }
        // The cause may quote the record, so it stays in the dead letter's headers.
        if let Some((partition, offset, field)) = self.dead_letters.first() {
            let count = self.dead_letters.len();
            tracing::warn!(count, partition, offset, field, "proposals dead-lettered; this is the first");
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
    }

    fn encode(&self, step: &Step, source: Option<&Record>) -> Result<Vec<Outgoing>, Fault> {
        let mut records = Vec::with_capacity(5);
        let mut publish = |topic, key: String, output: Output| {
            records.push(Outgoing { topic, partition: None, record: self.codec.encode(output, source)?.keyed(key) });
            Ok::<_, Fault>(())
        };
        if let Some(verdict) = step.verdict.as_ref().filter(|_| self.topics.verdicts.is_some()) {
            let reviewed = ReviewedVerdict { verdict, review: step.review.clone() };
            publish(Topic::Verdicts, verdict.escalation_id.prefixed("esc-"), Output::Verdict(&reviewed))?;
        }
        for (escalation, command) in &step.commands {
            publish(Topic::Commands, escalation.prefixed("esc-"), Output::Command(command))?;
        }
        if let Some(Verdict { escalation_id, outcome: Outcome::Decided(decision), .. }) = &step.verdict {
            publish(Topic::Audit, escalation_id.prefixed("esc-"), Output::Audit(&decision.audit))?;
        }
        records.extend(step.ledger.iter().map(to_ledger));
        records.extend(step.forward.zip(source).map(|(forward, source)| rerouted(source, forward)));
        Ok(records)
    }

    fn push(&mut self, outgoing: Outgoing) {
        self.bytes += outgoing.record.size();
        self.unsent.push(outgoing);
    }

    fn add(&mut self, step: &Step, records: Vec<Outgoing>) {
        records.into_iter().for_each(|record| self.push(record));
        self.rerouted += u64::from(step.forward.is_some());
        if let Some(Verdict { matcher, outcome, .. }) = &step.verdict {
            let labels =
                VerdictLabels { matcher: matcher.clone(), outcome: outcome.name(), reasons: outcome.reasons() };
            *self.verdicts.entry(labels).or_default() += 1;
        }
        for (_, command) in &step.commands {
            match &command.instruction {
                Instruction::Issue { .. } => {}
                Instruction::Revoke { undoing, .. } => self.revocations.push(undoing.cause),
                Instruction::Reopen { .. } => self.reopened += 1,
            }
        }
    }
}

fn to_ledger(write: &LedgerWrite) -> Outgoing {
    let record = Record::new(write.key.as_str(), write.value.clone());
    Outgoing { topic: Topic::Ledger, partition: Some(write.partition), record }
}

fn rerouted(source: &Record, Forward { partition, proof }: Forward) -> Outgoing {
    // A new timestamp, since a topic may refuse an old one.
    let mut record = Record { timestamp: None, ..source.clone() };
    record.headers.retain(|header| ![REROUTED_HEADER, CLAIM_HEADER].contains(&&*header.name));
    record.headers.push(Header::new(REROUTED_HEADER, format!("{}:{}", source.partition, source.offset)));
    record.headers.extend(proof.map(|proof| Header::new(CLAIM_HEADER, const_hex::encode(proof.0))));
    Outgoing { topic: Topic::Proposals, partition: Some(partition), record }
}
