//! `ambiguous_path`: a segment such as `%2e%2e` is inside a folder as we compare paths, and above it as a store may.

use super::{Case, Code, Hold, Rules};
use crate::contract::{Capability, Cause, Match, Parties, Region, Scope, Timestamp};
use crate::evidence::{Evidence, Recorded, Stance, Standing};

pub(super) fn ambiguous_path(case: &Case, evidence: &Evidence, rules: &Rules) -> Option<Hold> {
    case.granted?.capabilities.iter().filter(|granted| may_climb(granted)).find_map(|granted| {
        // An exact match may grant any part of the approval, and not only the path that its human read.
        let was_shown = case.r#match == Match::Exact && case.cited.iter().all(|cited| names_path_of(cited, granted));
        if was_shown {
            climbs_to_what_is_forbidden(granted, case.parties, evidence, rules)
        } else {
            Some(hold(granted, "out of what was approved"))
        }
    })
}

/// Nobody knows where a climbing path leads, so it is taken for the whole resource namespace.
pub(super) fn climbs_to_what_is_forbidden(
    granted: &Capability,
    parties: Parties,
    evidence: &Evidence,
    rules: &Rules,
) -> Option<Hold> {
    if !may_climb(granted) {
        return None;
    }
    let owner = parties.owner;
    let mut anywhere = Capability { scope: Scope::Descendants, ..granted.clone() };
    anywhere.resource.path = Default::default();
    let region = Region::of(&anywhere, owner);
    if rules.policy.as_ref().is_some_and(|policy| policy.prohibitions_on(&region).next().is_some()) {
        return Some(hold(granted, "to something that is prohibited"));
    }
    let overlaps = |standing: &Standing| {
        standing.answer().is_some_and(|it| it.key.capabilities.iter().any(|refused| refused.overlaps(&anywhere, owner)))
    };
    let refusal = evidence.find(Stance::Refuses, parties, &region, (Timestamp::MIN, 0), overlaps)?;
    Some(hold(granted, "to something that is refused").about(refusal.answer()?).ending(Cause::Overruled))
}

fn may_climb(granted: &Capability) -> bool {
    granted.resource.path.iter().any(|segment| segment.may_climb())
}

fn names_path_of(cited: &Recorded, granted: &Capability) -> bool {
    let mut approved = cited.outcome.approval().into_iter().flat_map(|approval| approval.capabilities.iter());
    approved.any(|approved| approved.resource.path == granted.resource.path)
}

fn hold(granted: &Capability, destination: &str) -> Hold {
    let message = format!("A store may read a segment of {granted} as `..`, which could lead {destination}.");
    Code::AmbiguousPath.because(message).on(granted.clone())
}
