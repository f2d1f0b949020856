//! Every answer that a decision may rest on, and which of them stand.
//!
//! The stream, `check` and `replay` all fill one [`Answers`] table, so they agree on ties,
//! deletions and doubt. The table lives in memory, packed, and knows nothing of Kafka or disks.
//!
//! - Per source key the last record wins, as under compaction.
//! - Per request id the latest `decidedAt` stands, and a human's row outranks any other.
//! - A tie between different answers, or one key on two partitions, is *doubtful*.

mod changes;
mod index;
mod packing;
mod query;
mod refusals;
mod row;
mod table;

pub use changes::{Changes, Subject};
pub use query::{Doubt, Recorded, Standing};
pub use refusals::Parties;
pub use row::{Entry, Origin, Row, Unreadable};
pub use table::{Answers, Slot};
