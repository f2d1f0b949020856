//! The replica of the resolved topic: the table of answers, kept current and saved in sled.
//!
//! It is a cache. Whenever it can't be shown to match the topic, it is thrown away and read again.

mod disk;

use std::path::Path;
use std::time::{Duration, Instant};

use disk::{Checkpoint, Store};
use precedent::contract::Timestamp;
use precedent::engine::Offsets;
use precedent::evidence::{Answers, Changes, Origin, Slot};

use crate::infra::codec::Codec;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Follower, TopicInfo};
use crate::infra::record::Record;

const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVE_IDLE_EVERY: Duration = Duration::from_secs(60);

/// A first build must end within `delete.retention.ms`, or within this if that is shorter.
const LEAST_TIME_TO_BUILD: Duration = Duration::from_secs(60);

/// Without topic ids, a topic may have been re-created and refilled during a longer absence than this.
const LONGEST_ABSENCE_WITHOUT_IDS: Duration = Duration::from_secs(30);

/// The answers, and the reader that keeps them current.
pub struct Replica {
    connection: Connection,
    store: Store,
    answers: Answers,
    checkpoint: Checkpoint,
    follower: Option<Follower>,
    saved_at: Instant,
    applied: u64,
    rebuilds: u64,
}

impl Replica {
    /// Loads what `folder` holds. A damaged store is set aside; a locked or unwritable one is an error.
    pub fn open(folder: &Path, connection: &Connection) -> Result<Self, Fault> {
        let (mut store, mut answers, mut checkpoint) = Store::open(folder)?;
        if answers.unreadable_count() > 0 {
            tracing::info!("reading the resolved topic again: today's settings may read what was unreadable");
            store.clear()?;
            (answers, checkpoint) = Default::default();
        }
        if !checkpoint.offsets.is_empty() {
            tracing::info!(rows = answers.rows().len(), offsets = ?checkpoint.offsets, "resuming the replica from its checkpoint");
        }
        let connection = connection.clone();
        Ok(Self {
            connection,
            rebuilds: store.replaced_damaged.into(),
            store,
            answers,
            checkpoint,
            follower: None,
            saved_at: Instant::now(),
            applied: 0,
        })
    }

    /// The table. It may be stale unless [`Self::catch_up`] has just succeeded.
    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    /// What has changed in the table since the last call.
    pub fn take_changes(&mut self) -> Changes {
        self.answers.take_changes()
    }

    /// The id of the topic that the table mirrors.
    pub fn topic_id(&self) -> uuid::Uuid {
        self.checkpoint.topic_id
    }

    /// How far each partition has been read, once reading has begun.
    pub fn position(&self) -> Option<&Offsets> {
        self.follower.as_ref().map(Follower::position)
    }

    /// Frees the room of deleted and replaced answers, in memory and on disk, once they outnumber the rest.
    /// Call it only when the table is fresh.
    pub fn compact(&mut self) -> Result<(), Fault> {
        if !self.answers.compact() {
            return Ok(());
        }
        self.store.clear()?;
        (0..self.answers.rows().len()).for_each(|slot| self.store.mark_changed(slot as Slot));
        self.save()
    }

    /// Follows `topic` as a broker has just described it. Returns whether reading had to start anew.
    pub fn follow(&mut self, topic: &TopicInfo, now: Timestamp) -> Result<bool, Fault> {
        let was_away = !self.checkpoint.building && self.whole_as_of() < now.minus(LONGEST_ABSENCE_WITHOUT_IDS);
        if topic.id.is_nil() && (self.follower.is_none() || was_away) {
            tracing::info!("reading {} from its start: without topic ids, it may be another topic by now", topic.name);
            self.checkpoint.topic_id = topic.id;
            self.clear(now)?;
        } else if self.checkpoint.topic_id != topic.id && !topic.id.is_nil() {
            let is_first = self.checkpoint.topic_id.is_nil();
            self.checkpoint.topic_id = topic.id;
            if is_first {
                self.clear(now)?;
            } else {
                self.rebuild("the topic was re-created, or this is another cluster", now)?;
            }
        } else if self.follower.as_ref().is_some_and(|follower| follower.check_place().is_err()) {
            self.rebuild("the checkpoint is no longer in the log", now)?;
        }
        // A broker that lags may still describe fewer partitions than we already read.
        if self.follower.as_ref().is_some_and(|follower| follower.topic().partitions >= topic.partitions) {
            return Ok(false);
        }
        let position = self.follower.as_ref().map_or(&self.checkpoint.offsets, Follower::position).clone();
        let skipped = self.follower.as_mut().is_some_and(Follower::take_skipped);
        self.checkpoint.skipped_offsets |= skipped;
        self.follower = Some(Follower::open(&self.connection, topic, &position)?);
        Ok(true)
    }

