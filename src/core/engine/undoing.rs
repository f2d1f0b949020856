//! Turns the queue of rechecks into steps: revocations and reopenings, then the upkeep of each partition's ledger.
//!
//! A change only says where to look. What is done follows from judging the decision again.

use std::io;
use std::time::Duration;

use foldhash::HashSet;

use super::outline::Summary;
use super::rechecks::{Task, Urgency};
use super::{Engine, Inputs, LedgerPartition, LedgerRecord, LedgerWrite, OwnedPartition, Plan, Progress, Step};
use crate::authority::{CLOCK_SKEW, Ending, ending};
use crate::contract::{
    Cause, Command, EscalationId, Instruction, LedgerEntry, LedgerFormat, Revoked, Timestamp, Undoing, abridged,
};

const SWEEP_EVERY: Duration = Duration::from_secs(5);

/// Plans one batch of undoing.
pub struct UndoingPlanner<'a> {
    engine: &'a mut Engine,
    inputs: &'a Inputs<'a>,
    plan: Plan,
    /// Undone by this plan, which no ledger partition knows yet.
    undone: HashSet<EscalationId>,
}

impl<'a> UndoingPlanner<'a> {
    pub(super) fn new(engine: &'a mut Engine, inputs: &'a Inputs<'a>) -> Self {
        Self { engine, inputs, plan: Plan::default(), undone: HashSet::default() }
    }

    /// Judges the next decision in the queue again. The step is empty if the decision stands, and there is none once
    /// the queue is done. A driver may stop at any point, but must pass each step to [`Self::accept`] or abort.
    pub fn step(&mut self) -> io::Result<Option<Step>> {
        let rechecks = &mut self.engine.rechecks;
        let task = if self.engine.answers_caught_up { rechecks.take() } else { rechecks.take_from(Urgency::Ordered) };
        let Some(task) = task else { return Ok(None) };
        self.plan.taken.push(task);
        Ok(Some(self.undoing_step(task)?.unwrap_or_default()))
    }

    /// The last step of a plan: it forgets up to `most_forgotten` decisions and claims that can no longer matter, and
    /// records each partition's progress.
    pub fn upkeep(&mut self, mut most_forgotten: usize) -> Step {
        let Self { engine, inputs, undone, .. } = self;
        let is_sweep_due = inputs.now.millis().abs_diff(engine.swept_at.millis()) >= SWEEP_EVERY.as_millis() as u64;
        let (orders_are_done, is_idle) = (!engine.rechecks.has(Urgency::Ordered), engine.rechecks.is_empty());
        let last_suspended_at = inputs.control.orders().last_suspended_at();
        let mut step = Step::default();
        for (&partition, OwnedPartition { ledger, guard }) in &mut engine.partitions {
            let mut progress = Progress {
                version: LedgerFormat::V2,
                partitions: Some(inputs.partitions),
                max_request_age_seconds: Some(inputs.rules.max_request_age.as_secs()),
                has_prohibitions: inputs.rules.has_prohibitions(),
                ..ledger.progress().clone()
            };
            if orders_are_done {
                let rollbacks = inputs.control.orders().rollbacks.iter();
                progress.rollbacks_done.extend(rollbacks.map(|(matcher, rollback)| (matcher.clone(), rollback.id)));
                progress.suspensions_done_until = progress.suspensions_done_until.max(last_suspended_at);
            }
            guard.record(partition, inputs, is_idle && inputs.are_fresh(), &mut progress);
            if is_sweep_due {
                ledger.prune_counts(inputs.now);
                for (lapse, record) in forgettable(ledger, inputs, undone).take(most_forgotten) {
                    let (until, requested_at) = match lapse {
                        Lapse::Stale(requested_at) => (&mut progress.forgotten_until, requested_at),
                        Lapse::CallEnded(requested_at) => (&mut progress.calls_forgotten_until, requested_at),
                    };
                    *until = (*until).max(Some(requested_at));
                    step.ledger.push(LedgerWrite::new(partition, record, inputs.rules));
                    most_forgotten -= 1;
                }
            }
            if progress != *ledger.progress() {
                step.ledger.push(LedgerWrite::new(partition, LedgerRecord::Progress(Box::new(progress)), inputs.rules));
            }
        }
        if is_sweep_due && most_forgotten > 0 {
            engine.swept_at = inputs.now;
        }
        step
    }

    /// Adds a step to the plan.
    pub fn accept(&mut self, step: Step) {
        step.ledger.into_iter().for_each(|write| self.plan.writes.add(write));
    }

    /// The plan of the accepted steps.
    pub fn finish(self) -> Plan {
        self.plan
    }

