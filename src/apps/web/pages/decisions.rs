//! What was granted and denied in this person's name, what is live now, and why each grant ended.

use maud::{Markup, html};
use precedent::contract::{Cause, DecisionState, LedgerEntry};

use super::answer_parts::{gist, path_of};
use super::frame::Tab;
use super::lists::{empty, ended_calls_note, paged, search_box};
use super::words::{ago, bounds, deeds, deeds_in_brief, moment, name, party, said, span, you_or};
use super::{Page, link};
use crate::apps::web::fields::{ListQuery, StateFilter};
use crate::apps::web::search::Search;
use crate::apps::web::view::{PAGE_SIZE, ReviewerView};

pub fn list(view: &ReviewerView, query: &ListQuery) -> Page {
    let filters = [("", "All"), ("live", "Live now"), ("ended", "Ended"), ("denied", "Denied")];
    let search = Search::new(&query.words);
    let wanted = query.state.map_or("", <&str>::from);
    let is_wanted = |entry: &&LedgerEntry| {
        let state = match entry.state(view.now) {
            DecisionState::Live => StateFilter::Live,
            DecisionState::Expired | DecisionState::Revoked => StateFilter::Ended,
            DecisionState::Denied => StateFilter::Denied,
        };
        query.state.is_none_or(|wanted| wanted == state) && search.finds_decision(entry)
    };
    let (shown, turner) =
        paged(view.decisions().filter(is_wanted), "/decisions", query.page, &[("q", &query.words), ("state", wanted)]);
    let body = html! {
        div.heading {
            div { h1 { "In my name" } p.faint { "Every live grant, and all else from the last " (span(view.state.rules.max_request_age)) "." } (ended_calls_note(view)) }
            (search_box("/decisions", query))
        }
        nav.filters aria-label="Which decisions" {
            @for (state, label) in filters {
                a href=(link("/decisions", &[("q", &query.words), ("state", state)])) aria-current=[(state == wanted).then_some("true")] { (label) }
            }
        }
        div #list data-live {
            @if shown.is_empty() {
                (empty(query, "Nothing to show here.", "Grants and denials appear once you have answered a request, or one of your answers has been used."))
            } @else { (rows(view, &shown)) }
            (turner)
        }
    };
    Page::new("In my name", Tab::Decisions, body)
}

pub fn rows(view: &ReviewerView, entries: &[&LedgerEntry]) -> Markup {
    html! {
        ul.rows {
            @for entry in entries {
                li {
                    a.row href={ "/decisions/" (entry.id) } {
                        span.what { (headline(view, entry)) }
                        span.why { (fate(view, entry)) }
                        span.meta { (state_tag(view, entry)) (ago(entry.decided_at, view.now)) span { (author(view, entry)) } }
                    }
                }
            }
        }
    }
}

pub fn one(view: &ReviewerView, entry: &LedgerEntry) -> Page {
    let is_live = entry.state(view.now) == DecisionState::Live;
    let is_ending = view.state.control.orders().revocations.contains_key(&entry.id);
    let cited = entry.cited_request_ids().iter().take(PAGE_SIZE).map(|id| view.answer(&entry.namespace_id, id));
    let body = html! {
        p.back { a href="/decisions" { "← In my name" } }
        div #decision data-live {
            h1.ask { (headline(view, entry)) }
            dl.facts {
                dt { "Now" } dd { (state_tag(view, entry)) " " (fate(view, entry)) }
                dt { "Decided" } dd { (author(view, entry)) ", " (moment(entry.decided_at)) }
                dt { "Its reason" } dd { q { (said(&entry.basis.purpose)) } }
                @if entry.owner != *view.me { dt { "Owner" } dd { (party(&entry.owner)) } }
                @if let Some(granted) = &entry.granted {
                    @if granted.capabilities.len() > 1 { dt { "All of it" } dd { (deeds(&granted.capabilities)) } }
                    dt { "Limits" } dd { (bounds(&granted.constraints)) }
                }
                dt { "Based on" }
                dd {
                    @for standing in cited {
                        @match standing.as_ref().and_then(|standing| standing.answer()) {
                            Some(answer) => p { a href=(path_of("/answer", answer)) { (gist(answer)) } },
                            None => p { "An answer that is gone, no longer counts, or is somebody else's." },
                        }
                    }
                }
                @if let Some(matcher) = entry.matcher() { dt { "Matcher" } dd { (said(matcher)) } }
            }
            @if is_live && is_ending {
                p.notice { "The order to end this grant is recorded, and is being carried out." }
            } @else if is_live {
                form.card method="post" action={ "/decisions/" (entry.id) } {
                    p { "Ending this grant leaves its answer standing, so the agent may ask and get another. To stop that, withdraw the answer." }
                    div.buttons { button.danger { "End this grant" } }
                }
            }
        }
    };
    Page::new("A decision", Tab::Decisions, body)
}

fn headline(view: &ReviewerView, entry: &LedgerEntry) -> Markup {
    let asked = view.state.escalation(entry.id).map(|it| it.request()).filter(|it| entry.parties() == (*it).into());
    html! {
        strong { (name(&entry.requester)) }
        @match (&entry.granted, asked) {
            (Some(granted), _) => { " was allowed to " (deeds_in_brief(&granted.capabilities)) },
            (None, Some(request)) => { " was not allowed to " (deeds_in_brief(&request.capabilities)) },
            (None, None) => { " was denied a request for " q { (said(&entry.basis.purpose)) } },
        }
    }
}

fn author(view: &ReviewerView, entry: &LedgerEntry) -> Markup {
    html! {
        @if let Some(approver) = entry.approver() { "By " (you_or(approver, view.me)) } @else { "Automatically" }
    }
}

fn state_tag(view: &ReviewerView, entry: &LedgerEntry) -> Markup {
    html! {
        @match entry.state(view.now) {
            DecisionState::Live => span.tag.good { "Live" },
            DecisionState::Expired | DecisionState::Revoked => span.tag { "Ended" },
            DecisionState::Denied => span.tag.stop { "Denied" },
        }
    }
}

/// When it ends, or why it has.
pub fn fate(view: &ReviewerView, entry: &LedgerEntry) -> Markup {
    html! {
        @match (entry.state(view.now), entry.revoked) {
            (_, Some(revoked)) => { "It ended " (ago(revoked.at, view.now)) " because " (because(revoked.cause)) "." },
            (DecisionState::Live, _) => { "It lasts until " (moment(entry.live_until())) "." },
            (DecisionState::Denied, _) => "An earlier refusal covered it.",
            _ => { "Its time ran out " (ago(entry.live_until(), view.now)) "." },
        }
        @if entry.reopened_at.is_some() { " The request went back to a person." }
    }
}

fn because(cause: Cause) -> &'static str {
    match cause {
        Cause::MatcherRevoked => "an operator rolled its matcher back",
        Cause::AnswerWithdrawn => "its answer was withdrawn",
        Cause::AnswerDeleted => "its answer was deleted",
        Cause::AnswerRefused => "its answer was changed to a refusal",
        Cause::AnswerNarrowed => "its answer was changed to allow less",
        Cause::Overruled => "a later answer spoke against it",
        Cause::AnswerApproved => "its answer was changed to an approval",
        Cause::AnswerInDoubt => "its answer is in doubt",
        Cause::AnswerUnreadable => "its answer can no longer be read",
        Cause::AnswerUntrusted => "its answer can no longer be shown to be a person's",
        Cause::PolicyChanged => "the rules changed",
        Cause::OperatorRevoked => "a person ended it",
        Cause::PartySuspended => "an operator suspended the agent, the owner or whoever approved it",
    }
}
