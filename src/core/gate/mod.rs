//! The gate's logic: from an agent's call to requests, and from their grants to one use.
//!
//! Every call is an escalation. The gate has no rule that permits anything: it asks for exactly the call, and lets it
//! through on the grant that comes back. A driver makes an [`Attempt`] for each call, and does what
//! [`Attempt::next_step`] says until that is a reply.

mod agent;
mod attempt;
mod call;
mod cases;
mod denial;
mod log;
mod needs;
mod outlook;
mod question;
mod raising;
mod spends;

pub use agent::Agent;
pub use attempt::{Attempt, Step};
pub use call::{Call, CallBody, Caller, MAX_MENTIONS, MAX_QUESTIONS, MAX_WAIT, Question};
pub use denial::Denial;
pub use log::CallLog;
pub use outlook::questions_for_the_owner;
pub use question::MACHINE_DEADLINE;
pub use raising::{Limits, is_the_gates_request_id};
pub use spends::{RETRY_WINDOW, Spend};
