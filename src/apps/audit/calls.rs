//! The gate's records, with each repeat dropped and each retry joined to the attempt that it names.

use precedent::authority::CLOCK_SKEW;
use precedent::contract::{Command, Constraints, Count, Digest, GrantUse, Instruction, Timestamp, UseOutcome};
use precedent::engine::Span;
use precedent::gate::{RETRY_WINDOW, is_the_gates_request_id};
use serde::{Deserialize, Serialize};

use super::found::{Found, RecordPosition};
use crate::infra::fault::Fault;
use crate::infra::files::Spool;

/// Why a history that has a grant of the gate's is not whole without the uses.
pub const USES_ARE_MISSING: &str =
    "The gate has asked for grants, and its records of their uses are not there to read.";

/// Whether a grant looks like one that the gate asked for. Nothing else shows, without its topic, that there is a gate.
pub(super) fn is_the_gates(request_id: &str, constraints: &Constraints) -> bool {
    constraints.max_uses == Some(Count::LEAST) && is_the_gates_request_id(request_id)
}

pub(super) fn issues_to_the_gate(command: &Command) -> bool {
    let Instruction::Issue { grant } = &command.instruction else { return false };
    is_the_gates(&grant.metadata.basis.request_id, &grant.constraints)
}

/// The records are in a scratch file, and memory holds 72 bytes for each.
pub(super) struct Calls {
    spool: Spool,
    index: Vec<Indexed>,
}

struct Indexed {
    id: [u8; 16],
    /// The id that it is a retry of, or else its own.
    attempt: [u8; 16],
    contents: [u8; 16],
    seen_at: Timestamp,
    span: Span,
    /// An earlier record has its id.
    conflicts: bool,
}

#[derive(Serialize, Deserialize)]
struct Spooled {
    position: RecordPosition,
    record: GrantUse,
}

/// One record, and how it stands to the others.
pub(super) struct Call<'a> {
    pub record: &'a GrantUse,
    pub position: RecordPosition,
    /// The later of its own time and Kafka's, so that a date in the record can't hide it.
    pub seen_at: Timestamp,
    /// An earlier record has its id, and other contents.
    pub conflicts: bool,
    /// Why it is not the retry that it says it is.
    pub false_retry: Option<&'static str>,
    /// The grants that it is a further use of. A retry adds no use to what its attempt has spent.
    pub spends: Vec<&'a str>,
}

impl Calls {
    pub fn new() -> Result<Self, Fault> {
        Ok(Self { spool: Spool::new()?, index: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn add(&mut self, found: &Found, record: GrantUse) -> Result<(), Fault> {
        let key = |id: &String| Digest::of(id.as_bytes()).half();
        let retry_of = record.retry_of.as_ref().filter(|_| record.outcome == UseOutcome::Allowed);
        self.index.push(Indexed {
            id: key(&record.id),
            attempt: key(retry_of.unwrap_or(&record.id)),
            contents: Digest::of_json(&record).half(),
            seen_at: found.written_at.map_or(record.at, |written| written.max(record.at)),
            span: self.spool.put(&Spooled { position: found.position, record })?,
            conflicts: false,
        });
        Ok(())
    }

    /// Visits each record once: the oldest attempt first, and its retries after it.
    pub fn visit(mut self, mut visit: impl FnMut(Call) -> Result<(), Fault>) -> Result<(), Fault> {
        self.drop_repeats();
        self.index.sort_unstable_by_key(|it| (it.attempt, it.id != it.attempt, it.seen_at, it.span.start));
        let mut attempts: Vec<_> = self.index.chunk_by(|a, b| a.attempt == b.attempt).collect();
        attempts.sort_unstable_by_key(|records| records.iter().map(|it| (it.seen_at, it.span.start)).max());
        attempts.into_iter().try_for_each(|records| self.visit_attempt(records, &mut visit))
    }

    fn drop_repeats(&mut self) {
        self.index.sort_unstable_by_key(|it| (it.id, it.contents, it.span.start));
        self.index.dedup_by_key(|it| (it.id, it.contents));
        for same_id in self.index.chunk_by_mut(|a, b| a.id == b.id) {
            same_id.sort_unstable_by_key(|it| (it.seen_at, it.span.start));
            for later in same_id.iter_mut().skip(1) {
                later.conflicts = true;
            }
        }
    }

    /// The first record is the attempt's own or, if that is missing, its first retry's.
    fn visit_attempt(
        &self,
        records: &[Indexed],
        mut visit: impl FnMut(Call) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut first: Option<GrantUse> = None;
        let mut spent: Vec<String> = Vec::new();
        for &Indexed { span, seen_at, conflicts, .. } in records {
            let Spooled { position, record } = self.spool.get(span)?;
            let is_allowed = record.outcome == UseOutcome::Allowed;
            let retried = first.as_ref().filter(|_| is_allowed && record.retry_of.is_some());
            let false_retry = retried.and_then(|first| against_retry(&record, first));
            let is_retry = retried.is_some() && false_retry.is_none();

            let named = record.questions.iter().filter_map(|question| question.grant_id.as_deref());
            let is_spent_already = |grant: &str| is_retry && spent.iter().any(|it| it == grant);
            let spends: Vec<_> = named.filter(|grant| is_allowed && !is_spent_already(grant)).collect();
            spent.extend(spends.iter().map(|&grant| grant.to_owned()));
            visit(Call { record: &record, position, seen_at, conflicts, false_retry, spends })?;
            first.get_or_insert(record);
        }
        Ok(())
    }
}

fn against_retry(retry: &GrantUse, first: &GrantUse) -> Option<&'static str> {
    let is_same_call = (&retry.namespace_id, &retry.owner, &retry.requester, &retry.purpose, &retry.call_id)
        == (&first.namespace_id, &first.owner, &first.requester, &first.purpose, &first.call_id);
    let [asked_again, asked] = [retry, first].map(|it| it.questions.iter().map(|question| &question.capabilities));
    if retry.call_id.is_none() {
        return Some("Only a call that has an id can be retried.");
    } else if !is_same_call || !asked_again.eq(asked) {
        return Some("The attempt that it names was another call, or had other questions.");
    }
    // The gate counts the window from a time that the attempt's own record does not precede. Another retry's may.
    let window = if first.retry_of.is_none() { RETRY_WINDOW } else { RETRY_WINDOW + CLOCK_SKEW };
    if retry.at > first.at.plus(window) {
        return Some("It comes too long after the attempt that it names.");
    }
    // An attempt that was held up may be denied at any time after its retry.
    let is_early = first.outcome == UseOutcome::Allowed && retry.at < first.at.minus(RETRY_WINDOW + CLOCK_SKEW);
    is_early.then_some("It is dated long before the attempt that it names.")
}
