//! What the gate has recorded lately: each agent's latest calls, and which grants they spent.

use std::collections::VecDeque;

use foldhash::HashMap;
use precedent::authority::CLOCK_SKEW;
use precedent::contract::{EscalationId, GrantUse, Parties, PartiesId, Timestamp};

const MOST_CALLS_KEPT: usize = 25;

#[derive(Default)]
pub struct Uses {
    /// Newest first. Of equal calls with the same outcome, only the newest is kept.
    latest: HashMap<PartiesId, VecDeque<GrantUse>>,
    spent: HashMap<EscalationId, Timestamp>,
}

impl Uses {
    pub fn latest(&self, parties: Parties) -> impl Iterator<Item = &GrantUse> + use<'_> {
        self.latest.get(&parties.id()).into_iter().flatten()
    }

    /// Everybody's latest calls, in no order.
    pub fn all_latest(&self) -> impl Iterator<Item = &GrantUse> {
        self.latest.values().flatten()
    }

    /// When a call spent the grant of this ledger entry.
    pub fn spent_at(&self, grant: EscalationId) -> Option<Timestamp> {
        self.spent.get(&grant).copied()
    }

    /// Partitions are read side by side, so records come in any order.
    pub(super) fn add(&mut self, record: GrantUse) {
        self.spent.extend(record.questions.iter().filter_map(|it| Some((it.grant()?, record.at))));
        let calls = self.latest.entry(record.parties().id()).or_default();
        if calls.iter().any(|it| it.at > record.at && is_alike(it, &record)) {
            return;
        }
        calls.retain(|it| !is_alike(it, &record));
        calls.insert(calls.partition_point(|it| it.at > record.at), record);
        calls.truncate(MOST_CALLS_KEPT);
    }

    pub(super) fn prune(&mut self, fresh_from: Timestamp, now: Timestamp, is_in_ledger: impl Fn(EscalationId) -> bool) {
        // The topics are read apart, so a new use may be ahead of its grant.
        self.spent.retain(|&grant, at| is_in_ledger(grant) || *at > now.minus(CLOCK_SKEW));
        self.latest.retain(|_, calls| {
            calls.retain(|it| it.at >= fresh_from);
            !calls.is_empty()
        });
    }
}

fn is_alike(a: &GrantUse, b: &GrantUse) -> bool {
    a.outcome == b.outcome
        && a.questions.iter().map(|it| &it.capabilities).eq(b.questions.iter().map(|it| &it.capabilities))
}
