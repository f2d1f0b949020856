//! The ledger as a command reads it: every partition, and nothing written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use precedent::contract::{EscalationId, LedgerEntry, LedgerFormat};
use precedent::engine::{LedgerRecord, Progress};

use super::decode_ledger;
use crate::infra::fault::Fault;
use crate::infra::kafka::{Connection, Follower};
use crate::infra::record::Record;

/// The entries that a filter keeps, and each partition's progress.
pub struct LedgerView<'a> {
    follower: Follower,
    contents: Contents<'a>,
}

struct Contents<'a> {
    keeps: Box<dyn Fn(&LedgerEntry) -> bool + 'a>,
    entries: HashMap<EscalationId, LedgerEntry>,
    homes: HashMap<EscalationId, i32>,
    forgotten: Vec<LedgerEntry>,
    matchers: BTreeSet<String>,
    progress: BTreeMap<i32, Progress>,
}

impl<'a> LedgerView<'a> {
    /// Reads the ledger as it is now.
    pub fn read(
        connection: &Connection,
        topic: &str,
        keeps: impl Fn(&LedgerEntry) -> bool + 'a,
    ) -> Result<Self, Fault> {
        let mut contents = Contents {
            keeps: Box::new(keeps),
            entries: HashMap::new(),
            homes: HashMap::new(),
            forgotten: Vec::new(),
            matchers: BTreeSet::new(),
            progress: BTreeMap::new(),
        };
        let follower = Follower::read_all(connection, topic, |record| contents.apply(record))?;
        contents.forgotten = Vec::new();
        Ok(Self { follower, contents })
    }

    /// Reads on for this long.
    pub fn follow(&mut self, duration: Duration) -> Result<(), Fault> {
        self.follower.read_for(duration, |record| self.contents.apply(record))
    }

    /// The entries, in no order.
    pub fn entries(&self) -> impl Iterator<Item = &LedgerEntry> {
        self.contents.entries.values()
    }

    /// The entries that the ledger has dropped since [`Self::read`].
    pub fn forgotten(&self) -> impl Iterator<Item = &LedgerEntry> {
        self.contents.forgotten.iter()
    }

    /// The progress of each partition that has recorded any.
    pub fn progress(&self) -> &BTreeMap<i32, Progress> {
        &self.contents.progress
    }

    /// Every matcher that an entry names, whether or not the filter kept it.
    pub fn matchers(&self) -> &BTreeSet<String> {
        &self.contents.matchers
    }

    /// Whether any partition waits for an operator to confirm a mass deletion.
    pub fn needs_confirmation(&self) -> bool {
        self.awaiting_confirmation() > 0 || self.progress().values().any(|progress| progress.missing.is_some())
    }

    /// How many answers are known to have vanished. Every partition sees the same ones go.
    pub fn vanished_answers(&self) -> usize {
        self.progress().values().filter_map(|it| it.missing.as_ref()).map(|it| it.count).max().unwrap_or(0)
    }

    /// How many decisions such a confirmation would undo.
    pub fn awaiting_confirmation(&self) -> usize {
        self.progress().values().map(|progress| progress.awaiting_confirmation).sum()
    }

    /// The staleness window that the instances run with.
    pub fn max_request_age(&self) -> Option<Duration> {
        self.progress().values().filter_map(|progress| progress.max_request_age_seconds).max().map(Duration::from_secs)
    }
}

impl Contents<'_> {
    fn apply(&mut self, record: &Record) -> Result<(), Fault> {
        let Some(decoded) = decode_ledger(record)? else { return Ok(()) };
        if let LedgerRecord::Entry(entry) = &decoded {
            self.matchers.extend(entry.matcher().map(str::to_owned));
        }
        // `topics migrate` moves an entry to another partition, and the two may be read in either order.
        match &decoded {
            LedgerRecord::Entry(entry) if entry.version != LedgerFormat::V1 => {
                _ = self.homes.insert(entry.id, record.partition)
            }
            LedgerRecord::Entry(entry) if self.homes.contains_key(&entry.id) => return Ok(()),
            LedgerRecord::ForgetEntry(id) if self.homes.get(id).is_some_and(|&home| home != record.partition) => {
                return Ok(());
            }
            _ => {}
        }
        match decoded {
            LedgerRecord::Entry(entry) if (self.keeps)(&entry) => _ = self.entries.insert(entry.id, *entry),
            LedgerRecord::Entry(entry) => _ = self.entries.remove(&entry.id),
            LedgerRecord::ForgetEntry(id) => self.forgotten.extend(self.entries.remove(&id)),
            LedgerRecord::Progress(progress) => _ = self.progress.insert(record.partition, *progress),
            LedgerRecord::Claim(..) | LedgerRecord::ForgetClaim(_) => {}
        }
        Ok(())
    }
}
