//! The report as one HTML page. It has no script and loads nothing, and maud escapes every value.

mod charts;
mod evidence;
mod names;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use names::name;

use super::numbers::{count, percent};
use super::{Comparison, Figures, Rate, ReplayReport};
use crate::infra::terminal::printable;

pub fn page(report: &ReplayReport) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Replay: " (report.headline()) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { "Replay" } p.muted { (report.headline()) } }
                @for warning in &report.warnings { p.warning role="alert" { (printable(warning)) } }
                (checks(report))
                (scores(report))
                (workload(report))
                @if !report.comparisons.is_empty() {
                    section #comparisons { h2 { "Against the baseline, on the same escalations" } (comparisons(report)) }
                }
                .pair {
                    section #tradeoff { h2 { "Coverage against false allows" } (charts::tradeoff(report)) }
                    section #outcomes { h2 { "What became of the proposals" } (outcomes(report)) }
                }
                section #timelines { h2 { "Outcomes over time" } (charts::timelines(report)) }
                section #reasons { h2 { "Why the rest were not decided" } (charts::reasons(report)) }
                section #disagreements { h2 { "Disagreements" } (evidence::disagreements(report)) }
            }
        }
    };
    page.into_string()
}

fn checks(report: &ReplayReport) -> Markup {
    html! {
        @if let Some(passed) = report.passed {
            section #checks {
                h2 { @if passed { "Every threshold is met" } @else { "Thresholds are not met" } }
                table.plain {
                    @for check in &report.checks {
                        tr {
                            td { @if check.passed { span.tag.good { "pass" } } @else { span.tag.bad { "fail" } } }
                            th { (name(&check.matcher)) }
                            td { (printable(&check.message)) }
                        }
                    }
                }
            }
        }
    }
}

fn scores(report: &ReplayReport) -> Markup {
    html! {
        section #scores {
            .scroll { table {
                thead { tr {
                    th { "Matcher" } th { "Taken off humans" } th { "False allows" } th { "Wider than human" }
                    th { "False denies" } th { "No human checked" }
                } }
                tbody {
                    @for (matcher, figures) in report.entrants() {
                        tr {
                            th { (name(matcher)) }
                            td { b { (percent(figures.coverage)) } small { (count(figures.decisions())) " decided" } }
                            (rate(figures.rates.false_allow, "allows"))
                            (rate(figures.rates.wider_than_human, "allows"))
                            (rate(figures.rates.false_deny, "denies"))
                            td {
                                b { (count(figures.decided.unchecked)) }
                                @if figures.sampled.answered > 0 {
                                    small { (count(figures.sampled.answered)) " checked by sample" }
                                }
                            }
                        }
                    }
                }
            } }
            p.note {
                "Rates are over the decisions that a human also answered, with 95% intervals. "
                "The yardstick repeats the owner's latest answer to the identical question, and faces no policy."
            }
        }
    }
}

fn workload(report: &ReplayReport) -> Markup {
    html! {
        section #workload {
            h2 { "The humans' part" }
            @for sentence in report.upshot() { p { (sentence) } }
            @if let Some(workload) = report.workload.as_ref().filter(|workload| workload.left > 0) {
                .pair { @for (title, shares) in workload.lists() {
                    .scroll { table {
                        thead { tr { th { (title) } th { "Left to humans" } th { "Share" } } }
                        tbody { @for share in shares { tr {
                            th { (printable(&share.name)) }
                            td { (count(share.escalations)) }
                            td { (percent(share.escalations as f64 / workload.left as f64)) }
                        } } }
                    } }
                } }
            }
        }
    }
}

fn rate(rate: Rate, of: &str) -> Markup {
    html! {
        td {
            @if let Some(observed) = rate.rate {
                b { (percent(observed)) } " " span.muted { "(" (rate.interval()) ")" }
                small { (count(rate.count)) " of " (count(rate.of)) " " (of) }
            } @else {
                span.muted { "no " (of) " checked" }
            }
        }
    }
}

fn outcomes(report: &ReplayReport) -> Markup {
    type Column = (&'static str, fn(&Figures) -> u64);
    let always: [Column; 4] = [
        ("Allowed", |it| it.allowed),
        ("Denied", |it| it.denied),
        ("Held", |it| it.held),
        ("Inadmissible", |it| it.inadmissible),
    ];
    let if_any: [Column; 2] = [("Duplicate", |it| it.duplicate), ("Lost history", |it| it.lost_history)];
    let occurs = |(_, figure): &Column| report.entrants().any(|(_, figures)| figure(figures) > 0);
    let columns: Vec<_> = always.into_iter().chain(if_any.into_iter().filter(occurs)).collect();
    html! {
        .scroll { table {
            thead { tr { th { "Matcher" } @for (title, _) in &columns { th { (title) } } } }
            tbody {
                @for (matcher, figures) in report.entrants() {
                    tr { th { (name(matcher)) } @for (_, figure) in &columns { td { (count(figure(figures))) } } }
                }
            }
        } }
        p.note { "A held or inadmissible proposal leaves its request with the human." }
    }
}

fn comparisons(report: &ReplayReport) -> Markup {
    let kinds = Comparison::default().by_kind().map(|(kind, _)| kind);
    html! {
        .scroll { table {
            thead {
                tr { th {} th.group colspan="4" { "Decisions" } @for kind in kinds { th.group colspan="3" { (kind) } } }
                tr {
                    th { "Matcher" } th { "New" } th { "Lost" } th { "Flipped" } th { "Same" }
                    @for _ in kinds { th { "Shared" } th { "Fixed" } th { "New" } }
                }
            }
            tbody {
                @for (matcher, it) in &report.comparisons {
                    tr {
                        th {
                            (name(matcher)) small { "in place of " (printable(&it.against())) }
                            @if it.not_compared > 0 { small { (count(it.not_compared)) " not compared: lost history" } }
                        }
                        @for number in [it.newly_decided, it.lost, it.flipped, it.same] { td { (count(number)) } }
                        @for (_, errors) in it.by_kind() {
                            td { (count(errors.shared)) }
                            td.better[errors.fixed > 0] { (count(errors.fixed)) }
                            td.worse[errors.new > 0] { (count(errors.new)) }
                        }
                    }
                }
            }
        } }
        p.note { "A lost decision goes back to the human. A flipped one turns from allow to deny, or the reverse." }
    }
}
