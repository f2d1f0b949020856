//! What every list has: a search box, a way to the next page, and something to say when it is empty.

use maud::{Markup, html};
use precedent::contract::{EscalationId, LedgerEntry};

use super::link;
use super::words::said;
use crate::apps::web::fields::ListQuery;
use crate::apps::web::view::{PAGE_SIZE, ReviewerView};

/// A search keeps the filter that is in force.
pub fn search_box(path: &str, query: &ListQuery) -> Markup {
    html! {
        form.search role="search" action=(path) {
            input type="search" name="q" value=(query.words) aria-label="Search" placeholder="Agent, place or action";
            @if let Some(state) = query.state { input type="hidden" name="state" value=(<&str>::from(state)); }
            button { "Search" }
        }
    }
}

/// A page of `items`, and the links to the first page and the next. `same` is the rest of their query.
///
/// The items are in falling order of `position`, and a page starts below one, so that a new item doubles none.
pub fn paged<T>(
    items: impl Iterator<Item = T>,
    position: impl Fn(&T) -> (i64, EscalationId),
    path: &str,
    before: &str,
    same: &[(&str, &str)],
) -> (Vec<T>, Markup) {
    let before = before.split_once('_').and_then(|(rank, id)| rank.parse().ok().zip(id.parse().ok()));
    let older = items.skip_while(|item| before.is_some_and(|before| position(item) >= before));
    let mut page: Vec<_> = older.take(PAGE_SIZE + 1).collect();
    let has_more = page.len() > PAGE_SIZE;
    page.truncate(PAGE_SIZE);
    let next = page.last().filter(|_| has_more).map(position);
    let next = next.map(|(rank, id)| link(path, &[same, &[("before", &*format!("{rank}_{id}"))]].concat()));
    (page, turner(before.map(|_| ("Newest", link(path, same))), next))
}

/// The order of a list of decisions.
pub fn by_time(entry: &&LedgerEntry) -> (i64, EscalationId) {
    (entry.decided_at.millis(), entry.id)
}

pub fn turner(back: Option<(&str, String)>, older: Option<String>) -> Markup {
    html! {
        @if back.is_some() || older.is_some() {
            nav.turner aria-label="More of this list" {
                @if let Some((label, path)) = back { a href=(path) { "← " (label) } }
                @if let Some(path) = older { a.older href=(path) { "Older →" } }
            }
        }
    }
}

/// For a list of decisions, which says how far back it goes.
pub fn ended_calls_note(view: &ReviewerView) -> Markup {
    html! {
        @if view.state.decisions.has_forgotten_calls() {
            p.faint { "A decision on a single call leaves this list sooner, once its request has run out." }
        }
    }
}

pub fn empty(query: &ListQuery, lead: &str, advice: &str) -> Markup {
    html! {
        div.empty {
            @if !query.before.is_empty() {
                p.lead { "There is nothing older." }
            } @else if query.words.trim().is_empty() {
                p.lead { (lead) } p { (advice) }
            } @else {
                p.lead { "Nothing here matches " q { (said(&query.words)) } "." }
                p { "Try fewer words. An agent's name must be whole." }
            }
        }
    }
}
