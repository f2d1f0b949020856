//! One agent: what it may do, what it did lately, refusing one of those things, and stopping it.

use std::collections::HashSet;

use maud::{Markup, html};
use precedent::contract::{EscalationId, GrantUse, LedgerEntry, Parties, UseOutcome};

use super::frame::Tab;
use super::words::{ago, count, deeds_in_brief, objections, prose, said, you_or};
use super::{Page, answers, effects, link, preview};
use crate::apps::web::oversight::{OwnAgent, Stop};
use crate::apps::web::view::{PAGE_SIZE, ReviewerView};
use crate::infra::client_settings::{client_settings, plain_http_notice, save_token};
use crate::infra::config::GateConfig;
use crate::infra::store::DEFAULT_PURPOSE;
use crate::infra::view::Behind;

/// The preview of stopping counts no more approvals than this. All of them are withdrawn.
const MOST_COUNTED: usize = 2000;

pub fn path(page: &str, namespace_id: &str, name: &str) -> String {
    link(page, &[("namespace", namespace_id), ("name", name)])
}

/// `behind` says why its calls may not all be known.
pub fn page(view: &ReviewerView, gate: &GateConfig, agent: &OwnAgent, behind: Option<&Behind>) -> Page {
    let OwnAgent { name, namespace_id } = agent;
    let token = view.agent(namespace_id, name);
    let approvals = Vec::from_iter(view.approvals_of(agent).take(PAGE_SIZE + 1));
    let mut things = HashSet::new();
    let distinct = view
        .decisions_on(agent)
        .filter(|entry| view.state.uses.spent_at(entry.id).is_none())
        .filter(|entry| entry.granted.as_ref().is_some_and(|it| things.insert(&it.capabilities)));
    let grants = Vec::from_iter(distinct.take(PAGE_SIZE));
    let calls =
        Vec::from_iter(view.state.uses.latest(Parties { namespace_id, owner: view.me, requester: &agent.address() }));
    let body = html! {
        p.back { a href="/agents" { "← My agents" } }
        h1 { (said(name)) }
        p.meta {
            span { "In the workspace " (said(namespace_id)) }
            @if let Some(token) = token {
                span { "Added by " (you_or(&token.by, view.me)) ", " (ago(token.at, view.now)) }
                @if &*token.purpose != DEFAULT_PURPOSE { span { "For " q { (said(&token.purpose)) } } }
            } @else { span { "It has no token of yours" } }
        }
        p { a.button href=(path("/stop", namespace_id, name)) { "Stop this agent…" } }
        h2 { "What it may do" }
        @if approvals.is_empty() { div.empty { p { "Nothing is remembered for it, so it must ask for everything." } } } @else {
            ul.rows { @for answer in approvals.iter().take(PAGE_SIZE) { li { (answers::row(view, answer)) } } }
        }
        p { a href=(link("/answers", &[("q", name)])) { "All your answers to it, with the refusals" } }
        div #list data-live {
            @if token.is_some() || !calls.is_empty() {
                h2 { "What it did lately" }
                @if let Some(behind) = behind { p.notice.warn { "Some calls may be missing. " (behind) } }
                @if calls.is_empty() { div.empty { p { "No call is on record." } } } @else { ul.rows { @for it in calls { li { (call(view, it)) } } } }
            }
            @if !grants.is_empty() {
                h2 { "What it was granted lately" }
                ul.rows { @for grant in grants { li { (allowed(view, grant)) } } }
            }
        }
        @if token.is_some() {
            section { div.folds.apart { details.fold { summary { span { "Connect it" } } div.inside { (connecting(gate, name)) } } } }
            form.card method="post" action=(path("/agent", namespace_id, name)) {
                h2 { "Remove only its token" }
                p { "The token stops working at its next call, for good. Your answers stay, and apply again if the agent is added again." }
                div.buttons { button.danger { "Remove this agent" } }
            }
        }
    };
    Page::new("An agent", Tab::Agents, body)
}

fn call(view: &ReviewerView, call: &GrantUse) -> Markup {
    html! {
        div.row {
            @for question in &call.questions {
                span.what {
                    (deeds_in_brief(&question.capabilities))
                    @if let Some(grant) = question.grant() { " " a.faint href={ "/refuse/" (grant) } { "Refuse this from now on…" } }
                }
            }
            @if call.outcome == UseOutcome::Denied { span.why { (prose(&call.reason)) } }
            span.meta {
                @match call.outcome {
                    UseOutcome::Allowed => span.tag.good { "Allowed" },
                    UseOutcome::Denied => span.tag.stop { "Denied" },
                }
                (ago(call.at, view.now))
            }
        }
    }
}

