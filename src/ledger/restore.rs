//! The books that this instance holds, and how it comes by them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use uuid::Uuid;

use super::{Book, Change, LedgerRecord};
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Follower, Offsets, Probe};

/// The ledger partitions that this instance owns.
pub struct Ledger {
    connection: Connection,
    topic: String,
    folder: PathBuf,
    books: BTreeMap<i32, Book>,
    restore: Option<Restore>,
}

struct Restore {
    follower: Follower,
    /// High watermarks, so that the last owner's open transaction is waited for.
    ends: Offsets,
    books: BTreeMap<i32, Book>,
}

impl Ledger {
    /// A ledger that owns nothing yet. Scratch files go in `folder`.
    pub fn new(connection: &Connection, topic: &str, folder: &Path) -> Self {
        let (connection, topic, folder) = (connection.clone(), topic.to_owned(), folder.to_owned());
        Self { connection, topic, folder, books: BTreeMap::new(), restore: None }
    }

    /// The restored books, by partition.
    pub fn books(&self) -> &BTreeMap<i32, Book> {
        &self.books
    }

    /// Applies every change that was staged for a transaction which has just committed.
    pub fn apply(&mut self, changes: Vec<(i32, Change)>) -> Result<(), Fault> {
        for (partition, change) in changes {
            if let Some(book) = self.books.get_mut(&partition) {
                book.apply(change);
            }
        }
        self.tidy()
    }

    /// Frees the room of replaced entries, and of changes that were staged and never committed.
    pub fn tidy(&mut self) -> Result<(), Fault> {
        self.books.values_mut().try_for_each(Book::tidy)
    }

    /// Drops these books, because someone else may write to them or we may have without knowing.
    pub fn release(&mut self, partitions: &BTreeSet<i32>) {
        self.books.retain(|partition, _| !partitions.contains(partition));
        self.restore.take_if(|restore| restore.books.keys().any(|partition| partitions.contains(partition)));
    }

    /// Works for at most `budget` on the books of `owned` that are missing. Returns those it finished.
    pub fn restore(
        &mut self,
        owned: &BTreeSet<i32>,
        topic_id: Uuid,
        probe: &Probe,
        budget: Duration,
    ) -> Result<Vec<i32>, Fault> {
        let missing: Vec<i32> = owned.iter().copied().filter(|partition| !self.books.contains_key(partition)).collect();
        if missing.is_empty() {
            return Ok(missing);
        }
        let mut restore = match self.restore.take().filter(|restore| restore.books.keys().eq(&missing)) {
            Some(restore) => restore,
            None => self.begin(&missing, topic_id, probe)?,
        };
        let Restore { follower, ends, books } = &mut restore;
        let lag = follower.read_until(ends, budget, |record| match books.get_mut(&record.partition) {
            Some(book) => {
                book.apply(book.stage(LedgerRecord::decode(record)?, record.value.as_deref().unwrap_or_default())?);
                book.tidy()
            }
            None => Ok(()),
        })?;
        follower.check_place().map_err(|lost| Stall::Ledger.because(lost))?;
        if lag > 0 {
            let waiting = Stall::Ledger.because(follower.describe_lag(lag));
            self.restore = Some(restore);
            return Err(waiting);
        }
        let entries: usize = books.values().map(|book| book.summaries().len()).sum();
        tracing::info!(partitions = ?missing, entries, "ledger restored");
        self.books.append(books);
        Ok(missing)
    }

    fn begin(&self, partitions: &[i32], topic_id: Uuid, probe: &Probe) -> Result<Restore, Fault> {
        let [topic] = probe.describe([&self.topic])?;
        if topic.id != topic_id {
            return Err(Fault::Stop(format!(
                "{} is not the topic that earlier decisions were written to, so they could be repeated and never \
                 revoked. If it is a whole copy, or that is acceptable, delete the control record `layout`",
                self.topic
            )));
        }
        let [mut ends] = probe.ends([&topic])?;
        ends.retain(|partition, _| partitions.contains(partition));
        if ends.len() < partitions.len() {
            return Err(Stall::Ledger.because(format!("a broker does not know every partition of {} yet", self.topic)));
        }
        let follower =
            Follower::open_partitions(&self.connection, &topic, partitions.iter().map(|&p| (p, 0)).collect())?;
        let books = partitions.iter().map(|&p| Ok((p, Book::new(&self.folder)?))).collect::<Result<_, Fault>>()?;
        Ok(Restore { follower, ends, books })
    }
}
