//! Who had access: each grant, joined with its audit event, its revocation and its uses.

mod filter;
mod life;
mod usage;

use std::collections::{BTreeSet, HashMap};

pub use filter::AccessFilter;
pub use life::GrantLife;
use precedent::contract::{AuditEvent, Id, Instruction, Invalid, Timestamp, Undoing};
use precedent::engine::Span;
use usage::{Usages, was_asked_for_by_the_gate};

use super::archive::{Archive, read_together};
use super::cuts::Cut;
use super::found::{Found, Log};
use super::key::{DecisionKey, has_borrowed_id};
use super::origin::{Backing, DecisionOrigin};
use crate::infra::fault::Fault;
use crate::infra::files::Spool;

/// The grants that a filter may keep. Memory holds only where each is in a scratch file.
pub struct AccessHistory<'a> {
    filter: &'a AccessFilter,
    issues: Gathered,
    events: Gathered,
    /// Each grant's first revocation, in the spool of the issues.
    revocations: HashMap<DecisionKey, Span>,
    usages: Usages,
    pub cuts: Vec<Cut>,
}

struct Gathered {
    spool: Spool,
    items: Vec<SpooledGrant>,
    /// The resource namespaces of all grants, kept or not.
    namespaces: BTreeSet<Id>,
    /// Whether the gate asked for any of them.
    has_a_gate: bool,
    unreadable: u64,
    first_unreadable: Option<String>,
}

struct SpooledGrant {
    /// Of the record's own id, by which a host skips a repeat.
    record: DecisionKey,
    grant: DecisionKey,
    decided_at: Timestamp,
    span: Span,
}

impl<'a> AccessHistory<'a> {
    pub fn read(archive: &Archive, filter: &'a AccessFilter) -> Result<Self, Fault> {
        let (mut command_log, mut event_log) = (archive.open(Log::Commands)?, archive.open(Log::Audit)?);
        let (mut issues, mut events, mut revocations) = (Gathered::new()?, Gathered::new()?, HashMap::new());
        let commands_are_cut = command_log.extent.is_cut();
        let mut command = |found: Found| {
            let command = found.command();
            // A host may have skipped such a revocation, so it is not taken to have ended anything.
            let is_doubtful = command.as_ref().is_ok_and(has_borrowed_id);
            match command.map(|command| (command.id, command.instruction)) {
                Err(invalid) => issues.cannot_read(Log::Commands, &found, &invalid),
                Ok((id, Instruction::Issue { grant })) => {
                    let grant = DecisionOrigin::from(grant);
                    issues.note(&grant);
                    if filter.may_keep(&grant) {
                        let span = issues.spool.put(&grant)?;
                        issues.items.push(SpooledGrant::new(&id, &grant, span));
                    }
                }
                Ok((_, Instruction::Revoke { grant_id, undoing })) if !is_doubtful => {
                    let revoked = issues.spool.put(&undoing)?;
                    revocations.entry(DecisionKey::of(&grant_id)).or_insert(revoked);
                }
                Ok(_) => {}
            }
            Ok(())
        };
        let mut event = |found: Found| {
            let event = found.parse::<AuditEvent>().map(|event| (event.id.clone(), DecisionOrigin::from(event)));
            match event.inspect(|(_, grant)| events.note(grant)) {
                Err(invalid) => events.cannot_read(Log::Audit, &found, &invalid),
                Ok((_, grant)) if !filter.may_keep(&grant) => {}
                Ok((id, grant)) => {
                    let DecisionOrigin { answers, policy_digest, trace_id, .. } = &grant;
                    // The whole is needed only where the event may be all that is left of a grant.
                    let span = match commands_are_cut {
                        true => events.spool.put(&grant)?,
                        false => events.spool.put(&Backing {
                            answers: answers.clone(),
                            policy_digest: *policy_digest,
                            trace_id: trace_id.clone(),
                        })?,
                    };
                    events.items.push(SpooledGrant::new(&id, &grant, span));
                }
            }
            Ok(())
        };
        read_together(&mut [(&mut command_log, &mut command), (&mut event_log, &mut event)])?;
        issues.tidy();
        events.tidy();
        let usages = Usages::read(archive, |grant| issues.of_grant(grant).or(events.of_grant(grant)).is_some())?;
        let cuts = command_log.cuts().chain(event_log.cuts()).chain(usages.cuts.clone()).collect();
        Ok(Self { filter, issues, events, revocations, usages, cuts })
    }

