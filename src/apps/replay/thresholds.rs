//! What a matcher must meet to pass, for CI.

use serde::Serialize;

use super::numbers::{count, counted, percent};
use super::{Comparison, Figures, Rate};

/// Limits on a matcher's figures. Rates and shares are from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thresholds {
    /// Of checked allows, those that the human refused or approved less of.
    pub max_false_allow_rate: Option<f64>,
    /// Of checked denies, those that the human approved.
    pub max_false_deny_rate: Option<f64>,
    /// Of all escalations, those decided.
    pub min_coverage: Option<f64>,
    /// Errors that the baseline does not make.
    pub max_new_errors: Option<u64>,
    /// Of proposals, those with lost history. With any other limit set, none are allowed unless this says so.
    pub max_lost_history: Option<f64>,
    /// Judges rates as observed, instead of by the upper end of their intervals.
    pub observed_rates: bool,
}

/// One matcher against one limit.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub matcher: String,
    /// The flag that set the limit.
    pub threshold: &'static str,
    pub passed: bool,
    /// The figure and the limit, for people.
    pub message: String,
}

impl Thresholds {
    pub fn any(&self) -> bool {
        *self != Self { observed_rates: self.observed_rates, ..Self::default() }
    }

    pub(super) fn check(&self, matcher: &str, figures: &Figures, comparison: Option<&Comparison>) -> Vec<Check> {
        let rates = &figures.rates;
        let too_much = Rate::new(rates.false_allow.count + rates.wider_than_human.count, rates.false_allow.of);
        let allows = |limit| self.rate(too_much, figures.allowed, limit, "allows", "false or too wide");
        let denies = |limit| self.rate(rates.false_deny, figures.denied, limit, "denies", "false");
        let coverage = |least: f64| {
            let message =
                format!("It decides {} of escalations, and needs {}.", percent(figures.coverage), percent(least));
            (figures.coverage >= least, message)
        };
        let new_errors = |(limit, comparison): (u64, &Comparison)| {
            let (new, against) = (comparison.errors.new, comparison.against());
            (new <= limit, format!("It makes {} that {against} does not; the limit is {limit}.", counted(new, "error")))
        };
        let lost = || {
            let share = figures.lost_history as f64 / figures.proposals.max(1) as f64;
            let limit = self.max_lost_history.unwrap_or(0.0);
            let message =
                format!("{} of its proposals have lost history; the limit is {}.", percent(share), percent(limit));
            (share <= limit, message)
        };
        let checks_loss = self.max_lost_history.is_some() || (self.any() && figures.lost_history > 0);
        [
            ("max-false-allow-rate", self.max_false_allow_rate.map(allows)),
            ("max-false-deny-rate", self.max_false_deny_rate.map(denies)),
            ("min-coverage", self.min_coverage.map(coverage)),
            ("max-new-errors", self.max_new_errors.zip(comparison).map(new_errors)),
            ("max-lost-history", checks_loss.then(lost)),
        ]
        .into_iter()
        .filter_map(|(threshold, result)| {
            result.map(|(passed, message)| Check { matcher: matcher.to_owned(), threshold, passed, message })
        })
        .collect()
    }

    fn rate(&self, rate: Rate, made: u64, limit: f64, decisions: &str, wrong: &str) -> (bool, String) {
        let Some(observed) = rate.rate else {
            return match made {
                0 => (true, format!("It made no {decisions}.")),
                _ => (false, format!("No human checked any of its {} {decisions}.", count(made))),
            };
        };
        let (errors, checked) = (count(rate.count), count(rate.of));
        let seen = format!("{errors} of {checked} checked {decisions} were {wrong}: {}", percent(observed));
        match self.observed_rates {
            true => (observed <= limit, format!("{seen}. The limit is {}.", percent(limit))),
            false => (
                rate.high <= limit,
                format!("{seen}, and may be up to {}. The limit is {}.", percent(rate.high), percent(limit)),
            ),
        }
    }
}
