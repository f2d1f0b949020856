//! Spending a grant once, among replicas that never meet. This is a released format.
//!
//! A replica writes a [`Spend`] to a log of one partition, and says how far it had read when it found the grants
//! unspent. The spend *wins* if no record between there and its own place names one of its grants, or its call. Every
//! replica can work that out from the log alone, and one spend's result never depends on another's.

use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::authority::CLOCK_SKEW;
use crate::contract::{Digest, EscalationId, Timestamp, V1};

/// For this long, a call with the same id is a retry.
pub const RETRY_WINDOW: Duration = Duration::from_secs(60);

/// A bid to spend some grants on one call: all of them, or none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    pub(super) version: V1,
    pub(super) at: Timestamp,
    /// Its writer had read every record before this offset. In a mark, it is where its writer began to read.
    pub(super) read_until: i64,
    /// A record without one is a *mark*: no grant of a request dated `at` or later was spent before `read_until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) call: Option<SpendingCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SpendingCall {
    pub attempt: Uuid,
    pub retry_key: Digest,
    pub questions: Digest,
    /// For each question, the escalation whose grant is spent.
    pub escalations: Vec<EscalationId>,
    /// When the first of their requests runs out, and the last.
    pub good_until: Timestamp,
    pub keep_until: Timestamp,
}

impl Spend {
    pub(super) fn mark(at: Timestamp) -> Self {
        Self { version: V1::V1, at, read_until: 0, call: None }
    }
}

/// What the log says of one grant, or of one call.
struct Named<T> {
    /// The last record that named it, whether or not that won.
    offset: i64,
    keep_until: Timestamp,
    won: Option<T>,
}

#[derive(Default)]
pub(super) struct Spends {
    /// The offset of the first record that was read. What was spent before it is unknown.
    first_offset: Option<i64>,
    /// No grant of a request from either of these times on was spent before that record. The first is from a mark, and
    /// the second from a bid, whose writer's clock may differ from the one that dated a request.
    marked_at: Option<Timestamp>,
    well_after_a_bid: Option<Timestamp>,
    /// The calls of some records before this offset have been forgotten.
    forgotten_until: i64,
    read_until: i64,
    grants: HashMap<EscalationId, Named<()>>,
    calls: HashMap<Digest, Named<Box<(Timestamp, SpendingCall)>>>,
}

impl Spends {
    /// Applies the record at `offset`. Returns the escalations whose grants it has spent.
    pub fn apply(&mut self, offset: i64, spend: Spend) -> Vec<EscalationId> {
        let first_offset = *self.first_offset.get_or_insert(offset);
        self.read_until = offset + 1;
        let is_all_read = (first_offset..=offset).contains(&spend.read_until);
        if is_all_read && spend.call.is_some() {
            self.well_after_a_bid.get_or_insert(spend.at.plus(2 * CLOCK_SKEW));
        } else if is_all_read {
            self.marked_at.get_or_insert(spend.at);
        }
        let Some(call) = spend.call else { return Vec::new() };
        let grant_offsets = call.escalations.iter().filter_map(|id| Some(self.grants.get(id)?.offset));
        let last_named = grant_offsets.chain(self.calls.get(&call.retry_key).map(|named| named.offset)).max();
        let has_lost = last_named.is_some_and(|named| named >= spend.read_until);
        // If a record since its writer's reading is unknown here, it may have won: the grants are gone, but no call may
        // rest on them.
        let has_won = !has_lost && is_all_read && spend.read_until >= self.forgotten_until;

        for &id in &call.escalations {
            let was_spent = self.is_spent(id);
            let keep_until = call.keep_until.plus(2 * CLOCK_SKEW);
            self.grants.insert(id, Named { offset, keep_until, won: (was_spent || !has_lost).then_some(()) });
        }
        let spent = if has_lost { Vec::new() } else { call.escalations.clone() };
        let (key, keep_until) = (call.retry_key, spend.at.plus(RETRY_WINDOW + 2 * CLOCK_SKEW));
        let earlier = self.calls.remove(&key).and_then(|named| named.won);
        let won = if has_won { Some(Box::new((spend.at, call))) } else { earlier };
        self.calls.insert(key, Named { offset, keep_until, won });
        spent
    }

    /// Applies a record that can't be read. It may have spent any grant, so the log is known only from the next one.
    pub fn apply_unreadable(&mut self, offset: i64) {
        self.first_offset = None;
        self.marked_at = None;
        self.well_after_a_bid = None;
        self.read_until = offset + 1;
    }

