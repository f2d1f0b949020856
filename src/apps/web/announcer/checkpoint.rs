//! What has been announced, in few enough bytes for Kafka to keep with a consumer group's offset.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use precedent::authority::CLOCK_SKEW;
use precedent::contract::{Digest, Timestamp};
use serde::{Deserialize, Serialize};

use super::announcement::{Event, RowId};

const VERSION: u32 = 1;
/// Brokers take 4,096 bytes by default. What does not fit would be repeated, and not lost.
const MOST_LISTED: usize = 350;
/// So that an idle leader saves only this often.
const STEP_MILLIS: i64 = 60_000;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    version: u32,
    /// The digest of [`super::Routes`]. Under other routes, a row may be due that nobody was to be told of.
    routes: Digest,
    /// Every event before this is done with.
    since: Timestamp,
    /// So are the events with these fingerprints, and the earlier ones of their rows.
    done: BTreeSet<u32>,
    /// A row that opened by then may have been announced all the same, just before a crash.
    begun_until: Timestamp,
}

impl Checkpoint {
    /// `done` has the last finished event of each row.
    pub fn new(
        routes: Digest,
        oldest_untold: Option<Timestamp>,
        done: impl Iterator<Item = (RowId, Event, Timestamp)>,
        begun_until: Timestamp,
        now: Timestamp,
    ) -> Self {
        // A record that is yet to come may be dated that much earlier.
        let settled = now.minus(CLOCK_SKEW).millis();
        let settled = Timestamp::from_millis(settled - settled.rem_euclid(STEP_MILLIS));
        let since = oldest_untold.map_or(settled, |oldest| oldest.min(settled));
        let mut recent = Vec::from_iter(done.filter(|&(.., at)| at >= since));
        recent.sort_by_key(|&(.., at)| Reverse(at));
        let done = recent.into_iter().take(MOST_LISTED).map(|(row, event, _)| fingerprint(row, event)).collect();
        Self { version: VERSION, routes, since, done, begun_until }
    }

    /// With none that can be read, or one for other routes, nothing has been announced.
    pub fn parse(json: &str, routes: Digest) -> Self {
        let read = serde_json::from_str(json).ok().filter(|it: &Self| it.version == VERSION);
        if read.is_none() && !json.is_empty() {
            tracing::warn!("can't read what has been announced, so all that waits is announced again");
        }
        read.filter(|it| it.routes == routes).unwrap_or(Self {
            version: VERSION,
            routes,
            since: Timestamp::MIN,
            done: BTreeSet::new(),
            begun_until: Timestamp::MIN,
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn covers(&self, row: RowId, event: Event, at: Timestamp) -> bool {
        at < self.since || self.done.contains(&fingerprint(row, event))
    }

    pub fn may_have_announced(&self, opened_at: Timestamp) -> bool {
        opened_at <= self.begun_until
    }
}

fn fingerprint(row: RowId, event: Event) -> u32 {
    let [a, b, c, d, ..] = Digest::of(row.name(event).as_bytes()).half();
    u32::from_be_bytes([a, b, c, d])
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use precedent::contract::EscalationId;

    use super::*;

    const ROUTES: Digest = Digest([0; 32]);

    fn noon() -> Timestamp {
        "2026-10-03T12:00:00Z".parse().unwrap()
    }

    fn row(number: usize) -> RowId {
        RowId { escalation: EscalationId::of("shop", &number.to_string(), noon()), reopened_at: None }
    }

    #[test]
    fn it_fits_beside_an_offset_and_never_covers_what_is_untold() {
        let untold_at = noon().minus(Duration::from_secs(3600));
        let done = (1..5000).map(|number| (row(number), Event::Waiting, noon()));
        let json = Checkpoint::new(ROUTES, Some(untold_at), done, noon(), noon()).to_json();
        let read = Checkpoint::parse(&json, ROUTES);
        assert!(json.len() <= 4096, "{}", json.len());
        assert!(read.covers(row(1), Event::Waiting, noon()) && !read.covers(row(1), Event::Reminder, noon()));
        assert!(!read.covers(row(0), Event::Waiting, untold_at));
        assert!(read.covers(row(0), Event::Waiting, untold_at.minus(Timestamp::TICK)));
        assert!(!Checkpoint::parse(&json, Digest([1; 32])).covers(row(0), Event::Waiting, untold_at.minus(CLOCK_SKEW)));
    }

    #[test]
    fn a_stored_one_is_read_whole() {
        let read = Checkpoint::parse(include_str!("../../../../tests/data/formats/4/announced.json"), ROUTES);
        let row = RowId { escalation: EscalationId::MIN, reopened_at: None };
        assert_eq!(read, Checkpoint::new(ROUTES, None, [(row, Event::Waiting, noon())].into_iter(), noon(), noon()));
    }
}
