//! Judges past proposals as the service would have, and scores them against what the humans said.
//!
//! [`Input`] collects the records, and can have matchers propose for bare requests. [`replay`] then walks
//! through them in time order, filling a table of answers as it goes and calling [`precedent::decision::decide`] on it,
//! so no verdict can see its own future. Records that can't bear on each other are walked apart, on all cores.

mod calls;
mod compare;
mod disagreements;
mod events;
mod figures;
mod files;
mod history;
mod input;
mod loss;
mod numbers;
mod page;
mod progress;
mod related;
mod report;
mod requests;
mod rows;
mod score;
mod sequences;
mod tally;
mod thresholds;
mod timeline;
mod topics;
mod warnings;
mod workload;
mod yardstick;

use std::collections::BTreeSet;
use std::io;

pub use calls::{CallsReport, Gate, replay_calls};
pub use compare::Comparison;
pub use figures::{Figures, Rate};
pub use input::{Input, ProposalTime, ReplayPeriod};
pub use numbers::{count, percent};
pub use page::page;
use precedent::authority::Rules;
pub use report::ReplayReport;
pub use rows::Rows;
pub use thresholds::{Check, Thresholds};
pub use topics::{Export, Exported};

use crate::infra::fault::Fault;
use crate::infra::files::FileError;
use crate::infra::matchers::Failure;

/// What to replay, and what to compare it with.
pub struct ReplayPlan<'a> {
    /// The rules that every matcher is judged by.
    pub rules: &'a Rules,
    /// The matchers to report. Empty means all.
    pub matchers: &'a [String],
    /// The matcher that the others are compared with.
    pub baseline: Option<&'a str>,
    /// Other rules for the baseline. Without a baseline matcher, each is compared with itself under these.
    pub baseline_rules: Option<&'a Rules>,
    pub thresholds: &'a Thresholds,
}

impl ReplayPlan<'_> {
    /// Fails if it names a matcher that proposed nothing.
    pub fn check(&self, input: &Input) -> Result<(), ReplayError> {
        let may_be_yardstick = |name| name == yardstick::NAME && self.baseline_rules.is_none();
        let baseline = self.baseline.filter(|&name| !may_be_yardstick(name));
        let mut wanted = self.matchers.iter().map(String::as_str).chain(baseline);
        let Some(unknown) = wanted.find(|name| !input.matchers.contains_key(*name)) else { return Ok(()) };
        let known: BTreeSet<_> = input.matchers.keys().collect();
        Err(ReplayError::UnknownMatcher(unknown.to_owned(), known.into_iter().take(20).cloned().collect()))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    File(#[from] FileError),
    /// A topic can't be read, or the temporary copy of the input can't be used.
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("can't write the rows: {0}")]
    Rows(io::Error),
    #[error("can't write the proposals: {0}")]
    Copy(io::Error),
    #[error("the input has proposals by {0:?} already, and they would be counted with the new ones")]
    NameTaken(String),
    #[error("{1}. That is {0} failures in a row, so the replay has stopped")]
    BrokenProgram(u64, Failure),
    #[error("the input has no proposal by the matcher {0:?}. The matchers that it has proposals by are {1:?}")]
    UnknownMatcher(String, Vec<String>),
}

/// Judges every proposal at its own time, writing a row for each.
pub fn replay(mut input: Input, plan: &ReplayPlan, rows: &mut Rows) -> Result<ReplayReport, ReplayError> {
    plan.check(&input)?;
    let related = input.close();
    let history = history::History::new(input, plan.rules.max_request_age);
    let (yardstick_rules, unsorted) = (yardstick::rules(plan.rules), rows.unsorted()?);
    let new_tallies = || tally::Tallies::new(&history, plan, &yardstick_rules);
    let tallies =
        sequences::replay_all(&history, events::sequences(&history, related), new_tallies, unsorted.as_ref())?;
    unsorted.map_or(Ok(()), |unsorted| rows.write(unsorted))?;
    ReplayReport::new(&history, &tallies, plan)
}
