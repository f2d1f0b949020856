//! The table of answers. `writing.rs` changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use foldhash::HashSet;
use foldhash::quality::RandomState;

use super::ids::Fingerprint;
use super::index::{Group, Index};
use super::packing::Strings;
use super::reach::Reach;
use super::{Changes, GrantAsk, Row, Slot};
use crate::contract::{Answer, FoldedAddress, Timestamp};

/// The table of answers.
///
/// ```
/// use precedent::contract::{Answer, from_json};
/// use precedent::evidence::{Answers, Evidence, Standing};
///
/// let refusal: Answer = from_json(br#"{"outcome": "refused", "requestId": "a1",
///     "decidedAt": "2026-09-01T09:00:00Z", "key": {"namespaceId": "shop", "purpose": "report",
///     "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": "bot"},
///     "capabilities": [{"resource": {"namespace": "files", "path": []}, "actions": ["*"], "scope": "exact"}]}}"#)?;
/// let answers: Answers = [refusal].into_iter().collect();
/// let evidence = Evidence::new(&answers, None);
/// assert!(matches!(evidence.standing("shop", "a1"), Standing::Sure(_)));
/// assert!(matches!(evidence.standing("lab", "a1"), Standing::Absent));
/// # Ok::<(), precedent::contract::Invalid>(())
/// ```
#[derive(Default)]
pub struct Answers {
    pub(super) rows: Vec<Row>,
    pub(super) strings: Strings,
    pub(super) hasher: RandomState,
    pub(super) by_source: Index,
    pub(super) by_request: Index,
    pub(super) by_question: Index,
    pub(super) reach: Reach,
    pub(super) by_owner: OnceLock<Index>,
    /// The request ids that are in doubt, with signatures left unchecked. For reports only.
    pub(super) doubtful: HashSet<Fingerprint>,
    pub(super) unreadable: BTreeMap<Option<FoldedAddress>, BTreeSet<Slot>>,
    /// The unreadable rows that may be a "no": by owner, then by requester if they name one, then by when they were written.
    pub(super) unreadable_objections: BTreeSet<(FoldedAddress, Option<FoldedAddress>, i64, Slot)>,
    pub(super) unreadable_requests: BTreeSet<(Fingerprint, Slot)>,
    /// The tombstones that removed something, by partition and offset.
    pub(super) deletions: BTreeMap<(i32, i64), Slot>,
    pub(super) grant_asks: BTreeSet<(GrantAsk, Slot)>,
    pub(super) tombstones: usize,
    /// How many tombstones were added, and rows replaced, since the table was last compacted.
    pub(super) waste: usize,
    pub(super) changes: Changes,
}

impl Answers {
    /// The strings that rows refer to by number, from the `skip`th on. The list only grows, until compaction.
    pub fn strings(&self, skip: usize) -> impl Iterator<Item = &str> {
        self.strings.0.get_range(skip..).unwrap_or_default().iter().map(|string| string.as_str())
    }

    /// How many [`Self::strings`] there are.
    pub fn string_count(&self) -> usize {
        self.strings.0.len()
    }

    /// Every row, by slot.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The answer in a slot, whether or not it stands.
    pub fn answer_at(&self, slot: Slot) -> Option<Answer> {
        self.rows.get(slot as usize)?.answer(&self.strings)
    }

    /// How many rows are not tombstones.
    pub fn count(&self) -> usize {
        self.rows.len() - self.tombstones
    }

    /// The asks of the answers given after `since`, newest first.
    pub fn grant_asks(&self, since: Timestamp) -> impl Iterator<Item = GrantAsk> {
        self.grant_asks.iter().rev().map(|(ask, _)| *ask).take_while(move |ask| ask.decided_at > since)
    }

    /// What has changed since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::replace(&mut self.changes, Changes::none())
    }

    /// Whether [`Self::take_changes`] would report anything.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    #[expect(clippy::indexing_slicing, reason = "slots come from this table's own indexes")]
    pub(super) fn row(&self, slot: Slot) -> &Row {
        &self.rows[slot as usize]
    }

    #[expect(clippy::indexing_slicing, reason = "slots come from this table's own indexes")]
    pub(super) fn row_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.rows[slot as usize]
    }

    pub(super) fn group(&self, value: impl Hash) -> Group {
        self.hasher.hash_one(value) as Group
    }

    /// The rows of one key: one for each partition that it has been seen on.
    pub(super) fn copies(&self, source: Fingerprint) -> impl Iterator<Item = Slot> {
        self.by_source.newest_first(self.group(source)).filter(move |&slot| self.row(slot).source == source)
    }
}
