//! The humans' side of the report: how often they refuse, and what the matchers would leave to them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::Serialize;

use super::history::History;
use super::score::Score;
use super::tally::Tallies;
use super::{Rate, ReplayError};

const MOST_CAUSES: usize = 10;

/// What the reported matchers would do together, and what that leaves.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    /// The escalations that any of them decides.
    pub decided: u64,
    /// Of those that a human checked, the ones that any of them gets wrong.
    pub errors: Rate,
    /// The escalations that stay with humans.
    pub left: u64,
    /// The requesters with the most of those.
    pub left_by_agent: Vec<LeftCount>,
    /// The resources with the most of those.
    pub left_by_resource: Vec<LeftCount>,
}

/// One agent or resource, and how many of the escalations that are left name it.
#[derive(Serialize)]
pub struct LeftCount {
    pub name: String,
    pub escalations: u64,
}

/// Of the escalations that a human answered, those that were refused.
pub(super) fn refusals(history: &History) -> Rate {
    let answers = || (0..history.escalations() as usize).filter_map(|escalation| history.human(escalation));
    Rate::new(answers().filter(|said| said.approved.is_none()).count() as u64, answers().count() as u64)
}

impl Workload {
    pub(super) fn new(history: &History, all: &Tallies) -> Result<Self, ReplayError> {
        let tallies: Vec<_> = all.reported().map(|(_, tally)| tally).collect();
        let (mut decided, mut checked, mut wrong) = (0, 0, 0);
        let (mut agents, mut resources) = (HashMap::default(), HashMap::default());
        for escalation in 0..history.escalations() as usize {
            let marks = tallies.iter().filter_map(|tally| tally.mark(escalation)).filter(|mark| !mark.sampled);
            if let Some(worst) = marks.map(|mark| mark.score).min() {
                decided += 1;
                checked += u64::from(worst != Score::Unchecked);
                wrong += u64::from(worst.is_error());
                continue;
            }
            let (request, _) = history.request(escalation)?;
            *agents.entry(request.requester.to_string()).or_default() += 1;
            let named = request.capabilities.iter().map(|capability| {
                let path: Vec<&str> = capability.resource.path.iter().map(|segment| &**segment).collect();
                format!("{}:/{}", capability.resource.namespace, path.join("/"))
            });
            named.collect::<BTreeSet<_>>().into_iter().for_each(|name| *resources.entry(name).or_default() += 1);
        }
        Ok(Self {
            decided,
            errors: Rate::new(wrong, checked),
            left: history.escalations() - decided,
            left_by_agent: commonest(agents),
            left_by_resource: commonest(resources),
        })
    }

    pub fn lists(&self) -> [(&'static str, &[LeftCount]); 2] {
        [("Agent", &self.left_by_agent), ("Resource", &self.left_by_resource)]
    }
}

fn commonest(counts: HashMap<String, u64>) -> Vec<LeftCount> {
    let mut ranked: Vec<_> = counts.into_iter().map(|(name, count)| (Reverse(count), name)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MOST_CAUSES).map(|(Reverse(escalations), name)| LeftCount { name, escalations }).collect()
}
