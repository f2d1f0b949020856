//! One partition of the ledger, as its owner holds it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use uuid::Uuid;

use super::shelf::{Shelf, Spot};
use super::{Entry, LedgerRecord, Progress};
use crate::contract::{EscalationId, Timestamp, from_json};
use crate::evidence::Subject;
use crate::fault::Fault;

const LEAST_WORTH_TIDYING: u64 = 1 << 20;

/// As much of an entry as is needed to tell whether it deserves a second look.
#[derive(Debug)]
pub struct Summary {
    /// When the request was made.
    pub requested_at: Timestamp,
    /// See [`Entry::live_until`].
    pub live_until: Timestamp,
    /// Whether the escalation is back with its human.
    pub reopened: bool,
    /// The matcher, and its latest rollback at the decision.
    pub matcher: Arc<(CompactString, Option<Uuid>)>,
    /// The answers that a live grant depends on.
    pub depends_on: Box<[Subject]>,
    spot: Spot,
}

/// A record of the ledger, cut down to what a book keeps in memory. It is void after [`Book::tidy`].
pub struct Change(Kind);

enum Kind {
    Put(EscalationId, Summary),
    Forget(EscalationId),
    Progress(Progress),
}

impl Summary {
    fn of(entry: &Entry, spot: Spot) -> Self {
        let live_until = entry.live_until();
        let requests = entry.auto_decided.cited_request_ids.iter().chain([&entry.basis.request_id]);
        let subjects = requests.map(|id| Subject::request(&entry.namespace_id, id));
        Self {
            requested_at: entry.basis.requested_at,
            live_until,
            reopened: entry.reopened_at.is_some(),
            matcher: Arc::new((entry.auto_decided.matcher.handle().into(), entry.after_rollback)),
            depends_on: match live_until {
                Timestamp::MIN => Box::default(),
                _ => subjects.chain([Subject::question(entry.basis.key_digest)]).collect(),
            },
            spot,
        }
    }
}

/// The decisions of one partition.
pub struct Book {
    entries: IndexMap<EscalationId, Summary, RandomState>,
    matchers: HashSet<Arc<(CompactString, Option<Uuid>)>>,
    progress: Progress,
    shelf: RefCell<Shelf>,
    /// The bytes on the shelf that an entry still refers to.
    shelved: u64,
    folder: PathBuf,
}

fn disk_fault(folder: &Path, cause: impl std::fmt::Display) -> Fault {
    Fault::Stop(format!("can't keep the ledger's scratch file in {}: {cause}", folder.display()))
}

impl Book {
    /// An empty book, with its scratch file in `folder`.
    pub fn new(folder: &Path) -> Result<Self, Fault> {
        Ok(Self {
            entries: IndexMap::default(),
            matchers: HashSet::default(),
            progress: Progress::default(),
            shelf: Shelf::new(folder).map_err(|error| disk_fault(folder, error))?.into(),
            shelved: 0,
            folder: folder.to_owned(),
        })
    }

    /// Whether this escalation has been decided.
    pub fn has_decided(&self, id: EscalationId) -> bool {
        self.entries.contains_key(&id)
    }

    /// Every decision, in brief.
    pub fn summaries(&self) -> impl ExactSizeIterator<Item = (EscalationId, &Summary)> {
        self.entries.iter().map(|(id, summary)| (*id, summary))
    }

    /// One decision in full.
    pub fn entry(&self, id: EscalationId) -> Result<Option<Entry>, Fault> {
        let Some(summary) = self.entries.get(&id) else { return Ok(None) };
        let json = self.shelf.borrow().get(summary.spot).map_err(|error| disk_fault(&self.folder, error))?;
        from_json(&json).map(Some).map_err(|invalid| disk_fault(&self.folder, invalid))
    }

    /// The partition's progress, as last committed.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Gets a record ready to apply, and changes nothing that can be read. `json` is its value on the topic.
    pub fn stage(&self, record: LedgerRecord, json: &[u8]) -> Result<Change, Fault> {
        Ok(Change(match record {
            LedgerRecord::Entry(entry) => {
                let spot = self.shelf.borrow_mut().put(json).map_err(|error| disk_fault(&self.folder, error))?;
                Kind::Put(entry.id, Summary::of(&entry, spot))
            }
            LedgerRecord::Forget(id) => Kind::Forget(id),
            LedgerRecord::Progress(progress) => Kind::Progress(progress),
        }))
    }

    /// Applies a change that this book staged, once it is committed.
    pub fn apply(&mut self, change: Change) {
        let replaced = match change.0 {
            Kind::Put(id, mut summary) => {
                match self.matchers.get(&summary.matcher) {
                    Some(shared) => summary.matcher = Arc::clone(shared),
                    None => _ = self.matchers.insert(Arc::clone(&summary.matcher)),
                }
                self.shelved += summary.spot.len();
                self.entries.insert(id, summary)
            }
            Kind::Forget(id) => self.entries.swap_remove(&id),
            Kind::Progress(progress) => {
                self.progress = progress;
                None
            }
        };
        self.shelved -= replaced.map_or(0, |replaced| replaced.spot.len());
    }

    /// Copies the entries to a new scratch file, if the old one is mostly waste.
    pub fn tidy(&mut self) -> Result<(), Fault> {
        let old = self.shelf.get_mut();
        if old.len() <= LEAST_WORTH_TIDYING.max(self.shelved * 2) {
            return Ok(());
        }
        let failed = |error| disk_fault(&self.folder, error);
        let mut new = Shelf::new(&self.folder).map_err(failed)?;
        for summary in self.entries.values_mut() {
            summary.spot = old.get(summary.spot).and_then(|json| new.put(&json)).map_err(failed)?;
        }
        *old = new;
        self.matchers.retain(|matcher| Arc::strong_count(matcher) > 1);
        Ok(())
    }
}
