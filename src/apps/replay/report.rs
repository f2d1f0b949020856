//! The result of a replay. It serialises as the output of `--json`.

use std::collections::BTreeMap;

use precedent::contract::{Timestamp, V1};
use serde::Serialize;

use super::disagreements::{self, Disagreement};
use super::history::History;
use super::numbers::{count, counted, percent};
use super::tally::Tallies;
use super::timeline::Timeline;
use super::warnings::warnings;
use super::workload::{Workload, refusals};
use super::{Check, Comparison, Figures, Rate, ReplayError, ReplayPlan};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayReport {
    pub version: V1,
    /// What to know before believing the figures. Lost history comes first.
    pub warnings: Vec<String>,
    /// Proposals that were not scored, because the history that they need is gone.
    pub lost_history: u64,
    /// Proposals and requests that could not be read.
    pub invalid: u64,
    /// The requests that the program of `--exec` gave no usable reply to, by reason.
    pub program_failures: BTreeMap<&'static str, u64>,
    /// Whether every threshold is met. `None` if none is set.
    pub passed: Option<bool>,
    /// Each matcher against each threshold.
    pub checks: Vec<Check>,
    /// The time of the first escalation.
    pub from: Option<Timestamp>,
    /// The time of the last.
    pub to: Option<Timestamp>,
    /// All escalations, whether or not a matcher spoke to them.
    pub escalations: u64,
    /// The proposals of the matchers below.
    pub proposals: u64,
    /// Of the escalations that a human answered, those that were refused.
    pub human_refusals: Rate,
    /// Only when bare requests were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    /// By name.
    pub matchers: BTreeMap<String, Figures>,
    /// The built-in exact matcher.
    pub yardstick: Figures,
    /// Each matcher against its baseline.
    pub comparisons: BTreeMap<String, Comparison>,
    #[serde(skip)]
    pub(super) timelines: BTreeMap<String, Timeline>,
    #[serde(skip)]
    pub(super) disagreements: BTreeMap<String, Vec<Disagreement>>,
}

impl ReplayReport {
    pub(super) fn new(history: &History, tallies: &Tallies, plan: &ReplayPlan) -> Result<Self, ReplayError> {
        let escalations = history.escalations();
        let (from, to) = history.span().unzip();
        let mut report = Self {
            version: V1::V1,
            warnings: Vec::new(),
            lost_history: 0,
            invalid: history.input.invalid,
            program_failures: history.input.failures.by_kind.clone(),
            human_refusals: refusals(history),
            workload: history.input.reads_requests.then(|| Workload::new(history, tallies)).transpose()?,
            passed: None,
            checks: Vec::new(),
            from,
            to,
            escalations,
            proposals: 0,
            matchers: BTreeMap::new(),
            yardstick: tallies.yardstick.figures.completed(escalations),
            comparisons: BTreeMap::new(),
            timelines: BTreeMap::new(),
            disagreements: BTreeMap::new(),
        };
        for (name, tally) in tallies.reported() {
            let figures = tally.figures.completed(escalations);
            let baseline = tallies.baseline_of(name);
            let comparison = baseline.map(|(named, baseline)| Comparison::new(tally, named, baseline, escalations));
            // The baseline is the measure, not the thing measured.
            if plan.baseline != Some(name) || plan.matchers.iter().any(|chosen| chosen == name) {
                report.checks.extend(plan.thresholds.check(name, &figures, comparison.as_ref()));
            }
            report.proposals += figures.proposals;
            report.lost_history += figures.lost_history;
            report.matchers.insert(name.to_owned(), figures);
            report.comparisons.extend(comparison.map(|comparison| (name.to_owned(), comparison)));
            report.timelines.insert(name.to_owned(), tally.timeline.clone());
            let shown = disagreements::choose(history, tally, baseline.map(|(_, tally)| tally))?;
            report.disagreements.insert(name.to_owned(), shown);
        }
        report.warnings = warnings(history, report.lost_history, report.proposals);
        if plan.thresholds.any() {
            report.passed = Some(!report.checks.is_empty() && report.checks.iter().all(|check| check.passed));
            if report.checks.is_empty() {
                report.warnings.push("There is no matcher to hold to the thresholds, so they are not met.".to_owned());
            }
        }
        Ok(report)
    }

    /// What was replayed, on one line.
    pub fn headline(&self) -> String {
        let day = |at: Timestamp| format!("{:.10}", at.to_string());
        let span = self.from.zip(self.to).map(|(from, to)| format!(", {} to {}", day(from), day(to)));
        let (proposals, escalations) = (counted(self.proposals, "proposal"), counted(self.escalations, "escalation"));
        format!("{proposals} for {escalations}{}", span.unwrap_or_default())
    }

    /// What the matchers would do for the humans, and how the humans themselves answer, in a sentence each.
    pub fn upshot(&self) -> Vec<String> {
        let together = self.workload.as_ref().map(|Workload { decided, errors, left, .. }| {
            let share = percent(*decided as f64 / self.escalations.max(1) as f64);
            let wrong = match errors.of {
                0 => "No human checked any of those.".to_owned(),
                of => format!(
                    "Of the {} that a human checked, they get {} wrong: {errors}.",
                    count(of),
                    count(errors.count)
                ),
            };
            format!(
                "The matchers take {} ({share}) off humans, and leave {}. {wrong}",
                counted(*decided, "escalation"),
                count(*left)
            )
        });
        let refusals = Some(self.human_refusals).filter(|refusals| refusals.of > 0).map(|refusals| {
            format!(
                "Humans refused {} of the {} that they answered: {refusals}.",
                count(refusals.count),
                count(refusals.of)
            )
        });
        together.into_iter().chain(refusals).collect()
    }

    /// The matchers and then the yardstick, each with a name to show.
    pub fn entrants(&self) -> impl Iterator<Item = (&str, &Figures)> {
        let matchers = self.matchers.iter().map(|(name, figures)| (shown_name(name), figures));
        matchers.chain([("exact-match (yardstick)", &self.yardstick)])
    }
}

pub(super) fn shown_name(matcher: &str) -> &str {
    if matcher.is_empty() { "(unnamed)" } else { matcher }
}
