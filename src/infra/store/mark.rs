//! A record in each ledger partition that is written once. Where brokers have no topic ids, its absence is the only
//! sign that the ledger was re-created.

use crate::infra::fault::Fault;
use crate::infra::kafka::{Connection, Writer};
use crate::infra::record::Record;

/// The mark's key.
pub const MARK_KEY: &str = "mark";

/// Marks the first `partitions` partitions of the ledger.
pub fn mark_ledger(connection: &Connection, topic: &str, partitions: i32) -> Result<(), Fault> {
    let (writer, mark) = (Writer::new(connection)?, Record::new(MARK_KEY, Some(br#"{"version":"2"}"#.into())));
    (0..partitions).try_for_each(|partition| writer.send(topic, Some(partition), &mark))?;
    writer.flush()
}

pub(super) fn is_mark(record: &Record) -> bool {
    record.key.as_deref() == Some(MARK_KEY.as_bytes())
}
