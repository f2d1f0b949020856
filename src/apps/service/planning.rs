//! Takes steps from the engine until a transaction's worth is encoded.

use std::time::Instant;

use precedent::contract::Proposal;
use precedent::engine::{ClaimProof, DecidingPlanner, Step, UndoingPlanner};

use super::batch_size::BatchSize;
use super::decoding::Received;
use super::outbox::Outbox;
use crate::infra::codec::{CLAIM_HEADER, Decoded};
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;
use crate::infra::store::scratch_fault;

/// About what a record that forgets a decision adds to a transaction.
const BYTES_PER_TOMBSTONE: usize = 200;
const MOST_FORGOTTEN_AT_ONCE: usize = 4000;

/// A large plan is sent in parts of this size, so that Kafka takes one in while the next is planned.
const BYTES_PER_PART: usize = 128 << 10;

fn is_full(outbox: &Outbox, size: &BatchSize, began: Instant) -> bool {
    outbox.bytes > size.bytes || began.elapsed() > size.planning
}

/// `may_forget` lets it drop the decisions whose time is over.
pub(super) fn plan_undoing(
    planner: &mut UndoingPlanner,
    outbox: &mut Outbox,
    size: &BatchSize,
    may_forget: bool,
) -> Result<(), Fault> {
    let began = Instant::now();
    while let Some(step) = planner.step().map_err(scratch_fault)? {
        outbox.add_undoing(&step)?;
        planner.accept(step);
        if is_full(outbox, size, began) {
            break;
        }
    }
    let most_forgotten = (size.bytes / BYTES_PER_TOMBSTONE).clamp(1, MOST_FORGOTTEN_AT_ONCE);
    let upkeep = planner.upkeep(if may_forget { most_forgotten } else { 0 });
    outbox.add_undoing(&upkeep)?;
    planner.accept(upkeep);
    Ok(())
}

/// Returns how many records from the start of the batch it has handled.
pub(super) fn plan_decisions<'a>(
    planner: &mut DecidingPlanner,
    batch: impl Iterator<Item = Received<'a>>,
    outbox: &mut Outbox,
    size: &BatchSize,
    mut send: impl FnMut(&mut Outbox) -> Result<(), Fault>,
) -> Result<usize, Fault> {
    let began = Instant::now();
    while let Some(step) = planner.human_step().map_err(scratch_fault)? {
        match outbox.add_decision(&step, None)? {
            Ok(()) => planner.accept(step),
            Err(invalid) => tracing::warn!("a human's approval gets no grant: {invalid}"),
        }
        if is_full(outbox, size, began) {
            break;
        }
    }
    let mut handled = 0;
    let mut bytes_sent = 0;
    for (record, proposal) in batch {
        match proposal.and_then(|proposal| plan_one(planner, record, proposal, outbox)) {
            Ok(()) => handled += 1,
            // What came before this record can commit, and it comes first next time.
            Err(Fault::Wait(Stall::Registry, _)) if handled > 0 => break,
            Err(fault) => return Err(fault),
        }
        if outbox.bytes - bytes_sent >= BYTES_PER_PART {
            bytes_sent = outbox.bytes;
            send(outbox)?;
        }
        if is_full(outbox, size, began) {
            break;
        }
    }
    Ok(handled)
}

fn plan_one(
    planner: &mut DecidingPlanner,
    record: &Record,
    proposal: Decoded<Proposal>,
    outbox: &mut Outbox,
) -> Result<(), Fault> {
    let proposal = match proposal {
        Ok(proposal) => proposal,
        Err(invalid) => {
            outbox.add_dead_letter(record, invalid);
            return Ok(());
        }
    };
    let proof = record.header(CLAIM_HEADER).and_then(|hex| const_hex::decode_to_array(hex).ok());
    let step = planner.step(&proposal, proof.map(ClaimProof));
    match outbox.add_decision(&step, Some(record))? {
        Ok(()) => {
            log(&step, &proposal);
            planner.accept(step);
        }
        Err(too_large) => outbox.add_dead_letter(record, too_large),
    }
    Ok(())
}

fn log(step: &Step, proposal: &Proposal) {
    if let Some(verdict) = &step.verdict {
        tracing::debug!(
            escalation = %verdict.escalation_id,
            matcher = ?verdict.matcher.handle(),
            outcome = verdict.outcome.name(),
            reasons = ?verdict.outcome.reasons(),
            trace_id = proposal.trace_id.as_deref(),
            "judged"
        );
    }
}
