//! Checks the two limits on grants, from the times in the commands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

pub const MAX_LIVE_GRANTS: usize = 100;
/// The policy's budget: this many grants from this owner in this many seconds.
pub const BUDGET_GRANTS: usize = 40;
pub const BUDGET_OWNER: &str = "owner-0";
pub const BUDGET_SECONDS: i64 = 20;

/// The highest that each count has been, by requester. Each requester asks one owner.
#[derive(Default)]
pub struct Peaks {
    pub live: BTreeMap<String, usize>,
    pub in_budget: BTreeMap<String, usize>,
}

impl Peaks {
    /// No grant of the load expires while it runs.
    pub fn of(commands: &[Value]) -> Self {
        let millis = |time: &Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond();
        let revoked: HashMap<_, _> =
            commands.iter().filter_map(|it| Some((it["grantId"].as_str()?, millis(&it["at"])))).collect();
        let (mut live, mut in_budget) = (Spans::new(), Spans::new());
        for grant in commands.iter().filter_map(|command| command.get("grant")) {
            let (requester, issued) =
                (grant["subject"]["agentId"].as_str().unwrap_or_default(), millis(&grant["issuedAt"]));
            let ended = revoked.get(grant["id"].as_str().unwrap()).copied().unwrap_or(i64::MAX);
            live.entry(requester).or_default().push((issued, ended));
            if grant["issuer"]["userId"] == BUDGET_OWNER {
                in_budget.entry(requester).or_default().push((issued, issued + BUDGET_SECONDS * 1000));
            }
        }
        Self { live: most_at_once(live), in_budget: most_at_once(in_budget) }
    }

    /// The requesters whose proposals may rightly have been held for a limit.
    pub fn at_a_limit(&self) -> BTreeSet<&str> {
        reaching(&self.live, MAX_LIVE_GRANTS).chain(reaching(&self.in_budget, BUDGET_GRANTS)).collect()
    }
}

pub fn reaching(peaks: &BTreeMap<String, usize>, count: usize) -> impl Iterator<Item = &str> {
    peaks.iter().filter(move |(_, peak)| **peak >= count).map(|(requester, _)| &**requester)
}

/// For each requester, when each grant began and ceased to count.
type Spans<'a> = HashMap<&'a str, Vec<(i64, i64)>>;

fn most_at_once(spans: Spans) -> BTreeMap<String, usize> {
    let peak = |spans: Vec<(i64, i64)>| {
        let mut steps: Vec<(i64, isize)> = spans.iter().flat_map(|&(from, to)| [(from, 1), (to, -1)]).collect();
        steps.sort_unstable();
        let counts = steps.iter().scan(0, |count, (_, step)| {
            *count += step;
            Some(*count)
        });
        counts.max().unwrap_or(0).unsigned_abs()
    };
    spans.into_iter().map(|(requester, spans)| (requester.to_owned(), peak(spans))).collect()
}
