//! The HTML. A page is a function of what one person may see, and changes nothing.
//!
//! maud escapes everything that is put into it. Text from a record also goes through [`visible`].

pub mod agents;
mod answer_parts;
pub mod answers;
pub mod case;
mod choices;
pub mod decisions;
mod frame;
mod grounds;
pub mod inbox;
mod lists;
pub mod matchers;
pub mod notices;
mod outcome;
mod refusals;
pub mod remember;
pub mod withdrawal;
mod words;

pub use frame::{Page, link};
pub use words::visible;
