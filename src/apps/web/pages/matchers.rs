//! For operators: each matcher's state and counts, and rolling one back.

use maud::{Markup, html};

use super::frame::Tab;
use super::lists::ended_calls_note;
use super::words::{ago, count, party, said, span};
use super::{Page, link};
use crate::apps::web::form::MOST_NOTE_CHARS;
use crate::apps::web::tally::Tally;
use crate::apps::web::view::ReviewerView;
use crate::infra::view::MatcherSummary;

pub fn list(view: &ReviewerView) -> Page {
    let matchers = view.matchers();
    let body = html! {
        h1 { "Matchers" }
        p.faint { "A matcher proposes answers from earlier ones. These are the decisions of the last " (span(view.state.rules.max_request_age)) "." }
        (ended_calls_note(view))
        div #list data-live {
            @if matchers.is_empty() {
                div.empty { p.lead { "No matcher has decided anything." } p { "One is listed from its first decision." } }
            } @else {
                ul.rows {
                    @for it in &matchers {
                        li {
                            a.row href=(link("/matcher", &[("name", &it.matcher)])) {
                                span.what { strong { (said(&it.matcher)) } " " (state_tag(view, it)) }
                                (counts(it))
                            }
                        }
                    }
                }
            }
        }
    };
    Page::new("Matchers", Tab::Matchers, body)
}

pub fn one(view: &ReviewerView, name: &str) -> Option<Page> {
    let summary = view.matchers().into_iter().find(|it| it.matcher == name)?;
    let (state, path) = (view.state, link("/matcher", &[("name", name)]));
    let body = html! {
        p.back { a href="/matchers" { "← Matchers" } }
        h1 { (said(name)) " " (state_tag(view, &summary)) }
        p { (counts(&summary)) }
        @if let Some(rollback) = &summary.rollback {
            p { "Rolled back by " (party(&rollback.by)) ", " (ago(rollback.at, view.now)) ": " q { (said(&rollback.reason)) } }
        }
        form.card.weighty method="post" action=(path) {
            @if let Some(rollback) = state.control.orders().rollback_in_force(name) {
                h2 { "Switch it on again" }
                p { "It may then decide new requests. What was undone stays undone." }
                input type="hidden" name="seen" value=(rollback.id);
                div.buttons { button name="choice" value="enable" { "Switch this matcher on" } }
            } @else {
                h2 { "Rolling it back would" }
                @let (_, effects) = view.rolling_back(name, None);
                ul #preview data-live {
                    li { "switch it off, so that it decides nothing more;" }
                    li { strong { "end " (count(Tally::of(view, &effects).ended, "live grant")) } ", for good;" }
                    li { strong { "reopen " (count(effects.reopened.len(), "request")) } ". Those that nobody has answered since go back to people." }
                }
                label for="reason" { "Why, for the record" }
                input #reason name="reason" maxlength=(MOST_NOTE_CHARS);
                div.buttons { button.danger name="choice" value="roll-back" { "Roll this matcher back" } a href="/matchers" { "Cancel" } }
            }
        }
    };
    Some(Page::new("A matcher", Tab::Matchers, body))
}

fn state_tag(view: &ReviewerView, summary: &MatcherSummary) -> Markup {
    let is_off = view.state.control.orders().switched_off.contains(&summary.matcher);
    let is_shadow = view.state.rules.policy.as_ref().is_some_and(|policy| policy.is_shadow(&summary.matcher));
    html! {
        @if is_off && (summary.live > 0 || summary.rollback.as_ref().is_some_and(|it| view.state.decisions.is_rolling_back(it))) { span.tag.warn { "Being rolled back" } }
        @else if is_off { span.tag.stop { "Off" } }
        @else if is_shadow { span.tag { "In shadow" } }
        @else { span.tag.good { "On" } }
    }
}

fn counts(it: &MatcherSummary) -> Markup {
    let counts = [
        (it.live, "live"),
        (it.used, "used"),
        (it.expired, "expired"),
        (it.revoked, "revoked"),
        (it.denied, "denied"),
        (it.reopened, "reopened"),
    ];
    html! { span.meta { @for (number, what) in counts { span { (number) " " (what) } } } }
}
