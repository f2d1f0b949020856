//! A person's own agents, and the one showing of a new token.

use maud::{Markup, html};
use precedent::gate::Agent;

use super::Page;
use super::agent::{connecting, path, without_tokens};
use super::frame::Tab;
use super::words::{ago, said, you_or};
use crate::apps::web::agents::MOST_NAME_CHARS;
use crate::apps::web::view::ReviewerView;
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
                ul.rows { @for agent in agents { li.with-link { (row(view, agent)) } } }
            }
        }
        (without_tokens(view))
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
        a.row href=(path("/agent", &agent.namespace_id, &agent.name)) {
            span.what { strong { (said(&agent.name)) } @if is_suspended { " " span.tag.stop { "Suspended" } } }
            (facts(view, agent))
        }
        a href=(path("/stop", &agent.namespace_id, &agent.name)) { "Stop…" }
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
        (connecting(gate, name))
        p { a.button href="/agents" { "Done" } }
    };
    Page { is_live: false, ..Page::new("A new agent", Tab::Agents, body) }
}
