//! Moves the decisions of ledger format 1 to where format 2 keeps them.
//!
//! Each step is acknowledged before the next begins, and a decision leaves its old place last. So a run that is
//! killed has lost nothing, and the next one does what is left.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use precedent::authority::MissingAnswers;
use precedent::contract::{Address, EscalationId, LedgerEntry, LedgerFormat, from_json};
use precedent::engine::{Claim, ClaimKey, ControlRecord, Layout, LedgerRecord, Progress, parties_home};
use precedent::evidence::{Answers, Evidence};
use serde::Deserialize;
use uuid::Uuid;

use crate::infra::config::Config;
use crate::infra::kafka::{Connection, Follower, Probe, Writer};
use crate::infra::record::Record;
use crate::infra::store::{check_control_readable, decode_ledger, publish_control, read_control, read_resolved};

/// What is still in format 1.
#[derive(Default)]
struct OldLedger {
    /// By partition and id.
    decisions: BTreeMap<(i32, EscalationId), OldDecision>,
    progress: BTreeMap<i32, Progress>,
}

struct OldDecision {
    entry: LedgerEntry,
    /// The resolved topic in which its answers were last seen.
    resolved_topic_id: Option<Uuid>,
}

/// Returns how many decisions it moved, or `None` if the topics needed nothing.
pub fn migrate(config: &Config) -> Result<Option<usize>> {
    let (connection, topics) = (config.connection()?, &config.topics);
    let control = read_control(&connection, &topics.control)?;
    check_control_readable(&control)?;
    let layout = control.layout();
    if !layout.is_some_and(Layout::needs_migration)
        && OldLedger::read(&connection, &topics.ledger)?.decisions.is_empty()
    {
        return Ok(None);
    }

    // An instance is the only writer of its ledger partitions, and would not see what is written here.
    let (probe, group) = (Probe::new(&connection)?, layout.map_or(config.group.as_str(), |layout| &layout.group));
    ensure!(!probe.group_has_members(group)?, "the group {group} still has members; stop its instances first");
    let record_layout = |inherits| {
        let Some(layout) = layout else { return Ok(()) };
        let claim_key = layout.claim_key.or_else(|| Some(ClaimKey(Uuid::new_v4().into_bytes())));
        publish_control(
            &connection,
            &topics.control,
            &ControlRecord::Layout(Layout { claim_key, inherits, ..layout.clone() }),
        )
    };
    // No earlier release reads this record, so none can start on a ledger that is half moved.
    record_layout(true)?;

    let old = OldLedger::read(&connection, &topics.ledger)?;
    if !old.decisions.is_empty() {
        let partitions = old.progress.values().find_map(|progress| progress.partitions);
        let partitions = layout.map(|layout| layout.partitions).or(partitions);
        let partitions =
            partitions.context("neither the control topic nor the ledger says how the ledger is laid out")?;
        let answers = read_resolved(&connection, &topics.resolved, &config.codec()?)?;
        let [resolved] = probe.describe([&topics.resolved])?;
        let writer = Writer::new(&connection)?;
        for step in [old.losses(&answers, resolved.id), old.arrivals(&answers, partitions), old.departures(partitions)]
        {
            for (partition, record) in step {
                let (key, value) = record.encode(partition);
                writer.send(&topics.ledger, Some(partition), &Record::new(key, value))?;
            }
            writer.flush()?;
        }
    }
    record_layout(false)?;
    Ok(Some(old.decisions.len()))
}

