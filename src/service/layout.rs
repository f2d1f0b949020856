//! Agreeing with every other instance on which ledger is in use, and who may write it.

use uuid::Uuid;

use super::freshness::Sources;
use crate::engine::{Book, ClaimKey, Control, ControlRecord, Layout};
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Topics};
use crate::store::{check_control_readable, publish_control};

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

/// The layout in the control topic. It is written first if it is missing, in format 1, or an idle group's.
///
/// `agreed` is what this instance has been working under.
pub(super) fn agree(
    agreed: Option<&Agreed>,
    sources: &Sources,
    connection: &Connection,
    topics: &Topics,
) -> Result<Agreed, Fault> {
    let record = |layout: Layout| {
        let claim_key = layout.claim_key.or_else(|| Some(ClaimKey(Uuid::new_v4().into_bytes())));
        publish_control(connection, &topics.control, &ControlRecord::Layout(Layout { claim_key, ..layout }))?;
        Err(Stall::Control.because("recording the ledger's layout"))
    };
    let adopt = |layout: &Layout| match layout.claim_key {
        Some(claim_key) => Ok(Agreed { layout: layout.clone(), claim_key }),
        None => record(Layout { inherits: true, ..layout.clone() }),
    };
    if sources.control.has_unreadable_layout() {
        check_control_readable(&sources.control)?;
    }
    // Instances that start together may each record a claim key. The last one counts.
    let is_same = |a: &Layout, b: &Layout| {
        (a.partitions, a.ledger_topic_id) == (b.partitions, b.ledger_topic_id) && a.group == b.group
    };
    let recorded = match (agreed, sources.control.layout()) {
        (Some(agreed), Some(recorded)) if is_same(agreed, recorded) => return adopt(recorded),
        (Some(_), Some(Layout { group, partitions, .. })) => {
            return Err(Fault::Stop(format!("the ledger is now the group {group}'s, over {partitions} partitions")));
        }
        (Some(agreed), None) => return record(agreed.layout.clone()),
        (None, recorded) => recorded,
    };

    let [proposals, ledger] = sources.probe.describe([&topics.proposals, &topics.ledger])?;
    let group = connection.group().to_owned();
    let Some(recorded) = recorded else {
        let [ends] = sources.probe.ends([&ledger])?;
        let (partitions, inherits) = (ledger.partitions.min(proposals.partitions), ends.values().any(|&end| end > 0));
        return record(Layout { partitions, ledger_topic_id: ledger.id, group, claim_key: None, inherits });
    };
    if let Some(short) = [&proposals, &ledger].into_iter().find(|topic| topic.partitions < recorded.partitions) {
        return Err(Fault::Stop(format!(
            "{} has {} partitions, and the ledger is laid out over {}; add partitions to it",
            short.name, short.partitions, recorded.partitions
        )));
    }
    if recorded.group == group {
        return adopt(recorded);
    }
    if sources.probe.group_has_members(&recorded.group)? {
        return Err(Stall::Group.because(format!(
            "the group {} is deciding on these topics, and a second would double every decision; use that --group, or stop it",
            recorded.group
        )));
    }
    record(Layout { group, inherits: recorded.inherits || recorded.claim_key.is_none(), ..recorded.clone() })
}

/// The ledger remembers what the control topic once said. Fails if the topic no longer says it.
pub(super) fn check_remembered(book: &Book, control: &Control, layout: &Layout) -> Result<(), Fault> {
    let progress = book.progress();
    if let Some(partitions) = progress.partitions.filter(|&partitions| partitions != layout.partitions) {
        return Err(Fault::Stop(format!(
            "the ledger was written over {partitions} partitions, and the control record `layout` says {}; correct that record",
            layout.partitions
        )));
    }
    match progress.rollbacks_done.keys().find(|matcher| !control.orders().rollbacks.contains_key(*matcher)) {
        None => Ok(()),
        Some(matcher) => Err(Stall::Control.because(format!(
            "the control topic has lost the rollback of {matcher:?}; run `precedent matchers revoke` for it again"
        ))),
    }
}
