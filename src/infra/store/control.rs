//! Reading and writing the control topic.

use precedent::engine::{ControlRecord, ControlState};

use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Follower, Writer};
use crate::infra::record::Record;

/// The control topic as it is now. For commands.
pub fn read_control(connection: &Connection, topic: &str) -> Result<ControlState, Fault> {
    let mut control = ControlState::default();
    Follower::read_all(connection, topic, apply_control(&mut control))?;
    Ok(control)
}

/// [`ControlState::apply`], in the shape that a [`Follower`] takes.
pub fn apply_control(control: &mut ControlState) -> impl FnMut(&Record) -> Result<(), Fault> {
    |record| {
        control.apply(record.key.as_deref().unwrap_or_default(), record.value.as_deref());
        Ok(())
    }
}

/// Fails while any record is unreadable: it may be an order to switch a matcher off.
pub fn check_control_readable(control: &ControlState) -> Result<(), Fault> {
    let advice = "upgrade precedent, or delete it with a tombstone";
    control
        .orders()
        .unreadable
        .as_ref()
        .map_or(Ok(()), |which| Err(Stall::Control.because(format!("{which}; {advice}"))))
}

/// Writes a record, and waits for the acknowledgement.
pub fn publish_control(connection: &Connection, topic: &str, record: &ControlRecord) -> Result<(), Fault> {
    write(connection, topic, &Record::new(record.key(), Some(record.value())))
}

/// Deletes a record that has done its job.
pub fn delete_control(connection: &Connection, topic: &str, record: &ControlRecord) -> Result<(), Fault> {
    write(connection, topic, &Record::new(record.key(), None))
}

fn write(connection: &Connection, topic: &str, record: &Record) -> Result<(), Fault> {
    let writer = Writer::new(connection)?;
    writer.send(topic, Some(0), record)?;
    writer.flush()
}
