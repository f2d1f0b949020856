//! Before an approval is remembered: what the machine may then grant without its human.

use maud::{Markup, html};
use precedent::contract::Constraints;
use precedent::review::{Composed, objections};

use super::Page;
use super::frame::Tab;
use super::words::{self, bounds, deeds, name, said, span};
use crate::apps::web::fields::AnswerForm;
use crate::apps::web::view::{CaseFile, ReviewerView};

/// `composed` is what the form would publish as it stands.
pub fn page(view: &ReviewerView, case: &CaseFile, composed: &Composed, form: &AnswerForm) -> Page {
    let (request, rules) = (case.escalation.request(), &view.state.rules);
    let width = composed.answer.outcome.approval().map_or(&[][..], |approval| &approval.capabilities);
    let asked = request.lasting_constraints();
    let still_asked = Vec::from_iter(objections(request, view.me, width, rules).into_iter().map(|hold| hold.message));
    let policy = rules.policy.as_deref();
    let is_counted = asked.max_uses.is_some() && !policy.is_some_and(|policy| policy.may_repeat_counted(width));
    let path = format!("/requests/{}", case.escalation.id);
    let body = html! {
        p.back { a href=(path) { "← Back to the request" } }
        h1 { "Remember this approval?" }
        section.card.weighty {
            h2 { "Without asking you again, " (name(&request.requester)) " could be allowed to" }
            (deeds(width))
            p {
                "That includes any smaller part of it, each time that it asks. Each grant lasts up to "
                (span(rules.max_grant_lifetime)) ". No other agent gains anything. "
                @if request.call_ends_at().is_some() { "The limits of this one call do not apply to later ones. " }
                @if asked != Constraints::default() {
                    "The request's " @if request.call_ends_at().is_some() { "other" } @else { "own" } " limits stay. " (bounds(&asked))
                }
                @if let Some(age) = policy.and_then(|policy| policy.max_answer_age()) { "After " (span(age)) " you are asked again." }
            }
            @if composed.leaves_a_refusal { p { strong { "What has been refused stays refused, so a request that takes it in is not granted on this." } } }
            @if !composed.withdrawals.is_empty() {
                p { strong { "This also takes back the refusal to" } }
                @for withdrawal in &composed.withdrawals { (deeds(&withdrawal.key.capabilities)) }
            }
            @if is_counted { p { strong { "This request limits its uses, so it will not be repeated without you." } } }
            @if !still_asked.is_empty() {
                div.notice.warn { p.lead { "For some of this, the rules will still have you asked." } (words::objections(&still_asked)) }
            }
        }
        form.card method="post" action=(path) {
            (chosen_so_far(form))
            div.ticks {
                label { input type="checkbox" name="purpose" value="same" checked; span { "Only when its reason is " q { (said(&request.purpose)) } } }
            }
            label for="until" { "Remember until the end of this day, if you like" }
            input #until type="date" name="until";
            input type="hidden" name="behind";
            p.faint { "You can withdraw it at any time under " a href="/answers" { "My answers" } ". That also ends its grants." }
            div.buttons { button.primary name="choice" value="remember" { "Approve and remember" } a href=(path) { "Cancel" } }
        }
    };
    Page::new("Remember this approval?", Tab::Inbox, body)
}

/// What they chose on the request's page, to be sent again.
fn chosen_so_far(form: &AnswerForm) -> Markup {
    html! {
        input type="hidden" name="seen" value=[form.seen];
        input type="hidden" name="take_back" value=(form.take_back);
        @if form.is_for_part { input type="hidden" name="part" value="picked"; }
        @for (number, row) in &form.rows {
            @for action in &row.ticked { input type="hidden" name={ "action" (number) } value=(action); }
            input type="hidden" name={ "named" (number) } value=(row.named);
            input type="hidden" name={ "inside" (number) } value=(row.inside);
        }
    }
}