    /// For each log with records that could not be read, a sentence that says so.
    pub fn unreadable(&self) -> impl Iterator<Item = String> {
        let sentences = [&self.issues, &self.events].into_iter().filter_map(|it| {
            Some(format!(
                "Records that can't be read: {}. The first is in {}",
                it.unreadable,
                it.first_unreadable.as_ref()?
            ))
        });
        sentences.chain(self.usages.gap(self.issues.has_a_gate || self.events.has_a_gate))
    }

    /// Every resource namespace in which anything was granted, whatever the filter.
    pub fn namespaces(&self) -> BTreeSet<&Id> {
        self.issues.namespaces.union(&self.events.namespaces).collect()
    }

    /// The grants, oldest first.
    pub fn lives(&self, now: Timestamp) -> impl Iterator<Item = Result<GrantLife, Fault>> {
        let is_cut_away = |event: &&SpooledGrant| {
            self.cuts.iter().any(|cut| cut.log == Log::Commands && cut.may_hide(Some(event.decided_at)))
                && self.issues.of_grant(event.grant).is_none()
        };
        let issued = self.issues.items.iter().map(|issue| (issue, true));
        let mut grants: Vec<_> =
            issued.chain(self.events.items.iter().filter(is_cut_away).map(|it| (it, false))).collect();
        grants.sort_unstable_by_key(|(it, _)| (it.decided_at, it.record));
        let lives = grants.into_iter().map(move |(spooled, has_its_issue)| self.life(spooled, has_its_issue, now));
        lives.filter(|life| life.as_ref().map_or(true, |life| self.filter.keeps(life)))
    }

    fn life(&self, spooled: &SpooledGrant, has_its_issue: bool, now: Timestamp) -> Result<GrantLife, Fault> {
        let mut grant: DecisionOrigin =
            if has_its_issue { &self.issues } else { &self.events }.spool.get(spooled.span)?;
        if let Some(event) = self.events.of_grant(spooled.grant) {
            let Backing { answers, policy_digest, trace_id } = self.events.spool.get(event.span)?;
            grant = DecisionOrigin { answers, policy_digest, trace_id, ..grant };
        }
        let revocation = self.revocations.get(&spooled.grant).map(|&span| self.issues.spool.get::<Undoing>(span));
        let uses = self.usages.of(spooled.grant, &grant);
        Ok(GrantLife::new(grant, revocation.transpose()?, uses, has_its_issue, now))
    }
}

impl SpooledGrant {
    fn new(record_id: &str, grant: &DecisionOrigin, span: Span) -> Self {
        let grant_key = DecisionKey::of(grant.grant_id.as_deref().unwrap_or(record_id));
        Self { record: DecisionKey::of(record_id), grant: grant_key, decided_at: grant.decided_at, span }
    }
}

impl Gathered {
    fn new() -> Result<Self, Fault> {
        Ok(Self {
            spool: Spool::new()?,
            items: Vec::new(),
            namespaces: BTreeSet::new(),
            has_a_gate: false,
            unreadable: 0,
            first_unreadable: None,
        })
    }

    fn note(&mut self, grant: &DecisionOrigin) {
        self.has_a_gate |= was_asked_for_by_the_gate(grant);
        let capabilities = grant.granted.iter().flat_map(|granted| granted.capabilities.iter());
        self.namespaces.extend(capabilities.map(|it| it.resource.namespace.clone()));
    }

    fn cannot_read(&mut self, log: Log, found: &Found, invalid: &Invalid) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert_with(|| format!("{log} at {}: {invalid}", found.position));
    }

    /// Sorts by grant, and keeps the first of the records that share an id.
    fn tidy(&mut self) {
        self.items.sort_unstable_by_key(|it| (it.grant, it.record, it.span.start));
        self.items.dedup_by_key(|it| (it.grant, it.record));
    }

    fn of_grant(&self, grant: DecisionKey) -> Option<&SpooledGrant> {
        self.items.get(self.items.partition_point(|it| it.grant < grant)).filter(|it| it.grant == grant)
    }
}
