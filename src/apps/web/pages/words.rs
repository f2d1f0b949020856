//! Records in plain words.

use std::time::Duration;

use maud::{Markup, html};
use precedent::contract::{Address, Capability, Constraints, Scope, Timestamp};

use super::calls;
pub use crate::infra::terminal::count;

pub use super::text::{prose, said, visible};

/// Sentences that may quote a record.
pub fn sentences(all: &[String]) -> Markup {
    html! { @for sentence in all { p { (visible(sentence)) } } }
}

/// Policy's objections, which write a place as `files:/docs/**`, with places as the rest of the page has them.
pub fn objections(all: &[String]) -> Markup {
    let reword = |word: &str| match word.split_once(":/").filter(|(_, path)| !path.starts_with('/')) {
        Some((namespace, path)) => format!("{namespace}/{path}").replace("/**", " and everything in it"),
        None => word.to_owned(),
    };
    sentences(&Vec::from_iter(all.iter().map(|it| it.split(' ').map(reword).collect::<Vec<_>>().join(" "))))
}

pub fn name(address: &Address) -> Markup {
    said(address.id())
}

/// A name, with what kind of party it is.
pub fn party(address: &Address) -> Markup {
    let kind = match address {
        Address::Human(_) => "",
        Address::Agent(_) => "the agent ",
        Address::Group(_) => "the group ",
        Address::Service(_) => "the service ",
    };
    html! { (kind) (name(address)) }
}

pub fn you_or(address: &Address, me: &Address) -> Markup {
    if address == me {
        html! { "you" }
    } else {
        party(address)
    }
}

pub fn action(action: &str) -> Markup {
    if action == "*" {
        html! { "do anything to" }
    } else {
        said(action)
    }
}

pub fn place(capability: &Capability) -> Markup {
    let resource = &capability.resource;
    let (has_below, is_root) = (capability.scope == Scope::Descendants, resource.path.is_empty());
    html! {
        @if has_below && is_root { "everything in " }
        span.place dir="ltr" {
            (said(&resource.namespace))
            @for segment in resource.path.iter() { span.slash { "/" } wbr; (said(segment)) }
        }
        @if has_below && !is_root { " and everything in it" }
        @if let Some(owner) = &resource.owner { ", owned by " (party(owner)) }
    }
}

/// Completes "It may …".
pub fn deed(capability: &Capability) -> Markup {
    if let Some(call) = calls::deed(capability) {
        return html! { (call) @if let Some(owner) = &capability.resource.owner { ", owned by " (party(owner)) } };
    }
    let count = capability.actions.len();
    html! {
        @for (index, it) in capability.actions.iter().enumerate() {
            @if index > 0 { @if index + 1 == count { " and " } @else { ", " } }
            strong { (action(it)) }
        }
        " " (place(capability))
    }
}

/// The first of some deeds, and how many more there are.
pub fn deeds_in_brief(width: &[Capability]) -> Markup {
    html! {
        @if let Some((first, rest)) = width.split_first() {
            (deed(first))
            @if !rest.is_empty() { ", and " (count(rest.len(), "more thing")) }
        }
    }
}

pub fn deeds(width: &[Capability]) -> Markup {
    html! { ul.deeds { @for capability in width { li { (deed(capability)) } } } }
}

/// Each bound as a short sentence.
pub fn bounds(constraints: &Constraints) -> Markup {
    html! {
        @if let Some(start) = constraints.window.not_before() { "From " (moment(start)) ". " }
        @if let Some(end) = constraints.window.expires_at() { "Until " (last_moment(end)) ". " }
        @if let Some(uses) = constraints.max_uses { "For " (count(uses.get() as usize, "use")) ". " }
        @if let Some(purposes) = &constraints.purposes {
            "Only for " @for (index, it) in purposes.iter().enumerate() { @if index > 0 { " or " } q { (said(it)) } } ". "
        }
        @if let Some(depth) = constraints.delegation_depth.filter(|depth| depth.get() > 0) {
            "It may be handed on to others, " (count(depth.get() as usize, "step")) " deep. "
        }
    }
}

/// Roughly, in its largest unit.
pub fn span(span: Duration) -> String {
    match span.as_secs() as usize {
        0..60 => "under a minute".into(),
        seconds @ 60..7200 => count(seconds / 60, "minute"),
        seconds @ 7200..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    }
}

/// In UTC. The page's script rewrites it in the reader's own time.
pub fn moment(at: Timestamp) -> Markup {
    let text = at.to_string();
    html! { time.moment datetime=(text) { (text.get(..16).unwrap_or_default().replace('T', " ")) " UTC" } }
}

/// The last minute before an end, so that what lasts through a day is not said to last into the next.
pub fn last_moment(end: Timestamp) -> Markup {
    moment(end.minus(Timestamp::TICK))
}

pub fn ago(at: Timestamp, now: Timestamp) -> Markup {
    let age = Duration::from_millis((now.millis() - at.millis()).max(0).unsigned_abs());
    html! { time datetime=(at) { @if age.as_secs() < 60 { "just now" } @else { (span(age)) " ago" } } }
}
