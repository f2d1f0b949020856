//! What waits, as a person meets it: each ask once, and the parts of a call together.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::slice;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use precedent::contract::{
    CallPart, Capabilities, Capability, CapabilityRequest, Digest, EscalationId, Parties, Purpose, Timestamp,
};
use precedent::review::{has_a_say, places_above, places_to_approve};

use super::search::Search;
use super::view::ReviewerView;
use crate::infra::view::{KnownEscalation, View};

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

/// One ask, or all that one call still waits for. Calls that share a part each have a row with it.
pub struct Row<'a> {
    /// The part that the fewest calls share. The row is answered on that request's page.
    pub first: &'a KnownEscalation,
    /// The newest asking of each part, in the order of the call.
    pub parts: Vec<&'a KnownEscalation>,
    /// The calls that wait for just these.
    pub calls: Vec<Digest>,
    /// How often the first has been asked.
    pub times: usize,
    /// Whether an agent waits for the answer just now.
    pub is_awaited: bool,
}

impl<'a> Row<'a> {
    fn new(first: &Askings<'a>, parts: Vec<&'a KnownEscalation>) -> Self {
        Self { first: first.newest, parts, calls: Vec::new(), times: first.times, is_awaited: false }
    }

    pub fn has(&self, escalation: &KnownEscalation) -> bool {
        self.parts.iter().any(|part| ask_of(part.request()) == ask_of(escalation.request()))
    }

    /// The call to name in a link, where the first part alone would not tell this row from others.
    pub fn named_call(&self) -> Option<Digest> {
        self.calls.first().copied().filter(|_| self.parts.len() > 1)
    }

    /// The list is in falling order of this.
    pub fn position(&self) -> (i64, EscalationId) {
        let head_start = if self.is_awaited { Timestamp::MAX.millis() } else { 0 };
        (self.first.request().requested_at.millis() + head_start, self.first.id)
    }
}

/// All the waiting requests with one [`Ask`].
struct Askings<'a> {
    newest: &'a KnownEscalation,
    times: usize,
    calls: Vec<CallPart>,
}

/// `waiting` is newest first.
pub fn rows_of<'a>(waiting: impl Iterator<Item = &'a KnownEscalation>, state: &View, now: Timestamp) -> Vec<Row<'a>> {
    let (mut asks, mut ended) = (IndexMap::<_, _, RandomState>::default(), foldhash::HashMap::default());
    for newest in waiting {
        let askings = asks.entry(ask_of(newest.request())).or_insert(Askings { newest, times: 0, calls: Vec::new() });
        askings.times += 1;
        let is_open = |part: &&CallPart| !*ended.entry(part.of).or_insert_with(|| state.has_call_ended(part.of));
        askings.calls.extend(newest.calls.iter().filter(is_open));
    }
    let mut calls = IndexMap::<_, Vec<_>, RandomState>::default();
    for ((_, parties, _), askings) in &asks {
        askings.calls.iter().for_each(|part| calls.entry((part.of, parties)).or_default().push((part, askings)));
    }
    let mut by_parts = IndexMap::<_, _, RandomState>::default();
    for ((call, _), mut parts) in calls {
        let is_awaited = parts.iter().any(|(part, _)| part.waits_until > Some(now));
        parts.dedup_by_key(|(_, askings)| askings.newest.id);
        parts.sort_by_key(|(part, _)| part.position);
        let Some((_, first)) = parts.iter().min_by_key(|(_, askings)| askings.calls.len()) else { continue };
        let parts = Vec::from_iter(parts.iter().map(|(_, askings)| askings.newest));
        let row = by_parts.entry(BTreeSet::from_iter(parts.iter().map(|it| it.id))).or_insert(Row::new(first, parts));
        row.calls.push(call);
        row.is_awaited |= is_awaited;
    }
    let alone = asks.values().filter(|askings| askings.calls.is_empty());
    alone.map(|askings| Row::new(askings, vec![askings.newest])).chain(by_parts.into_values()).collect()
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
        row.parts.iter().map(|part| part.request()).any(|it| {
            (Parties::from(it), &it.purpose) == (Parties::from(like), &like.purpose)
                && Capability::all_within(&it.capabilities, slice::from_ref(&self.place), &it.owner)
        })
    }
}

impl<'a> ReviewerView<'a> {
    /// What waits for them: first those whose agent is waiting, and then the newest.
    pub fn inbox(&self, search: &Search) -> Vec<Row<'a>> {
        let mut rows = rows_of(self.waiting(), self.state, self.now);
        rows.retain(|row| row.parts.iter().any(|part| search.finds_request(part.request())));
        rows.sort_by_key(|row| Reverse(row.position()));
        rows
    }

    /// The escalations that wait for them, newest first.
    pub fn waiting(&self) -> impl Iterator<Item = &'a KnownEscalation> {
        self.state.waiting(self.now).filter(|it| has_a_say(it.request(), self.me, &self.state.rules))
    }

    /// For each shown row, the narrowest place that takes in another one too.
    pub fn suggestions(&self, shown: &[&Row<'a>], all: &[Row<'a>]) -> Vec<Suggestion<'a>> {
        let mut found = Vec::<Suggestion>::new();
        for row in shown {
            if found.iter().any(|it| it.takes_in(row)) {
                continue;
            }
            let candidates = row.parts.iter().take(MOST_LEVELS_SUGGESTED).flat_map(|&from| {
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
                let is_whole = inside.iter().all(|row| row.parts.len() == 1);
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
