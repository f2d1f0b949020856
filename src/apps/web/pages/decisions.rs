//! What was granted and denied in this person's name, what is live now, and why each grant ended.

use std::rc::Rc;

use maud::{Markup, html};
use precedent::authority::ending;
use precedent::contract::{Cause, DecisionState, LedgerEntry, Timestamp};
use precedent::evidence::Recorded;

use super::answer_parts::{gist, path_of, whose};
use super::frame::Tab;
use super::lists::{by_time, empty, ended_calls_note, paged, search_box};
use super::words::{ago, bounds, count, deeds, deeds_in_brief, last_moment, moment, name, party, said, span, you_or};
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
            DecisionState::Denied => StateFilter::Denied,
            _ if view.is_live(entry) => StateFilter::Live,
            _ => StateFilter::Ended,
        };
        query.state.is_none_or(|wanted| wanted == state) && search.finds_decision(entry, view.request_of(entry))
    };
    let (shown, turner) = paged(
        view.decisions().filter(is_wanted),
        by_time,
        "/decisions",
        &query.before,
        &[("q", &query.words), ("state", wanted)],
    );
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
                        span.meta { (state_tag(view, entry)) (ago(entry.decided_at, view.now)) span { (author(view, entry)) } (whose(&entry.namespace_id, &entry.owner, view.me)) }
                    }
                }
            }
        }
    }
}

pub fn one(view: &ReviewerView, entry: &LedgerEntry) -> Page {
    let is_live = view.is_live(entry);
    let others = view.grants_like(entry).len().saturating_sub(1);
    let cited = entry.cited_request_ids().iter().take(PAGE_SIZE).map(|id| view.answer(&entry.namespace_id, id));
    let body = html! {
        p.back { a href="/decisions" { "← In my name" } }
        div #decision data-live {
            h1.ask { (headline(view, entry)) }
            dl.facts {
                dt { "Now" } dd { (state_tag(view, entry)) " " (fate(view, entry)) }
                dt { "Decided" } dd { (author(view, entry)) ", " (moment(entry.decided_at)) }
                dt { "Its reason" } dd { q { (said(&entry.basis.purpose)) } }
                @if let Some(later) = overruling(view, entry) { dt { "The later answer" } dd { a href=(path_of("/answer", &later)) { (gist(&later)) } } }
                dt { "Workspace" } dd { (said(&entry.namespace_id)) }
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
            @if is_live && !view.state.control.orders().revocations.contains_key(&entry.id) {
                form.card method="post" action={ "/decisions/" (entry.id) } {
                    @if others > 0 { p { strong { "The agent has " (count(others, "more live grant")) " for just the same, which would end too." } } }
                    p { "Ending a grant changes no answer. If one is remembered for this, the agent can get another grant until you withdraw that." }
                    div.buttons { button.danger { @if others == 0 { "End this grant" } @else { "End all " (others + 1) " grants" } } }
                }
            }
        }
    };
    Page::new("A decision", Tab::Decisions, body)
}

fn headline(view: &ReviewerView, entry: &LedgerEntry) -> Markup {
    html! {
        strong { (name(&entry.requester)) }
        @match (&entry.granted, view.request_of(entry)) {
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
            _ if view.state.uses.spent_at(entry.id).is_some() => span.tag { "Used" },
            DecisionState::Live if view.due_to_end(entry).is_some() => span.tag.warn { "Ending" },
            DecisionState::Live if starts_at(view, entry).is_some() => span.tag { "Not yet" },
            DecisionState::Live => span.tag.good { "Live" },
            DecisionState::Expired | DecisionState::Revoked => span.tag { "Ended" },
            DecisionState::Denied => span.tag.stop { "Denied" },
        }
    }
}

/// When it ends, or why it has.
pub fn fate(view: &ReviewerView, entry: &LedgerEntry) -> Markup {
    if let Some(at) = view.state.uses.spent_at(entry.id) {
        return html! { "A call used it " (ago(at, view.now)) "." };
    }
    html! {
        @match (entry.state(view.now), entry.revoked) {
            (_, Some(revoked)) => { "It ended " (ago(revoked.at, view.now)) " because " (because(view, entry, revoked.cause)) "." },
            (DecisionState::Live, _) => @match (view.due_to_end(entry), starts_at(view, entry)) {
                (Some(ending), _) => { "It is to end, as " (because(view, entry, ending.cause)) ", but the service has not revoked it yet." },
                (_, Some(start)) => { "It starts at " (moment(start)) ", and lasts until " (last_moment(entry.live_until())) "." },
                _ => { "It lasts until " (last_moment(entry.live_until())) "." },
            },
            (DecisionState::Denied, _) => "An earlier refusal covered it.",
            _ => { "Its time ran out " (ago(entry.live_until(), view.now)) "." },
        }
        @if entry.reopened_at.is_some() { " The request went back to a person." }
    }
}

fn starts_at(view: &ReviewerView, entry: &LedgerEntry) -> Option<Timestamp> {
    entry.granted.as_ref()?.constraints.window.not_before().filter(|&start| start > view.now)
}

/// The answer that overruled a grant, if it still would and they may see it.
fn overruling(view: &ReviewerView, entry: &LedgerEntry) -> Option<Rc<Recorded>> {
    entry.revoked.filter(|revoked| revoked.cause == Cause::Overruled)?;
    let ending = ending(entry, &view.state.circumstances(entry.parties(), view.now), false)?;
    view.answer(&entry.namespace_id, &ending.answer?)?.answer().cloned()
}

fn because(view: &ReviewerView, entry: &LedgerEntry, cause: Cause) -> Markup {
    // The order is deleted some time after it has been carried out.
    let order = view.state.control.orders().revocations.get(&entry.id).filter(|_| cause == Cause::OperatorRevoked);
    html! { @if let Some(order) = order { (you_or(&order.by, view.me)) " ended it" } @else { (cause_in_words(cause)) } }
}

fn cause_in_words(cause: Cause) -> &'static str {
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
        Cause::OperatorRevoked => "it was ended by hand",
        Cause::PartySuspended => "an operator suspended the agent, the owner or whoever approved it",
    }
}
