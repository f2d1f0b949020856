//! What there is to go on. Whatever matters comes before the choices, and the rest is folded away below them.

use maud::{Markup, html};
use precedent::authority::Layer;
use precedent::decision::Outcome;
use precedent::policy::{Dimension, Level};
use precedent::review::{LayerFinding, LayerStatus, Relation, ShownAnswer, UNSEEN_OBJECTION, findings, holds_for};

use super::answer_parts::outcome_tag;
use super::words::{ago, bounds, count, deeds_in_brief, objections, prose, said, sentences, visible, you_or};
use crate::apps::web::view::{CaseFile, ReviewerView};

/// The consequences, unless they are slight, and the earlier answers, if one of them said no.
pub fn weighty(view: &ReviewerView, case: &CaseFile) -> Markup {
    html! {
        @if is_weighty(case) { section.card.weighty { h2 { "Before you decide" } (consequences(case)) } }
        @if was_refused(case) { section.card { h2 { "Earlier answers speak against this" } (evidence(view, case)) } }
    }
}

pub fn further(view: &ReviewerView, case: &CaseFile) -> Markup {
    let findings = findings(case.escalation.request(), view.me, &view.circumstances(case.escalation.request()));
    let held = findings.iter().filter(|finding| finding.status == LayerStatus::Held).count();
    let (disclosure, fold) = (&case.review.disclosure, |title: &str, gist: &str, body: Markup| {
        html! { details.fold { summary { span { (title) } span.faint { (gist) } } div.inside { (body) } } }
    });
    html! {
        section {
            h2 { "More to go on" }
            div.folds {
                @if !is_weighty(case) {
                    (fold("What could go wrong", if disclosure.risks.is_empty() { "Not rated" } else { "Little" }, consequences(case)))
                }
                (fold("The five checks", &if held == 0 { "No rule objects".into() } else { count(held, "objection") }, checks(&findings)))
                @if !was_refused(case) {
                    (fold("Earlier answers", &if disclosure.evidence.is_empty() { "None to show".into() } else { disclosure.evidence.len().to_string() }, evidence(view, case)))
                }
                (fold("What stays out of its reach", "", html! { ul { @for it in &disclosure.preserved { li { (visible(&it.replace("other resource namespace", "other system"))) } } } }))
                (fold("Why you are asked", "", why(view, case)))
            }
        }
    }
}

fn is_weighty(case: &CaseFile) -> bool {
    let disclosure = &case.review.disclosure;
    !(disclosure.is_slight() && disclosure.verification.is_empty() && disclosure.notifications.is_empty())
}

fn was_refused(case: &CaseFile) -> bool {
    let disclosure = &case.review.disclosure;
    disclosure.has_unseen_objection || disclosure.evidence.iter().any(ShownAnswer::speaks_against)
}

fn consequences(case: &CaseFile) -> Markup {
    let disclosure = &case.review.disclosure;
    let mut risks = Vec::from_iter(&disclosure.risks);
    risks.sort_by_key(|(_, rating)| std::cmp::Reverse(rating.level));
    // These two ratings are also the first sentences on undoing it.
    let repeated = risks.iter().filter(|(it, _)| matches!(it, Dimension::Irreversibility | Dimension::RecoveryCost));
    let undoing = Vec::from_iter(disclosure.reversibility.iter().skip(repeated.count()).cloned());
    let notes = [
        ("Check first", &disclosure.verification),
        ("Undoing it", &undoing),
        ("Who will hear", &disclosure.notifications),
    ];
    html! {
        @if risks.is_empty() {
            p { "Your organisation has not rated this. That does not mean that it is harmless." }
        } @else {
            ul.risks {
                @for (dimension, rating) in risks {
                    li {
                        span { (risk(*dimension)) }
                        span.tag.stop[rating.level == Level::High].warn[rating.level == Level::Medium] { (level(rating.level)) }
                    }
                }
            }
        }
        @if notes.iter().any(|(_, texts)| !texts.is_empty()) {
            dl.facts { @for (label, texts) in notes { @if !texts.is_empty() { dt { (label) } dd { (sentences(texts)) } } } }
        }
    }
}