impl OldLedger {
    fn read(connection: &Connection, topic: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct OnlyInFormat1 {
            resolved_topic_id: Option<Uuid>,
        }
        let mut old = Self::default();
        Follower::read_all(connection, topic, |record| {
            match decode_ledger(record)? {
                Some(LedgerRecord::Entry(entry)) if entry.version == LedgerFormat::V1 => {
                    let rest = from_json::<OnlyInFormat1>(record.value.as_deref().unwrap_or_default());
                    let resolved_topic_id = rest.ok().and_then(|rest| rest.resolved_topic_id);
                    old.decisions
                        .insert((record.partition, entry.id), OldDecision { entry: *entry, resolved_topic_id });
                }
                Some(LedgerRecord::Entry(entry)) => _ = old.decisions.remove(&(record.partition, entry.id)),
                Some(LedgerRecord::ForgetEntry(id)) => _ = old.decisions.remove(&(record.partition, id)),
                Some(LedgerRecord::Progress(progress)) => _ = old.progress.insert(record.partition, *progress),
                Some(LedgerRecord::Claim(..) | LedgerRecord::ForgetClaim(_)) | None => {}
            }
            Ok(())
        })?;
        Ok(old)
    }

    /// A mass deletion that no operator has confirmed must go on waiting, wherever its decisions now go.
    fn losses(&self, answers: &Answers, resolved_topic_id: Uuid) -> Vec<(i32, LedgerRecord)> {
        let has_lost_its_topic = |OldDecision { entry, resolved_topic_id: then }: &OldDecision| {
            let is_gone = |id| Evidence::new(answers, None).standing(&entry.namespace_id, id).answer().is_none();
            then.is_some_and(|then| then != resolved_topic_id && !then.is_nil() && !resolved_topic_id.is_nil())
                && entry.revoked.is_none()
                && entry.cited_request_ids().iter().any(|id| is_gone(id))
        };
        let is_waiting = self.progress.values().any(|progress| progress.awaiting_confirmation > 0);
        if !is_waiting && !self.decisions.values().any(has_lost_its_topic) {
            return Vec::new();
        }
        let mark = |(&partition, progress): (&i32, &Progress)| {
            let count = progress.missing.as_ref().map_or(0, |missing| missing.count);
            let missing = Some(MissingAnswers { owners: None, count });
            (
                partition,
                LedgerRecord::Progress(Box::new(Progress { version: LedgerFormat::V2, missing, ..progress.clone() })),
            )
        };
        self.progress.iter().map(mark).collect()
    }

    /// Each decision at its parties' home, and a claim in its old place if that is another partition.
    fn arrivals(&self, answers: &Answers, partitions: i32) -> Vec<(i32, LedgerRecord)> {
        let mut records = Vec::new();
        for (&(old_home, id), OldDecision { entry, .. }) in &self.decisions {
            let (version, parties) = (LedgerFormat::V2, entry.parties().id());
            let home = parties_home(parties, partitions);
            let moved = LedgerEntry { version, deciders: deciders_of(entry, answers), ..entry.clone() };
            records.push((home, LedgerRecord::Entry(Box::new(moved))));
            if home != old_home {
                let claim = Claim::new(parties, entry.basis.requested_at, None);
                records.push((old_home, LedgerRecord::Claim(id, claim)));
            }
        }
        records
    }

    fn departures(&self, partitions: i32) -> Vec<(i32, LedgerRecord)> {
        let moved = self
            .decisions
            .iter()
            .filter(|((old_home, _), it)| parties_home(it.entry.parties().id(), partitions) != *old_home);
        moved.map(|(&(old_home, id), _)| (old_home, LedgerRecord::ForgetEntry(id))).collect()
    }
}

/// Format 1 did not say who gave the cited answers, and suspending one of them must find the grant.
fn deciders_of(entry: &LedgerEntry, answers: &Answers) -> Vec<Address> {
    let evidence = Evidence::new(answers, None);
    let decider = |id| evidence.standing(&entry.namespace_id, id).answer()?.decided_by.clone();
    let deciders: BTreeSet<_> =
        entry.cited_request_ids().iter().map(|id| decider(id).unwrap_or(entry.owner.clone())).collect();
    if deciders.iter().eq([&entry.owner]) { Vec::new() } else { deciders.into_iter().collect() }
}
