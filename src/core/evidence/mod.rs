//! Every answer that a decision may rest on, and which of them stand.
//!
//! The service, `check` and `replay` all fill one [`Answers`] table, so they agree on ties, deletions and doubt.
//! The table lives in memory and knows nothing of Kafka or disks. Like a compacted topic, it keeps the last record
//! of each key. A judgement reads it through an [`Evidence`].
//!
//! `standing.rs` has the rules. The other files only store rows and find them quickly.

mod asks;
mod browse;
mod changes;
mod contests;
mod doubts;
mod excerpt;
mod ids;
mod index;
mod indexing;
mod packing;
mod place_mark;
mod reach;
mod read_ahead;
mod row;
mod search;
mod standing;
mod table;
mod writing;

pub use asks::GrantAsk;
pub use browse::sort_newest_first;
pub use changes::{Changes, Subject};
pub use doubts::{Deletion, Doubt};
pub(crate) use excerpt::Excerpt;
pub use ids::{Slot, request_fingerprint};
pub use place_mark::PlaceMark;
pub use reach::Stance;
pub use row::{Entry, Origin, Recorded, Row, Unreadable};
pub use search::{Evidence, Gap, MAX_TERMS_READ, Standing};
pub use table::Answers;
