//! What has been forbidden already, so that nobody need be asked.

use std::rc::Rc;

use super::overlap::outlasts;
use super::{Circumstances, incomplete};
use crate::contract::{Approval, Capability, Parties, Region, Timestamp};
use crate::evidence::{Evidence, Recorded, Stance, Standing};

/// What forbids some of a capability.
pub(crate) enum Forbidden {
    Prohibited {
        name: String,
        place: String,
    },
    /// `place` is the part of the refusal that is met.
    Refused {
        refusal: Rc<Recorded>,
        place: Capability,
    },
    /// The answers could not all be read.
    Unknown(String),
}

/// Which later approvals lift a refusal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LiftedBy {
    /// For a question, which still needs a grant of its own.
    AnyApproval,
    /// For a mention. It spends nothing, so an approval for one use would let it through any number of times.
    RememberedApproval,
}

/// The prohibition that `asked` meets, or the refusal that no later approval has lifted.
pub(crate) fn forbidden(
    asked: &Capability,
    lifted_by: LiftedBy,
    parties: Parties,
    circumstances: &Circumstances,
) -> Option<Forbidden> {
    let (region, rules) = (Region::of(asked, parties.owner), circumstances.rules);
    let mut policies = rules.policy.iter().chain(rules.draft.iter().flat_map(|draft| &draft.policy));
    if let Some((name, place)) = policies.find_map(|policy| policy.first_prohibition_on(&region)) {
        return Some(Forbidden::Prohibited { name: name.to_owned(), place });
    }
    let evidence = circumstances.evidence();
    let mut place = None;
    let refusal = evidence.find(Stance::Refuses, parties, &region, (Timestamp::MIN, 0), |standing| {
        let found = standing
            .answer()
            .and_then(|it| unlifted_part(it, (asked, &region), lifted_by, &evidence, circumstances.now));
        let is_found = found.is_some();
        place = found.or(place.take());
        is_found
    });
    match refusal.as_ref().and_then(Standing::answer).zip(place) {
        Some((refusal, place)) => Some(Forbidden::Refused { refusal: Rc::clone(refusal), place }),
        None => incomplete(&evidence).map(|hold| Forbidden::Unknown(hold.message)),
    }
}

fn unlifted_part(
    refusal: &Recorded,
    (asked, region): (&Capability, &Region),
    lifted_by: LiftedBy,
    evidence: &Evidence,
    now: Timestamp,
) -> Option<Capability> {
    let parties = Parties::from(&refusal.key);
    let place = refusal.key.capabilities.iter().find(|refused| refused.overlaps(asked, parties.owner))?;
    let lifts = |standing: &Standing| {
        standing.answer().is_some_and(|answer| {
            let Some(Approval { constraints, .. }) = answer.outcome.approval() else { return false };
            let is_remembered = constraints.max_uses.is_none() && !answer.directions().once;
            (is_remembered || lifted_by == LiftedBy::AnyApproval)
                && !constraints.window.has_expired(now)
                && evidence.can_take_back(answer)
                && !outlasts(refusal, &[answer], (asked, region))
        })
    };
    // What the two share has the longer of their paths.
    let is_lifted = [region, &Region::of(place, parties.owner)]
        .into_iter()
        .any(|shared| evidence.find(Stance::Approves, parties, shared, (refusal.decided_at, 0), lifts).is_some());
    (!is_lifted).then(|| place.clone())
}
