//! A matcher's proposals, counted by period and by how they ended.

use std::collections::BTreeMap;

use precedent::contract::Timestamp;

use super::input::SpooledProposal;
use super::score::{Assessment, Score};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MOST_PERIODS: i64 = 60;

/// A part of a period's bar: how its proposals ended. They are stacked in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub(super) enum Band {
    Wrong,
    Agreed,
    Unchecked,
    Undecided,
    Lost,
}

#[derive(Clone, Debug)]
pub(super) struct Timeline {
    start: i64,
    /// The length of a period, in milliseconds.
    pub step: i64,
    pub periods: i64,
    pub counts: BTreeMap<i64, BTreeMap<Band, u64>>,
}

impl Timeline {
    /// An empty one that spans these proposals, which are in time order.
    pub fn over(proposals: &[SpooledProposal]) -> Self {
        let [first, last] = [proposals.first(), proposals.last()].map(|it| it.map_or(0, |it| it.at.millis()));
        let least = (last - first) / MOST_PERIODS + 1;
        let round = [MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 14 * DAY].into_iter().find(|&it| it >= least);
        let step = round.unwrap_or((least / (30 * DAY) + 1) * 30 * DAY);
        let start = first - first.rem_euclid(step.min(DAY));
        Self { start, step, periods: (last - start) / step + 1, counts: BTreeMap::new() }
    }

    pub fn start_of(&self, period: i64) -> Timestamp {
        Timestamp::from_millis(self.start + period * self.step)
    }

    /// The start of a period, as exact as its length calls for.
    pub fn label(&self, period: i64) -> String {
        let length = if self.step < DAY { "2026-10-03T12:00" } else { "2026-10-03" }.len();
        format!("{:.length$}", self.start_of(period).to_string()).replace('T', " ")
    }

    pub fn count(&mut self, at: Timestamp, assessment: &Assessment) {
        let band = match assessment {
            Assessment::Lost(_) => Band::Lost,
            Assessment::Judged(_, None) => Band::Undecided,
            Assessment::Judged(_, Some(mark)) => match mark.score {
                Score::Agreed => Band::Agreed,
                Score::Unchecked => Band::Unchecked,
                Score::FalseAllow | Score::WiderThanHuman | Score::FalseDeny => Band::Wrong,
            },
        };
        let period = (at.millis() - self.start).div_euclid(self.step).clamp(0, self.periods - 1);
        *self.counts.entry(period).or_default().entry(band).or_default() += 1;
    }

    /// Takes in one that spans the same proposals.
    pub fn add(&mut self, other: Self) {
        for (period, bands) in other.counts {
            let own = self.counts.entry(period).or_default();
            bands.into_iter().for_each(|(band, count)| *own.entry(band).or_default() += count);
        }
    }
}
