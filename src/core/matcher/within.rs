//! `builtin-within-v1`: allow a request that lies inside an approval for the same parties.
//!
//! It cites one approval, since each further one could only tighten the grant or hold it. The newest is not always
//! the best: it may be counted, or too wide to lift an older refusal. So the candidates are put to the judgement
//! itself, which keeps this file free of authority's rules.

use std::rc::Rc;

use super::Builtin;
use crate::authority::{Circumstances, Code, Rules};
use crate::contract::{Capability, CapabilityRequest, Proposal, Proposed, Region, Timestamp};
use crate::decision::{Outcome, decide};
use crate::evidence::{Answers, Evidence, Recorded, Stance};

const MOST_JUDGED: usize = 8;

/// Cites the newest approval that would pass. If none would, it cites the newest, and the verdict says why not.
pub(super) fn propose(request: &CapabilityRequest, answers: &Answers, rules: &Rules) -> Option<Proposal> {
    let evidence = Evidence::new(answers, rules.keys.as_deref());
    let mut newest = None;
    for approval in containing(request, &evidence).filter(|it| is_usable(it, request)).take(MOST_JUDGED) {
        let as_asked = Proposed::Allow(request.capabilities.with_min().ok()?);
        let proposal = Builtin::Within.citing(request, &approval, as_asked)?;
        if passes(&decide(&proposal, &Circumstances::new(answers, rules, moment(&approval, request))).outcome) {
            return Some(proposal);
        }
        newest.get_or_insert(proposal);
    }
    newest
}

/// The approvals whose width contains all of the request, newest first.
pub(super) fn containing<'a>(
    request: &'a CapabilityRequest,
    evidence: &'a Evidence<'a>,
) -> impl Iterator<Item = Rc<Recorded>> {
    // Whatever contains all of it contains its first action, which takes the fewest lookups.
    let mut first = request.capabilities.first().map(|first| Region::of(first, &request.owner));
    if let Some(region) = &mut first {
        region.actions.truncate(1);
    }
    let near = first.map(|region| evidence.near(Stance::Approves, request.into(), &region));
    near.into_iter().flatten().filter(|answer| contains(answer, request))
}

/// Whether it approves, for this requester, a width that contains all of the request.
pub(super) fn contains(answer: &Recorded, request: &CapabilityRequest) -> bool {
    let width = answer.outcome.approval().filter(|_| answer.key.requester == request.requester);
    width.is_some_and(|it| Capability::all_within(&request.capabilities, &it.capabilities, &request.owner))
}

fn is_usable(answer: &Recorded, request: &CapabilityRequest) -> bool {
    answer.outcome.approval().is_some_and(|approval| {
        approval.constraints.serves(&request.purpose) && !approval.constraints.window.has_expired(request.requested_at)
    })
}

/// No clock is read, so that the choice is the same live and in a replay.
fn moment(answer: &Recorded, request: &CapabilityRequest) -> Timestamp {
    request.requested_at.max(answer.decided_at)
}

fn passes(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Shadowed(would_be) => passes(would_be),
        Outcome::Held(holds) => holds.iter().all(|hold| hold.code == Code::SampledForReview),
        outcome => outcome.is_decided(),
    }
}
