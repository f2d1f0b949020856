//! What the human sees when a request stays with them, and what they may do about it.
//!
//! Everything here comes from the request, the answers and the policy. What they do not say is left empty.

mod act;
mod amendment;
mod controls;
mod disclosure;
mod effects;
mod escalation;
mod findings;
mod forecast;
mod judgment;
mod layers;
mod nearness;
mod places;
mod refusals;
mod reply;
mod seen;
mod settling;
mod visibility;
mod withdrawal;

pub use act::Act;
pub use amendment::{Amendment, amended, approved_for_other_purposes};
pub use controls::{Choice, Control, has_a_say, objections};
pub use disclosure::{Disclosure, Rating, Relation, ShownAnswer};
pub use effects::{Asking, Effects, MOST_JUDGED, Surroundings, effects};
pub use escalation::{Review, ReviewedVerdict, decide_and_review};
pub use findings::{LayerFinding, findings};
pub use forecast::{NextTime, holds_on_reuse, next_time};
pub use judgment::JudgmentPoint;
pub use layers::{LayerRow, LayerStatus};
pub use places::{places_above, places_to_approve, places_to_refuse, refused_width};
pub use refusals::{Refusal, Refusals};
pub use reply::{Composed, Reply, compose, for_its_purpose};
pub use seen::Seen;
pub use settling::{Remembered, dismissal, refusal_from_now_on, settle};
pub use visibility::{UNSEEN_OBJECTION, holds_for, may_see};
pub use withdrawal::{authoritative_answer, is_withdrawn, withdrawal_of};
