//! Where one capability of a grant meets an answer that objects to something.
//!
//! When two paths overlap, what they share is the longer one. Overlap ignores letter case and approval does not, so
//! the shared part has two spellings. Each function here uses the spelling that the approval in question would have.

use std::rc::Rc;

use crate::contract::{Action, ActionSet, Capability, Region, Resource, Scope, Width};
use crate::evidence::{Evidence, Recorded, Standing};

/// Whether `granted` overlaps something that the answer's question asked and the answer did not approve.
pub(super) fn leaves_out(standing: &Standing, granted: &Capability, region: &Region) -> bool {
    let Some(answer) = standing.answer() else { return false };
    let owner = &answer.key.owner;
    let approval = answer.outcome.approval().filter(|_| matches!(standing, Standing::Sure(_)));
    let approved = Width::new(approval.iter().flat_map(|approval| approval.capabilities.iter()), owner);
    answer.key.capabilities.iter().any(|asked| {
        let refused = Region::refused(asked, owner);
        if refused.overlap(region).is_empty() {
            return false;
        }
        let (resource, scope) = common_part((asked, &refused), (granted, region));
        let (is_approved_in_full, is_approved_here) =
            (approved.permits_on(&asked.resource, asked.scope), approved.permits_on(&resource, scope));
        let withheld = ActionSet::of(&asked.actions, |action| !is_approved_in_full(action));
        common_actions((asked, &refused, withheld), (granted, region)).any(|action| !is_approved_here(action))
    })
}

/// Whether `refusal` overlaps `granted` somewhere that no later one of `approvals` covers with a path as narrow as
/// the refused one. Approving a folder does not lift the refusal of a file in it.
pub(super) fn outlasts(
    refusal: &Recorded,
    approvals: &[Rc<Recorded>],
    (granted, region): (&Capability, &Region),
    evidence: &Evidence,
) -> bool {
    let owner = &refusal.key.owner;
    refusal.key.capabilities.iter().any(|asked| {
        let refused = Region::refused(asked, owner);
        if refused.overlap(region).is_empty() {
            return false;
        }
        let (resource, scope) = common_part((granted, region), (asked, &refused));
        let mut unlifted =
            Vec::from_iter(common_actions((granted, region, ActionSet::all(granted)), (asked, &refused)));
        let later = approvals.iter().filter(|it| it.decided_at > refusal.decided_at);
        let mut later = later.take_while(|it| evidence.read_again(it)).flat_map(|it| it.outcome.approval());
        !later.any(|approval| {
            let narrow_enough = approval.capabilities.iter().filter(|it| it.resource.path.len() >= refused.depth);
            let lifting = Width::new(narrow_enough, owner);
            let is_lifted = lifting.permits_on(&resource, scope);
            unlifted.retain(|action| !is_lifted(action));
            unlifted.is_empty()
        })
    })
}

/// `approval` lifts every older refusal whose path has fewer segments than this, as far as `granted` goes.
pub(super) fn least_unlifted_depth(approval: &Recorded, granted: &Capability) -> usize {
    let approved = approval.outcome.approval().into_iter().flat_map(|approval| approval.capabilities.iter());
    let containing = approved.filter(|approved| granted.is_within(approved, &approval.key.owner));
    containing.map(|approved| approved.resource.path.len() + 1).max().unwrap_or(0)
}

/// The resource and scope that two overlapping capabilities share, spelled as the first as far as it goes.
fn common_part(first: (&Capability, &Region), second: (&Capability, &Region)) -> (Resource, Scope) {
    // A region's path stops short of its capability's at a wildcard.
    let segments = |(capability, region): (&Capability, &Region), skip: usize| {
        capability.resource.path.iter().take(region.path.len()).skip(skip).cloned().collect::<Vec<_>>()
    };
    let path = [segments(first, 0), segments(second, first.1.path.len())].concat();
    let both_descend = first.1.scope == Scope::Descendants && second.1.scope == Scope::Descendants;
    (
        Resource { path: path.try_into().unwrap_or_default(), ..first.0.resource.clone() },
        if both_descend { Scope::Descendants } else { Scope::Exact },
    )
}

/// The actions that two overlapping capabilities share, among some of the first's, and spelled as those are.
fn common_actions<'a>(
    (first, first_region, among): (&'a Capability, &Region, ActionSet),
    (second, second_region): (&'a Capability, &Region),
) -> impl Iterator<Item = &'a str> {
    let shared = among.and(second_region.overlap(first_region));
    let spelled = |action: &'a Action| match &**action {
        "*" => &*second.actions,
        _ => std::slice::from_ref(action),
    };
    shared.actions(first).flat_map(spelled).map(|action| &**action)
}
