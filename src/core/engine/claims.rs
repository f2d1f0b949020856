//! The claims that one ledger partition holds.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Claim;
use crate::contract::{EscalationId, PartiesId};

#[derive(Default)]
pub(super) struct Claims {
    /// By the escalation in their key.
    records: IndexMap<EscalationId, Claim, RandomState>,
    /// For each escalation, its parties and the key of the record that last claimed it.
    claimed: HashMap<EscalationId, (PartiesId, EscalationId)>,
}

impl Claims {
    pub fn insert(&mut self, key: EscalationId, claim: Claim) {
        self.remove(key);
        self.claimed.extend(claim.claimed(key).map(|(id, parties)| (id, (parties, key))));
        self.records.insert(key, claim);
    }

    pub fn remove(&mut self, key: EscalationId) {
        let Some(claim) = self.records.swap_remove(&key) else { return };
        for (id, _) in claim.claimed(key) {
            // A reader can miss a tombstone to compaction, and then meet a later claim while it still has this one.
            if self.claimed.get(&id).is_some_and(|&(_, claimed_by)| claimed_by == key) {
                self.claimed.remove(&id);
            }
        }
    }

    pub fn parties_of(&self, id: EscalationId) -> Option<PartiesId> {
        self.claimed.get(&id).map(|&(parties, _)| parties)
    }

    pub fn records(&self) -> impl Iterator<Item = (EscalationId, &Claim)> {
        self.records.iter().map(|(key, claim)| (*key, claim))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixtures::{at, grant};

    #[test]
    fn a_shared_record_lasts_as_long_as_its_last_request() {
        let claim = |second, end| Claim::new(PartiesId([0; 16]), at(second), Some(at(end)));
        let mut shared = claim(2, 9);
        shared.absorb(grant("docs", 3).id, &claim(3, 5));
        shared.absorb(grant("docs", 1).id, &claim(1, 7));
        assert_eq!((shared.requested_at, shared.call_ends_at, shared.others.len()), (at(3), Some(at(9)), 2));
    }

    #[test]
    fn a_record_that_goes_takes_only_the_claims_that_are_still_its_own() {
        let [a, b, c, d] = [1, 2, 3, 4].map(|second| grant("docs", second).id);
        let claim = |parties: u8, others: &[EscalationId]| Claim {
            others: others.iter().map(|&id| (id, PartiesId([parties; 16]))).collect(),
            ..Claim::new(PartiesId([parties; 16]), at(1), None)
        };
        let mut claims = Claims::default();
        claims.insert(a, claim(1, &[b, d]));
        claims.insert(c, claim(2, &[b]));
        claims.insert(a, claim(3, &[]));
        let parties = |claims: &Claims| [a, b, c, d].map(|id| claims.parties_of(id).map(|it| it.0[0]));
        assert_eq!(parties(&claims), [Some(3), Some(2), Some(2), None]);
        claims.remove(c);
        assert_eq!(parties(&claims), [Some(3), None, None, None]);
    }
}
