//! What one policy permits that another does not.
//!
//! A policy tells names apart only by its patterns, so a few cases stand for all: [`places`] and [`classes`] find them,
//! and say why they are enough. [`rights`] then follows what each class may do from place to place.

mod allows;
mod budgets;
mod classes;
mod denials;
mod example;
mod places;
mod rights;
mod take_backs;

use classes::EquivalenceClasses;
pub use example::{EarlierGrants, Example, Twist};
use places::Places;
use serde::Serialize;

use super::Policy;
use super::sections::Sections;

/// How a change of policy changes what is decided without a human.
///
/// ```
/// use precedent::policy::{Policy, PolicyDiff};
///
/// let old = Policy::parse("[adapters]\nfiles = [\"read\"]")?;
/// let new = Policy::parse("[adapters]\nfiles = [\"read\", \"write\"]")?;
/// let diff = PolicyDiff::between(Some(&old), Some(&new));
/// assert_eq!(diff.loosened[0].example.capability.to_string(), "write files:/");
/// assert!(diff.tightened.is_empty());
/// # Ok::<(), precedent::policy::PolicyError>(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct PolicyDiff {
    /// What only the new policy permits. It is empty just when there is nothing of the kind.
    pub loosened: Vec<Difference>,
    /// What only the old policy permits.
    pub tightened: Vec<Difference>,
}

/// Something that one policy permits and the other does not.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The section of the policy file that makes the difference.
    pub section: &'static str,
    /// What is permitted, for people. A path is the highest at which that begins.
    pub permits: String,
    /// One proposal that shows it.
    pub example: Example,
}

impl PolicyDiff {
    /// `None` is no policy.
    pub fn between(old: Option<&Policy>, new: Option<&Policy>) -> Self {
        let none = Policy::new(Sections::default(), "");
        let both = [old.unwrap_or(&none), new.unwrap_or(&none)];
        let (classes, places) = (&EquivalenceClasses::of(both), &Places::of(both));
        let only_in = |loose, strict| {
            let pair = Pair { loose, strict, classes, places };
            let (mut found, grantable) = allows::differences(&pair);
            found.extend(take_backs::differences(&pair, &grantable));
            found.extend(denials::differences(&pair));
            found.sort_by_key(|difference| difference.section);
            found
        };
        let [old, new] = both;
        Self { loosened: only_in(new, old), tightened: only_in(old, new) }
    }
}

/// One direction of a comparison: what does `loose` permit that `strict` does not?
struct Pair<'a> {
    loose: &'a Policy,
    strict: &'a Policy,
    classes: &'a EquivalenceClasses,
    places: &'a Places,
}

impl Pair<'_> {
    /// Whether only the looser policy has roles, without which nobody may answer for a human owner.
    fn adds_reviewers(&self) -> bool {
        self.loose.has_section("roles") && !self.strict.has_section("roles")
    }
}
