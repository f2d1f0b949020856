//! The controls. Every one is shown, and one that is not allowed is inoperable and says why.

use maud::{Markup, html};
use precedent::contract::{Capability, DecisionState, Scope};
use precedent::review::Choice;

use super::answer_parts::{gist, path_of};
use super::refusals;
use super::words::{action, count, place, span, visible};
use crate::apps::web::fields::{AnswerForm, Button};
use crate::apps::web::form::{MOST_NOTE_CHARS, pickable, suggested};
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
    let live = earlier
        .iter()
        .flat_map(|it| view.resting_on(it))
        .filter(|it| it.state(view.now) == DecisionState::Live)
        .count();
    let post = |fields: Markup| {
        html! {
            form method="post" action={ "/requests/" (case.escalation.id) } {
                input type="hidden" name="seen" value=(case.review.version);
                (fields)
            }
        }
    };
    html! {
        section.card.choices {
            h2 { "Your answer" }
            @if let Some(other) = earlier.as_ref().filter(|it| it.key_digest() != request.key_digest()) {
                div.notice.warn {
                    p.lead { "The agent has given this request the id of a different one." }
                    p { "Any answer here replaces this one: " (gist(other)) "." }
                }
            }
            @if live > 0 {
                p.faint { "This replaces the earlier answer, which " (count(live, "live grant")) " rested on. Those end unless the new answer covers them." }
            }
            (refusals::notice(view, case))
            (post(html! {
                @if !is_blocked { (refusals::tick_box(case, form, false)) }
                (approvals(view, case, blocked_by))
            }))
            div.folds {
                (fold("Approve only a part", against_part, form.is_for_part || (is_blocked && !suggested(case).is_empty()), post(html! {
                    input type="hidden" name="part" value="picked";
                    @for (row, offered) in pickable(case).into_iter().enumerate() { (picker(row, offered, case, form)) }
                    (refusals::tick_box(case, form, true))
                    div.buttons {
                        button.primary name="choice" value="once" { "Approve this part once" }
                        button name="choice" value="preview" { "Approve this part and remember…" }
                    }
                })))
                (fold("Refuse", against(Choice::Refuse), form.choice == Some(Button::Refuse), post(html! {
                    label for="note" { "A note, if you like" }
                    textarea #note name="note" rows="2" maxlength=(MOST_NOTE_CHARS) { (form.note) }
                    p.faint { "A refusal is remembered, so the same request may be denied without you. This agent's live grants from you end if they overlap it." }
                    div.buttons { button.danger name="choice" value="refuse" { "Refuse this request" } }
                })))
                (fold("Withdraw an earlier answer", against(Choice::Withdraw).or_else(not_theirs), false, html! {
                    @if let Some(answer) = &earlier { a href=(path_of("/withdraw", answer)) { "See what would go with it" } }
                }))
            }
        }
    }
}

fn approvals(view: &ReviewerView, case: &CaseFile, blocked_by: Option<&'static str>) -> Markup {
    let (is_blocked, described_by) = (blocked_by.is_some(), |hint| blocked_by.unwrap_or(hint));
    html! {
        div.pair {
            div {
                button.primary name="choice" value="once" disabled[is_blocked] aria-describedby=(described_by("once")) { "Approve once" }
                p.faint #once {
                    @if is_blocked { "Not allowed, for the reason above." } @else {
                        "One use"
                        @if case.escalation.request().is_for_a_call() { ", for this call" }
                        @else if view.asks_for_grant(case) { ", within " (span(view.state.rules.max_grant_lifetime)) }
                        ". Next time you are asked again."
                    }
                }
            }
            div {
                button name="choice" value="preview" disabled[is_blocked] aria-describedby=(described_by("remember")) { "Approve and remember…" }
                p.faint #remember { @if is_blocked { "Not allowed, for the reason above." } @else { "First you see what could then be granted without you." } }
            }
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

fn picker(row: usize, offered: &Capability, case: &CaseFile, form: &AnswerForm) -> Markup {
    let [actions, named, inside] = ["action", "named", "inside"].map(|field| format!("{field}{row}"));
    let is_suggested = |name: &str| {
        let mut here =
            suggested(case).iter().filter(|it| (&it.resource, it.scope) == (&offered.resource, offered.scope));
        here.any(|it| it.actions.iter().any(|action| **action == *name))
    };
    let picked = form.rows.get(&row).cloned().unwrap_or_default();
    let is_ticked = |name: &str| match form.is_for_part {
        true => picked.ticked.iter().any(|ticked| ticked == name),
        false => is_suggested(name),
    };
    html! {
        fieldset {
            legend { (place(offered)) @if offered.scope == Scope::Exact { " itself, and nothing inside it" } }
            div.ticks {
                @for it in offered.actions.iter() {
                    label { input type="checkbox" name=(actions) value=(it) checked[is_ticked(it)]; (action(it)) @if &**it == "*" { " it" } }
                }
            }
            @if offered.has_every_action() {
                label for=(named) { "Or name the actions, with commas between them" }
                input id=(named) name=(named) value=(picked.named) autocapitalize="none" spellcheck="false";
            }
            @if offered.scope == Scope::Descendants {
                label for=(inside) { "Only this place inside it, if you like" }
                input id=(inside) name=(inside) value=(picked.inside) placeholder="such as 2026/march" autocapitalize="none" spellcheck="false";
            }
        }
    }
}
