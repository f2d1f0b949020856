//! Reconciles commands, audit events, the ledger and the uses. This file reads them, and [`reconcile`] has the rules.

mod differences;
mod facts;
mod flaw;
mod humans;
mod live;
mod reconcile;
mod uses;

use std::hash::RandomState;

use facts::{Facts, Says};
use flaw::{Flaw, FlawKind, Flaws};
use humans::HumanGrants;
pub use live::LiveGrants;
use precedent::contract::{Invalid, Timestamp};
use precedent::engine::LedgerRecord;
use reconcile::{DecisionRecords, Horizon};
use serde::Serialize;
use uses::SpendableGrants;

use super::archive::{Archive, Visitor, read_together};
use super::calls::{Calls, issues_to_the_gate};
use super::cuts::Cut;
use super::found::{Found, Log};
use super::key::{DecisionKey, has_borrowed_id};
use crate::infra::fault::Fault;
use crate::infra::store::MARK_KEY;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reconciliation {
    pub result: Soundness,
    pub checked: Checked,
    pub unverifiable: u64,
    /// The gate has asked for grants, and there were no uses to read.
    pub misses_uses: bool,
    pub cuts: Vec<Cut>,
    pub faults: Vec<Flaw>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Soundness {
    Passed,
    Failed,
    /// No fault is in what is left, but some of what was asked about is gone.
    Incomplete,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub grants: u64,
    pub denials: u64,
    pub revocations: u64,
    pub reopenings: u64,
    /// The calls that the gate allowed. `None` if there was no such log to read.
    pub uses: Option<u64>,
    /// Files have no ledger.
    pub ledger: bool,
    /// In the host's list, the grants that came from the service.
    pub live_grants: Option<u64>,
    /// And those that did not, which are not judged.
    pub hosts_own_grants: Option<u64>,
}

/// Checks every decision or use that has a record from `since` on, and every grant in `live`.
pub fn verify(
    archive: &Archive,
    mut live: Option<LiveGrants>,
    since: Option<Timestamp>,
    now: Timestamp,
) -> Result<Reconciliation, Fault> {
    let end = archive.saved_at().unwrap_or(now);
    if since > Some(end) {
        return Err(Fault::Stop(format!(
            "--since is after {end}, where the history ends, so there is nothing to check"
        )));
    }
    let hasher = RandomState::new();
    let [mut commands, mut events, mut entries, mut uses] = [Log::Commands, Log::Audit, Log::Ledger, Log::Uses]
        .map(|log| Digested { log, facts: Facts::new(&hasher), flaws: Vec::new(), since });
    // A grant comes before its use, so reading the uses first misses no grant.
    let (mut use_log, mut calls) = (archive.open_uses()?, Calls::new()?);
    if let Some(log) = &mut use_log {
        log.read(&mut |found| match uses.readable(&found, found.grant_use()) {
            Some(record) => calls.add(&found, record),
            None => Ok(()),
        })?;
    }
    let (has_uses, has_calls) = (use_log.is_some(), !calls.is_empty());
    let (mut spendable, mut misses_uses) = (SpendableGrants::new()?, false);
    let (mut humans, mut forgotten_until) = (HumanGrants::default(), None);
    let mut calls_forgotten_until = None;
    let mut command = |found: Found| {
        if let Some(command) = commands.readable(&found, found.command()) {
            commands.facts.add_command(&found, &command);
            misses_uses |= !has_uses && issues_to_the_gate(&command);
            if has_calls {
                spendable.apply(&command.instruction)?;
            }
            if let Some(live) = &mut live {
                live.apply(&command.instruction, now);
            }
            if commands.is_asked_about(&found) {
                if has_borrowed_id(&command) {
                    let detail = "This id belongs to a command of another type, so a host applies only one of them.";
                    commands.flaws.push(FlawKind::ConflictingRecords.at(
                        Log::Commands,
                        found.position,
                        command.id,
                        detail,
                    ));
                }
                humans.apply(command.instruction, found.position);
            }
        }
        Ok(())
    };
    let mut event = |found: Found| {
        if let Some(event) = events.readable(&found, found.parse()) {
            events.facts.add_event(&found, &event);
        }
        Ok(())
    };
    let mut entry = |found: Found| {
        if found.key == Some(MARK_KEY.as_bytes()) {
            return Ok(());
        }
        let decode =
            |json: &[u8]| LedgerRecord::decode(found.key.unwrap_or_default(), (!json.is_empty()).then_some(json));
        match entries.readable(&found, found.json.clone().and_then(decode)) {
            Some(LedgerRecord::Entry(entry)) => entries.facts.add_entry(&found, &entry),
            Some(LedgerRecord::ForgetEntry(id)) => {
                entries.facts.add(&found, DecisionKey::of(&id.to_string()), Timestamp::MIN, Says::Forgotten);
            }
            Some(LedgerRecord::Progress(progress)) => {
                forgotten_until = progress.forgotten_until.max(forgotten_until);
                calls_forgotten_until = progress.calls_forgotten_until.max(calls_forgotten_until);
            }
            _ => {}
        }
        Ok(())
    };
    let (mut command_log, mut event_log) = (archive.open(Log::Commands)?, archive.open(Log::Audit)?);
    let mut ledger = matches!(archive, Archive::Topics(_)).then(|| archive.open(Log::Ledger)).transpose()?;
    let mut logs: Vec<(_, Visitor)> = vec![(&mut command_log, &mut command), (&mut event_log, &mut event)];
    logs.extend(ledger.as_mut().map(|ledger| (ledger, &mut entry as Visitor)));
    read_together(&mut logs)?;

    let cuts: Vec<_> = [&command_log, &event_log].into_iter().chain(&use_log).flat_map(|log| log.cuts()).collect();
    let holds_nothing = |log: &Digested| log.flaws.is_empty() && log.facts.heaps.iter().all(Vec::is_empty);
    if matches!(archive, Archive::Folder(_, None)) && holds_nothing(&commands) && holds_nothing(&events) && !has_calls {
        return Err(Fault::Stop("the files hold no record, so there is nothing to check".into()));
    }
    let horizon = Horizon { cuts: &cuts, has_ledger: ledger.is_some(), forgotten_until, calls_forgotten_until, now };
    let (mut checked, mut flaws) = reconcile_all(archive, [commands, events, entries], &horizon, since)?;
    flaws.found.append(&mut uses.flaws);
    checked.uses = has_uses.then(|| spendable.conclude(calls, &cuts, since, &mut flaws)).transpose()?;
    if !humans.is_empty() {
        // An answer comes before its grant, so reading them last misses none.
        let mut answers = archive.open(Log::Resolved)?;
        answers.read(&mut |found| {
            if let Ok(answer) = found.parse() {
                humans.offer(&answer);
            }
            Ok(())
        })?;
        humans.conclude(answers.has_gaps || answers.extent.is_cut(), now, &mut flaws);
    }
    (checked.live_grants, checked.hosts_own_grants) = live.map(|live| live.conclude(&cuts, &mut flaws)).unzip();

    let Flaws { found: mut faults, unverifiable } = flaws;
    faults.sort_unstable();
    let knows_no_live_grant = checked.live_grants == Some(0) && checked.hosts_own_grants > Some(0);
    let result = match faults.is_empty() {
        false => Soundness::Failed,
        true if unverifiable > 0
            || misses_uses
            || knows_no_live_grant
            || cuts.iter().any(|cut| cut.may_hide(since)) =>
        {
            Soundness::Incomplete
        }
        true => Soundness::Passed,
    };
    Ok(Reconciliation { result, checked, unverifiable, misses_uses, cuts, faults })
}

/// What is kept of one log.
struct Digested<'a> {
    log: Log,
    facts: Facts<'a>,
    /// The faults that show in one record alone.
    flaws: Vec<Flaw>,
    since: Option<Timestamp>,
}

