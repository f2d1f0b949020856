//! The running account of each matcher, under each set of rules that it is judged by.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use precedent::authority::{GrantCounts, Rules};
use precedent::contract::Timestamp;
use precedent::decision::{Outcome, Verdict};
use smallvec::SmallVec;

use super::ReplayPlan;
use super::figures::Figures;
use super::history::{Escalation, History};
use super::loss::Loss;
use super::score::{Assessment, Mark};
use super::timeline::Timeline;

/// How many of a proposal's citations are shown as its evidence.
const CITATIONS_SHOWN: usize = 3;

const DECISIONS_PER_PRUNING: u64 = 1 << 16;

/// One asking for a verdict.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    /// The proposal's place among all. The yardstick's go by their escalations.
    pub number: usize,
    pub escalation: Escalation,
    pub at: Timestamp,
    pub loss: Option<Loss>,
}

/// A wrong decision, with enough to find its evidence again.
pub(super) struct Mistake {
    pub proposal: usize,
    pub escalation: Escalation,
    pub mark: Mark,
    /// When the first few cited answers, as they then stood, were decided.
    pub cited_at: SmallVec<[Timestamp; CITATIONS_SHOWN]>,
}

impl Mistake {
    pub fn new(
        proposal: usize,
        escalation: Escalation,
        mark: Mark,
        cited_at: impl Iterator<Item = Option<Timestamp>>,
    ) -> Self {
        Self { proposal, escalation, mark, cited_at: cited_at.take(CITATIONS_SHOWN).map_while(|at| at).collect() }
    }
}

pub(super) struct Tally<'a> {
    pub rules: &'a Rules,
    /// False for one that is kept only to be compared with.
    pub reported: bool,
    pub figures: Figures,
    pub timeline: Timeline,
    pub marks: HashMap<Escalation, Mark>,
    pub lost: HashSet<Escalation>,
    pub mistakes: Vec<Mistake>,
    /// The grants that it would have had issued.
    pub grants: GrantCounts,
}

impl Tally<'_> {
    pub fn mark(&self, escalation: Escalation) -> Option<Mark> {
        self.marks.get(&escalation).copied()
    }

    pub fn count(&mut self, Occasion { number, escalation, at, .. }: Occasion, assessment: &Assessment) {
        self.figures.count(number, assessment);
        self.timeline.count(at, assessment);
        if let Assessment::Judged(Verdict { outcome: Outcome::Decided(decision), .. }, _) = assessment {
            self.grants.add(self.rules, &decision.entry);
            if self.figures.decisions().is_multiple_of(DECISIONS_PER_PRUNING) {
                self.grants.prune(at);
            }
        }
        match assessment {
            Assessment::Lost(_) => _ = self.lost.insert(escalation),
            Assessment::Judged(_, mark) => self.marks.extend(mark.map(|mark| (escalation, mark))),
        }
    }

    /// Takes in the account of other escalations. Their grants are between other parties, and are not needed again.
    fn add(&mut self, other: Self) {
        self.figures.add(other.figures);
        self.timeline.add(other.timeline);
        self.marks.extend(other.marks);
        self.lost.extend(other.lost);
        self.mistakes.extend(other.mistakes);
    }
}

/// A matcher's tallies. One that is neither reported nor a baseline has none, and is not judged.
struct MatcherTallies<'a> {
    own: Option<Tally<'a>>,
    under_baseline_rules: Option<Tally<'a>>,
}

/// The tallies of every matcher, and of the yardstick.
pub(super) struct Tallies<'a> {
    names: BTreeMap<&'a str, usize>,
    matchers: HashMap<usize, MatcherTallies<'a>>,
    pub yardstick: Tally<'a>,
    baseline: Option<&'a str>,
}

impl<'a> Tallies<'a> {
    pub fn new(history: &'a History, plan: &ReplayPlan<'a>, yardstick_rules: &'a Rules) -> Self {
        let names: BTreeMap<_, _> = history.input.matchers.iter().map(|(name, &number)| (&**name, number)).collect();
        let timeline = Timeline::over(&history.input.proposals);
        let tally = |rules, reported| Tally {
            rules,
            reported,
            figures: Figures::default(),
            timeline: timeline.clone(),
            marks: HashMap::default(),
            lost: HashSet::default(),
            mistakes: Vec::new(),
            grants: GrantCounts::default(),
        };
        let enter = |(&name, &number): (&&str, &usize)| {
            let chosen = plan.matchers.is_empty() || plan.matchers.iter().any(|chosen| chosen == name);
            let is_baseline = plan.baseline.map_or(chosen, |baseline| baseline == name);
            let own = (chosen || is_baseline).then(|| tally(plan.rules, true));
            let under_baseline_rules = plan.baseline_rules.filter(|_| is_baseline).map(|rules| tally(rules, false));
            (number, MatcherTallies { own, under_baseline_rules })
        };
        let matchers = names.iter().map(enter).collect();
        Self { names, matchers, yardstick: tally(yardstick_rules, true), baseline: plan.baseline }
    }

    pub fn of_matcher(&mut self, matcher: usize) -> impl Iterator<Item = &mut Tally<'a>> {
        let tallies = self.matchers.get_mut(&matcher).into_iter();
        tallies.flat_map(|tallies| tallies.own.iter_mut().chain(&mut tallies.under_baseline_rules))
    }

    /// Takes in the tallies of other escalations under the same plan.
    pub fn add(&mut self, other: Self) {
        self.yardstick.add(other.yardstick);
        for (matcher, MatcherTallies { own, under_baseline_rules }) in other.matchers {
            let others = own.into_iter().chain(under_baseline_rules);
            self.of_matcher(matcher).zip(others).for_each(|(tally, other)| tally.add(other));
        }
    }

    /// The matchers of the report, by name.
    pub fn reported(&self) -> impl Iterator<Item = (&'a str, &Tally<'a>)> {
        self.names.iter().filter_map(|(&name, number)| Some((name, self.matchers.get(number)?.own.as_ref()?)))
    }

    /// What a matcher is compared with, and that one's name.
    pub fn baseline_of(&self, matcher: &'a str) -> Option<(&'a str, &Tally<'a>)> {
        let name = self.baseline.unwrap_or(matcher);
        let Some(number) = self.names.get(name) else { return Some((name, &self.yardstick)) };
        let MatcherTallies { own, under_baseline_rules } = self.matchers.get(number)?;
        Some((name, under_baseline_rules.as_ref().or(own.as_ref().filter(|_| name != matcher))?))
    }
}
