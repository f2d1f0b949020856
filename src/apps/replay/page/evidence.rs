//! Wrong decisions, each beside what it cited and what the human said.

use maud::{Markup, html};
use precedent::contract::{Address, Answer, Proposed, Timestamp};

use super::names::name;
use crate::apps::replay::ReplayReport;
use crate::apps::replay::disagreements::{Disagreement, SHOWN_PER_KIND};
use crate::apps::replay::numbers::counted;
use crate::apps::replay::score::Score;
use crate::infra::terminal::printable;

pub(super) fn disagreements(report: &ReplayReport) -> Markup {
    html! {
        p.note {
            "Up to " (SHOWN_PER_KIND) " of each kind for each matcher: new ones first, then the latest. "
            code { "--rows" } " and " code { "--csv" } " list them all."
        }
        @for ((matcher, shown), figures) in report.disagreements.iter().zip(report.matchers.values()) {
            h3 { (name(matcher)) span.muted { " has " (counted(figures.rates.error.count, "error")) } }
            @for (index, it) in shown.iter().enumerate() { (disagreement(it, index == 0)) }
        }
    }
}

fn disagreement(disagreement: &Disagreement, open: bool) -> Markup {
    let Disagreement { mark, is_new, proposal, cited, human } = disagreement;
    let request = &proposal.request;
    let (kind, class) = match mark.score {
        Score::FalseAllow => ("false allow", "tag bad"),
        Score::WiderThanHuman => ("too wide", "tag bad"),
        _ => ("false deny", "tag mild"),
    };
    let proposed = match &proposal.proposed {
        Proposed::Allow(width) => width.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "),
        Proposed::Deny => String::new(),
    };
    let more = proposal.cited_request_ids.len().saturating_sub(cited.len());
    html! {
        details open[open] {
            summary {
                span class=(class) { (kind) } " "
                @if *is_new == Some(true) { span.tag { "new" } " " }
                @if mark.sampled { span.tag { "sampled" } " " }
                span.muted { (minute(request.requested_at)) } " "
                (text(&request.requester)) " asked " (text(&request.owner)) " for " code { (text(&request.capabilities)) }
            }
            table.plain {
                @for answer in cited {
                    (step("Cited", answer.decided_at, html! {
                        (said(answer)) small { (question(&answer.key.requester, &answer.key.purpose, &answer.request_id)) }
                    }))
                }
                @if more > 0 { tr { th {} td {} td.muted { "and " (counted(more as u64, "more citation")) } } }
                (step("Matcher", proposal.proposed_at.unwrap_or(request.requested_at), html! {
                    @if mark.allowed { b { "allowed " } code { (printable(&proposed)) } } @else { b { "denied" } }
                    small { (question(&request.requester, &request.purpose, &request.id)) }
                }))
                @if let Some(answer) = human { (step("Human", answer.decided_at, said(answer))) }
            }
        }
    }
}

fn step(who: &str, at: Timestamp, what: Markup) -> Markup {
    html! { tr { th { (who) } td.muted.when { (minute(at)) } td { (what) } } }
}

fn said(answer: &Answer) -> Markup {
    html! {
        (text(answer.decided_by.as_ref().unwrap_or(&answer.key.owner))) " " b { (answer.outcome.name()) } " "
        @match answer.outcome.approval() {
            Some(approval) => code { (text(approval)) },
            None => code { (text(&answer.key.capabilities)) },
        }
    }
}

fn question(requester: &Address, purpose: &str, request_id: &str) -> String {
    printable(&format!("{requester}, for “{purpose}”, request {request_id}"))
}

fn text(value: &impl ToString) -> String {
    printable(&value.to_string())
}

fn minute(at: Timestamp) -> String {
    format!("{:.16}", at.to_string()).replace('T', " ")
}
