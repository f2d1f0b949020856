//! Which grants to list.

use precedent::contract::{Action, Address, Capability, Id, MatcherName, Timestamp, fold};

use super::life::{GrantLife, window};
use crate::apps::audit::origin::DecisionOrigin;

pub struct AccessFilter {
    pub grant_id: Option<String>,
    pub namespace_id: Option<Id>,
    /// Every action on a path and all beneath it.
    pub resource: Option<Capability>,
    pub action: Option<Action>,
    pub requester: Option<Address>,
    pub owner: Option<Address>,
    pub decided_by: Option<Address>,
    pub matcher: Option<MatcherName>,
    /// With [`Self::until`], a span in which the grant was live at some moment.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl AccessFilter {
    /// False if it would not be kept, whoever gave its answers and however it ended.
    pub(super) fn may_keep(&self, grant: &DecisionOrigin) -> bool {
        let mut granted = grant.granted.iter().flat_map(|granted| granted.capabilities.iter());
        let matcher = grant.matcher.as_ref().map(MatcherName::handle);
        self.meets(window(grant))
            && self.grant_id.as_ref().is_none_or(|id| Some(id) == grant.grant_id.as_ref())
            && self.namespace_id.as_ref().is_none_or(|id| *id == grant.namespace_id)
            && self.requester.as_ref().is_none_or(|requester| Some(requester) == grant.requester.as_ref())
            && self.owner.as_ref().is_none_or(|owner| *owner == grant.owner)
            && self.matcher.as_ref().is_none_or(|name| Some(name.handle()) == matcher)
            && granted.any(|capability| self.reaches(capability, &grant.owner))
    }

    /// The rest of the test. An answer whose giver is not known may be anyone's, so it is not missed.
    pub(super) fn keeps(&self, life: &GrantLife) -> bool {
        let mut deciders = life.origin.answers.iter().map(|answer| answer.decided_by.as_ref());
        self.meets((life.live_from, life.live_until))
            && self.decided_by.as_ref().is_none_or(|wanted| deciders.any(|it| it.is_none_or(|it| it == wanted)))
    }

    fn meets(&self, (from, until): (Timestamp, Option<Timestamp>)) -> bool {
        let (start, end) =
            (self.since.map_or(from, |since| since.max(from)), until.into_iter().chain(self.until).min());
        (self.since, self.until) == (None, None) || end.is_none_or(|end| start < end)
    }

    /// Names are read loosely, as by whatever forbids: a grant that is left out is worse than one too many.
    fn reaches(&self, granted: &Capability, owner: &Address) -> bool {
        let has =
            |wanted: &Action| granted.has_every_action() || granted.actions.iter().any(|it| fold(it) == fold(wanted));
        self.action.as_ref().is_none_or(|wanted| &**wanted == "*" || has(wanted))
            && self.resource.as_ref().is_none_or(|wanted| wanted.overlaps(granted, granted.resource.owner_or(owner)))
    }
}
