//! The controls. Every one is shown, and one that is not allowed is inoperable and says why.

use std::slice;

use maud::{Markup, html};
use precedent::contract::Scope;
use precedent::review::Choice;

use super::answer_parts::{gist, path_of};
use super::words::{span, visible};
use super::{effects, picker, refusals};
use crate::apps::web::fields::{AnswerForm, Button};
use crate::apps::web::form::MOST_NOTE_CHARS;
use crate::apps::web::picking::suggested;
use crate::apps::web::view::{CaseFile, ReviewerView};

pub fn all(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Markup {
    let against = |choice| {
        let control = case.review.controls.iter().find(|control| control.choice == choice);
        control.filter(|control| !control.allowed).map(|control| visible(&control.reasons.join(" ")))
    };
    let request = case.escalation.request();
    let is_smallest = matches!(&*request.capabilities, [only] if only.scope == Scope::Exact && only.actions.len() == 1 && !only.has_every_action());
    let against_part = against(Choice::Refuse)
        .or(is_smallest.then(|| "It asks for one action on one thing, so there is no smaller part.".into()));
    let earlier = view.answer(&request.namespace_id, &request.id).and_then(|standing| standing.answer().cloned());
    let not_theirs =
        || earlier.is_none().then(|| "Only the owner, or whoever gave it, can withdraw it here.".to_owned());
    // The id of the notice that says why.
    let blocked_by =
        against(Choice::Approve).map(|_| "against").or(refusals::block_the_whole(view, case).then_some("refusals"));
    let is_blocked = blocked_by.is_some();
    let post = |fields| post(slice::from_ref(case), form, fields);
    html! {
        section.card.choices {
            h2 { "Your answer" }
            @if let Some(other) = earlier.as_ref().filter(|it| it.key_digest() != request.key_digest()) {
                div.notice.warn {
                    p.lead { "The agent has given this request the id of a different one." }
                    p { "Any answer here replaces this one: " (gist(other)) "." }
                }
            }
            (refusals::notice(view, case))
            (post(html! {
                @if !is_blocked { (refusals::tick_box(case, form, false)) }
                (approvals(view, slice::from_ref(case), blocked_by))
            }))
            div.folds {
                (fold("Approve only a part", against_part, form.is_for_part() || (is_blocked && !suggested(case).is_empty()), post(html! {
                    input type="hidden" name="part" value="picked";
                    (picker::rows(view, case, form))
                    (refusals::tick_box(case, form, true))
                    @if request.is_for_a_call() { p.faint { "A call runs whole or not at all, so this one is denied. The part is for later calls." } }
                    div.buttons {
                        @if !request.is_for_a_call() { button.primary name="choice" value="once" { "Approve this part once" } }
                        button name="choice" value="preview" formmethod="get" { "Approve this part and remember…" }
                    }
                })))
                (refusal(slice::from_ref(case), against(Choice::Refuse), form))
                (fold("Withdraw an earlier answer", against(Choice::Withdraw).or_else(not_theirs), false, html! {
                    @if let Some(answer) = &earlier { a href=(path_of("/withdraw", answer)) { "See what would go with it" } }
                }))
            }
        }
    }
}

/// The choices for several requests at once.
pub fn together(view: &ReviewerView, cases: &[CaseFile], form: &AnswerForm) -> Markup {
    let blocked_by = cases.iter().any(|case| in_the_way(view, case).is_some()).then_some("against");
    html! {
        section.card.choices {
            h2 { "Your answer to all " (cases.len()) }
            @if blocked_by.is_some() { p #against { "One of them can't be approved with the others." } }
            (post(cases, form, approvals(view, cases, blocked_by)))
            div.folds { (refusal(cases, None, form)) }
        }
    }
}

/// Why a request can't be approved together with others.
pub fn in_the_way(view: &ReviewerView, case: &CaseFile) -> Option<String> {
    let against = case.review.controls.iter().find(|it| it.choice == Choice::Approve && !it.allowed);
    let is_refused = view.asks_for_grant(case) && !case.refusals.is_empty();
    against
        .map(|it| visible(&it.reasons.join(" ")))
        .or(is_refused.then(|| "Some of this has been refused before.".into()))
}

/// The fields that name the requests, and the version of each that is shown.
fn naming(cases: &[CaseFile]) -> Vec<(String, String)> {
    let field = |(place, case): (usize, &CaseFile)| match place {
        0 => ("seen".to_owned(), case.review.version.to_string()),
        _ => ("also".to_owned(), format!("{}.{}", case.escalation.id, case.review.version)),
    };
    cases.iter().enumerate().map(field).collect()
}

fn post(cases: &[CaseFile], form: &AnswerForm, fields: Markup) -> Markup {
    html! {
        form method="post" action=[cases.first().map(|case| format!("/requests/{}", case.escalation.id))] {
            @for (name, value) in naming(cases) { input type="hidden" name=(name) value=(value); }
            @for call in form.calls() { input type="hidden" name="call" value=(call); }
            (fields)
        }
    }
}

fn refusal(cases: &[CaseFile], against: Option<String>, form: &AnswerForm) -> Markup {
    let fields = html! {
        label for="note" { "A note, if you like" }
        textarea #note name="note" rows="2" maxlength=(MOST_NOTE_CHARS) { (form.text("note")) }
        p.faint {
            "A refusal is remembered. If it would do more than to refuse what was asked, you are shown that first."
            @if cases.iter().any(|case| case.escalation.is_one_of_several()) { " Of a call with several parts, only those that you then pick are remembered." }
        }
        div.buttons {
            button.danger name="choice" value="refuse" { @if cases.len() == 1 { "Refuse this request" } @else { "Refuse them" } }
            button name="choice" value="preview-refusal" { "Refuse more, or only this time…" }
        }
    };
    fold("Refuse", against, form.choice().is_some_and(Button::refuses), post(cases, form, fields))
}

fn approvals(view: &ReviewerView, cases: &[CaseFile], blocked_by: Option<&'static str>) -> Markup {
    let (is_blocked, described_by) = (blocked_by.is_some(), |hint| blocked_by.unwrap_or(hint));
    html! {
        div.pair {
            div {
                button.primary name="choice" value="once" disabled[is_blocked] aria-describedby=(described_by("once")) { "Approve once" }
                p.faint #once { @if is_blocked { "Not allowed, for the reason above." } @else { (once(view, cases)) } }
            }
            div {
                button name="choice" value="preview" formmethod="get" disabled[is_blocked] aria-describedby=(described_by("remember")) { "Approve and remember…" }
                p.faint #remember { @if is_blocked { "Not allowed, for the reason above." } @else { "First you choose how much, and see what could then be granted without you." } }
            }
        }
    }
}

/// What "Approve once" would do.
fn once(view: &ReviewerView, cases: &[CaseFile]) -> Markup {
    let form = AnswerForm(naming(cases).into_iter().chain([("choice".into(), "once".into())]).collect());
    let draft = view.draft(cases, &form).ok();
    let asks_for_grant = cases.iter().all(|case| view.asks_for_grant(case));
    html! {
        "One use" @if cases.len() > 1 { " of each" }
        @if cases.iter().all(|case| case.escalation.request().is_for_a_call()) { ", by the next call that needs it" }
        @else if asks_for_grant { ", within " (span(view.state.rules.max_grant_lifetime)) }
        ". "
        @if cases.iter().any(|case| view.is_shared(case.escalation)) { "Several waiting calls need the same part, so all but one will ask for it again. " }
        @if let Some(draft) = draft {
            @if draft.repeats > 0 && !asks_for_grant { "Each repeat of it is approved too. " }
            @if let Some(next) = draft.effects.next_time { (effects::next_time(next)) }
            @if draft.tally.has_losses() { " It would end something else, which you are shown first." }
        }
    }
}

fn fold(label: &str, against: Option<String>, is_open: bool, inside: Markup) -> Markup {
    html! {
        @match against {
            Some(reason) => div.fold.off { button disabled { (label) } span.faint { (reason) } },
            None => details.fold open[is_open] { summary { span { (label) } } div.inside { (inside) } },
        }
    }
}
