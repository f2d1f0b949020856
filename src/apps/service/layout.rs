//! Agreeing with every other instance on which ledger is in use, and who may write it.

use precedent::engine::{ClaimKey, ControlRecord, ControlState, Layout, LedgerPartition};
use uuid::Uuid;

use super::freshness::Sources;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Topics, old_broker_risk};
use crate::infra::store::{MIGRATION_NEEDED, check_control_readable, mark_ledger, publish_control};

/// A layout in the current format.
#[derive(Clone)]
pub(super) struct Agreed {
    layout: Layout,
    pub claim_key: ClaimKey,
}

impl std::ops::Deref for Agreed {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

/// Where this instance stands with the layout in the control topic.
#[derive(Default)]
pub(super) enum Agreement {
    #[default]
    NotYet,
    /// The layout has named this other group.
    Excluded(String),
    Reached(Agreed),
}

impl Agreement {
    /// The layout to work under. If the control topic lacks it, it is written first.
    pub fn reach(&mut self, sources: &Sources, connection: &Connection, topics: &Topics) -> Result<Agreed, Fault> {
        if sources.control.has_unreadable_layout() {
            check_control_readable(&sources.control)?;
        }
        if sources.control.layout().is_some_and(Layout::needs_migration) {
            return Err(Stall::Ledger.because(MIGRATION_NEEDED));
        }
        let layout = match (&*self, sources.control.layout()) {
            // Instances that start together may each record a claim key. The last one counts.
            (Self::Reached(agreed), Some(recorded)) if is_same_ledger(agreed, recorded) => recorded,
            (Self::Reached(_), Some(Layout { group, partitions, .. })) => {
                return Err(Fault::Stop(format!(
                    "the ledger is now the group {group}'s, over {partitions} partitions"
                )));
            }
            (Self::Reached(agreed), None) => return Err(record(agreed.layout.clone(), connection, topics)),
            // That group records its layout again if it is running, and we must not get there first.
            (Self::Excluded(group), None) => return Err(excluded_by(group, connection)),
            (Self::NotYet, None) => return Err(record(first_layout(sources, connection, topics)?, connection, topics)),
            (_, Some(recorded)) if recorded.group != connection.group() => {
                *self = Self::Excluded(recorded.group.clone());
                return Err(excluded_by(&recorded.group, connection));
            }
            (_, Some(recorded)) => {
                check_cluster(recorded, sources, topics)?;
                recorded
            }
        };
        let Some(claim_key) = layout.claim_key.filter(|_| !needs_mark(layout)) else {
            return Err(record(layout.clone(), connection, topics));
        };
        let agreed = Agreed { layout: layout.clone(), claim_key };
        *self = Self::Reached(agreed.clone());
        Ok(agreed)
    }
}

fn is_same_ledger(a: &Layout, b: &Layout) -> bool {
    (a.partitions, a.ledger_topic_id, &a.group) == (b.partitions, b.ledger_topic_id, &b.group)
}

fn needs_mark(layout: &Layout) -> bool {
    layout.ledger_topic_id.is_nil() && !layout.ledger_is_marked
}

fn excluded_by(group: &str, connection: &Connection) -> Fault {
    Stall::Group.because(format!(
        "these topics belong to the group {group}, and a second would judge every proposal again by its own rules; \
         use that --group, or stop its instances and run `precedent topics change-group {}`",
        connection.group()
    ))
}

fn first_layout(sources: &Sources, connection: &Connection, topics: &Topics) -> Result<Layout, Fault> {
    let [proposals, ledger] = sources.probe.describe([&topics.proposals, &topics.ledger])?;
    Ok(Layout {
        partitions: ledger.partitions.min(proposals.partitions),
        ledger_topic_id: ledger.id,
        ledger_is_marked: false,
        group: connection.group().to_owned(),
        claim_key: Some(ClaimKey(Uuid::new_v4().into_bytes())),
        inherits: false,
    })
}

/// Stops if the topics have too few partitions for the layout, or the brokers are too old.
fn check_cluster(layout: &Layout, sources: &Sources, topics: &Topics) -> Result<(), Fault> {
    let [proposals, ledger] = sources.probe.describe([&topics.proposals, &topics.ledger])?;
    if let Some(short) = [&proposals, &ledger].into_iter().find(|topic| topic.partitions < layout.partitions) {
        return Err(Fault::Stop(format!(
            "{} has {} partitions, and the ledger is laid out over {}; add partitions to it",
            short.name, short.partitions, layout.partitions
        )));
    }
    // A broker with topic ids is new enough, whatever its settings say.
    if !ledger.id.is_nil() {
        return Ok(());
    }
    old_broker_risk(&ledger.name, &sources.probe.configuration(&ledger.name)?)
        .map_or(Ok(()), |risk| Err(Fault::Stop(risk)))
}

/// Completes a layout and writes it. Returns the wait for it to be read back, or why it could not be written.
fn record(mut layout: Layout, connection: &Connection, topics: &Topics) -> Fault {
    let write = || {
        if needs_mark(&layout) {
            mark_ledger(connection, &topics.ledger, layout.partitions)?;
            layout.ledger_is_marked = true;
        }
        publish_control(connection, &topics.control, &ControlRecord::Layout(layout))
    };
    write().err().unwrap_or_else(|| Stall::Control.because("recording the ledger's layout"))
}

/// A ledger partition notes the layout, rollbacks and suspensions that it was written under. Fails if the control topic
/// has lost them.
pub(super) fn check_remembered(ledger: &LedgerPartition, control: &ControlState, layout: &Layout) -> Result<(), Fault> {
    let progress = ledger.progress();
    if let Some(partitions) = progress.partitions.filter(|&partitions| partitions != layout.partitions) {
        return Err(Fault::Stop(format!(
            "the ledger was written over {partitions} partitions, and the control record `layout` says {}; correct that record",
            layout.partitions
        )));
    }
    if let Some(at) = progress.suspensions_done_until.filter(|&at| Some(at) > control.orders().last_suspended_at()) {
        return Err(Stall::Control.because(format!(
            "the control topic has lost the suspension of {at}, and perhaps earlier ones; run `precedent suspend` for each again"
        )));
    }
    match progress.rollbacks_done.keys().find(|matcher| !control.orders().rollbacks.contains_key(*matcher)) {
        None => Ok(()),
        Some(matcher) => Err(Stall::Control.because(format!(
            "the control topic has lost the rollback of {matcher:?}; run `precedent matchers revoke` for it again"
        ))),
    }
}
