//! Follows one topic to its end, and says when what was read from it can no longer be trusted.
//!
//! A round is [`TopicTracker::describe_all`], [`TopicTracker::ask_ends`], and then [`TopicTracker::catch_up`] on each
//! tracker. Any of them may find that reading must start over, even if it fails. The caller learns that from
//! [`TopicTracker::take_reset`], and throws its state away. Until it has asked, it is handed no record.

use std::time::{Duration, Instant};

use precedent::contract::Timestamp;
use precedent::engine::Offsets;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::follower::Follower;
use super::{Connection, Probe, TopicInfo};
use crate::infra::clock::now;
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

/// A first reading must end within `delete.retention.ms`, or within this if that is shorter.
const LEAST_TIME_TO_BUILD: Duration = Duration::from_secs(60);
/// Without topic ids, a topic may have been re-created and refilled during a longer absence than this.
const LONGEST_ABSENCE_WITHOUT_IDS: Duration = Duration::from_secs(30);
/// `delete.retention.ms` is read again once it is this old, or after an absence of [`SHORT_ABSENCE`].
const RETENTION_TRUSTED_FOR: Duration = Duration::from_secs(60);
const SHORT_ABSENCE: Duration = Duration::from_secs(5);

/// How far a topic has been read, and how far that can be trusted. The replica stores these fields in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub topic_id: Uuid,
    pub offsets: Offsets,
    /// Every record written before this time has been read; in a first reading, when that began.
    pub whole_as_of: i64,
    /// The first reading has not reached its ends yet.
    pub building: bool,
    /// Since `whole_as_of`, some offset held no record.
    pub skipped_offsets: bool,
}

impl Checkpoint {
    /// For a tombstone to come and go unseen takes a gap in the offsets, and more time than `delete_retention`.
    fn may_have_missed_tombstone(&self, now: Timestamp, delete_retention: Duration) -> bool {
        let allowance = if self.building { delete_retention.max(LEAST_TIME_TO_BUILD) } else { delete_retention };
        self.skipped_offsets && self.whole_as_of < now.minus(allowance).millis()
    }
}

/// Why the state that was built from a topic must be thrown away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Reset {
    #[strum(to_string = "without topic ids, it may be another topic by now")]
    Unidentified,
    #[strum(to_string = "the topic was re-created, or this is another cluster")]
    Recreated,
    #[strum(to_string = "the checkpoint is no longer in the log")]
    LostPlace,
    #[strum(to_string = "the log is shorter than what was read from it")]
    CutShort,
    #[strum(to_string = "it was out of touch for longer than delete.retention.ms, so a tombstone may be lost")]
    MissedTombstone,
}

/// The ends that a round reads towards.
struct Target {
    ends: Offsets,
    asked_at: Timestamp,
    is_reached: bool,
}

/// A reader of every partition of one topic, through whatever happens to the topic.
pub struct TopicTracker {
    connection: Connection,
    name: String,
    stall: Stall,
    /// Its offsets and gaps are the follower's as of the last [`Self::checkpoint`].
    checkpoint: Checkpoint,
    follower: Option<Follower>,
    target: Option<Target>,
    reset: Option<Reset>,
    /// When reading last got further, or had nothing left to read.
    in_touch_at: Timestamp,
    delete_retention: Option<(Duration, Instant)>,
    assumed_delete_retention: Option<Duration>,
    minds_absences: bool,
}

impl TopicTracker {
    /// Reads from the start. Its waits are reported as `stall`.
    pub fn new(connection: &Connection, name: &str, stall: Stall) -> Self {
        Self::resume(connection, name, stall, Checkpoint::default())
    }

    /// Reads on from `checkpoint`, for a caller that has kept the state that goes with it.
    pub fn resume(connection: &Connection, name: &str, stall: Stall, checkpoint: Checkpoint) -> Self {
        Self {
            connection: connection.clone(),
            name: name.to_owned(),
            stall,
            checkpoint,
            follower: None,
            target: None,
            reset: None,
            in_touch_at: Timestamp::from_millis(0),
            delete_retention: None,
            assumed_delete_retention: None,
            minds_absences: true,
        }
    }

    /// Takes this for `delete.retention.ms`, for a principal that may not read the topic's settings.
    pub fn assuming_delete_retention(self, retention: Duration) -> Self {
        Self { assumed_delete_retention: Some(retention), ..self }
    }

    /// Starts over only for what it can see to have happened, for a caller that passes records on and keeps no state.
    pub fn ignoring_absences(self) -> Self {
        Self { minds_absences: false, ..self }
    }

    /// Skips all but the last `records` of each partition, unless reading has begun.
    pub fn begin_near_end(&mut self, probe: &Probe, records: i64) -> Result<(), Fault> {
        if self.checkpoint == Checkpoint::default() {
            let [topic] = probe.describe([self.name.as_str()])?;
            let [ends] = probe.ends([&topic])?;
            let offsets = ends.into_iter().map(|(partition, end)| (partition, (end - records).max(0))).collect();
            self.checkpoint = Checkpoint { offsets, ..first_checkpoint(topic.id) };
            self.in_touch_at = now();
        }
        Ok(())
    }

