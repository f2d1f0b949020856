//! What waits, as a person meets it: each ask once, and the parts of a call together.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::slice;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use precedent::contract::{Capabilities, Capability, CapabilityRequest, EscalationId, Parties, Purpose, Timestamp};
use precedent::review::{has_a_say, places_above, places_to_approve};

use super::search::Search;
use super::view::ReviewerView;
use crate::infra::view::KnownEscalation;

/// The most requests that one click answers, besides their repeats.
pub const MOST_AT_ONCE: usize = 64;
const MOST_REPEATS: usize = 100;
/// A place further up than this is for its owner to think of.
const MOST_LEVELS_SUGGESTED: usize = 2;

/// Requests with the same one are one row, whatever their ids.
pub type Ask<'a> = (&'a Capabilities, Parties<'a>, &'a Purpose);

pub fn ask_of(request: &CapabilityRequest) -> Ask<'_> {
    (&request.capabilities, request.into(), &request.purpose)
}

pub struct Row<'a> {
    /// The newest asking of its newest part.
    pub first: &'a KnownEscalation,
    /// The other parts of its call.
    pub others: Vec<&'a KnownEscalation>,
    /// How often the first has been asked.
    pub times: usize,
    /// Whether an agent waits for the answer just now.
    pub is_awaited: bool,
}

impl<'a> Row<'a> {
    pub fn parts(&self) -> impl Iterator<Item = &'a KnownEscalation> {
        [self.first].into_iter().chain(self.others.iter().copied())
    }

    /// The list is in falling order of this.
    pub fn position(&self) -> (i64, EscalationId) {
        let head_start = if self.is_awaited { Timestamp::MAX.millis() } else { 0 };
        (self.first.request().requested_at.millis() + head_start, self.first.id)
    }
}

/// One approval that would take in several rows.
pub struct Suggestion<'a> {
    pub place: Capability,
    /// The request to remember it from.
    pub from: &'a KnownEscalation,
    /// How many rows have a part inside it.
    pub size: usize,
    /// Whether none of them has other parts.
    pub is_whole: bool,
}

impl Suggestion<'_> {
    pub fn takes_in(&self, row: &Row) -> bool {
        let like = self.from.request();
        row.parts().map(KnownEscalation::request).any(|it| {
            (Parties::from(it), &it.purpose) == (Parties::from(like), &like.purpose)
                && Capability::all_within(&it.capabilities, slice::from_ref(&self.place), &it.owner)
        })
    }
}

impl<'a> ReviewerView<'a> {
    /// What waits for them: first those whose agent is waiting, and then the newest.
    pub fn inbox(&self, search: &Search) -> Vec<Row<'a>> {
        let mut asks = IndexMap::<_, Row, RandomState>::default();
        for first in self.state.waiting(self.now).filter(|it| has_a_say(it.request(), self.me, &self.state.rules)) {
            let new = || Row { first, others: Vec::new(), times: 0, is_awaited: false };
            let row = asks.entry(ask_of(first.request())).or_insert_with(new);
            row.times += 1;
            row.is_awaited |= first.is_awaited(self.now);
        }
        let (mut rows, mut calls) = (Vec::<Row>::with_capacity(asks.len()), foldhash::HashMap::default());
        for ask in asks.into_values() {
            let place = call_of(ask.first).map(|call| *calls.entry(call).or_insert(rows.len()));
            match place.and_then(|place| rows.get_mut(place)) {
                Some(row) => {
                    row.others.push(ask.first);
                    row.is_awaited |= ask.is_awaited;
                }
                None => rows.push(ask),
            }
        }
        rows.retain(|row| row.parts().any(|part| search.finds_request(part.request())));
        rows.sort_by_key(|row| Reverse(row.position()));
        rows
    }

    /// These escalations, each followed by the other parts of its call that wait.
    pub fn with_their_calls(&self, ids: impl Iterator<Item = EscalationId>) -> Vec<EscalationId> {
        let mut parts = IndexMap::<_, _, RandomState>::default();
        for named in ids.take(MOST_AT_ONCE).filter_map(|id| self.escalation(id)) {
            parts.entry(ask_of(named.request())).or_insert(named.id);
            if let Some(call) = call_of(named) {
                let others = self.state.escalations().filter(|it| call_of(it) == Some(call) && self.is_waiting(it));
                let mut others = Vec::from_iter(others.filter(|it| self.escalation(it.id).is_some()));
                others.sort_by_key(|it| Reverse((it.request().requested_at, it.id)));
                others.iter().for_each(|it| _ = parts.entry(ask_of(it.request())).or_insert(it.id));
            }
        }
        parts.into_values().take(MOST_AT_ONCE).collect()
    }

    /// For each shown row, the narrowest place that takes in another one too.
    pub fn suggestions(&self, shown: &[&Row<'a>], all: &[Row<'a>]) -> Vec<Suggestion<'a>> {
        let mut found = Vec::<Suggestion>::new();
        for row in shown {
            if found.iter().any(|it| it.takes_in(row)) {
                continue;
            }
            let candidates = row.parts().take(MOST_LEVELS_SUGGESTED).flat_map(|from| {
                let places = places_above(&from.request().capabilities, &from.request().owner);
                let places = places.into_iter().take(MOST_LEVELS_SUGGESTED).filter(|it| !it.resource.path.is_empty());
                places.map(move |place| Suggestion { place, from, size: 0, is_whole: true })
            });
            let is_for_several = |it: &Suggestion| {
                shown.iter().filter(|row| it.takes_in(row) && !found.iter().any(|other| other.takes_in(row))).count()
                    > 1
            };
            let is_offered = |it: &Suggestion| {
                let request = it.from.request();
                places_to_approve(&request.key(), self.me, &self.circumstances(request)).contains(&it.place)
            };
            if let Some(best) = candidates.filter(is_for_several).find(is_offered) {
                let inside = Vec::from_iter(all.iter().filter(|row| best.takes_in(row)));
                let is_whole = inside.iter().all(|row| row.others.is_empty());
                found.push(Suggestion { size: inside.len(), is_whole, ..best });
            }
        }
        found
    }
}

/// The newest asking under each other request id that asks the same. `waiting` is newest first.
pub fn repeats_of<'a>(escalation: &KnownEscalation, waiting: &[&'a KnownEscalation]) -> Vec<&'a KnownEscalation> {
    let (ask, mut ids) = (ask_of(escalation.request()), HashSet::from([&escalation.request().id]));
    let same = waiting.iter().copied().filter(|it| ask_of(it.request()) == ask && ids.insert(&it.request().id));
    same.take(MOST_REPEATS).collect()
}

fn call_of(escalation: &KnownEscalation) -> Option<(&str, Parties<'_>)> {
    Some((escalation.call_id()?, escalation.request().into()))
}
