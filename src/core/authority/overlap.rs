//! Where one capability of a grant meets an answer that objects to something.
//!
//! When two paths overlap, what they share is the longer one. Overlap reads names loosely and approval does not, so
//! the shared part has two spellings. Each function here uses the spelling that the approval in question would have.

use crate::contract::{
    Action, ActionSet, Answer, Capability, Region, Resource, Scope, Segment, Width, fold_path, fold_segment,
};
use crate::evidence::Standing;

/// Whether `granted` overlaps something that the answer's question asked and the answer did not approve.
pub(crate) fn leaves_out(standing: &Standing, granted: &Capability, region: &Region) -> bool {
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
pub(super) fn outlasts(refusal: &Answer, approvals: &[&Answer], (granted, region): (&Capability, &Region)) -> bool {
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
        !later.flat_map(|it| it.outcome.approval()).any(|approval| {
            let narrow_enough = approval.capabilities.iter().filter(|it| depth(it) >= refused.depth);
            let lifting = Width::new(narrow_enough, owner);
            let is_lifted = lifting.permits_on(&resource, scope);
            unlifted.retain(|action| !is_lifted(action));
            unlifted.is_empty()
        })
    })
}

/// `approval` lifts every older refusal whose path has fewer names than this, as far as `granted` goes.
pub(super) fn least_unlifted_depth(approval: &Answer, granted: &Capability) -> usize {
    let approved = approval.outcome.approval().into_iter().flat_map(|approval| approval.capabilities.iter());
    let containing = approved.filter(|approved| granted.is_within(approved, &approval.key.owner));
    containing.map(|approved| depth(approved) + 1).max().unwrap_or(0)
}

fn depth(capability: &Capability) -> usize {
    fold_path(&capability.resource.path).len()
}

/// The resource and scope that two overlapping capabilities share, spelled as the first as far as it goes.
fn common_part(first: (&Capability, &Region), second: (&Capability, &Region)) -> (Resource, Scope) {
    let path = segments_from(first, None).chain(segments_from(second, Some(first.1.path.len())));
    let path: Vec<_> = path.cloned().collect();
    let both_descend = first.1.scope == Scope::Descendants && second.1.scope == Scope::Descendants;
    (
        Resource { path: path.try_into().unwrap_or_default(), ..first.0.resource.clone() },
        if both_descend { Scope::Descendants } else { Scope::Exact },
    )
}

/// The segments that spell a region's path: all of them, or those that reach past its first `skipped` names.
fn segments_from<'a>(
    (capability, region): (&'a Capability, &Region),
    skipped: Option<usize>,
) -> impl Iterator<Item = &'a Segment> {
    let (depth, mut end) = (region.path.len(), 0);
    capability.resource.path.iter().filter(move |segment| {
        let start = end;
        end += fold_segment(segment).len();
        // A region's path stops short of its capability's at a wildcard.
        let is_in_region = start < depth || end == depth;
        is_in_region && skipped.is_none_or(|skipped| end > skipped)
    })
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
