//! A tool call, read back from its capability alone: a command as a command, a URL as a URL, an amount as an amount.

use maud::{Markup, html};
use precedent::contract::Capability;
use precedent::tools::{Argument, Reading, Value, reading};

use super::text::{code, said};

/// Completes "It may …". `None` if the capability reads well as it is.
pub fn deed(capability: &Capability) -> Option<Markup> {
    Some(match reading(capability)? {
        Reading::Command { text, folder, opaque, part_of } => html! {
            strong { "run" } " " (code(&text))
            @match folder {
                Some(folder) => { " in " (code(&folder)) },
                None => " with any further arguments, in any folder",
            }
            @if let Some(whole) = part_of { ", as a part of " (code(&whole)) }
            @if opaque { " (which could not be taken apart, so read it with care)" }
        },
        Reading::File { path, actions, below, settings } => {
            let segments = capability.resource.path.iter().map(|segment| &**segment);
            if !settings && path.split('/').filter(|name| !name.is_empty()).eq(segments) {
                return None;
            }
            html! {
                strong { (Vec::from_iter(actions.iter().map(ToString::to_string)).join(" and ")) }
                @if settings { " its own settings," }
                " " (code(&path)) @if below { " and everything in it" }
            }
        }
        Reading::Url { url, below } => {
            html! { strong { "fetch" } " " (code(&url)) @if below { " and everything under it" } }
        }
        Reading::Search { query } => html! {
            strong { "search the web" } " for " @if let Some(query) = query { (code(&query)) } @else { "anything" }
        },
        Reading::Tool { server, tool, arguments, open } => html! {
            strong { "call" } " " @if let Some(tool) = tool { (code(&tool)) } @else { "any tool" } " of " (said(&server))
            @for (index, it) in arguments.iter().enumerate() { @if index == 0 { " with " } @else { ", " } (argument(it)) }
            @if open { @if arguments.is_empty() { " with any arguments" } @else { ", and any further arguments" } }
        },
    })
}

fn argument(Argument { name, value }: &Argument) -> Markup {
    html! {
        (said(name)) " "
        @match value {
            Value::Json(json) => (code(json)),
            Value::UpTo(step) => { "up to " (code(step)) },
        }
    }
}

/// What a refusal of it does not stop, if that is easily overlooked.
pub fn still_passing(capability: &Capability) -> Option<&'static str> {
    match reading(capability)? {
        Reading::Command { .. } => {
            Some("The same flags in another order, or another program that does the same, is another command.")
        }
        Reading::Tool { arguments, .. } if !arguments.is_empty() => {
            Some("Another amount, or other arguments, make another call.")
        }
        Reading::Url { .. } => Some("Another address for the same thing is another request."),
        _ => None,
    }
}
