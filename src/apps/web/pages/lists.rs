//! What every list has: a search box, a way to the next page, and something to say when it is empty.

use maud::{Markup, html};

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

/// A page of `items`, and the links to those around it. `same` is the rest of their query.
pub fn paged<T>(
    items: impl Iterator<Item = T>,
    path: &str,
    number: Option<u32>,
    same: &[(&str, &str)],
) -> (Vec<T>, Markup) {
    let number = number.unwrap_or(1).max(1) as usize;
    let mut page: Vec<_> = items.skip((number - 1) * PAGE_SIZE).take(PAGE_SIZE + 1).collect();
    let has_more = page.len() > PAGE_SIZE;
    page.truncate(PAGE_SIZE);
    let to = |number: usize| link(path, &[same, &[("page", &*number.to_string())]].concat());
    (page, turner((number > 1).then(|| ("Newer", to(number - 1))), has_more.then(|| to(number + 1))))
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
            @if query.words.trim().is_empty() {
                p.lead { (lead) } p { (advice) }
            } @else {
                p.lead { "Nothing here matches " q { (said(&query.words)) } "." }
                p { "Try fewer words, or part of a name." }
            }
        }
    }
}
