//! Each call that the gate allowed, held against the grants that it names.

use std::collections::HashMap;
use std::time::Duration;

use precedent::authority::CLOCK_SKEW;
use precedent::contract::{Capability, CapabilityGrant, GrantUse, Instruction, Timestamp, UseOutcome, UsedQuestion};
use precedent::engine::Span;

use super::flaw::{FlawKind, Flaws};
use crate::apps::audit::calls::{Call, Calls};
use crate::apps::audit::cuts::Cut;
use crate::apps::audit::found::Log;
use crate::apps::audit::key::DecisionKey;
use crate::infra::fault::Fault;
use crate::infra::files::Spool;

/// The gate judges by what it has read a moment before, and a revocation is dated a moment before it can be read.
const IN_FLIGHT: Duration = Duration::from_secs(60);
/// No request of the gate's lasts longer, so the grant of a use was issued within this time before it.
const LONGEST_REQUEST: Duration = Duration::from_secs(24 * 3600);

/// Every grant, in a scratch file, and what has become of it.
pub(super) struct SpendableGrants {
    spool: Spool,
    by_key: HashMap<DecisionKey, Spendable>,
}

#[derive(Default)]
struct Spendable {
    issue: Option<Span>,
    revoked_at: Option<Timestamp>,
    uses: u64,
}

type Objection = (FlawKind, String);

impl SpendableGrants {
    pub fn new() -> Result<Self, Fault> {
        Ok(Self { spool: Spool::new()?, by_key: HashMap::new() })
    }

    pub fn apply(&mut self, instruction: &Instruction) -> Result<(), Fault> {
        match instruction {
            Instruction::Issue { grant } => {
                let span = self.spool.put(grant)?;
                self.by_key.entry(DecisionKey::of(&grant.id)).or_default().issue.get_or_insert(span);
            }
            Instruction::Revoke { grant_id, undoing } => {
                self.by_key.entry(DecisionKey::of(grant_id)).or_default().revoked_at.get_or_insert(undoing.at);
            }
            Instruction::Reopen { .. } => {}
        }
        Ok(())
    }

    /// Adds the faults, once every command has been applied. Returns how many allowed calls it has checked.
    pub fn conclude(
        mut self,
        calls: Calls,
        cuts: &[Cut],
        since: Option<Timestamp>,
        flaws: &mut Flaws,
    ) -> Result<u64, Fault> {
        let mut checked = 0;
        calls.visit(|call| {
            // A use from before `since` still counts towards its grant's limit.
            let mut objections = self.spend(&call)?;
            if Some(call.seen_at) < since {
                return Ok(());
            }
            if call.conflicts {
                objections
                    .push((FlawKind::ConflictingRecords, "Another record has the same id and other contents.".into()));
            }
            objections.extend(call.false_retry.map(|why| (FlawKind::FalseRetry, why.to_owned())));
            if call.record.outcome == UseOutcome::Allowed {
                checked += 1;
                let issued_from = Some(call.record.at.minus(LONGEST_REQUEST));
                let may_be_erased = cuts.iter().any(|cut| cut.log == Log::Commands && cut.may_hide(issued_from));
                for question in &call.record.questions {
                    match self.against(call.record, question)? {
                        Some((FlawKind::UseWithoutGrant, _)) if may_be_erased && question.grant_id.is_some() => {
                            flaws.unverifiable += 1;
                        }
                        objection => objections.extend(objection),
                    }
                }
            }
            for (kind, detail) in objections {
                flaws.found.push(kind.at(Log::Uses, call.position, call.record.id.clone(), detail));
            }
            Ok(())
        })?;
        Ok(checked)
    }

    /// Counts the call's uses, and objects to each that its grant had no room for.
    fn spend(&mut self, call: &Call) -> Result<Vec<Objection>, Fault> {
        let mut objections = Vec::new();
        for &id in &call.spends {
            let Some(spendable) = self.by_key.get_mut(&DecisionKey::of(id)) else { continue };
            spendable.uses += 1;
            let uses = spendable.uses;
            if uses > 1
                && let Some((grant, _)) = self.get(id)?
                && let Some(most) = grant.constraints.max_uses.filter(|most| uses > most.get())
            {
                objections
                    .push((FlawKind::UseTooMany, format!("It is use {uses} of {id}, which allows {}.", most.get())));
            }
        }
        Ok(objections)
    }

    fn against(&self, record: &GrantUse, question: &UsedQuestion) -> Result<Option<Objection>, Fault> {
        let Some(id) = &question.grant_id else {
            return Ok(Some((FlawKind::UseWithoutGrant, format!("It names no grant for {}.", question.capabilities))));
        };
        Ok(match self.get(id)? {
            None => Some((FlawKind::UseWithoutGrant, format!("No command issued {id}."))),
            Some((grant, revoked_at)) => {
                against_terms(record, question, &grant).or_else(|| against_time(record.at, &grant, revoked_at))
            }
        })
    }

    /// A grant, and when it was revoked.
    fn get(&self, id: &str) -> Result<Option<(CapabilityGrant, Option<Timestamp>)>, Fault> {
        let Some(&Spendable { issue: Some(span), revoked_at, .. }) = self.by_key.get(&DecisionKey::of(id)) else {
            return Ok(None);
        };
        let grant: CapabilityGrant = self.spool.get(span)?;
        Ok((grant.id == id).then_some((grant, revoked_at)))
    }
}

fn against_terms(record: &GrantUse, question: &UsedQuestion, grant: &CapabilityGrant) -> Option<Objection> {
    let CapabilityGrant { id, namespace_id, issuer, subject, capabilities, .. } = grant;
    let purpose = &grant.metadata.basis.purpose;
    if (&record.namespace_id, &record.owner, &record.requester) != (namespace_id, issuer, subject) {
        return Some((
            FlawKind::UseDiffersFromGrant,
            format!("{id} is for {subject}, from {issuer}, in {namespace_id}."),
        ));
    }
    if record.purpose != *purpose || !grant.constraints.serves(&record.purpose) {
        return Some((FlawKind::UseDiffersFromGrant, format!("{id} is not for the purpose \"{}\".", record.purpose)));
    }
    if !Capability::all_within(&question.capabilities, capabilities, issuer) {
        let detail = format!("It was allowed {}, and {id} gives {capabilities}.", question.capabilities);
        return Some((FlawKind::UseWiderThanGrant, detail));
    }
    None
}

fn against_time(at: Timestamp, grant: &CapabilityGrant, revoked_at: Option<Timestamp>) -> Option<Objection> {
    let (id, window) = (&grant.id, grant.constraints.window);
    let start = window.not_before().map_or(grant.issued_at, |start| start.max(grant.issued_at));
    let is_well_past = |end: &Timestamp| at > end.plus(CLOCK_SKEW + IN_FLIGHT);
    if at < start.minus(CLOCK_SKEW) {
        return Some((FlawKind::UseBeforeStart, format!("It was at {at}, and {id} began at {start}.")));
    }
    if let Some(end) = revoked_at.filter(is_well_past) {
        return Some((FlawKind::UseAfterRevocation, format!("It was at {at}, and {id} was revoked at {end}.")));
    }
    let end = window.expires_at().filter(is_well_past)?;
    Some((FlawKind::UseAfterExpiry, format!("It was at {at}, and {id} expired at {end}.")))
}
