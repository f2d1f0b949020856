//! Writing to the table, and keeping its indexes true.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use foldhash::HashSet;
use foldhash::quality::RandomState;
use smallvec::SmallVec;

use super::index::{Group, Index, Rank};
use super::packing::Strings;
use super::reach::Reach;
use super::row::{Fingerprint, Kind, Remains, Rivals, Said, Voice, request_fingerprint};
use super::{Changes, Entry, Evidence, GrantAsk, Origin, Row, Stance, Subject};
use crate::contract::{Address, Answer, Digest, FoldedAddress, Parties};

/// A row's place in the table. One key on one partition keeps its slot until the table is compacted.
pub type Slot = u32;

/// The source of a row that has no key, and so can never be replaced.
const KEYLESS: Fingerprint = [0; 16];

/// Longer keys are not shown to operators.
const MOST_KEY_BYTES: usize = 1024;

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
    rows: Vec<Row>,
    pub(super) strings: Strings,
    hasher: RandomState,
    by_source: Index,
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
    tombstones: usize,
    /// How many tombstones were added, and rows replaced, since the table was last compacted.
    waste: usize,
    changes: Changes,
}

impl Answers {
    /// Adds an answer that has no key, such as a line of a file.
    pub fn add(&mut self, answer: Answer) {
        self.apply(None, Origin::default(), Entry::Answer(answer));
    }

    /// Applies a record of the topic, in place of the last one with its key on its partition.
    pub fn apply(&mut self, key: Option<&[u8]>, mut origin: Origin, entry: Entry) -> Slot {
        let source = key.map_or(KEYLESS, |key| Digest::of(key).half());
        let replaced = self.copies(source).find(|&slot| self.row(slot).origin().partition == origin.partition);
        let (kind, remains) = match entry {
            Entry::Answer(answer) => {
                let row = Row::of_answer(source, origin, &answer, &mut self.strings);
                return self.put(row, Some(&answer), replaced);
            }
            Entry::Deleted => {
                // A repeated tombstone is not a second deletion.
                if let Some(first) = replaced.map(|slot| self.row(slot)).filter(|row| row.kind == Kind::Deleted) {
                    origin.offset = first.origin().offset;
                }
                (Kind::Deleted, replaced.map(|slot| self.left_by_deleting(slot)).unwrap_or_default())
            }
            Entry::Unreadable(unreadable) => {
                let (owner, requests) = replaced.and_then(|slot| self.whose(slot)).unzip();
                let named = unreadable.request.map(|(namespace_id, id)| request_fingerprint(&namespace_id, &id));
                let objector = unreadable.owner.as_ref().filter(|_| !unreadable.says_approved);
                let requester = unreadable.requester.map(|requester| requester.to_string());
                let objects_between = objector.map(|owner| (owner.to_string(), requester));
                // It may have replaced another owner's refusal, and then it is not one owner's problem.
                let owner = unreadable.owner.filter(|claimed| owner.is_none_or(|it| it.as_ref() == Some(claimed)));
                let remains = Remains {
                    owner: owner.map(|owner| owner.to_string()),
                    requests: requests.into_iter().flatten().take(1).chain(named).collect(),
                    objects_between,
                    cause: unreadable.cause,
                    key: key.filter(|key| key.len() <= MOST_KEY_BYTES).map(Vec::from),
                    removed: false,
                };
                (Kind::Unreadable, remains)
            }
        };
        self.put(Row::of_remains(source, origin, kind, &remains), None, replaced)
    }

    /// The strings that rows refer to by number, from the `skip`th on. The list only grows, until compaction.
    pub fn strings(&self, skip: usize) -> impl Iterator<Item = &str> {
        self.strings.0.get_range(skip..).unwrap_or_default().iter().map(|string| string.as_str())
    }

    /// How many [`Self::strings`] there are.
    pub fn string_count(&self) -> usize {
        self.strings.0.len()
    }

    /// Puts back the next of [`Self::strings`]. They come before any row.
    pub fn restore_string(&mut self, string: &str) {
        self.strings.0.insert(string.into());
    }

    /// Puts back a row of [`Self::rows`]. Restoring them all, in order, gives the same table.
    /// Returns false if the row is damaged, and the table must then be thrown away.
    #[must_use]
    pub fn restore(&mut self, row: Row) -> bool {
        let answer = row.answer(&self.strings);
        let is_whole = answer.is_some() || row.remains().is_some();
        if is_whole {
            self.put(row, answer.as_ref(), None);
        }
        is_whole
    }

    /// Makes room for this many more rows.
    pub fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
        [&mut self.by_source, &mut self.by_request, &mut self.by_question].into_iter().for_each(|it| it.reserve(rows));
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