impl Digested<'_> {
    fn readable<T>(&mut self, found: &Found, read: Result<T, Invalid>) -> Option<T> {
        if let Some(invalid) = read.as_ref().err().filter(|_| self.is_asked_about(found)) {
            let (position, detail) = (found.position, invalid.to_string().into());
            self.flaws.push(Flaw { kind: FlawKind::Unreadable, id: None, log: Some(self.log), position, detail });
        }
        read.ok()
    }

    fn is_asked_about(&self, found: &Found) -> bool {
        found.written_at.is_none_or(|at| Some(at) >= self.since)
    }
}

fn reconcile_all(
    archive: &Archive,
    mut logs: [Digested; 3],
    horizon: &Horizon,
    since: Option<Timestamp>,
) -> Result<(Checked, Flaws), Fault> {
    let mut checked = Checked { ledger: horizon.has_ledger, ..Checked::default() };
    let mut flaws = Flaws { found: logs.iter_mut().flat_map(|log| log.flaws.drain(..)).collect(), unverifiable: 0 };
    let mut differing = Vec::new();
    while let Some(heaps) = logs.iter_mut().map(|log| log.facts.heaps.pop()).collect::<Option<Vec<_>>>() {
        let mut facts = heaps.concat();
        facts.sort_by_key(|fact| fact.key);
        for facts in facts.chunk_by(|a, b| a.key == b.key).filter(|it| it.iter().any(|fact| Some(fact.at) >= since)) {
            let records = DecisionRecords::new(facts, horizon);
            checked.grants += u64::from(records.issue.is_some() || records.event_allows());
            checked.denials += u64::from(records.event.is_some() && !records.event_allows());
            checked.revocations += u64::from(records.revoke.is_some());
            checked.reopenings += u64::from(records.reopen.is_some());
            let found = records.reconcile();
            flaws.unverifiable += u64::from(found.is_unverifiable);
            for (kind, fact, detail) in found.flaws {
                let odd_id = logs
                    .iter()
                    .find(|it| it.log == fact.says.log())
                    .and_then(|it| it.facts.odd_ids.get(&fact.position))
                    .cloned();
                let id = odd_id.unwrap_or_else(|| fact.key.id(fact.says.id_prefix()));
                let flaw = kind.at(fact.says.log(), fact.position, id, detail);
                match records.event.filter(|_| kind == FlawKind::GrantDiffersFromEvent) {
                    Some(event) => differing.push((flaw, event.position)),
                    None => flaws.found.push(flaw),
                }
            }
        }
    }
    flaws.found.extend(differences::describe(archive, differing)?);
    Ok((checked, flaws))
}