    /// Checks `ends`, asked for since the last read, against the replica's place.
    pub fn check_ends(&mut self, ends: &Offsets, now: Timestamp) -> Result<(), Fault> {
        if self.follower.as_ref().is_none_or(|follower| follower.check_ends(ends).is_ok()) {
            return Ok(());
        }
        self.rebuild("the log is shorter than what was read from it", now)?;
        Err(rebuilding())
    }

    /// Applies what has already been fetched.
    pub fn read_available(&mut self, codec: &Codec, budget: Duration) -> Result<(), Fault> {
        self.read(codec, |follower, apply| follower.read_available(budget, apply)).map(drop)
    }

    /// Reads towards `ends` for at most `budget`. Returns how many offsets remain, and why.
    pub fn catch_up(
        &mut self,
        codec: &Codec,
        ends: &Offsets,
        budget: Duration,
    ) -> Result<Option<(i64, String)>, Fault> {
        let behind = self.read(codec, |follower, apply| {
            let lag = follower.read_until(ends, budget, apply)?;
            Ok((lag > 0).then(|| (lag, follower.describe_lag(lag))))
        })?;
        behind.ok_or_else(rebuilding)
    }

    /// Records that the table holds everything written before `as_of`, unless a tombstone may have
    /// come and gone unseen: that takes a gap in the offsets, and more time than `delete_retention`.
    pub fn vouch(&mut self, as_of: Timestamp, now: Timestamp, delete_retention: Duration) -> Result<(), Fault> {
        let checkpoint = &mut self.checkpoint;
        checkpoint.skipped_offsets |= self.follower.as_mut().is_some_and(Follower::take_skipped);
        let allowance = if checkpoint.building { delete_retention.max(LEAST_TIME_TO_BUILD) } else { delete_retention };
        if checkpoint.skipped_offsets && checkpoint.whole_as_of < now.minus(allowance).millis() {
            self.rebuild("it was out of touch for longer than delete.retention.ms, so a tombstone may be lost", now)?;
            return Err(rebuilding());
        }
        (checkpoint.whole_as_of, checkpoint.building, checkpoint.skipped_offsets) = (as_of.millis(), false, false);
        Ok(())
    }

    /// The last moment at which the table was known to be whole.
    pub fn whole_as_of(&self) -> Timestamp {
        Timestamp::from_millis(self.checkpoint.whole_as_of)
    }

    /// Saves, if the last save was a while ago.
    pub fn save_now_and_then(&mut self) -> Result<(), Fault> {
        let interval = if self.store.has_changes() { SAVE_EVERY } else { SAVE_IDLE_EVERY };
        if self.saved_at.elapsed() < interval { Ok(()) } else { self.save() }
    }

    /// Writes the changed rows and then the checkpoint.
    pub fn save(&mut self) -> Result<(), Fault> {
        if let Some(follower) = &mut self.follower {
            self.checkpoint.offsets.clone_from(follower.position());
            self.checkpoint.skipped_offsets |= follower.take_skipped();
        }
        self.store.save(&self.answers, &self.checkpoint)?;
        self.saved_at = Instant::now();
        Ok(())
    }

    /// Saves, and waits for the disk.
    pub fn close(mut self) -> Result<(), Fault> {
        self.save()?;
        self.store.flush()
    }

    /// The records applied and the rebuilds begun since the last call.
    pub fn take_counts(&mut self) -> (u64, u64) {
        (std::mem::take(&mut self.applied), std::mem::take(&mut self.rebuilds))
    }

    /// The size of the store.
    pub fn disk_bytes(&self) -> u64 {
        self.store.disk_bytes()
    }

    fn read<T>(
        &mut self,
        codec: &Codec,
        run: impl FnOnce(&mut Follower, &mut dyn FnMut(&Record) -> Result<(), Fault>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        let Self { follower: Some(follower), answers, store, applied, .. } = self else { return Ok(None) };
        let mut apply = |record: &Record| {
            store.mark_changed(apply_record(answers, codec, record)?);
            *applied += 1;
            Ok(())
        };
        run(follower, &mut apply).map(Some)
    }

    fn rebuild(&mut self, why: &str, now: Timestamp) -> Result<(), Fault> {
        tracing::warn!("rebuilding the replica: {why}");
        self.rebuilds += 1;
        self.clear(now)
    }

    fn clear(&mut self, now: Timestamp) -> Result<(), Fault> {
        self.follower = None;
        self.answers = Answers::default();
        self.checkpoint = Checkpoint {
            topic_id: self.checkpoint.topic_id,
            whole_as_of: now.millis(),
            building: true,
            ..Checkpoint::default()
        };
        self.store.clear()
    }
}

fn rebuilding() -> Fault {
    Stall::Replica.because("rebuilding the replica")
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