    /// Only the grant of a request from this time on can be known to be unspent.
    pub fn known_since(&self, now: Timestamp) -> Option<Timestamp> {
        self.marked_at.into_iter().chain(self.well_after_a_bid.filter(|&at| at <= now)).min()
    }

    /// A mark that says so of the records before those that have been read.
    pub fn mark(&self, at: Timestamp) -> Spend {
        Spend { read_until: self.first_offset.unwrap_or(self.read_until), ..Spend::mark(at) }
    }

    pub fn read_until(&self) -> i64 {
        self.read_until
    }

    pub fn is_spent(&self, id: EscalationId) -> bool {
        self.grants.get(&id).is_some_and(|named| named.won.is_some())
    }

    /// The spend that this call, or the one that it retries, has won.
    pub fn won_by(&self, retry_key: Digest, now: Timestamp) -> Option<&SpendingCall> {
        let (at, call) = &**self.calls.get(&retry_key)?.won.as_ref()?;
        (now < at.plus(RETRY_WINDOW)).then_some(call)
    }

    pub fn prune(&mut self, now: Timestamp) {
        self.grants.retain(|_, named| named.keep_until > now);
        for (_, named) in self.calls.extract_if(|_, named| named.keep_until <= now) {
            self.forgotten_until = self.forgotten_until.max(named.offset + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000_000;

    fn now() -> Timestamp {
        Timestamp::from_millis(NOW)
    }

    fn grant(name: char) -> EscalationId {
        EscalationId::of("shop", &name.to_string(), now())
    }

    fn spend(call: &str, grants: &str, read_until: i64) -> Spend {
        let (key, escalations) = (Digest::of(call.as_bytes()), grants.chars().map(grant).collect());
        let call = SpendingCall {
            attempt: Uuid::nil(),
            retry_key: key,
            questions: key,
            escalations,
            good_until: now(),
            keep_until: now(),
        };
        Spend { read_until, call: Some(call), ..Spend::mark(now()) }
    }

    fn read(from: usize, log: &[Spend]) -> Spends {
        let mut spends = Spends::default();
        for (offset, spend) in (0..).zip(log).skip(from) {
            spends.apply(offset, spend.clone());
        }
        spends
    }

    fn has_won(spends: &Spends, call: &str) -> bool {
        spends.won_by(Digest::of(call.as_bytes()), now()).is_some()
    }

    #[test]
    fn the_first_spend_wins_and_a_loser_spends_none_of_its_grants() {
        let spends =
            read(0, &[Spend::mark(now()), spend("one", "ab", 1), spend("two", "bc", 1), spend("three", "c", 3)]);
        assert_eq!(["one", "two", "three"].map(|call| has_won(&spends, call)), [true, false, true]);
    }

    #[test]
    fn two_attempts_at_one_call_spend_once() {
        let spends = read(0, &[Spend::mark(now()), spend("one", "a", 1), spend("one", "b", 1)]);
        assert!(has_won(&spends, "one") && spends.is_spent(grant('a')) && !spends.is_spent(grant('b')));
    }

    #[test]
    fn a_replica_that_missed_the_start_takes_the_grants_for_spent_and_lets_no_retry_use_them() {
        let spends = read(2, &[Spend::mark(now()), spend("one", "ab", 1), spend("two", "bc", 1)]);
        assert!(spends.is_spent(grant('c')) && !has_won(&spends, "two"));
    }

    #[test]
    fn a_bid_does_not_win_where_the_one_that_beat_it_has_been_forgotten() {
        let mut spends = read(0, &[Spend::mark(now()), spend("one", "a", 1)]);
        spends.prune(now().plus(Duration::from_secs(3600)));
        spends.apply(2, spend("one", "b", 1));
        assert!(!has_won(&spends, "one"));
    }

    #[test]
    fn after_a_gap_a_bids_own_time_does_not_say_what_is_unspent() {
        let mut spends = read(2, &[Spend::mark(now()), spend("one", "a", 1), spend("two", "b", 2)]);
        let later = now().plus(2 * CLOCK_SKEW);
        assert_eq!([now(), later].map(|now| spends.known_since(now)), [None, Some(later)]);
        spends.apply(3, spends.mark(now()));
        assert_eq!(spends.known_since(now()), Some(now()));
    }

    #[test]
    fn everything_is_forgotten_once_it_has_run_out() {
        let mut spends = read(0, &[Spend::mark(now()), spend("one", "a", 1)]);
        spends.prune(now().plus(Duration::from_secs(3600)));
        assert!(spends.grants.is_empty() && spends.calls.is_empty());
    }
}
