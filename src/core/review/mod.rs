//! What the human sees when a request stays with them, and what they may do about it.
//!
//! Everything here comes from the request, the answers and the policy. What they do not say is left empty.

mod controls;
mod disclosure;
mod escalation;
mod findings;
mod judgment;
mod layers;
mod refusals;
mod reply;
mod seen;
mod visibility;
mod withdrawal;

pub use controls::{Choice, Control, has_a_say, objections};
pub use disclosure::{Disclosure, Rating, Relation, ShownAnswer};
pub use escalation::{Review, ReviewedVerdict};
pub use findings::{LayerFinding, findings};
pub use judgment::JudgmentPoint;
pub use layers::{LayerRow, LayerStatus};
pub use refusals::{Refusal, Refusals};
pub use reply::{Composed, Reply, compose, for_its_purpose};
pub use seen::Seen;
pub use visibility::{UNSEEN_OBJECTION, holds_for, may_see};
pub use withdrawal::{authoritative_answer, going_with, is_withdrawn, withdrawal_of};
