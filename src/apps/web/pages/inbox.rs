//! What waits for this person.

use maud::{Markup, html};

use super::answer_parts::whose;
use super::frame::Tab;
use super::lists::{empty, paged, search_box};
use super::words::{ago, count, deed, deeds_in_brief, name, said};
use super::{Page, link};
use crate::apps::web::fields::ListQuery;
use crate::apps::web::form::{place_field, place_token};
use crate::apps::web::inbox::{Row, Suggestion};
use crate::apps::web::search::Search;
use crate::apps::web::view::ReviewerView;

const MOST_PARTS_SHOWN: usize = 3;

pub fn page(view: &ReviewerView, query: &ListQuery) -> Page {
    let waiting = view.inbox(&Search::new(&query.words));
    let (shown, turner) = paged(waiting.iter(), |row| row.position(), "/", &query.before, &[("q", &query.words)]);
    let body = html! {
        div.heading {
            div {
                h1 { "Waiting for you" }
                p.faint #count data-live role="status" { (count(waiting.len(), "request")) }
            }
            (search_box("/", query))
        }
        div #list data-live {
            @if shown.is_empty() {
                (empty(query, "Nothing needs you here.", "When an agent asks for something that only you can allow, it appears on this page by itself."))
            } @else {
                form action="/requests" {
                    (groups(view, &shown, &waiting))
                    @if shown.len() > 1 {
                        div.buttons { button { "Answer the ticked requests…" } button.quiet #tick-all type="button" { "Tick all" } }
                    }
                }
            }
            (turner)
        }
        p { button.quiet #notify type="button" hidden { "Notify me when an agent is waiting" } }
    };
    Page::new("Inbox", Tab::Inbox, body)
}

/// Each group stands where its first row would, so a waiting agent still comes first.
fn groups(view: &ReviewerView, shown: &[&Row], all: &[Row]) -> Markup {
    let suggestions = view.suggestions(shown, all);
    let mut groups = Vec::<(Option<usize>, Vec<&Row>)>::new();
    for &row in shown {
        let like = suggestions.iter().position(|it| it.takes_in(row));
        let last = groups.len().saturating_sub(1);
        let joins = |(place, (other, rows)): &(usize, &mut (Option<usize>, Vec<&Row>))| {
            *other == like
                && (*place == last
                    || (like.is_some() && rows.first().is_some_and(|it| it.is_awaited == row.is_awaited)))
        };
        match groups.iter_mut().enumerate().find(joins) {
            Some((_, (_, rows))) => rows.push(row),
            None => groups.push((like, vec![row])),
        }
    }
    html! {
        @for (like, rows) in groups {
            ul.rows {
                @if let Some(it) = like.and_then(|like| suggestions.get(like)) { li.suggestion { (suggestion(view, it)) } }
                @for it in rows { li.ticked { (row(view, it, shown.len() > 1)) } }
            }
        }
    }
}

fn suggestion(view: &ReviewerView, Suggestion { place, from, size, is_whole }: &Suggestion) -> Markup {
    let seen = view.case(from.id).map(|case| case.review.version.to_string()).unwrap_or_default();
    let fields = [("choice", "preview"), ("seen", &seen), (&place_field(from.id), &place_token(place))];
    html! {
        p { strong { (count(*size, "request")) } " of " (name(&from.request().requester)) " would fit one approval" @if !is_whole { ", wholly or in part" } ": " (deed(place)) }
        a.button href=(link(&format!("/requests/{}", from.id), &fields)) { "Allow that…" }
    }
}

/// The page on which a row is answered.
pub fn path_of(row: &Row) -> String {
    let call = row.named_call().map(|call| call.to_string()).unwrap_or_default();
    link(&format!("/requests/{}", row.first.id), &[("call", &call)])
}

fn row(view: &ReviewerView, row: &Row, can_be_ticked: bool) -> Markup {
    let (id, request) = (row.first.id, row.first.request());
    let (field, picks) = row.named_call().map_or(("pick", id.to_string()), |call| ("call", call.to_string()));
    let more = row.parts.len().saturating_sub(MOST_PARTS_SHOWN);
    html! {
        @if can_be_ticked { label { input type="checkbox" name=(field) value=(picks) aria-labelledby=(picks); } }
        a.row href=(path_of(row)) {
            span.what id=(picks) {
                strong { (name(&request.requester)) } " asks to "
                @for (place, part) in row.parts.iter().take(MOST_PARTS_SHOWN).enumerate() { @if place > 0 { "; " } (deeds_in_brief(&part.request().capabilities)) }
                @if more > 0 { "; and " (count(more, "more part")) }
            }
            span.why { q { (said(&request.purpose)) } }
            span.meta {
                @if row.is_awaited { span.tag.warn { "Waiting now" } }
                (ago(request.requested_at, view.now))
                (whose(&request.namespace_id, &request.owner, view.me))
                @if row.times > 1 { span { "Asked " (row.times) " times" } }
                @if view.state.decisions.reopened_by(id).is_some() { span.tag.warn { "Reopened" } }
            }
        }
    }
}
