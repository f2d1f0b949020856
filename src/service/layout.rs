//! Agreeing with every other instance on which ledger is in use, and who may write it.

use super::freshness::Sources;
use crate::control::{Control, Instruction, Layout};
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Topics};
use crate::ledger::Book;

/// The layout in the control topic, which is written first if it is missing or an idle group's.
///
/// `agreed` is what this instance has been working under.
pub(super) fn agree(
    agreed: Option<&Layout>,
    sources: &Sources,
    connection: &Connection,
    topics: &Topics,
) -> Result<Layout, Fault> {
    let record = |layout: Layout| {
        Instruction::Layout(layout).publish(connection, &topics.control)?;
        Err(Stall::Control.because("recording the ledger's layout"))
    };
    let recorded = match (agreed, sources.control.layout()) {
        (Some(agreed), Some(recorded)) if agreed == recorded => return Ok(agreed.clone()),
        (Some(_), Some(Layout { group, partitions, .. })) => {
            return Err(Fault::Stop(format!("the ledger is now the group {group}'s, over {partitions} partitions")));
        }
        (Some(agreed), None) => return record(agreed.clone()),
        (None, recorded) => recorded,
    };

    let [proposals, ledger] = sources.probe.describe([&topics.proposals, &topics.ledger])?;
    let group = connection.group().to_owned();
    let Some(recorded) = recorded else {
        return record(Layout {
            partitions: ledger.partitions.min(proposals.partitions),
            ledger_topic_id: ledger.id,
            group,
        });
    };
    if let Some(short) = [&proposals, &ledger].into_iter().find(|topic| topic.partitions < recorded.partitions) {
        return Err(Fault::Stop(format!(
            "{} has {} partitions, and the ledger is laid out over {}; add partitions to it",
            short.name, short.partitions, recorded.partitions
        )));
    }
    if recorded.group == group {
        return Ok(recorded.clone());
    }
    if sources.probe.group_has_members(&recorded.group)? {
        return Err(Stall::Group.because(format!(
            "the group {} is deciding on these topics, and a second would double every decision; use that --group, or stop it",
            recorded.group
        )));
    }
    record(Layout { group, ..recorded.clone() })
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
    match progress.rollbacks_done.keys().find(|matcher| !control.rollbacks().contains_key(*matcher)) {
        None => Ok(()),
        Some(matcher) => Err(Stall::Control.because(format!(
            "the control topic has lost the rollback of {matcher:?}; run `precedent matchers revoke` for it again"
        ))),
    }
}
