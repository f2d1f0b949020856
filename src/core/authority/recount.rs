//! Keeping the counts true for a reader of the ledger, who sees a decision again each time that it changes.

use super::GrantCounts;
use crate::contract::LedgerEntry;

impl GrantCounts {
    /// Notes a change to a decision that was given to [`Self::add`], such as its revocation. No budget gets it back.
    pub fn revise(&mut self, before: &LedgerEntry, after: &LedgerEntry) {
        if before.granted.is_some() && before.auto_decided.is_some() {
            let parties = before.parties().id();
            self.remove_live(parties, before.live_until());
            self.add_live(parties, after.live_until());
        }
    }
}
