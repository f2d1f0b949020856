//! One request: what is asked, what it would do, and the choices.

use maud::{Markup, html};
use precedent::contract::CapabilityRequest;
use precedent::review::Choice;

use super::frame::Tab;
use super::words::{ago, bounds, deeds, deeds_in_brief, name, objections, party, said};
use super::{Page, choices, grounds, outcome};
use crate::apps::web::fields::AnswerForm;
use crate::apps::web::view::{CaseFile, ReviewerView};

/// `form` is what they chose last time, if that was not carried out.
pub fn page(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Page {
    let (request, outcome) = (case.escalation.request(), outcome::of(view, case.escalation));
    let against = case.review.controls.iter().find(|it| it.choice == Choice::Approve && !it.allowed);
    let body = html! {
        p.back { a href="/" { "← Inbox" } }
        (asked(view, request))
        div #outcome data-live role="status" { @if let Some(outcome) = &outcome { (outcome) } }
        @if outcome.is_none() {
            @if view.state.decisions.reopened_by(case.escalation.id).is_some() {
                p.notice.warn { "This was decided automatically, and that decision has been undone. It is yours to answer." }
            }
            @if let Some(control) = against {
                div.notice.stop #against { p.lead { "You can't approve all of this." } (objections(&control.reasons)) }
            }
            (grounds::weighty(view, case))
            (choices::all(view, case, form))
            (grounds::further(view, case))
        }
    };
    Page::new("A request", Tab::Inbox, body)
}

fn asked(view: &ReviewerView, request: &CapabilityRequest) -> Markup {
    html! {
        h1.ask { strong { (name(&request.requester)) } " asks to " (deeds_in_brief(&request.capabilities)) }
        dl.facts {
            @if request.capabilities.len() > 1 { dt { "All that it asks" } dd { (deeds(&request.capabilities)) } }
            dt { "Its reason" } dd { q { (said(&request.purpose)) } " " span.faint { "(its own words)" } }
            @if let Some(asked) = request.constraints.as_ref().filter(|asked| **asked != Default::default()) {
                dt { "Its limits" } dd { (bounds(asked)) }
            }
            dt { "Asked" } dd { (ago(request.requested_at, view.now)) " by " (party(&request.requester)) ", in the workspace " (said(&request.namespace_id)) }
            @if request.owner != *view.me { dt { "Owner" } dd { (party(&request.owner)) ". Your role lets you answer too." } }
        }
    }
}
