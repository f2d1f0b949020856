//! The state that lives in Kafka, read into memory: answers, the ledger and operators' instructions.

mod agents;
mod answers;
mod control;
mod mark;
mod orders;
mod replica;
mod restore;

pub use agents::{DEFAULT_NAMESPACE, DEFAULT_PURPOSE, NewAgent, NotAdded, add_agent, remove_agent};
pub use answers::write_act;
pub use control::{apply_control, check_control_readable, delete_control, publish_control, read_control};
pub use mark::{MARK_KEY, mark_ledger};
pub use orders::{new_suspension, order_enabling, order_revocation, order_rollback};
use precedent::engine::LedgerRecord;
pub use replica::{Replica, read_resolved};
pub use restore::{MIGRATION_NEEDED, Restorer, scratch_fault};

use crate::infra::fault::Fault;
use crate::infra::record::Record;

/// `None` for the ledger's mark.
pub fn decode_ledger(record: &Record) -> Result<Option<LedgerRecord>, Fault> {
    if mark::is_mark(record) {
        return Ok(None);
    }
    LedgerRecord::decode(record.key.as_deref().unwrap_or_default(), record.value.as_deref()).map(Some).map_err(
        |invalid| {
            Fault::Stop(format!(
                "the ledger record at partition {} offset {} can't be read ({invalid}); \
             a newer release or another program wrote it",
                record.partition, record.offset
            ))
        },
    )
}
