//! Renewing an approval, and letting it serve any reason.

use std::rc::Rc;

use maud::{Markup, html};
use precedent::contract::Answer;
use precedent::evidence::{Recorded, Standing};
use precedent::review::{approved_for_other_purposes, may_see};

use super::answer_parts::{gist, path_of};
use super::frame::Tab;
use super::words::{bounds, said};
use super::{Page, effects};
use crate::apps::web::fields::{AnswerQuery, Change};
use crate::apps::web::view::{CaseFile, ReviewerView, seen_answer};

const MOST_TRIED: usize = 3;

pub fn path(answer: &Answer, change: Change) -> String {
    format!("{}&change={}", path_of("/change", answer), <&str>::from(change))
}

pub fn page(view: &ReviewerView, query: &AnswerQuery) -> Option<Page> {
    let standing = view.answer(&query.namespace, &query.request)?;
    let (answer, change) = (standing.answer()?, query.change?);
    let (title, label) = match change {
        Change::Renew => ("Renew this approval?", "Renew it"),
        Change::AnyReason => ("Allow any reason?", "Allow any reason"),
    };
    let body = html! {
        p.back { a href=(path_of("/answer", answer)) { "← Back to the answer" } }
        h1 { (title) }
        form.card.weighty method="post" action=(path(answer, change)) {
            p.lead { (gist(answer)) }
            @match view.changed(&standing, change) {
                Ok(changed) => {
                    @if let Some(approval) = changed.outcome.approval() {
                        p { (bounds(&approval.constraints)) @if approval.constraints.purposes.is_none() { "For any reason that it gives." } }
                    }
                    p { "Whatever has been refused inside it stays refused." }
                    div #preview data-live { (effects::list(view, &view.replacing(changed).1)) }
                    input type="hidden" name="seen" value=(seen_answer(answer));
                    div.buttons { button.primary { (label) } a href=(path_of("/answer", answer)) { "Cancel" } }
                },
                Err(reason) => p { (said(&reason)) },
            }
        }
    };
    Some(Page::new(title, Tab::Answers, body))
}

/// Says so if a request waits only because its reason is not the one that was approved.
pub fn for_another_reason(view: &ReviewerView, case: &CaseFile) -> Markup {
    let request = case.escalation.request();
    let others = approved_for_other_purposes(request, &view.circumstances(request)).into_iter();
    let would_cover = |answer: &Rc<Recorded>| {
        let changed = view.changed(&Standing::Sure(answer.clone()), Change::AnyReason);
        changed.is_ok_and(|it| view.effects(&it.into()).covered.iter().any(|(id, _)| *id == case.escalation.id))
    };
    html! {
        @if let Some(answer) = others.filter(|it| may_see(view.me, it)).take(MOST_TRIED).find(would_cover) {
            div.notice {
                p.lead { "This waits only because its reason is different." }
                p { (gist(&answer)) ", as approved for " q { (said(&answer.key.purpose)) } "." }
                p { a.button href=(path(&answer, Change::AnyReason)) { "Allow any reason…" } }
            }
        }
    }
}
