//! What every list has: a search box, a way to the next page, and something to say when it is empty.

use maud::{Markup, html};

use super::link;
use super::words::said;
use crate::apps::web::form::FormFields;
use crate::apps::web::view::PAGE_SIZE;

/// `keep` names a field of the query that a search leaves as it is.
pub fn search_box(path: &str, query: &FormFields, keep: Option<&str>) -> Markup {
    html! {
        form.search role="search" action=(path) {
            input type="search" name="q" value=(query.get("q")) aria-label="Search" placeholder="Agent, place or action";
            @if let Some(name) = keep { input type="hidden" name=(name) value=(query.get(name)); }
            button { "Search" }
        }
    }
}

/// The page of `items` that the query asks for, and the links to those around it. `same` is what they keep of it.
pub fn paged<T>(items: impl Iterator<Item = T>, path: &str, query: &FormFields, same: &[&str]) -> (Vec<T>, Markup) {
    let number = query.get("page").parse::<u32>().unwrap_or(1).max(1) as usize;
    let mut page: Vec<_> = items.skip((number - 1) * PAGE_SIZE).take(PAGE_SIZE + 1).collect();
    let has_more = page.len() > PAGE_SIZE;
    page.truncate(PAGE_SIZE);
    let to = |number: usize| {
        let number = number.to_string();
        link(path, &Vec::from_iter(same.iter().map(|&name| (name, query.get(name))).chain([("page", &*number)])))
    };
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

pub fn empty(query: &FormFields, lead: &str, advice: &str) -> Markup {
    html! {
        div.empty {
            @if query.get("q").trim().is_empty() {
                p.lead { (lead) } p { (advice) }
            } @else {
                p.lead { "Nothing here matches " q { (said(query.get("q"))) } "." }
                p { "Try fewer words, or part of a name." }
            }
        }
    }
}
