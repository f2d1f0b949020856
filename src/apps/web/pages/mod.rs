//! The HTML. A page is a function of what one person may see, and changes nothing.
//!
//! maud escapes everything that is put into it. Text from a record also goes through [`visible`].

pub mod agent;
pub mod agents;
mod answer_parts;
pub mod answers;
mod calls;
pub mod case;
pub mod change;
mod choices;
pub mod decisions;
mod effects;
mod frame;
mod grounds;
pub mod inbox;
mod lists;
pub mod matchers;
pub mod notices;
mod outcome;
mod picker;
pub mod preview;
mod refusals;
mod text;
pub mod withdrawal;
mod words;

pub use frame::{Page, Surround, link};
pub use words::visible;
