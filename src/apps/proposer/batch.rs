//! What one turn's requests have led to, as bytes, and what to count once Kafka has them.

use std::collections::BTreeMap;

use precedent::contract::{Invalid, MatcherName};
use precedent::engine::Offsets;

use super::metrics::{MatchMetrics, RequestResult};
use crate::infra::codec::{Codec, Output, dead_letter};
use crate::infra::fault::Fault;
use crate::infra::kafka::{Topics, Writer};
use crate::infra::matchers::{Failure, Matched};
use crate::infra::record::Record;

pub(super) struct Batch<'a> {
    topics: &'a Topics,
    pub max_bytes: usize,
    /// Where each partition goes on from.
    pub offsets: Offsets,
    proposals: Vec<(MatcherName, Record)>,
    dead_letters: Vec<Record>,
    /// How many requests had each result, and the partition and offset of the first.
    results: BTreeMap<RequestResult, (u64, i32, i64)>,
    failures: Vec<Failure>,
}

impl<'a> Batch<'a> {
    pub fn new(topics: &'a Topics, max_bytes: usize) -> Self {
        Self {
            topics,
            max_bytes,
            offsets: Offsets::new(),
            proposals: Vec::new(),
            dead_letters: Vec::new(),
            results: BTreeMap::new(),
            failures: Vec::new(),
        }
    }

    /// Adds all that was made of the request in `source`, or nothing.
    pub fn add(&mut self, source: &Record, matched: Matched, codec: &Codec) -> Result<(), Fault> {
        let mut proposals = Vec::new();
        for proposal in matched.proposals {
            // This key takes it straight to the instance that decides it.
            let key = format!("{}/{}", proposal.request.namespace_id, proposal.request.id);
            let record = codec.encode(Output::Proposal(&proposal), Some(source))?.keyed(key);
            proposals.push((proposal.marker.matcher, record));
        }
        self.failures.extend(matched.failure);
        let limit = self.max_bytes;
        let too_large = proposals.extract_if(.., |(_, record)| record.size() > limit).map(|it| it.1.size()).max();
        match too_large {
            Some(size) => {
                let message = format!("its proposal takes {size} bytes, and the topics take {limit}");
                self.add_dead_letter(source, &Invalid::whole(&message));
            }
            None if proposals.is_empty() => self.note(source, RequestResult::Unmatched),
            None => self.note(source, RequestResult::Proposed),
        }
        self.proposals.extend(proposals);
        Ok(())
    }

    pub fn add_dead_letter(&mut self, source: &Record, invalid: &Invalid) {
        self.dead_letters.push(dead_letter(&self.topics.requested, source, invalid, self.max_bytes));
        self.note(source, RequestResult::DeadLettered);
    }

    /// The service would hold any proposal for it, so no matcher is troubled.
    pub fn add_stale(&mut self, source: &Record) {
        self.note(source, RequestResult::Stale);
    }

    /// Returns once Kafka has every record.
    pub fn publish(&self, writer: &Writer) -> Result<(), Fault> {
        self.proposals.iter().try_for_each(|(_, record)| writer.send(&self.topics.proposals, None, record))?;
        self.dead_letters.iter().try_for_each(|record| writer.send(&self.topics.dead_letters, None, record))?;
        writer.flush()
    }

    /// Call once it is published.
    pub fn report(&self, metrics: &MatchMetrics) {
        for (&result, &(count, partition, offset)) in &self.results {
            metrics.requests.with_label_values(&[<&str>::from(result)]).inc_by(count);
            let what = match result {
                RequestResult::DeadLettered => "requests dead-lettered",
                RequestResult::Stale => "requests older than --max-request-age passed over",
                RequestResult::Proposed | RequestResult::Unmatched => continue,
            };
            tracing::warn!(count, partition, offset, "{what}; this is the first");
        }
        for (matcher, _) in &self.proposals {
            metrics.proposals.with_label_values(&[matcher.handle()]).inc();
        }
        for failure in &self.failures {
            metrics.program_failures.with_label_values(&[<&str>::from(failure.kind)]).inc();
        }
        if let Some(first) = self.failures.first() {
            tracing::warn!(
                count = self.failures.len(),
                "{first}. It is restarted, and the request stays with its human"
            );
        }
    }

    fn note(&mut self, source: &Record, result: RequestResult) {
        self.results.entry(result).or_insert((0, source.partition, source.offset)).0 += 1;
        self.offsets.insert(source.partition, source.offset.saturating_add(1));
    }
}
