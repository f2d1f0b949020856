//! The arguments that bound a replay's period and its figures.

use anyhow::{Result, ensure};
use precedent::contract::Timestamp;

use crate::apps::replay::{ReplayPeriod, Thresholds};
use crate::cli::moment::moment;

#[derive(clap::Args)]
pub(in crate::cli) struct PeriodArgs {
    /// Only escalations requested at or after this time, date or span ago, such as 2026-10-01 or 30d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,

    /// Only escalations requested before this time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,
}

impl PeriodArgs {
    pub fn resolve(self) -> Result<ReplayPeriod> {
        let Self { since, until } = self;
        ensure!(since.zip(until).is_none_or(|(since, until)| since < until), "--since must be before --until");
        Ok(ReplayPeriod { since, until })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds (a RATE is written 2% or 0.02)")]
pub(super) struct ThresholdArgs {
    /// Fail if over this share of checked allows were refused or narrowed by the human
    #[arg(long, value_name = "RATE", value_parser = rate)]
    max_false_allow_rate: Option<f64>,

    /// Fail if over this share of checked denies were approved by the human
    #[arg(long, value_name = "RATE", value_parser = rate)]
    max_false_deny_rate: Option<f64>,

    /// Compare those two limits with the rates as observed [default: the upper ends of their 95% intervals]
    #[arg(long)]
    observed_rates: bool,

    /// Fail if it decides less than this share of all escalations
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_coverage: Option<f64>,

    /// Fail if it makes over this many errors that the baseline does not
    #[arg(long, value_name = "COUNT")]
    max_new_errors: Option<u64>,

    /// Fail if over this share of proposals can't be scored because answers were lost [default: 0%, once any threshold is set]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    max_lost_history: Option<f64>,
}

impl ThresholdArgs {
    pub fn resolve(self) -> Thresholds {
        Thresholds {
            max_false_allow_rate: self.max_false_allow_rate,
            max_false_deny_rate: self.max_false_deny_rate,
            min_coverage: self.min_coverage,
            max_new_errors: self.max_new_errors,
            max_lost_history: self.max_lost_history,
            observed_rates: self.observed_rates,
        }
    }
}

/// A bare `1` is refused: meant as 1%, it would be read as 100% and let everything pass.
fn rate(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
        None => text.parse().ok().filter(|&share| share < 1.0),
    };
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("write a percentage such as 2%, or a fraction below 1")
}
