//! Writing to the table, and keeping its indexes true.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};

use foldhash::HashSet;
use foldhash::quality::RandomState;
use smallvec::SmallVec;

use super::index::{Group, Index};
use super::packing::Words;
use super::refusals::Refusals;
use super::row::{Fingerprint, Kind};
use super::{Changes, Entry, Origin, Row, Subject};
use crate::contract::{Address, Answer, Digest};

/// A row's place in the table. One key on one partition keeps its slot for good.
pub type Slot = u32;

pub(super) type Slots = SmallVec<[Slot; 4]>;

/// The source of a row that has no key, and so can never be replaced.
const KEYLESS: Fingerprint = [0; 16];

/// The table of answers.
///
/// ```
/// use precedent::contract::{Answer, from_json};
/// use precedent::evidence::{Answers, Standing};
///
/// let refusal: Answer = from_json(br#"{"outcome": "refused", "requestId": "a1",
///     "decidedAt": "2026-09-01T09:00:00Z", "key": {"namespaceId": "shop", "purpose": "report",
///     "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": "bot"},
///     "capabilities": [{"resource": {"namespace": "files", "path": []}, "actions": ["*"], "scope": "exact"}]}}"#)?;
/// let answers: Answers = [refusal].into_iter().collect();
/// assert!(matches!(answers.standing("shop", "a1"), Standing::Sure(_)));
/// assert!(matches!(answers.standing("lab", "a1"), Standing::Absent));
/// # Ok::<(), precedent::contract::Invalid>(())
/// ```
#[derive(Default)]
pub struct Answers {
    pub(super) rows: Vec<Row>,
    pub(super) words: Words,
    hasher: RandomState,
    by_source: Index,
    /// Humans' answers, by request id.
    by_request: Index,
    /// Every other answer, by request id.
    machine_made: Index,
    /// Humans' standing answers only.
    pub(super) by_question: Index,
    /// Humans' standing refusals and doubtful rows.
    pub(super) refusals: Refusals,
    pub(super) doubtful: HashSet<Fingerprint>,
    pub(super) unreadable: BTreeMap<Option<Address>, BTreeSet<Slot>>,
    changes: Changes,
}

impl Answers {
    /// Adds an answer that has no key, such as a line of a file.
    pub fn add(&mut self, answer: Answer) {
        self.apply(None, Origin::default(), Entry::Answer(answer));
    }

    /// Applies a record of the topic, in place of the last one with its key on its partition.
    pub fn apply(&mut self, key: Option<&[u8]>, origin: Origin, entry: Entry) -> Slot {
        let row = Row::new(key.map_or(KEYLESS, |key| Digest::of(key).half()), origin, entry, &mut self.words);
        self.restore(row)
    }

    /// The strings that rows refer to by number, from the `skip`th on. The list only ever grows.
    pub fn words(&self, skip: usize) -> impl Iterator<Item = &str> {
        self.words.0.get_range(skip..).unwrap_or_default().iter().map(|word| word.as_str())
    }

    /// How many [`Self::words`] there are.
    pub fn word_count(&self) -> usize {
        self.words.0.len()
    }

    /// Puts back the next of [`Self::words`]. They come before any row.
    pub fn restore_word(&mut self, word: &str) {
        self.words.0.insert(word.into());
    }

    /// Puts back a row of [`Self::rows`]. Restoring them all, in order, gives the same table.
    pub fn restore(&mut self, row: Row) -> Slot {
        let source = row.source;
        let group = self.group(source);
        let mut copies: Slots =
            self.by_source.newest_first(group).filter(|&slot| self.row(slot).source == source).collect();
        let mut requests: SmallVec<[Fingerprint; 2]> = copies.iter().map(|&slot| self.row(slot).request).collect();
        requests.push(row.request);
        requests.sort_unstable();
        requests.dedup();

        requests.iter().for_each(|&request| self.index_standing(request, false));
        let replaced = copies.iter().copied().find(|&slot| self.row(slot).origin().partition == row.origin().partition);
        let slot = match replaced {
            Some(slot) => {
                self.index_row(slot, false);
                *self.row_mut(slot) = row;
                slot
            }
            None => {
                let slot = self.rows.len() as Slot;
                self.rows.push(row);
                if source != KEYLESS {
                    self.by_source.insert(group, slot, |_| 0);
                }
                copies.push(slot);
                slot
            }
        };
        self.index_row(slot, true);
        self.mark_split(&copies);
        requests.iter().for_each(|&request| self.index_standing(request, true));
        slot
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

    /// What has changed since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::replace(&mut self.changes, Changes::none())
    }

