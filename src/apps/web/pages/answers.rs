//! The answers that stand as precedents in this person's name, and what rests on each.

use maud::{Markup, html};
use precedent::contract::{DecisionState, LedgerEntry};
use precedent::evidence::{Recorded, Standing};
use precedent::review::is_withdrawn;

use super::answer_parts::{gist, outcome_tag, path_of, width};
use super::frame::Tab;
use super::lists::{empty, ended_calls_note, paged, search_box, turner};
use super::words::{ago, bounds, count, deeds, moment, party, said, span, you_or};
use super::{Page, decisions, link};
use crate::apps::web::fields::{AnswerQuery, ListQuery};
use crate::apps::web::search::Search;
use crate::apps::web::view::ReviewerView;

pub fn list(view: &ReviewerView, query: &ListQuery) -> Page {
    let (words, before) = (query.words.as_str(), query.before);
    let (answers, next) = view.answers(&Search::new(words), before);
    let older = next.map(|next| link("/answers", &[("q", words), ("before", &next.to_string())]));
    let body = html! {
        div.heading {
            div { h1 { "My answers" } p.faint { "Each of these may be used to decide a similar request without you, unless you gave it for once only." } }
            (search_box("/answers", query))
        }
        @if !answers.is_empty() {
            ul.rows { @for answer in &answers { li { (row(view, answer)) } } }
        } @else if older.is_some() {
            div.empty { p.lead { "Nothing yet among these answers." } p { "There are older ones to look through." } }
        } @else {
            (empty(query, "No answers here.", "What you approve or refuse is listed on this page, and you can withdraw it from here."))
        }
        (turner(before.map(|_| ("Newest", link("/answers", &[("q", words)]))), older))
    };
    Page::new("My answers", Tab::Answers, body)
}

fn row(view: &ReviewerView, answer: &Recorded) -> Markup {
    let resting = view.resting_on(answer);
    let among = |is: &dyn Fn(&LedgerEntry) -> bool| resting.iter().filter(|entry| is(entry)).count();
    let counts = [
        (among(&|it| it.state(view.now) == DecisionState::Live), "live now"),
        (among(&|it| it.matcher().is_some() && it.granted.is_some()), "granted automatically"),
        (among(&|it| it.granted.is_none()), "denied automatically"),
    ];
    let has_expired = answer.outcome.approval().is_some_and(|it| it.constraints.window.has_expired(view.now));
    html! {
        a.row href=(path_of("/answer", answer)) {
            span.what { (gist(answer)) }
            span.why { q { (said(&answer.key.purpose)) } }
            span.meta {
                (outcome_tag(answer.outcome.name()))
                @if answer.directions().once { span { "Once only" } } @else if has_expired { span { "Ran out" } }
                (ago(answer.decided_at, view.now))
                @for (number, what) in counts { @if number > 0 { span { (number) " " (what) } } }
            }
        }
    }
}

pub fn one(view: &ReviewerView, query: &AnswerQuery) -> Option<Page> {
    let standing = view.answer(&query.namespace, &query.request)?;
    let (answer, is_in_doubt) = (standing.answer()?, matches!(standing, Standing::Doubtful(_)));
    let resting = view.resting_on(answer);
    let (shown, turner) = paged(resting.iter().copied(), "/answer", query.page, &query.naming());
    let body = html! {
        p.back { a href="/answers" { "← My answers" } }
        h1.ask { (gist(answer)) }
        dl.facts {
            dt { "Answer" }
            dd {
                (outcome_tag(if is_in_doubt { "doubtful" } else { answer.outcome.name() }))
                " by " (you_or(answer.decided_by.as_ref().unwrap_or(&answer.key.owner), view.me)) ", " (moment(answer.decided_at))
                @if is_in_doubt { p { "A different answer has the very same time, so this counts as a refusal." } }
            }
            @if width(answer).len() > 1 { dt { "All of it" } dd { (deeds(width(answer))) } }
            dt { "Its reason" } dd { q { (said(&answer.key.purpose)) } }
            @if answer.key.owner != *view.me { dt { "Owner" } dd { (party(&answer.key.owner)) } }
            @if let Some(approval) = answer.outcome.approval() {
                dt { "Limits" } dd { @if approval.constraints == Default::default() { "None. It stands until it is withdrawn." } @else { (bounds(&approval.constraints)) } }
            }
            @if let Some(note) = view.state.answer_index.note(answer.slot()) { dt { "Note" } dd { q { (said(note)) } } }
        }
        @if !is_withdrawn(&standing) {
            p { a.button href=(path_of("/withdraw", answer)) { "Withdraw this answer…" } }
        }
        h2 { "Decided on this answer" }
        (ended_calls_note(view))
        div #list data-live {
            @if shown.is_empty() {
                div.empty { p { "Nothing in the last " (span(view.state.rules.max_request_age)) "." } }
            } @else {
                p.faint { (count(resting.len(), "decision")) " in the last " (span(view.state.rules.max_request_age)) }
                (decisions::rows(view, &shown))
            }
            (turner)
        }
    };
    Some(Page::new("An answer", Tab::Answers, body))
}
