//! Before an answer is withdrawn: what goes with it.

use std::cmp::Reverse;

use maud::html;
use precedent::contract::AnswerOutcome;

use super::answer_parts::{gist, path_of};
use super::frame::Tab;
use super::lists::{by_time, paged};
use super::{Page, decisions, effects};
use crate::apps::web::fields::AnswerQuery;
use crate::apps::web::view::{ReviewerView, seen_answer};

pub fn page(view: &ReviewerView, query: &AnswerQuery) -> Option<Page> {
    let standing = view.answer(&query.namespace, &query.request)?;
    let answer = standing.answer()?;
    let back = html! { p.back { a href=(path_of("/answer", answer)) { "← Back to the answer" } } };
    let effects = match view.withdrawing(answer) {
        Ok((_, effects)) => effects,
        Err(reason) => {
            let title = "This answer can't be withdrawn yet";
            return Some(Page::new(title, Tab::Answers, html! { (back) h1 { (title) } p { (reason) } }));
        }
    };
    let ended = effects.ended.iter().filter(|grant| view.is_live(grant));
    let mut going = Vec::from_iter(ended.chain(&effects.reopened).copied().filter(|it| view.is_theirs(it)));
    going.sort_by_key(|entry| Reverse(by_time(entry)));
    let (shown, turner) = paged(going.into_iter(), by_time, "/withdraw", &query.before, &query.naming());
    let body = html! {
        (back)
        h1 { "Withdraw this answer?" }
        form.card.weighty method="post" action=(path_of("/withdraw", answer)) {
            p.lead { (gist(answer)) }
            p { "Nothing more is decided on it." @if answer.outcome == AnswerOutcome::Refused { " Withdrawing a refusal approves nothing." } }
            div #preview data-live { (effects::list(view, &effects)) }
            input type="hidden" name="seen" value=(seen_answer(answer));
            div.buttons { button.danger { "Withdraw this answer" } a href=(path_of("/answer", answer)) { "Keep it" } }
        }
        div #list data-live { @if !shown.is_empty() { h2 { "What goes with it" } (decisions::rows(view, &shown)) } (turner) }
    };
    Some(Page::new("Withdraw this answer?", Tab::Answers, body))
}
