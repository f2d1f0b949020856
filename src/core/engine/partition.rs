//! One partition of the ledger, as its owner holds it.

use std::io;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::claims::Claims;
use super::dependents::Dependents;
use super::outline::{MatcherAndRollback, Outline, Summary};
use super::{Claim, LedgerRecord, Progress, Storage};
use crate::authority::{Counted, GrantCounts, Rules};
use crate::contract::{EscalationId, LedgerEntry, PartiesId, Timestamp, from_json};
use crate::evidence::Subject;

const LEAST_BYTES_WORTH_TIDYING: u64 = 1 << 20;

/// The decisions and claims of one partition.
pub struct LedgerPartition {
    entries: IndexMap<EscalationId, Summary, RandomState>,
    claims: Claims,
    matchers: HashSet<Arc<MatcherAndRollback>>,
    /// By the request ids that they cite, and their own.
    by_request: Dependents,
    /// By their parties, and by their owner.
    by_parties: Dependents,
    progress: Progress,
    counts: GrantCounts,
    /// The ids of the budgets that `counts` has counted for.
    budgets: Vec<u64>,
    /// The grants that are still to be counted for those, newest first.
    uncounted: Vec<EscalationId>,
    storage: Box<dyn Storage>,
    /// The bytes in storage, and those of them that no entry refers to any more.
    stored: u64,
    wasted: u64,
}

impl LedgerPartition {
    /// An empty ledger partition.
    pub fn new(storage: Box<dyn Storage>) -> Self {
        Self {
            entries: IndexMap::default(),
            claims: Claims::default(),
            matchers: HashSet::default(),
            by_request: Dependents::default(),
            by_parties: Dependents::default(),
            progress: Progress::default(),
            counts: GrantCounts::default(),
            budgets: Vec::new(),
            uncounted: Vec::new(),
            storage,
            stored: 0,
            wasted: 0,
        }
    }

    /// Applies a committed record. `value` is its value on the topic.
    pub fn apply(&mut self, record: LedgerRecord, value: &[u8], rules: &Rules) -> io::Result<()> {
        self.apply_outlined(record.outlined(rules), value, rules)
    }

    /// The same, for a record that was outlined under these `rules`.
    pub(super) fn apply_outlined(
        &mut self,
        record: LedgerRecord<Outline>,
        value: &[u8],
        rules: &Rules,
    ) -> io::Result<()> {
        match record {
            LedgerRecord::Entry(outline) => {
                self.follow_budgets(rules);
                self.insert(outline, value)?;
            }
            LedgerRecord::ForgetEntry(id) => {
                if let Some(forgotten) = self.entries.swap_remove(&id) {
                    self.discard(&forgotten)?;
                }
            }
            LedgerRecord::Claim(id, claim) => self.claims.insert(id, claim),
            LedgerRecord::ForgetClaim(id) => self.claims.remove(id),
            LedgerRecord::Progress(progress) => self.progress = *progress,
        }
        Ok(())
    }

