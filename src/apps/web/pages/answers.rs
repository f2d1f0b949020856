//! The answers that stand as precedents in this person's name, and what rests on each.

use maud::{Markup, html};
use precedent::contract::{Answer, AnswerOutcome, LedgerEntry};
use precedent::evidence::{Recorded, Standing};
use precedent::review::{holds_on_reuse, is_withdrawn};

use super::answer_parts::{gist, outcome_tag, path_of, whose, width};
use super::frame::Tab;
use super::lists::{by_time, empty, ended_calls_note, paged, search_box, turner};
use super::words::{ago, bounds, count, deeds, last_moment, moment, objections, party, prose, said, span, you_or};
use super::{Page, change, decisions, link};
use crate::apps::web::fields::{AnswerQuery, Change, ListQuery, StateFilter};
use crate::apps::web::search::Search;
use crate::apps::web::upkeep::Due;
use crate::apps::web::view::ReviewerView;

pub fn list(view: &ReviewerView, query: &ListQuery) -> Page {
    let (words, before, search) = (query.words.as_str(), query.before.parse().ok(), Search::new(&query.words));
    let wanted = if query.state == Some(StateFilter::Due) { "due" } else { "" };
    let is_wanted = |it: &Answer| (wanted.is_empty() || view.due(it).is_some()) && search.finds_answer(it);
    let (answers, next) = view.answers(is_wanted, before);
    let older = next.map(|next| link("/answers", &[("q", words), ("state", wanted), ("before", &next.to_string())]));
    let body = html! {
        div.heading {
            div { h1 { "My answers" } p.faint { "Open one to see whether it can still decide a request without you." } }
            (search_box("/answers", query))
        }
        nav.filters aria-label="Which answers" {
            @for (state, label) in [("", "All"), ("due", "To renew or drop")] {
                a href=(link("/answers", &[("q", words), ("state", state)])) aria-current=[(state == wanted).then_some("true")] { (label) }
            }
        }
        @if !answers.is_empty() {
            ul.rows { @for answer in &answers { li { (row(view, answer)) } } }
        } @else if older.is_some() {
            div.empty { p.lead { "Nothing yet among these answers." } p { "There are older ones to look through." } }
        } @else {
            (empty(query, "No answers here.", "What you approve or refuse is listed on this page, and you can withdraw it from here."))
        }
        (turner(before.map(|_| ("Newest", link("/answers", &[("q", words), ("state", wanted)]))), older))
    };
    Page::new("My answers", Tab::Answers, body)
}

pub fn row(view: &ReviewerView, answer: &Recorded) -> Markup {
    let resting = view.resting_on(answer);
    let among = |is: &dyn Fn(&LedgerEntry) -> bool| resting.iter().filter(|entry| is(entry)).count();
    let counts = [
        (among(&|it| view.is_live(it)), "live now"),
        (among(&|it| it.matcher().is_some() && it.granted.is_some()), "granted automatically"),
        (among(&|it| it.granted.is_none()), "denied automatically"),
    ];
    let has_expired = answer.outcome.approval().is_some_and(|it| it.constraints.window.has_expired(view.now));
    let is_held = || {
        let holds = holds_on_reuse(answer, &view.state.circumstances((&answer.key).into(), view.now));
        !answer.directions().once && holds.is_some_and(|holds| !holds.is_empty())
    };
    html! {
        a.row href=(path_of("/answer", answer)) {
            span.what { (gist(answer)) }
            span.why { q { (said(&answer.key.purpose)) } }
            span.meta {
                (outcome_tag(answer.outcome.name()))
                @if answer.directions().once { span { "Once only" } } @else if has_expired { span { "Ran out" } }
                @if !has_expired && is_held() { span.tag.warn { "Not all in force" } }
                @match view.due(answer) {
                    Some(Due::Ending(_)) if !has_expired => span.tag.warn { "Runs out soon" },
                    Some(Due::UnusedSince(_)) => span.tag.warn { "Unused" },
                    _ => {},
                }
                (ago(answer.decided_at, view.now))
                (whose(&answer.key.namespace_id, &answer.key.owner, view.me))
                @if let Some(at) = view.state.decisions.last_used(&answer.key.namespace_id, &answer.request_id) { span { "Last used " (ago(at, view.now)) } }
                @for (number, what) in counts { @if number > 0 { span { (number) " " (what) } } }
            }
        }
    }
}

pub fn one(view: &ReviewerView, query: &AnswerQuery) -> Option<Page> {
    let standing = view.answer(&query.namespace, &query.request)?;
    let (answer, is_in_doubt) = (standing.answer()?, matches!(standing, Standing::Doubtful(_)));
    let resting = view.resting_on(answer);
    let (shown, turner) = paged(resting.iter().copied(), by_time, "/answer", &query.before, &query.naming());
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
            dt { "Workspace" } dd { (said(&answer.key.namespace_id)) }
            @if answer.key.owner != *view.me { dt { "Owner" } dd { (party(&answer.key.owner)) } }
            @if let Some(approval) = answer.outcome.approval() {
                dt { "Limits" } dd { @if approval.constraints == Default::default() { "None." } @else { (bounds(&approval.constraints)) } }
            }
            @if let Some(note) = view.state.answer_index.note(answer.slot()) { dt { "Note" } dd { q { (prose(note)) } } }
            dt { "Now" } dd #force data-live { (force(view, &standing)) }
        }
        @if !is_withdrawn(&standing) {
            div.buttons #controls {
                @if view.due(answer).is_some() && view.changed(&standing, Change::Renew).is_ok() {
                    a.button href=(change::path(answer, Change::Renew)) { "Renew…" }
                }
                a.button href=(path_of("/withdraw", answer)) { "Withdraw this answer…" }
            }
        }
        h2 { "Decided on this answer" }
        (ended_calls_note(view))
        div #list data-live {
            @if resting.is_empty() {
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

/// Whether anything can still be decided on an answer.
fn force(view: &ReviewerView, standing: &Standing) -> Markup {
    let Standing::Sure(answer) = standing else { return html! { "Nothing is granted on it." } };
    let last_used = view.state.decisions.last_used(&answer.key.namespace_id, &answer.request_id);
    let holds = holds_on_reuse(answer, &view.state.circumstances((&answer.key).into(), view.now));
    html! {
        @match (&answer.outcome, holds) {
            (AnswerOutcome::Withdrawn, _) => "Nothing is decided on it.",
            (AnswerOutcome::Refused, _) => "It counts against any request that overlaps it, unless that very place is approved later.",
            _ if answer.directions().once => "It was for one request, and is never repeated.",
            (_, Some(holds)) if holds.is_empty() => "It is in force, and can be used without you.",
            (_, holds) => {
                p { "A request for all of it would not be granted without you." }
                // The reasons may quote any of the owner's answers.
                @if answer.key.owner == *view.me { (objections(&Vec::from_iter(holds.into_iter().flatten().map(|it| it.message)))) }
            },
        }
        @match view.due(answer) {
            Some(Due::Ending(end)) if end > view.now => p { "It runs out soon, at " (last_moment(end)) "." },
            Some(Due::UnusedSince(since)) => p { "It has not been used since at least " (moment(since)) "." },
            _ => {},
        }
        @if let Some(at) = last_used { p { "It was last used " (ago(at, view.now)) "." } }
    }
}