fn risk(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Money => "Spends or moves money",
        Dimension::Privacy => "Exposes personal data",
        Dimension::BlastRadius => "Touches many things",
        Dimension::Irreversibility => "Hard to undo",
        Dimension::Propagation => "Spreads to other systems",
        Dimension::Undetectability => "A mistake would go unnoticed",
        Dimension::RecoveryCost => "Costly to put right",
        Dimension::TimeSensitivity => "The timing matters",
        Dimension::EvidenceGap => "Earlier answers say little",
        Dimension::AuthorityAmbiguity => "Unclear whose decision it is",
    }
}

fn level(level: Level) -> &'static str {
    match level {
        Level::None => "None",
        Level::Low => "Low",
        Level::Medium => "Medium",
        Level::High => "High",
    }
}

fn checks(findings: &[LayerFinding]) -> Markup {
    html! {
        ul.checks {
            @for finding in findings {
                @let (label, question) = match finding.layer {
                    Layer::Capability => ("Capability", "Can the system do this at all?"),
                    Layer::Permission => ("Permission", "Do the rules allow it for this agent?"),
                    Layer::Delegation => ("Delegation", "Is it part of the task that the agent was given?"),
                    Layer::Approval => ("Approval", "Are you someone who may approve it?"),
                    Layer::Validity => ("Validity", "Is the request still current?"),
                };
                li {
                    div { strong { (label) } " " span.faint { (question) } (objections(&finding.objections)) }
                    @match finding.status {
                        LayerStatus::Passed => span.tag.good { "Yes" },
                        LayerStatus::Held if finding.binds => span.tag.stop { "No" },
                        LayerStatus::Held => span.tag.warn { "Only if you say so" },
                        LayerStatus::NotConfigured | LayerStatus::NotApplicable => span.tag { "No rule set" },
                    }
                }
            }
        }
    }
}

fn evidence(view: &ReviewerView, case: &CaseFile) -> Markup {
    let (disclosure, request, index) = (&case.review.disclosure, case.escalation.request(), &view.state.answer_index);
    html! {
        @if disclosure.has_unseen_objection {
            p { (UNSEEN_OBJECTION) }
        } @else if disclosure.evidence.is_empty() {
            p { "No earlier answer " @if request.owner != *view.me { "that you may see " } "bears on this request." }
        }
        @for it in &disclosure.evidence {
            @if let Some(answer) = index.answers().answer_at(it.slot) {
                div.earlier {
                    p {
                        (outcome_tag(if answer.is_dismissal() { "dismissed" } else { it.outcome })) " "
                        (deeds_in_brief(answer.outcome.approval().map_or(&answer.key.capabilities, |it| &it.capabilities)))
                        ", for " q { (said(&it.purpose)) }
                    }
                    @if let Some(note) = index.note(it.slot) { p { "Note: " q { (prose(note)) } } }
                    p.faint {
                        "By " (you_or(it.decided_by.as_ref().unwrap_or(&answer.key.owner), view.me)) ", " (ago(it.decided_at, view.now)) ". "
                        @if let Some(approval) = answer.outcome.approval() { (bounds(&approval.constraints)) }
                        @match it.relation {
                            Relation::Cited => "A matcher pointed to it. ",
                            Relation::SameQuestion if answer.key.digest() != request.key_digest() => "It has the same id, but was a different question. ",
                            Relation::SameQuestion => "It was the same question. ",
                            Relation::OverlappingRefusal if it.outcome == "withdrawn" => "It overlaps this, and approves none of it now. ",
                            Relation::OverlappingRefusal => "It said no to some or all of this. ",
                        }
                        @if let Some(caveat) = &it.caveat { strong { (visible(caveat)) } }
                    }
                }
            }
        }
    }
}

fn why(view: &ReviewerView, case: &CaseFile) -> Markup {
    let verdict = &case.verdict;
    html! {
        @if case.escalation.is_proposed() {
            p { "A matcher, " (said(verdict.matcher.handle())) ", proposed an answer from earlier ones." }
            @if let Outcome::Decided(_) = verdict.outcome {
                p { "Nothing speaks against that now, but it has not been decided automatically." }
            }
            @for point in &case.review.judgment_points { p { "It needs a person because " (point) "." } }
            (objections(&Vec::from_iter(holds_for(view.me, case.escalation.request(), verdict).into_iter().map(|hold| hold.message))))
        } @else {
            p { "No matcher has proposed an answer. A matcher is a program that looks for earlier answers which fit a request." }
        }
    }
}
