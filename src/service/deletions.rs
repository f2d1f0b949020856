//! The guard against mass deletion.
//!
//! One deleted answer is its owner's word. Many at once, or a re-created topic, are more likely an
//! accident, and revocation is final. So those grants wait for an operator.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use crate::contract::EscalationId;
use crate::evidence::Subject;

/// A grant by its ledger partition and escalation.
pub(super) type GrantKey = (i32, EscalationId);

/// How long deletions must have stopped before the first is acted on: more may be on their way.
const SETTLE: Duration = Duration::from_secs(2);
const WINDOW: Duration = Duration::from_secs(60);

pub(super) struct DeletionGuard {
    limit: usize,
    own_limit: usize,
    /// Each grant, and the answer that vanished from under it.
    waiting: BTreeMap<GrantKey, Subject>,
    /// The answers that vanished within the window, oldest first.
    recent: VecDeque<(Instant, Subject)>,
    in_window: HashSet<Subject>,
    tripped: bool,
}

impl DeletionGuard {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            own_limit: limit,
            waiting: BTreeMap::new(),
            recent: VecDeque::new(),
            in_window: HashSet::default(),
            tripped: false,
        }
    }

    /// An instance sees only the deletions that touch its own partitions, so it allows only its share.
    pub fn set_share(&mut self, owned: usize, partitions: usize) {
        self.own_limit = self.limit.saturating_mul(owned).div_ceil(partitions.max(1));
    }

    pub fn note(&mut self, grant: GrantKey, answer: Subject, needs_operator: bool, now: Instant) {
        while let Some((_, old)) = self.recent.pop_front_if(|(at, _)| now.duration_since(*at) > WINDOW) {
            self.in_window.remove(&old);
        }
        if self.waiting.insert(grant, answer) != Some(answer) && self.in_window.insert(answer) {
            self.recent.push_back((now, answer));
        }
        if !self.tripped && (needs_operator || self.recent.len() > self.own_limit) {
            self.tripped = true;
            tracing::error!(
                "many cited answers have vanished at once, so their grants are not being revoked. Restore the answers, \
                 or run `precedent deletions confirm`"
            );
        }
    }

    /// The grant is no longer waiting: its answer is back, or it has been revoked.
    pub fn clear(&mut self, grant: GrantKey) {
        self.waiting.remove(&grant);
        self.tripped &= !self.waiting.is_empty();
    }

    pub fn forget_partition(&mut self, partition: i32) {
        self.waiting.retain(|grant, _| grant.0 != partition);
        self.tripped &= !self.waiting.is_empty();
    }

    /// Whether the waiting grants may be revoked without an operator.
    pub fn has_settled(&self, now: Instant) -> bool {
        let quiet = self.recent.back().is_none_or(|(at, _)| now.duration_since(*at) >= SETTLE);
        quiet && !self.tripped && !self.waiting.is_empty()
    }

    pub fn waiting_in(&self, partition: i32) -> impl Iterator<Item = GrantKey> {
        self.waiting.range((partition, EscalationId::MIN)..(partition + 1, EscalationId::MIN)).map(|(grant, _)| *grant)
    }

    /// How many grants of a partition need an operator.
    pub fn blocked_in(&self, partition: i32) -> usize {
        if self.tripped { self.waiting_in(partition).count() } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vanish(guard: &mut DeletionGuard, n: u32, at: Instant) -> GrantKey {
        let grant = (0, format!("esc-{n:032x}").parse().unwrap());
        guard.note(grant, Subject::request("shop", &n.to_string()), false, at);
        grant
    }

    #[test]
    fn a_few_deletions_go_ahead_once_they_have_stopped() {
        let (mut guard, start) = (DeletionGuard::new(2), Instant::now());
        vanish(&mut guard, 1, start);
        vanish(&mut guard, 2, start + SETTLE / 2);
        assert!(!guard.has_settled(start + SETTLE));
        assert!(guard.has_settled(start + SETTLE * 2));
    }

    #[test]
    fn deletions_already_acted_on_count_towards_the_limit_for_a_minute() {
        for (gap, blocked) in [(WINDOW / 2, 1), (WINDOW * 2, 0)] {
            let (mut guard, start) = (DeletionGuard::new(1), Instant::now());
            let first = vanish(&mut guard, 1, start);
            guard.clear(first);
            vanish(&mut guard, 2, start + gap);
            assert_eq!(guard.blocked_in(0), blocked);
            assert_eq!(guard.has_settled(start + WINDOW * 10), blocked == 0);
        }
    }
}