    /// How many decisions it holds.
    #[expect(clippy::len_without_is_empty, reason = "a ledger with no decisions may still hold claims")]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The partition's progress, as last committed.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(super) fn has_decided(&self, id: EscalationId) -> bool {
        self.entries.contains_key(&id)
    }

    pub(super) fn claimed_for(&self, id: EscalationId) -> Option<PartiesId> {
        self.claims.parties_of(id)
    }

    pub(super) fn claims(&self) -> impl Iterator<Item = (EscalationId, &Claim)> {
        self.claims.records()
    }

    pub(super) fn summaries(&self) -> impl Iterator<Item = (EscalationId, &Summary)> {
        self.entries.iter().map(|(id, summary)| (*id, summary))
    }

    pub(super) fn open_decisions(&self, now: Timestamp) -> impl Iterator<Item = (EscalationId, &Summary)> {
        self.summaries().filter(move |(_, it)| it.is_open(now))
    }

    pub(super) fn open_decisions_citing(&self, request: Subject, now: Timestamp) -> impl Iterator<Item = EscalationId> {
        self.by_request.of(request).filter(move |id| self.entries.get(id).is_some_and(|it| it.is_open(now)))
    }

    pub(super) fn open_decisions_between(
        &self,
        parties: Subject,
        now: Timestamp,
    ) -> impl Iterator<Item = EscalationId> {
        self.by_parties.of(parties).filter(move |id| self.entries.get(id).is_some_and(|it| it.is_open(now)))
    }

    pub(super) fn entry(&self, id: EscalationId) -> io::Result<Option<LedgerEntry>> {
        let Some(summary) = self.entries.get(&id) else { return Ok(None) };
        from_json(&self.storage.get(summary.span)?).map(Some).map_err(io::Error::other)
    }

    pub(super) fn counts(&self) -> &GrantCounts {
        &self.counts
    }

    pub(super) fn prune_counts(&mut self, now: Timestamp) {
        self.counts.prune(now);
    }

    pub(super) fn is_counting(&self) -> bool {
        !self.uncounted.is_empty()
    }

    /// Counts up to `most` of the grants that the budgets have not counted yet, and returns how many.
    pub(super) fn count_for_budgets(&mut self, rules: &Rules, most: usize) -> io::Result<usize> {
        self.follow_budgets(rules);
        let oldest = self.uncounted.split_off(self.uncounted.len().saturating_sub(most));
        for &id in oldest.iter().rev() {
            if let Some((entry, summary)) = self.entry(id)?.zip(self.entries.get_mut(&id)) {
                let counted = Counted::of(&entry, rules);
                summary.counted_until = counted.by_budgets_until();
                self.counts.add_to_budgets(&counted);
            }
        }
        Ok(oldest.len())
    }

    /// Starts counting anew, if the budgets are not those that it has counted for.
    fn follow_budgets(&mut self, rules: &Rules) {
        if rules.budgets().map(|budget| budget.id()).eq(self.budgets.iter().copied()) {
            return;
        }
        self.budgets = rules.budgets().map(|budget| budget.id()).collect();
        self.counts.clear_budgets();
        for summary in self.entries.values_mut() {
            summary.counted_until = Timestamp::MIN;
        }
        let grants = self.summaries().filter(|(_, it)| !it.is_denial && !self.budgets.is_empty());
        let mut grants: Vec<_> = grants.map(|(id, it)| (it.decided_at, id)).collect();
        grants.sort_unstable();
        self.uncounted = grants.into_iter().rev().map(|(_, id)| id).collect();
    }

    fn insert(&mut self, outline: Outline, value: &[u8]) -> io::Result<()> {
        let Outline { id, mut summary, matcher, counted, requests, concerned, .. } = outline;
        summary.matcher = matcher.map(|matcher| self.shared_matcher(matcher));
        summary.span = self.storage.put(value)?;
        self.stored += value.len() as u64;
        self.counts.add_live(&counted);
        match self.entries.entry(id) {
            Entry::Occupied(mut before) => {
                summary.counted_until = before.get().counted_until;
                let replaced = before.insert(summary);
                self.discard(&replaced)
            }
            Entry::Vacant(place) => {
                place.insert(summary);
                self.counts.add_to_budgets(&counted);
                self.by_request.add(id, requests);
                self.by_parties.add(id, concerned);
                Ok(())
            }
        }
    }

    /// Many decisions have one matcher, so its name is kept once.
    fn shared_matcher(&mut self, matcher: MatcherAndRollback) -> Arc<MatcherAndRollback> {
        if let Some(shared) = self.matchers.get(&matcher) {
            return Arc::clone(shared);
        }
        let shared = Arc::new(matcher);
        self.matchers.insert(Arc::clone(&shared));
        shared
    }

    /// Lets go of an entry that was replaced or forgotten, and moves to new storage once the old is mostly waste.
    fn discard(&mut self, summary: &Summary) -> io::Result<()> {
        if summary.counts_as_live {
            self.counts.remove_live(summary.parties, summary.live_until);
        }
        self.wasted += u64::from(summary.span.len);
        if self.wasted <= LEAST_BYTES_WORTH_TIDYING.max(self.stored / 2) {
            return Ok(());
        }
        let mut storage = self.storage.another()?;
        for summary in self.entries.values_mut() {
            summary.span = storage.put(&self.storage.get(summary.span)?)?;
        }
        self.storage = storage;
        self.stored -= self.wasted;
        self.wasted = 0;
        self.matchers.retain(|matcher| Arc::strong_count(matcher) > 1);
        self.by_request.retain(|id| self.entries.contains_key(&id));
        self.by_parties.retain(|id| self.entries.contains_key(&id));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::{Cause, Revoked, to_json};
    use crate::engine::fixtures::{at, grant};
    use crate::policy::Policy;

    fn write(ledger: &mut LedgerPartition, entry: &LedgerEntry) {
        ledger.apply(LedgerRecord::Entry(Box::new(entry.clone())), &to_json(entry), &Rules::default()).unwrap();
    }

    fn ledger_of(entries: &[LedgerEntry]) -> LedgerPartition {
        let mut ledger = LedgerPartition::new(Box::new(Vec::new()));
        entries.iter().for_each(|entry| write(&mut ledger, entry));
        ledger
    }

    #[test]
    fn a_changed_answer_finds_only_the_open_decisions_that_depend_on_it() {
        let [docs, mail] = [grant("docs", 1), grant("mail", 2)];
        let mut ledger = ledger_of(&[docs.clone(), mail.clone()]);
        let citing_docs = |ledger: &LedgerPartition, now| {
            Vec::from_iter(ledger.open_decisions_citing(Subject::request("shop", "docs"), now))
        };
        assert_eq!(citing_docs(&ledger, at(3)), [docs.id]);
        assert_eq!(citing_docs(&ledger, at(2 * 86_400)), []);
        let owner = Subject::party(&"human:ANN".parse().unwrap());
        assert_eq!(Vec::from_iter(ledger.open_decisions_between(owner, at(3))), [docs.id, mail.id]);

        write(&mut ledger, &LedgerEntry { revoked: Some(Revoked { at: at(3), cause: Cause::Overruled }), ..docs });
        assert_eq!(citing_docs(&ledger, at(3)), []);
    }

    #[test]
    fn a_new_budget_counts_the_earlier_grants_a_few_at_a_time() {
        let mut ledger = ledger_of(&[1, 2, 3, 4, 5].map(|second| grant("docs", second)));
        let policy = Policy::parse("[[budgets]]\ngrants = 9\nper = \"1d\"\n").unwrap();
        let rules = Rules { policy: Some(policy.into()), ..Rules::default() };
        let turns = [(); 4].map(|()| (ledger.count_for_budgets(&rules, 2).unwrap(), ledger.is_counting()));
        assert_eq!(turns, [(2, true), (2, true), (1, false), (0, false)]);
    }

    #[test]
    fn entries_are_still_read_once_the_storage_has_been_tidied() {
        let [kept, rewritten] = [grant("docs", 1), grant("mail", 2)];
        let mut ledger = ledger_of(&[kept.clone(), rewritten.clone()]);
        let json = to_json(&rewritten);
        for _ in 0..2 * LEAST_BYTES_WORTH_TIDYING as usize / json.len() {
            ledger.apply(LedgerRecord::Entry(Box::new(rewritten.clone())), &json, &Rules::default()).unwrap();
        }
        assert!(ledger.stored < LEAST_BYTES_WORTH_TIDYING + 10_000);
        assert_eq!([kept.id, rewritten.id].map(|id| ledger.entry(id).unwrap()), [Some(kept), Some(rewritten)]);
    }
}
