//! Is an admitted proposal the machine's to decide, and is a decision still good? Five layers, each reported apart.
//!
//! [`holds`] is the one list of rules. A new proposal, a live grant and `recheck` all go through it, and
//! [`Code`] says of each hold whether it also ends a grant or binds a human. Authority returns nothing but
//! holds, so it can't widen a grant or admit what admission refused.

mod again;
mod approval;
mod approver;
mod case;
mod circumstances;
mod climbing;
mod closing;
mod conflict;
mod counts;
mod forbidden;
mod hold;
mod human;
mod limits;
mod orders;
mod overlap;
mod quotas;
mod recheck;
mod request_ids;
mod rules;
mod staleness;
mod validity;

pub use again::{Ending, ending};
pub(crate) use approver::may_approve_all;
pub(crate) use case::Case;
pub use circumstances::{Circumstances, ClusterState, MissingAnswers};
pub use closing::{Closed, closed, closing_answer};
pub use conflict::refusals_inside;
pub(crate) use counts::Counted;
pub use counts::GrantCounts;
pub(crate) use forbidden::{Forbidden, LiftedBy, forbidden};
pub use hold::{Binds, Code, Hold, Layer};
pub(crate) use human::against_human_grant;
pub use human::human_grant;
pub(crate) use limits::{Applicant, against_grant};
pub use orders::{GrantRevocation, Orders, Rollback, Suspension};
pub(crate) use overlap::leaves_out;
pub(crate) use recheck::against_use;
pub use recheck::{HeldGrant, HeldMetadata, Recheck, recheck};
pub(crate) use request_ids::{derived_id, replaceable_id};
pub use rules::{CLOCK_SKEW, Rules, is_dated_ahead};
pub(crate) use staleness::ended_at;
pub use staleness::{Stale, staleness};

use crate::evidence::{Evidence, Gap, MAX_TERMS_READ};

/// Every reason to leave a case with its human.
pub(crate) fn holds(case: &Case, evidence: &Evidence, circumstances: &Circumstances) -> Vec<Hold> {
    let mut holds = limits::policy_holds(case, circumstances.rules);
    holds.extend(quotas::count_holds(case, circumstances));
    approval::add_approval_holds(case, evidence, circumstances, &mut holds);
    conflict::add_conflict_holds(case, evidence, circumstances, &mut holds);
    validity::add_validity_holds(case, evidence, circumstances, &mut holds);
    holds.extend(climbing::ambiguous_path(case, evidence, circumstances.rules));
    holds.extend(incomplete(evidence));
    holds.retain(|hold| case.matcher.is_some() || hold.stops_a_human_grant());
    holds
}

/// The hold on a judgement that has not seen all of its evidence.
pub(crate) fn incomplete(evidence: &Evidence) -> Option<Hold> {
    Some(match evidence.gap()? {
        Gap::Damaged => Code::EvidenceUnreadable.because("A stored answer that bears on this request is damaged."),
        Gap::TooMuch => Code::EvidenceTooLarge.because(format!(
            "The answers that it cites or must be checked against have over {MAX_TERMS_READ} capabilities, path \
             segments and actions between them, which is the most that one judgement reads."
        )),
    })
}
