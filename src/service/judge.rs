//! Turns one batch of proposals into records.

use std::collections::BTreeMap;

use foldhash::HashSet;
use uuid::Uuid;

use super::outbox::{Judged, Outbox};
use crate::authority::Circumstances;
use crate::codec::{Codec, Output, REROUTED_HEADER, dead_letter};
use crate::contract::{Command, EscalationId, Instruction, Invalid, Proposal, V1};
use crate::control::Control;
use crate::decision::{Decision, Outcome, decide};
use crate::fault::{Fault, Stall};
use crate::kafka::{Topic, Topics};
use crate::ledger::{Book, Entry, LedgerRecord, home_partition};
use crate::record::{Header, Record};

/// Room for a ledger entry to grow when its decision is undone.
const UNDO_HEADROOM: usize = 256;

/// Everything that a turn decides by, all of it fresh.
pub(super) struct Bench<'a> {
    pub circumstances: Circumstances<'a>,
    pub control: &'a Control,
    pub books: &'a BTreeMap<i32, Book>,
    pub codec: &'a Codec,
    pub topics: &'a Topics,
    pub resolved_topic_id: Uuid,
    pub ledger_partitions: i32,
    pub max_bytes: usize,
}

/// Returns how many records from the start of the batch it has handled.
pub(super) fn judge_batch<'a>(
    bench: &Bench,
    batch: impl Iterator<Item = &'a Record>,
    outbox: &mut Outbox,
) -> Result<usize, Fault> {
    let mut judge = Judge { bench, outbox, decided: HashSet::default() };
    let mut handled = 0;
    for record in batch {
        match judge.take(record) {
            Ok(()) => handled += 1,
            // Nothing of this record has been sent. What came before it can commit, and it comes first next time.
            Err(Fault::Wait(Stall::Registry, _)) if handled > 0 => break,
            Err(fault) => return Err(fault),
        }
        if judge.outbox.is_full() {
            break;
        }
    }
    Ok(handled)
}

struct Judge<'a, 'b> {
    bench: &'a Bench<'a>,
    outbox: &'a mut Outbox<'b>,
    /// Decided in this batch, and so not in the books yet.
    decided: HashSet<EscalationId>,
}

impl Judge<'_, '_> {
    fn take(&mut self, record: &Record) -> Result<(), Fault> {
        let handled = match self.bench.codec.proposal(record)? {
            Ok(proposal) => self.handle(record, &proposal)?,
            Err(invalid) => Err(invalid),
        };
        let Err(invalid) = handled else { return Ok(()) };
        let letter = dead_letter(&self.bench.topics.proposals, record, &invalid, self.bench.max_bytes);
        self.outbox.effects.dead_letters.push((record.partition, record.offset, invalid.field));
        self.outbox.publish(Topic::DeadLetters, None, &letter)
    }

    fn handle(&mut self, source: &Record, proposal: &Proposal) -> Result<Result<(), Invalid>, Fault> {
        let bench = self.bench;
        let home = home_partition(&proposal.request, bench.ledger_partitions);
        let Some(book) = bench.books.get(&home) else { return self.reroute(source, home) };

        let circumstances = Circumstances { forgotten_until: book.progress().forgotten_until, ..bench.circumstances };
        let mut verdict = decide(proposal, &circumstances);
        let id = verdict.escalation_id;
        if book.has_decided(id) || self.decided.contains(&id) {
            verdict.mark_duplicate();
        }

        let key = id.prefixed("esc-");
        let encode = |topic, output: Output| {
            Ok::<_, Fault>((topic, bench.codec.encode(output, Some(source))?.keyed(key.as_str())))
        };
        let mut records = Vec::with_capacity(3);
        if bench.topics.verdicts.is_some() {
            records.push(encode(Topic::Verdicts, Output::Verdict(&verdict))?);
        }
        let judged = Judged::of(&verdict);
        let mut entry = None;
        if let Outcome::Decided(mut decision) = verdict.outcome {
            if let Some(grant) = decision.grant.take() {
                let command = Command::new(id, Instruction::Issue { grant });
                records.push(encode(Topic::Commands, Output::Command(&command))?);
            }
            records.push(encode(Topic::Audit, Output::Audit(&decision.audit))?);
            let change = LedgerRecord::Entry(Box::new(self.entry(id, proposal, *decision)));
            entry = Some((change.encode(home), change));
        }

        let entry_size = entry.as_ref().map(|(record, _)| record.size() + UNDO_HEADROOM);
        if let Err(invalid) = self.check_size(records.iter().map(|(_, record)| record.size()).chain(entry_size)) {
            return Ok(Err(invalid));
        }
        records.iter().try_for_each(|(topic, record)| self.outbox.publish(*topic, None, record))?;
        if let Some((record, change)) = entry {
            self.decided.insert(id);
            self.outbox.write_encoded_ledger(record, change)?;
        }
        log(id, &judged, proposal);
        self.outbox.effects.count(judged);
        Ok(Ok(()))
    }

    fn reroute(&mut self, source: &Record, home: i32) -> Result<Result<(), Invalid>, Fault> {
        // A new timestamp, since a topic may refuse an old one.
        let mut copy = Record { timestamp: None, ..source.clone() };
        copy.headers.retain(|header| header.name != REROUTED_HEADER);
        copy.headers.push(Header::new(REROUTED_HEADER, format!("{}:{}", source.partition, source.offset)));
        let fits = self.check_size([copy.size()]);
        if fits.is_ok() {
            self.outbox.publish(Topic::Proposals, Some(home), &copy)?;
            self.outbox.effects.rerouted += 1;
        }
        Ok(fits)
    }

    fn check_size(&self, sizes: impl IntoIterator<Item = usize>) -> Result<(), Invalid> {
        let limit = self.bench.max_bytes;
        match sizes.into_iter().find(|&size| size > limit) {
            Some(size) => {
                Err(Invalid::whole(&format!("handling it takes a record of {size} bytes, and the topics take {limit}")))
            }
            None => Ok(()),
        }
    }

    fn entry(&self, id: EscalationId, proposal: &Proposal, decision: Decision) -> Entry {
        Entry {
            version: V1::V1,
            id,
            namespace_id: proposal.request.namespace_id.clone(),
            owner: proposal.request.owner.clone(),
            requester: proposal.request.requester.clone(),
            decided_at: decision.audit.at,
            auto_decided: decision.audit.metadata.auto_decided,
            basis: decision.basis,
            granted: decision.audit.metadata.granted,
            resolved_topic_id: self.bench.resolved_topic_id,
            after_rollback: self.bench.control.rollbacks().get(proposal.matcher().handle()).map(|rollback| rollback.id),
            revoked: None,
            reopened_at: None,
        }
    }
}

fn log(escalation: EscalationId, judged: &Judged, proposal: &Proposal) {
    tracing::debug!(
        %escalation,
        matcher = ?judged.matcher.handle(),
        outcome = judged.outcome,
        reasons = ?judged.reasons,
        trace_id = proposal.trace_id.as_deref(),
        "judged"
    );
}