    /// Finds out what the topics are now, in one round trip. Every round needs it, since a new partition or a
    /// re-created topic would not show in the offsets.
    pub fn describe_all<const N: usize>(probe: &Probe, mut trackers: [&mut Self; N]) -> Result<(), Fault> {
        // A tracker that has reached its ends is not absent while the others read towards theirs.
        let latest = trackers.iter().map(|tracker| tracker.in_touch_at).max();
        for tracker in trackers.iter_mut().filter(|tracker| tracker.is_fresh()) {
            tracker.in_touch_at = latest.unwrap_or(tracker.in_touch_at);
        }
        let followed = probe
            .describe(trackers.each_ref().map(|tracker| tracker.name.as_str()))
            .and_then(|topics| trackers.iter_mut().zip(&topics).try_for_each(|(tracker, topic)| tracker.follow(topic)));
        followed.inspect_err(|_| trackers.into_iter().for_each(Self::forget_ends))
    }

    /// Asks where the topics end, in one round trip. It does not ask while the last ends are still to be reached,
    /// since a slow reader might never catch up with ends that kept moving.
    pub fn ask_ends<const N: usize>(probe: &Probe, mut trackers: [&mut Self; N]) -> Result<(), Fault> {
        if trackers.iter().all(|it| it.target.is_some()) && trackers.iter().any(|it| it.is_catching_up()) {
            return Ok(());
        }
        for tracker in &mut trackers {
            tracker.forget_ends();
        }
        let topics = Vec::from_iter(trackers.iter().filter_map(|tracker| tracker.topic()));
        let topics: [_; N] = topics.try_into().map_err(|_| Stall::Topic.because("a topic is not described yet"))?;
        let asked_at = now();
        let ends = probe.ends(topics)?;
        for (tracker, ends) in trackers.into_iter().zip(ends) {
            if tracker.follower.as_ref().is_some_and(|follower| follower.is_beyond(&ends)) {
                tracker.start_over(Reset::CutShort);
            } else {
                tracker.target = Some(Target { ends, asked_at, is_reached: false });
            }
        }
        Ok(())
    }

    /// Reads towards the ends for at most `budget`, and fails with a wait until [`Self::is_fresh`].
    ///
    /// Where it has met a gap in the offsets, it asks `probe` for `delete.retention.ms`, about once a minute.
    pub fn catch_up(
        &mut self,
        probe: &Probe,
        budget: Duration,
        visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (lag_before, had_read) = (self.lag(), self.has_read());
        let (Some(follower), Some(target), None) = (&mut self.follower, &self.target, self.reset) else {
            return Err(self.starting_over());
        };
        let lag = follower.read_until(&target.ends, budget, visit)?;
        let behind = (lag > 0).then(|| self.stall.because(follower.describe_lag(lag)));
        // An absence stays on record until `follow` has seen it.
        if (lag == 0 || lag < lag_before) && !(had_read && self.was_absent()) {
            self.in_touch_at = now();
        }
        if let Some(wait) = behind {
            return Err(wait);
        }
        self.note_ends_reached(probe)
    }

    /// [`Self::catch_up`] for as long as that takes, giving up once a minute passes with no progress.
    pub fn finish(&mut self, probe: &Probe, visit: impl FnMut(&Record) -> Result<(), Fault>) -> Result<(), Fault> {
        let (Some(follower), Some(target), None) = (&mut self.follower, &self.target, self.reset) else {
            return Err(self.starting_over());
        };
        follower.finish(&target.ends, visit)?;
        self.note_ends_reached(probe)
    }

    /// Reads what has already been fetched, for at most `budget`. It does not make anything fresh.
    pub fn read_available(
        &mut self,
        budget: Duration,
        visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match &mut self.follower {
            Some(follower) if self.reset.is_none() => follower.read_available(budget, visit),
            _ => Ok(()),
        }
    }

    /// Why reading has started over since the last call, if it has. The caller must then throw its state away.
    pub fn take_reset(&mut self) -> Option<Reset> {
        self.reset.take()
    }

    /// Makes the next round ask for new ends, even if the last have not been reached.
    pub fn forget_ends(&mut self) {
        self.target = None;
    }

