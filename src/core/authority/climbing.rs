//! `ambiguous_path`: a segment such as `%2e%2e` is inside a folder as we compare paths, and above it as a store may.

use super::{Case, Code, Hold, Rules};
use crate::contract::{Capability, Match, Region, Scope, Timestamp};
use crate::evidence::{Evidence, Recorded, Stance, Standing};

pub(super) fn ambiguous_path(case: &Case, evidence: &Evidence, rules: &Rules) -> Option<Hold> {
    let capabilities = case.granted?.capabilities.iter();
    capabilities.filter(|it| it.resource.path.iter().any(|segment| segment.may_climb())).find_map(|granted| {
        // An exact match may grant any part of the approval, and not only the path that its human read.
        let was_shown = case.r#match == Match::Exact && case.cited.iter().all(|cited| names_path_of(cited, granted));
        let destination = if !was_shown {
            "out of what was approved"
        } else if could_reach_what_is_forbidden(case, granted, evidence, rules) {
            "to something that is refused or prohibited"
        } else {
            return None;
        };
        let message = format!("A store may read a segment of {granted} as `..`, which could lead {destination}.");
        Some(Code::AmbiguousPath.because(message).on(granted.clone()))
    })
}

fn names_path_of(cited: &Recorded, granted: &Capability) -> bool {
    let mut approved = cited.outcome.approval().into_iter().flat_map(|approval| approval.capabilities.iter());
    approved.any(|approved| approved.resource.path == granted.resource.path)
}

/// Nobody knows where the path leads, so it is taken for the whole resource namespace.
fn could_reach_what_is_forbidden(case: &Case, granted: &Capability, evidence: &Evidence, rules: &Rules) -> bool {
    let owner = case.parties.owner;
    let mut anywhere = Capability { scope: Scope::Descendants, ..granted.clone() };
    anywhere.resource.path = Default::default();
    let region = Region::of(&anywhere, owner);
    let overlaps = |standing: &Standing| {
        standing.answer().is_some_and(|it| it.key.capabilities.iter().any(|refused| refused.overlaps(&anywhere, owner)))
    };
    rules.policy.as_ref().is_some_and(|policy| policy.prohibitions_on(&region).next().is_some())
        || evidence.find(Stance::Refuses, case.parties, &region, (Timestamp::MIN, 0), overlaps).is_some()
}
