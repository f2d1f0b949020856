//! Answers, orders, requests and decisions, as a process that does not decide sees them.
//!
//! [`View`] is the data. A command fills one through a [`Snapshot`], and a server keeps one current in a [`LiveView`].
//! Either reads only the topics that its caller names, since each role may read only some.

mod answer_index;
mod decisions;
mod escalations;
mod freshness;
mod live;
mod matchers;
mod reader;
mod snapshot;
mod state;
mod update;
mod uses;
mod wakers;

pub use answer_index::Cursor;
pub use escalations::{KnownEscalation, bare_proposal};
pub use freshness::{Behind, Delay};
pub use live::LiveView;
pub use matchers::MatcherSummary;
pub use snapshot::Snapshot;
pub use state::View;
pub use update::RecordPlace;
pub use wakers::Wakers;
