//! A person's own agents, and the one showing of a new token.

use maud::{Markup, html};
use precedent::gate::Agent;

use super::frame::Tab;
use super::words::{ago, said, you_or};
use super::{Page, link};
use crate::apps::web::agents::MOST_NAME_CHARS;
use crate::apps::web::view::ReviewerView;
use crate::infra::client_settings::{client_settings, save_token};
use crate::infra::config::GateConfig;
use crate::infra::sample_call::{gate_url, sample_call};
use crate::infra::store::{DEFAULT_NAMESPACE, DEFAULT_PURPOSE};

/// `typed` is a name that was just declined.
pub fn list(view: &ReviewerView, typed: &str) -> Page {
    let agents = view.agents();
    let body = html! {
        h1 { "My agents" }
        p.faint { "An agent calls the gate with its token. Whatever your earlier answers don't cover comes to your inbox." }
        div #list data-live {
            @if agents.is_empty() {
                div.empty { p.lead { "You have no agents." } p { "Add one to get its token." } }
            } @else {
                ul.rows { @for agent in agents { li { (row(view, agent)) } } }
            }
        }
        form.card method="post" action="/agents" {
            h2 { "Add an agent" }
            p.faint { "If you have answered an agent of this name before, those answers apply to it again." }
            label for="name" { "Its name: letters, digits, and . - or _" }
            input #name name="name" value=(typed) required maxlength=(MOST_NAME_CHARS) autocomplete="off" autocapitalize="off" spellcheck="false";
            div.buttons { button.primary { "Add this agent" } }
        }
    };
    Page::new("My agents", Tab::Agents, body)
}

fn row(view: &ReviewerView, agent: &Agent) -> Markup {
    let is_suspended = view.state.control.orders().suspension_of(&agent.address()).is_some();
    html! {
        a.row href=(link("/agent", &[("namespace", &agent.namespace_id), ("name", &agent.name)])) {
            span.what { strong { (said(&agent.name)) } @if is_suspended { " " span.tag.stop { "Suspended" } } }
            (facts(view, agent))
        }
    }
}

fn facts(view: &ReviewerView, agent: &Agent) -> Markup {
    html! {
        span.meta {
            span { "Added by " (you_or(&agent.by, view.me)) ", " (ago(agent.at, view.now)) }
            @if &*agent.namespace_id != DEFAULT_NAMESPACE { span { "In " (said(&agent.namespace_id)) } }
            @if &*agent.purpose != DEFAULT_PURPOSE { span { "For " q { (said(&agent.purpose)) } } }
        }
    }
}

pub fn one(view: &ReviewerView, namespace_id: &str, name: &str) -> Option<Page> {
    let agent = view.agent(namespace_id, name)?;
    let body = html! {
        p.back { a href="/agents" { "← My agents" } }
        h1 { (said(name)) }
        p { (facts(view, agent)) }
        form.card.weighty method="post" action=(link("/agent", &[("namespace", namespace_id), ("name", name)])) {
            h2 { "Remove it" }
            p { "Its token stops working at its next call, for good." }
            p { "Your answers to it stay, and apply again if it is added again. To end those, withdraw them." }
            div.buttons { button.danger { "Remove this agent" } a href="/agents" { "Cancel" } }
        }
    };
    Some(Page::new("An agent", Tab::Agents, body))
}

/// The reply to the form itself, so that the token is in no URL and no cookie.
pub fn token(gate: &GateConfig, name: &str, token: &str) -> Page {
    let body = html! {
        h1 { (said(name)) " is added" }
        div.notice.warn {
            p.lead { "Copy its token now. It is never shown again." }
            p { "Whoever has the token can use all that you approve for this agent." }
        }
        h2 { "Where the agent runs, set" }
        pre.paste { "export PRECEDENT_GATE=" (gate_url(gate)) "\nexport PRECEDENT_TOKEN=" span #token { (token) } }
        h2 { "To try it" }
        pre.paste { (sample_call(gate, "$PRECEDENT_TOKEN")) }
        h2 { "To put a client behind the gate" }
        p { "Save the token, and add the settings for your client. Then run " code { "precedent hook --check" } "." }
        pre.paste { (save_token(name)) }
        div.folds {
            @for settings in client_settings(gate, name) {
                details.fold {
                    summary { span { (settings.client) } }
                    div.inside { p { (settings.instruction) } pre.paste { (settings.text) } }
                }
            }
        }
        p { a.button href="/agents" { "Done" } }
    };
    Page { is_live: false, ..Page::new("A new agent", Tab::Agents, body) }
}
