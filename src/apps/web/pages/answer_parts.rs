//! How an answer is named and linked to, on any page.

use maud::{Markup, html};
use precedent::contract::{Address, Answer, AnswerOutcome, Capability};

use super::frame::link;
use super::words::{deeds_in_brief, name, party, said};
use crate::infra::store::DEFAULT_NAMESPACE;

pub fn path_of(page: &str, answer: &Answer) -> String {
    link(page, &[("namespace", &answer.key.namespace_id), ("request", &answer.request_id)])
}

pub fn outcome_tag(outcome: &str) -> Markup {
    html! {
        @match outcome {
            "approved" => span.tag.good { "Approved" },
            "refused" => span.tag.stop { "Refused" },
            "dismissed" => span.tag.stop { "Refused once" },
            "withdrawn" => span.tag { "Withdrawn" },
            _ => span.tag.warn { "In doubt" },
        }
    }
}

pub fn width(answer: &Answer) -> &[Capability] {
    answer.outcome.approval().map_or(&answer.key.capabilities, |approval| &approval.capabilities)
}

pub fn gist(answer: &Answer) -> Markup {
    let verb = match answer.outcome {
        AnswerOutcome::Approved(_) => " may ",
        AnswerOutcome::Refused => " may not ",
        AnswerOutcome::Withdrawn => " asked to ",
    };
    html! { strong { (name(&answer.key.requester)) } (verb) (deeds_in_brief(width(answer))) }
}

/// For a row of a list: whose it is and where, unless that goes without saying.
pub fn whose(namespace_id: &str, owner: &Address, me: &Address) -> Markup {
    html! {
        @if owner != me { span { "For " (party(owner)) } }
        @if namespace_id != DEFAULT_NAMESPACE { span { "In " (said(namespace_id)) } }
    }
}
