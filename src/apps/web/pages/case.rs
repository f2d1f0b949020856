//! One request, the parts of one call, or several that were ticked: what is asked, what it would do, and the choices.

use maud::{Markup, html};
use precedent::contract::CapabilityRequest;
use precedent::evidence::Standing;
use precedent::review::{Choice, authoritative_answer};

use super::frame::Tab;
use super::words::{ago, bounds, count, deeds, deeds_in_brief, name, objections, party, said};
use super::{Page, change, choices, grounds, link, outcome};
use crate::apps::web::fields::AnswerForm;
use crate::apps::web::view::{CaseFile, ReviewerView};

/// `form` is what they chose last time, if that was not carried out.
pub fn page(view: &ReviewerView, cases: &[CaseFile], form: &AnswerForm) -> Page {
    let outcome = cases.first().and_then(|case| outcome::of(view, case.escalation));
    let shown = if outcome.is_some() { cases.get(..1).unwrap_or_default() } else { cases };
    let body = html! {
        p.back { a href="/" { "← Inbox" } }
        @if let [only] = shown { (asked(view, only.escalation.request())) } @else { (several(view, shown, form)) }
        @if outcome.is_none() { (rest_of_the_call(cases, form)) }
        div #outcome data-live role="status" {
            @if let Some(outcome) = &outcome { (outcome) }
            @else if cases.iter().any(|case| view.is_awaited(case.escalation)) { p.notice.warn { "The agent is waiting for your answer right now." } }
        }
        @if outcome.is_none() {
            div #controls {
                @if let [only] = cases { (alone(view, only, form)) } @else { (choices::together(view, cases, form)) }
            }
        }
    };
    let calls = form.calls();
    let alone = cases.iter().filter(|it| calls.iter().all(|&call| it.escalation.part_of(call).is_none()));
    let ids = Vec::from_iter(alone.map(|it| it.escalation.id.to_string()));
    let picked = ids.iter().map(|id| ("pick", &**id)).chain(form.all("call").map(|call| ("call", call)));
    let is_reply_for_several = form.get("also").is_some();
    let address = is_reply_for_several.then(|| link("/requests", &Vec::from_iter(picked)));
    Page { address, ..Page::new("A request", Tab::Inbox, body) }
}

fn rest_of_the_call(cases: &[CaseFile], form: &AnswerForm) -> Markup {
    let parts_of = |call| Vec::from_iter(cases.iter().filter_map(|case| case.escalation.part_of(call)));
    let unseen = |call| Some(parts_of(call).first()?.count.saturating_sub(parts_of(call).len()));
    let unseen: usize = form.calls().into_iter().filter_map(unseen).sum();
    html! { @if unseen > 0 { p.faint { "Not shown: " (count(unseen, "other part")) " of the same call, approved already." } } }
}

fn alone(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Markup {
    let request = case.escalation.request();
    let against = case.review.controls.iter().find(|it| it.choice == Choice::Approve && !it.allowed);
    let standing = authoritative_answer(&request.namespace_id, &request.id, &view.state.evidence());
    html! {
        @if view.state.decisions.reopened_by(case.escalation.id).is_some() {
            p.notice.warn { "This was decided automatically, and that decision has been undone. It is yours to answer." }
        }
        @if matches!(standing, Some(Standing::Doubtful(_))) {
            p.notice.warn { "Two different answers to this were given at the same instant, so neither approves anything. Please answer again." }
        }
        @if let Some(control) = against {
            div.notice.stop #against { p.lead { "You can't approve all of this." } (objections(&control.reasons)) }
        }
        (change::for_another_reason(view, case))
        (grounds::weighty(view, case))
        (choices::all(view, case, form))
        (grounds::further(view, case))
    }
}

fn asked(view: &ReviewerView, request: &CapabilityRequest) -> Markup {
    html! {
        h1.ask { strong { (name(&request.requester)) } " asks to " (deeds_in_brief(&request.capabilities)) }
        (facts(view, request))
    }
}

fn facts(view: &ReviewerView, request: &CapabilityRequest) -> Markup {
    html! {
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

fn several(view: &ReviewerView, cases: &[CaseFile], form: &AnswerForm) -> Markup {
    let call = form.calls().into_iter().find(|&call| cases.iter().all(|it| it.escalation.part_of(call).is_some()));
    let mut cases = Vec::from_iter(cases);
    cases.sort_by_key(|case| Some(case.escalation.part_of(call?)?.position));
    let one_call = call.and(cases.first());
    html! {
        @match one_call.map(|first| first.escalation.request()) {
            Some(request) => {
                h1.ask { strong { (name(&request.requester)) } " asks for " (count(cases.len(), "thing")) " in one call" }
                p.faint { "Its reason, in its own words, is " q { (said(&request.purpose)) } ". In the workspace " (said(&request.namespace_id)) @if request.owner != *view.me { ", for " (party(&request.owner)) } "." }
            },
            None => h1.ask { (count(cases.len(), "request")) },
        }
        ul.rows.parts {
            @for case in &cases {
                @let request = case.escalation.request();
                li {
                    @if one_call.is_none() { p { strong { (name(&request.requester)) } " asks to" } }
                    (deeds(&request.capabilities))
                    p.meta {
                        @if one_call.is_none() {
                            span { q { (said(&request.purpose)) } }
                            span { "In " (said(&request.namespace_id)) @if request.owner != *view.me { ", for " (party(&request.owner)) } }
                        }
                        a href=(link(&format!("/requests/{}", case.escalation.id), &[("alone", "yes")])) { "Look at this one alone" }
                    }
                    @if let Some(reason) = choices::in_the_way(view, case) { p.notice.stop { (reason) } }
                    (grounds::weighty(view, case))
                }
            }
        }
    }
}