    /// Whether [`Self::take_changes`] would report anything.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    #[expect(clippy::indexing_slicing, reason = "slots come from this table, which never shrinks")]
    pub(super) fn row(&self, slot: Slot) -> &Row {
        &self.rows[slot as usize]
    }

    #[expect(clippy::indexing_slicing, reason = "slots come from this table, which never shrinks")]
    fn row_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.rows[slot as usize]
    }

    pub(super) fn group(&self, value: impl Hash) -> Group {
        self.hasher.hash_one(value) as Group
    }

    /// The rows that share the highest rank for a request id. More than one is a tie.
    pub(super) fn top_rows(&self, request: Fingerprint) -> Slots {
        let among = |index: &Index| {
            self.newest_of(index.newest_first(self.group(request)).filter(|&slot| self.row(slot).request == request))
        };
        Some(among(&self.by_request)).filter(|humans| !humans.is_empty()).unwrap_or_else(|| among(&self.machine_made))
    }

    pub(super) fn newest_of(&self, newest_first: impl Iterator<Item = Slot>) -> Slots {
        let mut newest = None;
        let ties_with_first = |&slot: &Slot| {
            let at = self.row(slot).decided_at;
            *newest.get_or_insert(at) == at
        };
        newest_first.take_while(ties_with_first).collect()
    }

    /// Partitions have no order between them. Only a tombstone that is older than an answer, by
    /// Kafka's timestamps, leaves it in no doubt: that is how a split key is mended.
    fn mark_split(&mut self, copies: &[Slot]) {
        for &slot in copies {
            let contests = |other: &Row| {
                other.kind != Kind::Deleted || other.origin().written_at >= self.row(slot).origin().written_at
            };
            let split = copies.iter().any(|&other| other != slot && contests(self.row(other)));
            self.row_mut(slot).split = split;
        }
    }

    fn index_row(&mut self, slot: Slot, present: bool) {
        let row = self.row(slot);
        match row.kind {
            Kind::Deleted => {}
            Kind::Answer { human, .. } => {
                let group = self.group(row.request);
                let index = if human { &mut self.by_request } else { &mut self.machine_made };
                file(index, &self.rows, group, slot, present);
            }
            Kind::Unreadable => {
                let owner = row.unreadable(&self.words).and_then(|unreadable| unreadable.owner);
                let slots = self.unreadable.entry(owner).or_default();
                _ = if present { slots.insert(slot) } else { slots.remove(&slot) };
                self.unreadable.retain(|_, slots| !slots.is_empty());
                // Grants that were left alone because of this doubt must be judged again.
                self.changes = Changes::Everything;
            }
        }
    }

    fn index_standing(&mut self, request: Fingerprint, present: bool) {
        let top = self.top_rows(request);
        let doubtful = if present {
            self.is_doubtful(&top) && self.doubtful.insert(request)
        } else {
            self.doubtful.remove(&request)
        };
        for slot in top {
            let Row { kind, question, .. } = *self.row(slot);
            self.changes.note(Subject::shorten(request));
            let Kind::Answer { human: true, refusal } = kind else { continue };
            self.changes.note(question);
            let group = self.group(question);
            file(&mut self.by_question, &self.rows, group, slot, present);
            if (refusal || doubtful)
                && let Some(recorded) = self.row(slot).answer(&self.words)
            {
                match present {
                    true => self.refusals.insert(&recorded.key, slot, |slot| rank(&self.rows, slot)),
                    false => self.refusals.remove(&recorded.key, slot, rank(&self.rows, slot)),
                }
            }
        }
    }

    fn is_doubtful(&self, top: &[Slot]) -> bool {
        let version = |slot: &Slot| self.row(*slot).answer(&self.words).map(|recorded| recorded.version());
        top.iter().any(|&slot| self.row(slot).split) || top.array_windows().any(|[a, b]| version(a) != version(b))
    }
}

fn file(index: &mut Index, rows: &[Row], group: Group, slot: Slot, present: bool) {
    match present {
        true => index.insert(group, slot, |slot| rank(rows, slot)),
        false => _ = index.remove(group, slot, rank(rows, slot)),
    }
}

fn rank(rows: &[Row], slot: Slot) -> i64 {
    rows.get(slot as usize).map_or(0, |row| row.decided_at)
}

impl FromIterator<Answer> for Answers {
    fn from_iter<I: IntoIterator<Item = Answer>>(answers: I) -> Self {
        let mut table = Self::default();
        answers.into_iter().for_each(|answer| table.add(answer));
        table
    }
}
