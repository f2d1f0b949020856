//! One partition of the ledger, as its owner holds it.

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

/// A record of the ledger, cut down to what a book keeps of it.
pub struct Change(Kind);

enum Kind {
    Put { id: EscalationId, summary: Summary, json: Vec<u8> },
    Forget(EscalationId),
    Progress(Progress),
}

impl Change {
    /// `json` is the record's value as the topic holds it.
    pub fn new(record: LedgerRecord, json: Vec<u8>) -> Self {
        Self(match record {
            LedgerRecord::Entry(entry) => Kind::Put { id: entry.id, summary: Summary::of(&entry), json },
            LedgerRecord::Forget(id) => Kind::Forget(id),
            LedgerRecord::Progress(progress) => Kind::Progress(progress),
        })
    }
}

impl Summary {
    fn of(entry: &Entry) -> Self {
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
            spot: Spot::default(),
        }
    }
}

/// The decisions of one partition.
pub struct Book {
    entries: IndexMap<EscalationId, Summary, RandomState>,
    matchers: HashSet<Arc<(CompactString, Option<Uuid>)>>,
    progress: Progress,
    shelf: Shelf,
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
            shelf: Shelf::new(folder).map_err(|error| disk_fault(folder, error))?,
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
        let json = self.shelf.get(summary.spot).map_err(|error| disk_fault(&self.folder, error))?;
        from_json(&json).map(Some).map_err(|invalid| disk_fault(&self.folder, invalid))
    }

    /// The partition's progress, as last committed.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Applies a committed change.
    pub fn apply(&mut self, change: Change) -> Result<(), Fault> {
        let replaced = match change.0 {
            Kind::Put { id, mut summary, json } => {
                summary.spot = self.shelf.put(&json).map_err(|error| disk_fault(&self.folder, error))?;
                match self.matchers.get(&summary.matcher) {
                    Some(shared) => summary.matcher = Arc::clone(shared),
                    None => _ = self.matchers.insert(Arc::clone(&summary.matcher)),
                }
                self.entries.insert(id, summary)
            }
            Kind::Forget(id) => self.entries.swap_remove(&id),
            Kind::Progress(progress) => {
                self.progress = progress;
                None
            }
        };
        let Some(replaced) = replaced else { return Ok(()) };
        self.shelf.discard(replaced.spot);
        if self.shelf.is_mostly_discarded() {
            self.tidy().map_err(|error| disk_fault(&self.folder, error))?;
        }
        Ok(())
    }

    fn tidy(&mut self) -> std::io::Result<()> {
        let mut shelf = Shelf::new(&self.folder)?;
        for summary in self.entries.values_mut() {
            summary.spot = shelf.put(&self.shelf.get(summary.spot)?)?;
        }
        self.shelf = shelf;
        self.matchers.retain(|matcher| Arc::strong_count(matcher) > 1);
        Ok(())
    }
}
