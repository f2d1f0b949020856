//! Two matchers, or one under two policies, on the same escalations.

use serde::Serialize;

use super::figures::Figures;
use super::history::Escalation;
use super::score::{Mark, Score};
use super::tally::Tally;

/// What would change if a matcher took the baseline's place. A sampled decision counts as a decision.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub baseline: String,
    /// The baseline's figures under the baseline policy, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under_baseline_policy: Option<Figures>,
    /// Decided, where the baseline left it to the human.
    pub newly_decided: u64,
    /// Left to the human, where the baseline decided.
    pub lost: u64,
    /// Allowed by one and denied by the other.
    pub flipped: u64,
    /// Decided by both, with the same outcome.
    pub same: u64,
    /// Decided by one, and left out because the other's history is lost.
    pub not_compared: u64,
    /// The sum of the next three.
    pub errors: ErrorChanges,
    /// False allows alone.
    pub false_allows: ErrorChanges,
    /// Allows wider than the human's alone.
    pub wider_than_human: ErrorChanges,
    /// False denies alone.
    pub false_denies: ErrorChanges,
}

/// Whose errors they are.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ErrorChanges {
    /// Both make them.
    pub shared: u64,
    /// Only the baseline makes them.
    pub fixed: u64,
    /// Only this matcher makes them.
    pub new: u64,
}

impl Comparison {
    pub(super) fn new(candidate: &Tally, baseline_name: &str, baseline: &Tally, escalations: u64) -> Self {
        let mut comparison = Self {
            baseline: baseline_name.to_owned(),
            under_baseline_policy: (!baseline.reported).then(|| baseline.figures.completed(escalations)),
            ..Self::default()
        };
        let only_baseline = baseline.marks.keys().filter(|escalation| !candidate.marks.contains_key(escalation));
        for &escalation in candidate.marks.keys().chain(only_baseline) {
            match (known(candidate, escalation), known(baseline, escalation)) {
                (Some(now), Some(before)) => comparison.count(now, before),
                _ => comparison.not_compared += 1,
            }
        }
        let sum = |part: fn(ErrorChanges) -> u64| comparison.by_kind().into_iter().map(|(_, kind)| part(kind)).sum();
        let errors = ErrorChanges { shared: sum(|it| it.shared), fixed: sum(|it| it.fixed), new: sum(|it| it.new) };
        Self { errors, ..comparison }
    }

    /// What the matcher is compared with, for people.
    pub fn against(&self) -> String {
        let policy = if self.under_baseline_policy.is_some() { " under the baseline policy" } else { "" };
        format!("{}{policy}", self.baseline)
    }

    /// The changes to each kind of error, with its name.
    pub fn by_kind(&self) -> [(&'static str, ErrorChanges); 3] {
        [
            ("False allows", self.false_allows),
            ("Wider than human", self.wider_than_human),
            ("False denies", self.false_denies),
        ]
    }

    fn count(&mut self, now: Option<Mark>, before: Option<Mark>) {
        *match (now, before) {
            (Some(now), Some(before)) if now.allowed == before.allowed => &mut self.same,
            (Some(_), Some(_)) => &mut self.flipped,
            (Some(_), None) => &mut self.newly_decided,
            (None, _) => &mut self.lost,
        } += 1;
        let scores = [now, before].map(|mark| mark.map(|mark| mark.score));
        self.false_allows.count(scores.map(|score| score == Some(Score::FalseAllow)));
        self.wider_than_human.count(scores.map(|score| score == Some(Score::WiderThanHuman)));
        self.false_denies.count(scores.map(|score| score == Some(Score::FalseDeny)));
    }
}

/// A tally's decision or lack of one, unless that can't be known.
pub(super) fn known(tally: &Tally, escalation: Escalation) -> Option<Option<Mark>> {
    Some(tally.mark(escalation)).filter(|mark| mark.is_some() || !tally.lost.contains(&escalation))
}

impl ErrorChanges {
    fn count(&mut self, [now, before]: [bool; 2]) {
        self.shared += u64::from(now && before);
        self.fixed += u64::from(!now && before);
        self.new += u64::from(now && !before);
    }
}