    fn undoing_step(&mut self, Task { partition, id, .. }: Task) -> io::Result<Option<Step>> {
        let inputs = self.inputs;
        let Some(OwnedPartition { ledger, guard }) = self.engine.partitions.get_mut(&partition) else {
            return Ok(None);
        };
        if self.undone.contains(&id) {
            return Ok(None);
        }
        let Some(entry) = ledger.entry(id)? else { return Ok(None) };
        let may_be_incomplete = !inputs.are_fresh() || guard.missing().is_some_and(|it| it.covers(&entry.owner));
        let ending = ending(&entry, &inputs.circumstances(), may_be_incomplete);
        let step = ending.as_ref().and_then(|ending| undo(entry.clone(), ending, partition, inputs));
        let (Some(ending), Some(step)) = (ending, step) else {
            guard.clear(id);
            return Ok(None);
        };
        let is_ordered = matches!(ending.cause, Cause::MatcherRevoked | Cause::OperatorRevoked | Cause::PartySuspended);
        // Until the answers have been read, only an operator's order can be trusted to end a decision.
        if !is_ordered && !self.engine.answers_caught_up {
            self.engine.rechecks.extend(Urgency::Scan, partition, [id]);
            return Ok(None);
        }
        if ending.from_absence && !guard.lets_through(&entry, &ending, inputs) {
            return Ok(None);
        }
        self.undone.insert(id);
        Ok(Some(step))
    }
}

/// The records that end a decision, if anything of it is left to end.
fn undo(mut entry: LedgerEntry, ending: &Ending, partition: i32, inputs: &Inputs) -> Option<Step> {
    let (id, now, mut step) = (entry.id, inputs.now, Step::default());
    let undoing = Undoing {
        namespace_id: entry.namespace_id.clone(),
        by: ending.by.clone(),
        cause: ending.cause,
        reason: abridged(ending.reason.clone()),
        answer_request_id: ending.answer.clone(),
        at: now,
        audit_event_id: if entry.auto_decided.is_some() { id.audit_id() } else { id.prefixed("issue-") },
    };
    if entry.live_until() > now {
        entry.revoked = Some(Revoked { at: now, cause: ending.cause });
        let revoke = Instruction::Revoke { grant_id: id.grant_id(), undoing: undoing.clone() };
        step.commands.push((entry.escalation().id, Command::new(id, revoke)));
    }
    // After any other revocation the agent may simply ask again.
    let goes_back = entry.granted.is_none() || ending.cause == Cause::MatcherRevoked;
    if goes_back && entry.can_reopen(inputs.fresh_from()) {
        entry.reopened_at = Some(now);
        step.commands.push((id, Command::new(id, Instruction::Reopen { escalation: entry.escalation(), undoing })));
    }
    if step.commands.is_empty() {
        return None;
    }
    step.ledger.push(LedgerWrite::new(partition, LedgerRecord::Entry(&entry), inputs.rules));
    Some(step)
}

/// Why something need not be remembered, with its `requestedAt`.
enum Lapse {
    Stale(Timestamp),
    /// A repeat of the request is held by its own end, so no other request need be made stale.
    CallEnded(Timestamp),
}

/// Each record that drops something which can no longer be repeated, undone or counted.
fn forgettable<'a>(
    ledger: &'a LedgerPartition,
    inputs: &'a Inputs,
    undone: &'a HashSet<EscalationId>,
) -> impl Iterator<Item = (Lapse, LedgerRecord<&'static LedgerEntry>)> + 'a {
    let (now, fresh_from) = (inputs.now, inputs.fresh_from());
    // The partition's next owner may have a clock that is behind ours.
    let ended_everywhere = now.minus(CLOCK_SKEW);
    let lapse = move |requested_at, call_ends_at| match call_ends_at {
        Some(end) if end <= ended_everywhere => Some(Lapse::CallEnded(requested_at)),
        _ => (requested_at < fresh_from).then_some(Lapse::Stale(requested_at)),
    };
    let counted_from = now.minus(inputs.rules.budgets().map(|budget| budget.per()).max().unwrap_or_default());
    let is_counted = move |it: &Summary| match it.call_ends_at {
        // Calls are too many to keep for a budget that is about something else.
        Some(_) => ledger.is_counting() || it.counted_until > now,
        None => !it.is_denial && it.decided_at > counted_from,
    };
    let entries = ledger.summaries().filter_map(move |(id, it)| {
        let lapse = lapse(it.requested_at, it.call_ends_at)?;
        let is_over = it.live_until <= now && !is_counted(it) && !undone.contains(&id);
        is_over.then_some((lapse, LedgerRecord::ForgetEntry(id)))
    });
    let claims = ledger.claims().filter_map(move |(id, claim)| {
        Some((lapse(claim.requested_at, claim.call_ends_at)?, LedgerRecord::ForgetClaim(id)))
    });
    entries.chain(claims)
}
