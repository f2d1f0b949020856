//! The refusals that a request takes in, and the choice to take them back.

use maud::{Markup, html};
use precedent::review::Refusals;

use super::answer_parts::path_of;
use super::words::{ago, deeds, you_or};
use crate::apps::web::fields::AnswerForm;
use crate::apps::web::form::refusal_token;
use crate::apps::web::view::{CaseFile, ReviewerView};

/// Whether they leave this person no way to approve the whole request.
pub fn block_the_whole(view: &ReviewerView, case: &CaseFile) -> bool {
    view.asks_for_grant(case) && !case.refusals.can_all_be_taken_back()
}

pub fn notice(view: &ReviewerView, case: &CaseFile) -> Markup {
    html! {
        @if !case.refusals.is_empty() {
            div.notice.warn #refusals {
                p.lead { "Some of this has been refused before." }
                @for refusal in &case.refusals.shown {
                    @let answer = &refusal.answer;
                    (deeds(&answer.key.capabilities))
                    p {
                        "Refused by " (you_or(answer.decided_by.as_ref().unwrap_or(&answer.key.owner), view.me)) ", "
                        (ago(answer.decided_at, view.now)) ". "
                        @match refusal.withdrawal {
                            Ok(_) => a href=(path_of("/withdraw", answer)) { "See what goes with it if it is taken back" },
                            Err(reason) => (reason),
                        }
                    }
                }
                @if case.refusals.has_unseen { p { (Refusals::UNSEEN) } }
                p {
                    "An approval does not lift a refusal. "
                    @if view.asks_for_grant(case) { "The agent gets no grant that takes one in, unless it is taken back." }
                    @else { "Nothing that takes one in is granted automatically, unless it is taken back." }
                }
            }
        }
    }
}

/// It starts unticked, and names the refusals that were shown, so that it takes no other back.
pub fn tick_box(case: &CaseFile, form: &AnswerForm, is_for_part: bool) -> Markup {
    let liftable = case.refusals.shown.iter().filter(|refusal| refusal.withdrawal.is_ok());
    let tokens = Vec::from_iter(liftable.map(|refusal| refusal_token(&refusal.answer)));
    let value = tokens.join(",");
    let was_ticked = form.text("take_back") == value && form.is_for_part() == is_for_part;
    html! {
        @if !tokens.is_empty() && (is_for_part || case.refusals.can_all_be_taken_back()) {
            div.ticks {
                label {
                    input type="checkbox" name="take_back" value=(value) checked[was_ticked];
                    @if is_for_part { "Withdraw any refusal above that this part takes in" }
                    @else if tokens.len() == 1 { "Take back the refusal above" }
                    @else { "Take back the " (tokens.len()) " refusals above" }
                }
            }
        }
    }
}