    /// Drops tombstones and the strings of replaced rows, if they have come to outnumber the rest. Returns whether
    /// it did, which gives rows new slots.
    ///
    /// The table must have caught up with its topic: until then, a tombstone may yet contest its key's answer on
    /// another partition.
    pub fn compact(&mut self) -> bool {
        if self.waste <= self.count() {
            return false;
        }
        let mut compacted = Self::default();
        for row in &self.rows {
            let is_needed = row.kind != Kind::Deleted || self.copies(row.source).count() > 1;
            match (row.answer(&self.strings), row.remains()) {
                (Some(answer), _) => {
                    let row = Row::of_answer(row.source, row.origin(), &answer, &mut compacted.strings);
                    compacted.put(row, Some(&answer), None);
                }
                (_, Some(remains)) if is_needed => {
                    compacted.put(Row::of_remains(row.source, row.origin(), row.kind, &remains), None, None);
                }
                (_, Some(_)) => {}
                (None, None) => return false,
            }
        }
        *self = Self { changes: self.take_changes(), waste: 0, ..compacted };
        true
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
    fn row_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.rows[slot as usize]
    }

    pub(super) fn group(&self, value: impl Hash) -> Group {
        self.hasher.hash_one(value) as Group
    }

    /// The rows of one key: one for each partition that it has been seen on.
    fn copies(&self, source: Fingerprint) -> impl Iterator<Item = Slot> {
        self.by_source.newest_first(self.group(source)).filter(move |&slot| self.row(slot).source == source)
    }

    /// The owner and request ids of a row that is not a tombstone.
    fn whose(&self, slot: Slot) -> Option<(Option<Address>, Vec<Fingerprint>)> {
        let row = self.row(slot);
        match row.kind {
            Kind::Answer(..) => Some((row.answer(&self.strings).map(|answer| answer.key.owner), vec![row.request])),
            Kind::Unreadable => row.remains().map(|remains| (remains.owner(), remains.requests)),
            Kind::Deleted => None,
        }
    }

    fn left_by_deleting(&self, slot: Slot) -> Remains {
        let row = self.row(slot);
        if row.kind == Kind::Deleted {
            return row.remains().unwrap_or_default();
        }
        let evidence = Evidence::new(self, None);
        let mut others = evidence.latest_rows(row.rivals(), |other| other != slot && evidence.counts(other));
        let stood_alone =
            evidence.counts(slot) && others.next().is_none_or(|it| self.row(it).decided_at < row.decided_at);
        let (owner, requests) = self.whose(slot).filter(|_| stood_alone).unwrap_or_default();
        Remains { owner: owner.map(|owner| owner.to_string()), requests, removed: true, ..Remains::default() }
    }

    fn put(&mut self, row: Row, answer: Option<&Answer>, replaced: Option<Slot>) -> Slot {
        self.waste += usize::from(replaced.is_some() || row.kind == Kind::Deleted);
        let (source, mut touched) = (row.source, SmallVec::<[(Rivals, Rank); 2]>::new());
        let slot = replaced.unwrap_or(self.rows.len() as Slot);
        if replaced.is_some() {
            touched.push((self.row(slot).rivals(), self.row(slot).rank()));
            self.index(slot, self.row(slot).answer(&self.strings).as_ref(), false);
            *self.row_mut(slot) = row;
        } else {
            self.rows.push(row);
        }
        self.index(slot, answer, true);
        touched.push((self.row(slot).rivals(), self.row(slot).rank()));

        let copies: SmallVec<[Slot; 2]> = self.copies(source).collect();
        for &copy in &copies {
            let split = copies.iter().any(|&other| other != copy && self.contests(other, copy));
            if self.row(copy).split != split {
                touched.push((self.row(copy).rivals(), self.row(copy).rank()));
                self.amend(copy, |row| (row.split, row.contested) = (split, true));
                touched.push((self.row(copy).rivals(), self.row(copy).rank()));
            }
        }
        for (rivals, rank) in touched {
            self.mark_ties(rivals, rank);
            self.note_winner(rivals.request, slot);
        }
        slot
    }

    /// Partitions have no order between them. Only a tombstone that is older than an answer, by
    /// Kafka's timestamps, leaves it in no doubt: that is how a split key is mended.
    fn contests(&self, other: Slot, slot: Slot) -> bool {
        let other = self.row(other);
        other.kind != Kind::Deleted || other.origin().written_at >= self.row(slot).origin().written_at
    }

    /// A row in doubt must be found among the refusals. So where different answers to one request id share a time,
    /// one row of each version is marked. The arguments are those of a row that has just come or gone.
    fn mark_ties(&mut self, rivals: Rivals, (decided_at, version, _): Rank) {
        // Two versions show that there is a tie. A third or later one was marked when its own row was written.
        let mut tied: SmallVec<[Slot; 3]> = self.versions_at(rivals, (decided_at, u64::MAX)).take(2).collect();
        if tied.len() == 2 {
            tied.extend(self.versions_at(rivals, (decided_at, version)).next());
            tied.retain(|slot| !self.row(*slot).contested);
            tied.into_iter().for_each(|slot| self.amend(slot, |row| row.contested = true));
        }
    }

