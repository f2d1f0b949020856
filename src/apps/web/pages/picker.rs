//! The rows in which a part of a request is picked.

use maud::{Markup, html};
use precedent::contract::{Capability, Scope};

use super::words::{action, place};
use crate::apps::web::fields::{AnswerForm, PickedRow};
use crate::apps::web::picking::Rows;
use crate::apps::web::view::{CaseFile, ReviewerView};

/// They keep what was typed in `form`, if that was for these very rows.
pub fn rows(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Markup {
    let rows = Rows::of(view, case);
    let typed = (form.is_for_part() && form.text("rows") == rows.token()).then(|| form.rows());
    let picked = |number, offered: &Capability| match &typed {
        Some(typed) => typed.get(&number).cloned().unwrap_or_default(),
        None => {
            let ticked = offered.actions.iter().filter(|it| rows.starts_ticked(offered, it));
            PickedRow { ticked: ticked.map(ToString::to_string).collect(), ..PickedRow::default() }
        }
    };
    html! {
        input type="hidden" name="rows" value=(rows.token());
        @for (number, offered) in rows.offered.iter().enumerate() { (row(number, offered, &picked(number, offered))) }
    }
}

fn row(number: usize, offered: &Capability, picked: &PickedRow) -> Markup {
    let [actions, named, inside] = ["action", "named", "inside"].map(|field| format!("{field}{number}"));
    let is_ticked = |name: &str| picked.ticked.iter().any(|ticked| ticked == name);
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
