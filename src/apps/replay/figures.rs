//! One matcher's counts, and the rates that follow from them.

use std::collections::BTreeMap;
use std::fmt;

use precedent::decision::Outcome;
use serde::Serialize;

use super::numbers::percent;
use super::score::{Assessment, Mark, Score};

/// What became of a matcher's proposals.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    /// The sum of the next six.
    pub proposals: u64,
    pub allowed: u64,
    pub denied: u64,
    /// Admitted, and left with the human.
    pub held: u64,
    /// Against an admission rule.
    pub inadmissible: u64,
    /// For an escalation that this matcher had decided already.
    pub duplicate: u64,
    /// Not judged, because the history that they need is gone.
    pub lost_history: u64,
    /// The allowed and denied, against the humans' answers.
    #[serde(flatten)]
    pub decided: Scores,
    /// The same for those that were held only as a sample for review.
    pub sampled: Scores,
    /// The share of all escalations that were allowed or denied.
    pub coverage: f64,
    /// Over every decision that a human checked, sampled or not.
    pub rates: Rates,
    /// For `held`, `inadmissible` and `lost_history`, how many proposals had each reason.
    pub reasons: BTreeMap<&'static str, BTreeMap<&'static str, u64>>,
    /// Each reason in a sentence, from the first proposal that had it, and that proposal's number.
    #[serde(skip)]
    pub(super) examples: BTreeMap<&'static str, (usize, String)>,
    #[serde(skip)]
    checked_allows: u64,
}

/// Decisions set against the humans' answers.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scores {
    /// A human answered too. The sum of the next four.
    pub answered: u64,
    /// The same outcome, and an allow is within what the human approved.
    pub agreed: u64,
    /// The human refused.
    pub false_allows: u64,
    /// The human approved.
    pub false_denies: u64,
    /// The human approved less.
    pub wider_than_human: u64,
    /// No human answered, so nobody knows.
    pub unchecked: u64,
}

/// How often checked decisions were wrong.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    /// Of checked allows.
    pub false_allow: Rate,
    /// Of checked allows.
    pub wider_than_human: Rate,
    /// Of checked denies.
    pub false_deny: Rate,
    /// Errors of any kind, of all checked decisions.
    pub error: Rate,
}

/// A proportion with its 95% Wilson score interval, which stays sound for rare errors and small samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Rate {
    /// How many were wrong.
    pub count: u64,
    /// How many were checked.
    pub of: u64,
    /// `None` if none were checked.
    pub rate: Option<f64>,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    pub(super) fn new(count: u64, of: u64) -> Self {
        const Z: f64 = 1.959_963_984_540_054;
        let (k, n) = (count as f64, of as f64);
        let centre = (k + Z * Z / 2.0) / (n + Z * Z);
        let reach = Z / (n + Z * Z) * (k * (n - k) / n + Z * Z / 4.0).sqrt();
        let low = if count == 0 { 0.0 } else { centre - reach };
        let high = if count == of { 1.0 } else { centre + reach };
        Self { count, of, rate: (of > 0).then(|| k / n), low, high }
    }

    /// `1.2%–3.4%`.
    pub fn interval(&self) -> String {
        format!("{}–{}", percent(self.low), percent(self.high))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.rate {
            Some(rate) => write!(f, "{} ({})", percent(rate), self.interval()),
            None => f.write_str("none checked"),
        }
    }
}

impl Figures {
    /// How many escalations it took off humans.
    pub fn decisions(&self) -> u64 {
        self.allowed + self.denied
    }

    /// Each outcome, reason and count, the commonest first.
    pub fn ranked_reasons(&self) -> Vec<(&'static str, &'static str, u64)> {
        let by_outcome = self.reasons.iter();
        let mut ranked: Vec<_> =
            by_outcome.flat_map(|(&outcome, codes)| codes.iter().map(move |(&code, &n)| (outcome, code, n))).collect();
        ranked.sort_by_key(|&(_, _, count)| std::cmp::Reverse(count));
        ranked
    }

