//! The denials that one policy lets through and another holds.

use super::allows::smaller_sample;
use super::classes::{Class, Participant};
use super::places::exactly;
use super::{Difference, Example, Pair, Twist};
use crate::contract::Decided;
use crate::policy::Policy;

/// The refusals that a matcher may deny on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grounds {
    None,
    Overlapping,
    Any,
}

pub(super) fn differences(pair: &Pair) -> Vec<Difference> {
    let [.., matchers] = &pair.classes.parts;
    matchers.iter().filter_map(|matcher| difference(pair, matcher)).collect()
}

fn difference(pair: &Pair, matcher: &Class) -> Option<Difference> {
    let Class { participant, names } = matcher;
    let (permits, twist) = match (grounds(pair.loose, participant), grounds(pair.strict, participant)) {
        (Grounds::None, _) => return None,
        (_, Grounds::None) => (format!("{names} may deny"), None),
        (Grounds::Any, Grounds::Overlapping) => {
            (format!("{names} may deny on a refusal that does not overlap the request"), Some(Twist::UnrelatedRefusal))
        }
        _ => (smaller_sample(pair, matcher, "denials")?, Some(Twist::Sampled)),
    };
    let asked = exactly(&pair.places.other_namespace, &[], std::slice::from_ref(&pair.places.other_action))?;
    let example = Example { twist, ..pair.classes.example(Decided::Denied, asked, [participant]) };
    Some(Difference { section: "matchers", permits, example })
}

fn grounds(policy: &Policy, participant: &Participant) -> Grounds {
    match participant {
        Participant::Matcher(matcher) if participant.share_decided(policy) > 0.0 => {
            match policy.matcher_may_deny(matcher) {
                None => Grounds::Overlapping,
                Some(true) => Grounds::Any,
                Some(false) => Grounds::None,
            }
        }
        _ => Grounds::None,
    }
}