    /// One row of each version that some rivals have at this time, from this version down.
    fn versions_at(&self, rivals: Rivals, (decided_at, version): (i64, u64)) -> impl Iterator<Item = Slot> {
        let mut candidates = self.by_request.from(self.group(rivals), (decided_at, version));
        std::iter::from_fn(move || {
            let mut tied = candidates.by_ref().take_while(|&slot| self.row(slot).decided_at == decided_at);
            let slot = tied.find(|&slot| self.row(slot).rivals() == rivals)?;
            candidates.skip_equal(self.row(slot));
            Some(slot)
        })
    }

    /// A change to one row can bring out an older answer to its request id, even one between other parties.
    fn note_winner(&mut self, request: Fingerprint, already_noted: Slot) {
        let winner = Evidence::new(self, None).winner(request);
        let brought_out = winner.filter(|it| it.slot != already_noted && matches!(self.changes, Changes::Only(_)));
        if let Some(answer) = brought_out.and_then(|winner| self.row(winner.slot).answer(&self.strings)) {
            self.changes.note(Subject::parties(Parties::from(&answer.key)));
        }
        if winner.is_some_and(|winner| winner.in_doubt) {
            self.doubtful.insert(request);
        } else {
            self.doubtful.remove(&request);
        }
    }

    /// Changes what a row's place in the indexes depends on.
    fn amend(&mut self, slot: Slot, change: impl FnOnce(&mut Row)) {
        let answer = self.row(slot).answer(&self.strings);
        self.index(slot, answer.as_ref(), false);
        change(self.row_mut(slot));
        self.index(slot, answer.as_ref(), true);
    }

    /// Adds a row to every index that it belongs in, or takes it out.
    fn index(&mut self, slot: Slot, answer: Option<&Answer>, present: bool) {
        let Row { source, request, question, kind, contested, .. } = *self.row(slot);
        let groups = [self.group(source), self.group(self.row(slot).rivals()), self.group(question)];
        let indexes = [&mut self.by_source, &mut self.by_request, &mut self.by_question];
        let belongs = [source != KEYLESS, answer.is_some(), answer.is_some() && kind.may_count()];
        for ((index, group), _) in indexes.into_iter().zip(groups).zip(belongs).filter(|(_, belongs)| *belongs) {
            if present { index.insert(group, slot, &self.rows) } else { _ = index.remove(group, slot, &self.rows) }
        }
        let (Kind::Answer(voice, said), Some(answer)) = (kind, answer) else {
            return self.index_remains(slot, present);
        };
        let owner_groups = self.by_owner.get().map(|_| self.owner_groups(answer));
        if let Some((index, groups)) = self.by_owner.get_mut().zip(owner_groups) {
            for group in groups {
                if present { index.insert(group, slot, &self.rows) } else { _ = index.remove(group, slot, &self.rows) }
            }
        }
        let stances = [
            (Stance::Approves, voice == Voice::Human && said.is_approval()),
            (Stance::Refuses, said == Said::Refused || contested),
            (Stance::Withholds, matches!(said, Said::Withdrawn | Said::ApprovedPart)),
        ];
        let change = if present { Reach::insert } else { Reach::remove };
        for (stance, _) in stances.into_iter().filter(|(_, takes)| *takes && voice != Voice::Echo) {
            change(&mut self.reach, stance, answer, slot, &self.rows);
        }
        self.index_grant_ask(slot, answer, present);
        if let Changes::Only(_) = self.changes {
            self.changes.note(Subject::shorten(request));
            self.changes.note(Subject::parties(Parties::from(&answer.key)));
        }
    }

    fn index_remains(&mut self, slot: Slot, present: bool) {
        let (row, remains) = (self.row(slot), self.row(slot).remains().unwrap_or_default());
        let place = (row.origin().partition, row.origin().offset);
        if row.kind == Kind::Deleted {
            self.tombstones = if present { self.tombstones + 1 } else { self.tombstones - 1 };
            if remains.removed {
                _ = if present { self.deletions.insert(place, slot) } else { self.deletions.remove(&place) };
            }
            return;
        }
        let written_at = row.origin().written_at;
        let owner = remains.owner().map(|owner| owner.folded());
        let slots = self.unreadable.entry(owner.clone()).or_default();
        _ = if present { slots.insert(slot) } else { slots.remove(&slot) };
        if slots.is_empty() {
            self.unreadable.remove(&owner);
        }
        if let Some((owner, requester)) = remains.objects_between() {
            let objection = (owner.folded(), requester.map(|requester| requester.folded()), written_at, slot);
            let objections = &mut self.unreadable_objections;
            _ = if present { objections.insert(objection) } else { objections.remove(&objection) };
            self.changes.note(Subject::party(&owner));
        }
        for request in remains.requests {
            let requests = &mut self.unreadable_requests;
            _ = if present { requests.insert((request, slot)) } else { requests.remove(&(request, slot)) };
            self.changes.note(Subject::shorten(request));
        }
    }
}

impl FromIterator<Answer> for Answers {
    fn from_iter<I: IntoIterator<Item = Answer>>(answers: I) -> Self {
        let mut table = Self::default();
        answers.into_iter().for_each(|answer| table.add(answer));
        table
    }
}
