//! Before an answer is withdrawn: what goes with it.

use maud::html;
use precedent::contract::AnswerOutcome;
use precedent::review::withdrawal_of;

use super::answer_parts::{gist, path_of};
use super::frame::Tab;
use super::lists::paged;
use super::words::count;
use super::{Page, decisions};
use crate::apps::web::fields::AnswerQuery;
use crate::apps::web::view::{ReviewerView, seen_answer};

pub fn page(view: &ReviewerView, query: &AnswerQuery) -> Option<Page> {
    let standing = view.answer(&query.namespace, &query.request)?;
    let answer = standing.answer()?;
    let back = html! { p.back { a href=(path_of("/answer", answer)) { "← Back to the answer" } } };
    let (going, others) = match withdrawal_of(answer, view.me, view.now) {
        Ok(withdrawal) => view.going_with(&withdrawal),
        Err(reason) => {
            let title = "This answer can't be withdrawn yet";
            return Some(Page::new(title, Tab::Answers, html! { (back) h1 { (title) } p { (reason) } }));
        }
    };
    let grants = going.iter().filter(|entry| entry.granted.is_some()).count();
    let (shown, turner) = paged(going.iter().copied(), "/withdraw", query.page, &query.naming());
    let body = html! {
        (back)
        h1 { "Withdraw this answer?" }
        form.card.weighty method="post" action=(path_of("/withdraw", answer)) {
            p.lead { (gist(answer)) }
            ul {
                li { @if grants == 0 { "No live grant of yours ends." } @else { strong { (count(grants, "live grant")) " will end at once." } } }
                @if going.len() > grants { li { (count(going.len() - grants, "denied request")) " will come back to be answered." } }
                @if others > 0 { li { (count(others, "decision")) " in the owner's name will be undone too." } }
                li {
                    "Nothing more is decided on it. "
                    @if answer.outcome == AnswerOutcome::Refused { "That approves nothing: if" } @else { "If" }
                    " the agent asks again, a person is asked."
                }
            }
            input type="hidden" name="seen" value=(seen_answer(answer));
            div.buttons { button.danger { "Withdraw this answer" } a href=(path_of("/answer", answer)) { "Keep it" } }
        }
        @if !shown.is_empty() { h2 { "What goes with it" } (decisions::rows(view, &shown)) (turner) }
    };
    Some(Page::new("Withdraw this answer?", Tab::Answers, body))
}
