//! The replica of the resolved topic: the table of answers, kept current and saved in sled.
//!
//! It is a cache. Whenever it can't be shown to match the topic, it is thrown away and read again.

mod disk;

use std::path::Path;
use std::time::{Duration, Instant};

use disk::Store;
use precedent::evidence::{Answers, Changes, Origin, Slot};

use crate::infra::codec::Codec;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Checkpoint, Connection, Follower, Probe, Reset, TopicTracker};
use crate::infra::record::Record;
use crate::infra::telemetry::Metrics;

const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVE_IDLE_EVERY: Duration = Duration::from_secs(60);

/// The answers, and the reader that keeps them current.
pub struct Replica {
    /// After a call that may reset it, call [`Self::discard_if_reset`] before using the answers.
    pub tracker: TopicTracker,
    table: Table,
    saved_at: Instant,
    rebuilds: u64,
}

/// The answers, in memory and on disk.
struct Table {
    answers: Answers,
    store: Store,
    applied: u64,
}

impl Replica {
    /// Loads what `folder` holds. A damaged store is set aside; a locked or unwritable one is an error.
    pub fn open(folder: &Path, connection: &Connection, topic: &str) -> Result<Self, Fault> {
        let (store, answers, mut checkpoint) = Store::open(folder)?;
        let mut table = Table { answers, store, applied: 0 };
        if table.answers.unreadable_count() > 0 {
            tracing::info!("reading the resolved topic again: today's settings may read what was unreadable");
            checkpoint = Checkpoint::default();
        }
        if checkpoint.offsets.is_empty() {
            // Another release, or a crash, may have left rows that no checkpoint covers.
            table.clear()?;
        } else {
            let rows = table.answers.rows().len();
            tracing::info!(rows, offsets = ?checkpoint.offsets, "resuming the replica from its checkpoint");
        }
        Ok(Self {
            tracker: TopicTracker::resume(connection, topic, Stall::Replica, checkpoint),
            rebuilds: table.store.replaced_damaged.into(),
            table,
            saved_at: Instant::now(),
        })
    }

    /// The table. It may be stale unless [`Self::catch_up`] has just succeeded.
    pub fn answers(&self) -> &Answers {
        &self.table.answers
    }

    /// What has changed in the table since the last call.
    pub fn take_changes(&mut self) -> Changes {
        self.table.answers.take_changes()
    }

    /// Frees the room of deleted and replaced answers, in memory and on disk, once they outnumber the rest.
    /// Call it only when the table is fresh.
    pub fn compact(&mut self) -> Result<(), Fault> {
        if !self.table.answers.compact() {
            return Ok(());
        }
        self.table.store.clear()?;
        for slot in 0..self.table.answers.rows().len() {
            self.table.store.mark_changed(slot as Slot);
        }
        self.save()
    }

    /// Empties the table if the tracker has started over.
    pub fn discard_if_reset(&mut self) -> Result<(), Fault> {
        match self.tracker.take_reset() {
            None => return Ok(()),
            // Routine on such brokers, so it raises no alert.
            Some(reset @ Reset::Unidentified) => tracing::info!("reading the resolved topic from its start: {reset}"),
            Some(reset) => {
                tracing::warn!("rebuilding the replica: {reset}");
                self.rebuilds += 1;
            }
        }
        self.table.clear()
    }

    /// Applies what has already been fetched.
    pub fn read_available(&mut self, codec: &Codec, budget: Duration) -> Result<(), Fault> {
        self.tracker.read_available(budget, |record| self.table.apply(codec, record))
    }

    /// Reads towards the tracker's ends for at most `budget`, and fails with a wait until the table is fresh.
    pub fn catch_up(&mut self, probe: &Probe, codec: &Codec, budget: Duration, metrics: &Metrics) -> Result<(), Fault> {
        self.discard_if_reset()?;
        let caught_up = self.tracker.catch_up(probe, budget, |record| self.table.apply(codec, record));
        metrics.replica_lag.set(self.tracker.lag());
        self.discard_if_reset()?;
        caught_up
    }

    /// Saves, if the last save was a while ago.
    pub fn save_now_and_then(&mut self) -> Result<(), Fault> {
        let interval = if self.table.store.has_changes() { SAVE_EVERY } else { SAVE_IDLE_EVERY };
        if self.saved_at.elapsed() < interval { Ok(()) } else { self.save() }
    }

    /// Saves, and waits for the disk.
    pub fn close(mut self) -> Result<(), Fault> {
        self.save()?;
        self.table.store.flush()
    }

    /// The records applied and the rebuilds begun since the last call.
    pub fn take_counts(&mut self) -> (u64, u64) {
        (std::mem::take(&mut self.table.applied), std::mem::take(&mut self.rebuilds))
    }

    pub fn disk_bytes(&self) -> u64 {
        self.table.store.disk_bytes()
    }

    fn save(&mut self) -> Result<(), Fault> {
        // The old rows must never be stored under the checkpoint of a new reading.
        self.discard_if_reset()?;
        self.table.store.save(&self.table.answers, self.tracker.checkpoint())?;
        self.saved_at = Instant::now();
        Ok(())
    }
}

impl Table {
    fn apply(&mut self, codec: &Codec, record: &Record) -> Result<(), Fault> {
        self.store.mark_changed(apply_record(&mut self.answers, codec, record)?);
        self.applied += 1;
        Ok(())
    }

    fn clear(&mut self) -> Result<(), Fault> {
        self.answers = Answers::default();
        self.store.clear()
    }
}

fn apply_record(answers: &mut Answers, codec: &Codec, record: &Record) -> Result<Slot, Fault> {
    let origin =
        Origin { partition: record.partition, offset: record.offset, written_at: record.timestamp.unwrap_or(0) };
    Ok(answers.apply(record.key.as_deref(), origin, codec.entry(record)?))
}

/// Reads the resolved topic once, as it is now, with nothing on disk. For commands.
pub fn read_resolved(connection: &Connection, topic: &str, codec: &Codec) -> Result<Answers, Fault> {
    let mut answers = Answers::default();
    Follower::read_all(connection, topic, |record| apply_record(&mut answers, codec, record).map(drop))?;
    Ok(answers)
}