fn allowed(view: &ReviewerView, grant: &LedgerEntry) -> Markup {
    html! {
        div.row {
            span.what { @if let Some(granted) = &grant.granted { (deeds_in_brief(&granted.capabilities)) } }
            span.meta {
                (ago(grant.decided_at, view.now))
                a href={ "/decisions/" (grant.id) } { "See the grant" }
                a href={ "/refuse/" (grant.id) } { "Refuse this from now on…" }
            }
        }
    }
}

pub fn stop(view: &ReviewerView, agent: &OwnAgent) -> Page {
    let OwnAgent { name, namespace_id } = agent;
    let Stop { live_grants, approvals, requests, left, .. } = view.stopping(agent, MOST_COUNTED);
    let back = path("/agent", namespace_id, name);
    let body = html! {
        p.back { a href=(back) { "← Back to the agent" } }
        h1 { "Stop " (said(name)) "?" }
        form.card.weighty method="post" action=(path("/stop", namespace_id, name)) {
            ul.effects #preview data-live {
                li {
                    @if view.agent(namespace_id, name).is_none() { "It has no token of yours to end, so it can still ask you." }
                    @else { strong { "Its token stops working" } ", for good." }
                }
                li { strong { (count(live_grants, "live grant")) " will end at once." } }
                li { strong { @if approvals == MOST_COUNTED { "At least " } (count(approvals, "approval")) " will be withdrawn." } " Your refusals stay." }
                @if requests > 0 { li { (count(requests, "waiting request")) " will be refused, this once." } }
                @if let Some(reason) = left { li { "One approval can't be withdrawn. " (reason) } }
            }
            div.buttons { button.danger { "Stop this agent" } a href=(back) { "Cancel" } }
        }
    };
    Page::new("Stop this agent?", Tab::Agents, body)
}

pub fn refusal(view: &ReviewerView, grant: EscalationId) -> Option<Page> {
    let question = view.granted_question(grant)?;
    let back = path("/agent", &question.namespace_id, question.requester.id());
    let body = html! {
        p.back { a href=(back) { "← Back to the agent" } }
        h1 { "Refuse this from now on?" }
        form.card.weighty method="post" action={ "/refuse/" (grant) } {
            @match view.refusing(&question) {
                Ok((act, effects)) => {
                    (preview::refusals(view, &Vec::from_iter(&act.answers)))
                    div #preview data-live { (effects::list(view, &effects)) }
                    div.buttons { button.danger { "Refuse it from now on" } a href=(back) { "Cancel" } }
                },
                Err(reasons) => (objections(&reasons)),
            }
        }
    };
    Some(Page::new("Refuse this from now on?", Tab::Agents, body))
}

/// The agents that ask them through a host, or whose token is gone.
pub fn without_tokens(view: &ReviewerView) -> Markup {
    let mut agents = view.agents_heard_of();
    agents.retain(|it| view.agent(&it.namespace_id, &it.name).is_none());
    html! {
        @if !agents.is_empty() {
            h2 { "Others that have asked you" }
            ul.rows {
                @for it in agents.iter().take(4 * PAGE_SIZE) {
                    li.with-link {
                        a.row href=(path("/agent", &it.namespace_id, &it.name)) {
                            span.what { strong { (said(&it.name)) } }
                            span.meta { span { "In " (said(&it.namespace_id)) } }
                        }
                        a href=(path("/stop", &it.namespace_id, &it.name)) { "Stop…" }
                    }
                }
            }
        }
    }
}

/// How to put a client behind the gate.
pub fn connecting(gate: &GateConfig, name: &str) -> Markup {
    html! {
        p { "Save the token, and add the settings for your client. Then run " code { "precedent hook --check" } "." }
        pre.paste { (save_token(name)) }
        @if let Some(notice) = plain_http_notice(gate) { p { (notice) } }
        div.folds {
            @for settings in client_settings(gate, name) {
                details.fold {
                    summary { span { (settings.client) } }
                    div.inside { p { (settings.instruction) } pre.paste { (settings.text) } }
                }
            }
        }
    }
}
