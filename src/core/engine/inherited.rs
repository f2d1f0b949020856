//! The live grants that were decided in ledger format 1.

use foldhash::HashMap;

use super::LedgerRecord;
use crate::authority::GrantCounts;
use crate::contract::{EscalationId, LedgerFormat, PartiesId, Timestamp};

/// Format 1 kept a grant at its escalation's home. It stays there and is undone there, so that upgrading moves
/// nothing. It still counts towards `too_many_grants`, so the driver feeds this from every ledger partition.
#[derive(Default)]
pub struct InheritedGrants {
    live: HashMap<EscalationId, (PartiesId, Timestamp)>,
    counts: GrantCounts,
}

impl InheritedGrants {
    /// Applies a record of the ledger.
    pub fn apply(&mut self, record: &LedgerRecord) {
        let (id, entry) = match record {
            LedgerRecord::Entry(entry) if entry.version == LedgerFormat::V1 => (entry.id, Some(entry)),
            LedgerRecord::ForgetEntry(id) => (*id, None),
            _ => return,
        };
        if let Some((parties, end)) = self.live.remove(&id) {
            self.counts.remove_live(parties, end);
        }
        if let Some(entry) = entry.filter(|entry| entry.live_until() > Timestamp::MIN) {
            self.live.insert(id, (entry.parties().id(), entry.live_until()));
            self.counts.add_live(entry.parties().id(), entry.live_until());
        }
    }

    /// Whether none is left.
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    /// For [`super::Inputs::inherited`].
    pub fn counts(&self) -> &GrantCounts {
        &self.counts
    }
}
