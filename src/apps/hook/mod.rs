//! `precedent hook`: a coding agent's client runs it before each tool call.

mod deadline;
mod judging;
mod trust;
mod wiring;

pub use deadline::decide_in_time;
pub use judging::{dry_run, judge};
pub use wiring::{WiredHook, wired_hooks};