    /// Whether the caller has been handed everything that was written before the ends were asked for.
    pub fn is_fresh(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.is_reached)
    }

    /// Whether it has ends that are still to be reached.
    pub fn is_catching_up(&self) -> bool {
        self.target.is_some() && !self.is_fresh()
    }

    /// Where the topic ended, when this round asked.
    pub fn ends(&self) -> Option<&Offsets> {
        self.target.as_ref().map(|target| &target.ends)
    }

    /// How many offsets lie before [`Self::ends`] and are not read yet.
    pub fn lag(&self) -> i64 {
        self.follower.as_ref().zip(self.ends()).map_or(0, |(follower, ends)| follower.lag(ends))
    }

    /// How far each partition has been read.
    pub fn position(&self) -> &Offsets {
        self.follower.as_ref().map_or(&self.checkpoint.offsets, Follower::position)
    }

    /// The id of the topic that is being read. Nil if the brokers have none.
    pub fn topic_id(&self) -> Uuid {
        self.checkpoint.topic_id
    }

    /// What to store beside the state, for [`Self::resume`].
    pub fn checkpoint(&mut self) -> &Checkpoint {
        if let Some(follower) = &mut self.follower {
            self.checkpoint.offsets.clone_from(follower.position());
            self.checkpoint.skipped_offsets |= follower.take_skipped();
        }
        &self.checkpoint
    }

    /// The topic as it was last described, once reading has begun.
    pub fn topic(&self) -> Option<&TopicInfo> {
        self.follower.as_ref().map(Follower::topic)
    }

    /// Follows `topic` as a broker has just described it.
    pub fn follow(&mut self, topic: &TopicInfo) -> Result<(), Fault> {
        if let Some(reset) = self.reason_to_start_over(topic) {
            self.start_over(reset);
            self.checkpoint.topic_id = topic.id;
        } else if self.checkpoint == Checkpoint::default() {
            self.checkpoint = first_checkpoint(topic.id);
        }
        if !self.has_read() {
            self.in_touch_at = now();
        }
        // A broker that lags may still describe fewer partitions than we already read.
        if self.topic().is_none_or(|known| known.partitions < topic.partitions) {
            let offsets = self.checkpoint().offsets.clone();
            self.follower = Some(Follower::open(&self.connection, topic, &offsets)?);
            self.forget_ends();
        }
        Ok(())
    }

    fn reason_to_start_over(&self, topic: &TopicInfo) -> Option<Reset> {
        let known_id = self.checkpoint.topic_id;
        if self.checkpoint == Checkpoint::default() {
            None
        } else if topic.id.is_nil() && self.has_read() && self.was_absent() {
            Some(Reset::Unidentified)
        } else if !topic.id.is_nil() && topic.id != known_id {
            Some(if known_id.is_nil() { Reset::Unidentified } else { Reset::Recreated })
        } else {
            self.follower.as_ref().is_some_and(|follower| follower.check_place().is_err()).then_some(Reset::LostPlace)
        }
    }

    fn has_read(&self) -> bool {
        self.position().values().any(|&offset| offset > 0)
    }

    fn was_absent(&self) -> bool {
        self.minds_absences && self.in_touch_at < now().minus(LONGEST_ABSENCE_WITHOUT_IDS)
    }

    fn note_ends_reached(&mut self, probe: &Probe) -> Result<(), Fault> {
        self.check_no_missed_tombstones(probe)?;
        if let Some(target) = &mut self.target {
            target.is_reached = true;
            self.checkpoint.whole_as_of = target.asked_at.millis();
            self.checkpoint.building = false;
            self.checkpoint.skipped_offsets = false;
        }
        Ok(())
    }

    fn check_no_missed_tombstones(&mut self, probe: &Probe) -> Result<(), Fault> {
        if self.minds_absences && self.checkpoint().skipped_offsets {
            let delete_retention = self.delete_retention(probe)?;
            if self.checkpoint.may_have_missed_tombstone(now(), delete_retention) {
                self.start_over(Reset::MissedTombstone);
                return Err(self.starting_over());
            }
        }
        Ok(())
    }

    fn delete_retention(&mut self, probe: &Probe) -> Result<Duration, Fault> {
        if let Some(retention) = self.assumed_delete_retention {
            return Ok(retention);
        }
        let is_in_touch = self.checkpoint.whole_as_of >= now().minus(SHORT_ABSENCE).millis();
        match self.delete_retention {
            Some((retention, read_at)) if is_in_touch && read_at.elapsed() < RETENTION_TRUSTED_FOR => Ok(retention),
            _ => {
                let retention = probe.configuration(&self.name)?.delete_retention();
                self.delete_retention = Some((retention, Instant::now()));
                Ok(retention)
            }
        }
    }

    fn start_over(&mut self, reset: Reset) {
        self.checkpoint = first_checkpoint(self.checkpoint.topic_id);
        self.follower = None;
        self.target = None;
        self.reset = Some(reset);
    }

    fn starting_over(&self) -> Fault {
        self.stall.because(format!("reading {} again from its start", self.name))
    }
}

fn first_checkpoint(topic_id: Uuid) -> Checkpoint {
    Checkpoint { topic_id, whole_as_of: now().millis(), building: true, ..Checkpoint::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_tombstone_takes_both_a_gap_and_an_absence() {
        let may_have_missed = |skipped_offsets, building, seconds: i64| {
            Checkpoint { skipped_offsets, building, ..Checkpoint::default() }
                .may_have_missed_tombstone(Timestamp::from_millis(seconds * 1000), Duration::from_secs(10))
        };
        assert!(may_have_missed(true, false, 11));
        assert!(!may_have_missed(true, false, 10));
        assert!(!may_have_missed(false, false, 1000));
        // A first reading gets a minute.
        assert!(!may_have_missed(true, true, 60));
        assert!(may_have_missed(true, true, 61));
    }
}
