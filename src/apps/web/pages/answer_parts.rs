//! How an answer is named and linked to, on any page.

use maud::{Markup, html};
use precedent::contract::{Answer, AnswerOutcome, Capability};

use super::frame::link;
use super::words::{deeds_in_brief, name};

pub fn path_of(page: &str, answer: &Answer) -> String {
    link(page, &[("namespace", &answer.key.namespace_id), ("request", &answer.request_id)])
}

pub fn outcome_tag(outcome: &str) -> Markup {
    html! {
        @match outcome {
            "approved" => span.tag.good { "Approved" },
            "refused" => span.tag.stop { "Refused" },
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
