//! The thread that keeps the mirror current. Each round it asks where the topics end, and reads them that far.

use std::sync::atomic::Ordering;
use std::sync::{PoisonError, RwLockWriteGuard};
use std::time::{Duration, Instant};

use precedent::engine::Offsets;

use super::ReviewApp;
use super::freshness::Contact;
use super::mirror::{Mirror, MirrorRecord, RecordPlace};
use crate::infra::clock::now;
use crate::infra::codec::Codec;
use crate::infra::config::RulesSource;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Follower, Probe, Topic, TopicInfo};
use crate::infra::record::Record;
use crate::infra::store::decode_ledger;
use crate::infra::worker::Signals;

/// Decisions come before the requests that they close, so that those never show as waiting.
const TOPICS: [Topic; 5] = [Topic::Control, Topic::Resolved, Topic::Ledger, Topic::Requested, Topic::Proposals];

const REST: Duration = Duration::from_millis(250);
/// About the longest that a page waits for the mirror to be written to.
const SLICE: Duration = Duration::from_millis(20);
/// A round that gets no further for this long is given up, so that its cause is shown and logged.
const PATIENCE: Duration = Duration::from_secs(5);
/// After this long out of touch, a tombstone may have come and gone, so everything is read again.
const TRUSTED_FOR: Duration = Duration::from_secs(600);

pub(super) struct Reader<'a> {
    app: &'a ReviewApp,
    connection: Connection,
    probe: Probe,
    rules: RulesSource,
    /// One for each of [`TOPICS`], or none.
    followers: Vec<Follower>,
    /// When they last reached the ends.
    finished_at: Option<Instant>,
}

impl<'a> Reader<'a> {
    pub fn new(app: &'a ReviewApp, connection: Connection, rules: RulesSource) -> Result<Self, Fault> {
        Ok(Self { app, probe: Probe::new(&connection)?, connection, rules, followers: Vec::new(), finished_at: None })
    }

    pub fn run(mut self, signals: &Signals) -> Result<(), Fault> {
        let freshness = &self.app.freshness;
        while !signals.stop.load(Ordering::Relaxed) {
            if self.rules.reload(signals.reload.swap(false, Ordering::Relaxed)) {
                write(self.app).set_rules(self.rules.current().clone());
            }
            match self.round(signals) {
                Ok(()) => {}
                Err(Fault::Wait(stall, cause)) if freshness.set_failing(true) => {
                    tracing::warn!(reason = %stall, "waiting: {cause}");
                }
                Err(Fault::Wait(..)) => {}
                Err(stop) => return Err(stop),
            }
            freshness.rest(REST);
        }
        Ok(())
    }

    fn round(&mut self, signals: &Signals) -> Result<(), Fault> {
        let (app, asked_at) = (self.app, Instant::now());
        let topics = self.probe.describe(TOPICS.map(|topic| app.config.topics.name(topic).unwrap_or_default()))?;
        let ends = self.probe.ends(topics.each_ref())?;
        self.follow(&topics, &ends)?;
        for ((topic, follower), ends) in TOPICS.into_iter().zip(&mut self.followers).zip(&ends) {
            let (mut lag, mut progressed) = (i64::MAX, Instant::now());
            while lag > 0 {
                let before = std::mem::replace(&mut lag, read_slice(app, topic, follower, ends)?);
                if signals.stop.load(Ordering::Relaxed) {
                    return Ok(());
                } else if lag < before {
                    progressed = Instant::now();
                } else if progressed.elapsed() > PATIENCE {
                    return Err(Stall::Replica.because(follower.describe_lag(lag)));
                }
            }
        }
        write(app).settle(now());
        // The first round is a long one, and what it asked for is old by its end.
        if self.finished_at.replace(Instant::now()).is_none() {
            return self.round(signals);
        }
        let was_current = app.freshness.contact() == Contact::Current;
        app.freshness.set_whole_as_of(Some(asked_at));
        if (app.freshness.set_failing(false) || !was_current) && app.freshness.contact() == Contact::Current {
            tracing::info!("ready");
        }
        Ok(())
    }

    /// Makes sure of a follower for each topic as it is now. If one has lost its place, everything starts anew.
    fn follow(&mut self, topics: &[TopicInfo], ends: &[Offsets]) -> Result<(), Fault> {
        let is_in_place = |((follower, topic), ends): ((&Follower, &TopicInfo), &Offsets)| {
            follower.topic().id == topic.id && follower.check_place().is_ok() && follower.check_ends(ends).is_ok()
        };
        let was_away = self.finished_at.is_some_and(|at| at.elapsed() > TRUSTED_FOR);
        if was_away || !self.followers.iter().zip(topics).zip(ends).all(is_in_place) {
            tracing::warn!("reading every topic again: one was re-created or cut short, or was long out of reach");
            self.app.freshness.set_whole_as_of(None);
            *write(self.app) = Mirror::new(self.rules.current().clone());
            (self.followers, self.finished_at) = (Vec::new(), None);
        }
        if self.followers.is_empty() {
            let open = |topic| Follower::open(&self.connection, topic, &Offsets::new());
            self.followers = topics.iter().map(open).collect::<Result<_, _>>()?;
            self.app.freshness.set_failing(false);
        }
        for (follower, topic) in self.followers.iter_mut().zip(topics) {
            if follower.topic().partitions < topic.partitions {
                *follower = Follower::open(&self.connection, topic, follower.position())?;
            }
        }
        Ok(())
    }
}

fn write(app: &ReviewApp) -> RwLockWriteGuard<'_, Mirror> {
    app.mirror.write().unwrap_or_else(PoisonError::into_inner)
}

/// Decodes some records, and only then locks the mirror to apply them. Returns how many offsets remain.
fn read_slice(app: &ReviewApp, topic: Topic, follower: &mut Follower, ends: &Offsets) -> Result<i64, Fault> {
    let mut read = Vec::new();
    let lag = follower.read_until(ends, SLICE, |record| {
        let place = RecordPlace { topic, partition: record.partition, offset: record.offset };
        read.extend(decode(&app.codec, topic, record)?.map(|decoded| (place, record.timestamp.unwrap_or(0), decoded)));
        Ok(())
    });
    if !read.is_empty() {
        let (mut mirror, now) = (write(app), now());
        read.into_iter().for_each(|(place, written_at, record)| mirror.apply(place, written_at, record, now));
    }
    lag
}

/// `None` for an unreadable request or proposal, which is for the matchers or the service to dead-letter.
fn decode(codec: &Codec, topic: Topic, record: &Record) -> Result<Option<MirrorRecord>, Fault> {
    Ok(match topic {
        Topic::Control => Some(MirrorRecord::Order(record.key.clone().unwrap_or_default(), record.value.clone())),
        Topic::Resolved => Some(MirrorRecord::Answer(record.key.clone(), codec.entry(record)?)),
        Topic::Ledger => decode_ledger(record)?.map(MirrorRecord::Ledger),
        Topic::Requested => codec.request(record)?.ok().map(MirrorRecord::Request),
        _ => codec.proposal(record)?.ok().map(MirrorRecord::Proposal),
    })
}
