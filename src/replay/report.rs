//! The result of a replay. It serialises as the output of `--json`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::disagreements::{self, Disagreement};
use super::history::History;
use super::tally::Field;
use super::timeline::Timeline;
use super::warnings::warnings;
use super::words::counted;
use super::{Check, Comparison, Figures, Plan, ReplayError};
use crate::contract::{Timestamp, V1};

/// Everything that a replay found.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The format.
    pub version: V1,
    /// What to know before believing the figures. Lost history comes first.
    pub warnings: Vec<String>,
    /// Proposals that were not scored, because the history that they need is gone.
    pub lost_history: u64,
    /// Proposals that could not be read.
    pub invalid: u64,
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

impl Report {
    pub(super) fn new(history: &History, field: &Field, plan: &Plan) -> Result<Self, ReplayError> {
        let escalations = history.escalations();
        let (from, to) = history.span().unzip();
        let mut report = Self {
            version: V1::V1,
            warnings: Vec::new(),
            lost_history: 0,
            invalid: history.input.invalid,
            passed: None,
            checks: Vec::new(),
            from,
            to,
            escalations,
            proposals: 0,
            matchers: BTreeMap::new(),
            yardstick: field.yardstick.figures.completed(escalations),
            comparisons: BTreeMap::new(),
            timelines: BTreeMap::new(),
            disagreements: BTreeMap::new(),
        };
        for (name, tally) in field.reported() {
            let figures = tally.figures.completed(escalations);
            let baseline = field.baseline_of(name);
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

    /// The matchers and then the yardstick, each with a name to show.
    pub fn entrants(&self) -> impl Iterator<Item = (&str, &Figures)> {
        let matchers = self.matchers.iter().map(|(name, figures)| (shown_name(name), figures));
        matchers.chain([("exact-match (yardstick)", &self.yardstick)])
    }
}

pub(super) fn shown_name(matcher: &str) -> &str {
    if matcher.is_empty() { "(unnamed)" } else { matcher }
}