    pub(super) fn count(&mut self, number: usize, assessment: &Assessment) {
        self.proposals += 1;
        let (verdict, mark) = match assessment {
            Assessment::Judged(verdict, mark) => (verdict, mark),
            Assessment::Lost(loss) => {
                self.lost_history += 1;
                self.examples.entry(loss.into()).or_insert_with(|| (number, loss.describe().to_owned()));
                return self.count_reason("lost_history", loss.into());
            }
        };
        *match &verdict.outcome {
            Outcome::Decided(decision) if decision.grant.is_some() => &mut self.allowed,
            Outcome::Decided(_) => &mut self.denied,
            Outcome::Held(_) | Outcome::Shadowed(_) => &mut self.held,
            Outcome::Inadmissible(reason) => {
                self.examples.entry(reason.into()).or_insert_with(|| (number, reason.describe().to_owned()));
                &mut self.inadmissible
            }
            Outcome::Duplicate => &mut self.duplicate,
        } += 1;
        for hold in verdict.outcome.holds() {
            self.examples.entry(hold.code.into()).or_insert_with(|| (number, format!("For example: {}", hold.message)));
        }
        verdict.outcome.reasons().into_iter().for_each(|code| self.count_reason(verdict.outcome.name(), code));
        if let Some(Mark { allowed, sampled, score }) = *mark {
            if sampled { &mut self.sampled } else { &mut self.decided }.count(score);
            self.checked_allows += u64::from(allowed && score != Score::Unchecked);
        }
    }

    /// Takes in the counts of other proposals.
    pub(super) fn add(&mut self, other: Self) {
        self.proposals += other.proposals;
        self.allowed += other.allowed;
        self.denied += other.denied;
        self.held += other.held;
        self.inadmissible += other.inadmissible;
        self.duplicate += other.duplicate;
        self.lost_history += other.lost_history;
        self.checked_allows += other.checked_allows;
        self.decided.add(other.decided);
        self.sampled.add(other.sampled);
        for (outcome, codes) in other.reasons {
            let own = self.reasons.entry(outcome).or_default();
            codes.into_iter().for_each(|(code, count)| *own.entry(code).or_default() += count);
        }
        for (code, example) in other.examples {
            if self.examples.get(code).is_none_or(|own| example < *own) {
                self.examples.insert(code, example);
            }
        }
    }

    fn count_reason(&mut self, outcome: &'static str, code: &'static str) {
        *self.reasons.entry(outcome).or_default().entry(code).or_default() += 1;
    }

    /// These counts with their rates worked out.
    pub(super) fn completed(&self, escalations: u64) -> Self {
        let both = |figure: fn(&Scores) -> u64| figure(&self.decided) + figure(&self.sampled);
        let checked = both(|scores| scores.answered);
        let rates = Rates {
            false_allow: Rate::new(both(|scores| scores.false_allows), self.checked_allows),
            wider_than_human: Rate::new(both(|scores| scores.wider_than_human), self.checked_allows),
            false_deny: Rate::new(both(|scores| scores.false_denies), checked - self.checked_allows),
            error: Rate::new(checked - both(|scores| scores.agreed), checked),
        };
        Self { coverage: self.decisions() as f64 / escalations.max(1) as f64, rates, ..self.clone() }
    }
}

impl Scores {
    fn add(&mut self, other: Self) {
        self.answered += other.answered;
        self.agreed += other.agreed;
        self.false_allows += other.false_allows;
        self.false_denies += other.false_denies;
        self.wider_than_human += other.wider_than_human;
        self.unchecked += other.unchecked;
    }

    fn count(&mut self, score: Score) {
        self.answered += u64::from(score != Score::Unchecked);
        *match score {
            Score::Agreed => &mut self.agreed,
            Score::FalseAllow => &mut self.false_allows,
            Score::FalseDeny => &mut self.false_denies,
            Score::WiderThanHuman => &mut self.wider_than_human,
            Score::Unchecked => &mut self.unchecked,
        } += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each end solves (count / of - p)² = z² p (1 - p) / of.
    #[test]
    fn intervals_are_wilsons() {
        for (count, of, low, high) in [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)] {
            let rate = Rate::new(count, of);
            assert!((rate.low - low).abs() < 5e-5 && (rate.high - high).abs() < 5e-5, "{rate:?}");
        }
        assert_eq!(Rate::new(0, 0), Rate { count: 0, of: 0, rate: None, low: 0.0, high: 1.0 });
    }
}
