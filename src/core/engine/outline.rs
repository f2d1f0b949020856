//! What memory keeps of a ledger entry. The entry itself is only kept as bytes.

use std::sync::Arc;

use compact_str::CompactString;
use smallvec::SmallVec;
use uuid::Uuid;

use super::Span;
use crate::authority::{Counted, Rules};
use crate::contract::{EscalationId, LedgerEntry, PartiesId, Timestamp};
use crate::evidence::Subject;

/// A matcher, and its latest rollback at the time of a decision.
pub(super) type MatcherAndRollback = (CompactString, Option<Uuid>);

/// All that a ledger partition reads of an entry when it takes that in.
pub(super) struct Outline {
    pub id: EscalationId,
    pub summary: Summary,
    /// For [`Summary::matcher`], which the partition fills in.
    pub matcher: Option<MatcherAndRollback>,
    pub counted: Counted,
    /// The request ids that it cites, and its own.
    pub requests: SmallVec<[Subject; 4]>,
    /// Its parties, and its owner.
    pub concerned: [Subject; 2],
    /// See [`LedgerEntry::allows_human_grant`].
    pub allows_human_grant: bool,
}

impl Outline {
    pub fn of(entry: &LedgerEntry, rules: &Rules) -> Self {
        let counted = Counted::of(entry, rules);
        let own = &entry.basis.request_id;
        let requests = entry.cited_request_ids().iter().filter(|cited| *cited != own).chain([own]);
        Self {
            id: entry.id,
            summary: Summary {
                requested_at: entry.basis.requested_at,
                decided_at: entry.decided_at,
                live_until: entry.live_until(),
                counted_until: counted.by_budgets_until(),
                call_ends_at: entry.call_ends_at,
                is_denial: entry.granted.is_none(),
                is_reopenable: entry.is_reopenable(),
                counts_as_live: entry.counts_as_live(),
                matcher: None,
                people: entry.people().map(Subject::party).collect(),
                parties: counted.parties,
                span: Span::default(),
            },
            matcher: entry.matcher().map(|name| (name.into(), entry.after_rollback)),
            counted,
            requests: requests.map(|id| Subject::request(&entry.namespace_id, id)).collect(),
            concerned: [Subject::parties(entry.parties()), Subject::party(&entry.owner)],
            allows_human_grant: entry.allows_human_grant(),
        }
    }
}

/// As much of an entry as is needed to tell whether it deserves a second look.
#[derive(Debug)]
pub(super) struct Summary {
    pub requested_at: Timestamp,
    pub decided_at: Timestamp,
    /// See [`LedgerEntry::live_until`].
    pub live_until: Timestamp,
    /// When the last budget stops counting it. It is not known while [`super::LedgerPartition::is_counting`].
    pub counted_until: Timestamp,
    pub call_ends_at: Option<Timestamp>,
    pub is_denial: bool,
    is_reopenable: bool,
    pub counts_as_live: bool,
    /// A human's grant has none.
    pub matcher: Option<Arc<MatcherAndRollback>>,
    /// See [`LedgerEntry::people`].
    pub people: SmallVec<[Subject; 3]>,
    pub parties: PartiesId,
    /// Where the partition has stored the entry.
    pub span: Span,
}

impl Summary {
    /// Whether a change of answers or rules could undo it: it is a live grant, or a denial that is not reopened.
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.live_until > now || (self.is_denial && self.is_reopenable)
    }

    /// See [`LedgerEntry::can_reopen`].
    pub fn can_reopen(&self, fresh_from: Timestamp) -> bool {
        self.is_reopenable && self.requested_at >= fresh_from
    }
}
