//! Tells a partition that has stopped from one that is quiet or slow.
//!
//! It counts checks, which are a second or more apart, and not time. So neither an outage nor a long turn is taken
//! for the consumer's fault.

use std::collections::BTreeMap;

use crate::infra::fault::{Fault, Stall};

const STALLED_AFTER_CHECKS: u32 = 5;
/// Later than the stall is shown, since it costs the group a rebalance.
const REJOIN_AFTER_CHECKS: u32 = 10;
/// The wait doubles up to this, so that a link that is merely slow gets its records through.
const LONGEST_WAIT_CHECKS: u32 = 320;

/// Where a partition's reader is, against the broker's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// It has had neither a record nor word that there are none.
    NotBegun,
    /// At this offset, with records to be read.
    Behind(i64),
    /// At this offset, where a writer has a transaction open.
    AtOpenTransaction(i64),
    AtEnd,
}

pub(super) struct Progress {
    /// Each partition's place, and how many further checks have found it there.
    places: BTreeMap<i32, (Place, u32)>,
    failed_checks: u32,
    rejoin_after: u32,
    stall: Option<Fault>,
}

impl Default for Progress {
    fn default() -> Self {
        Self { places: BTreeMap::new(), failed_checks: 0, rejoin_after: REJOIN_AFTER_CHECKS, stall: None }
    }
}

impl Progress {
    /// Notes one check. It counts against a partition only if the consumer `had_room` for more records.
    pub fn note(&mut self, topic: &str, places: BTreeMap<i32, Place>, had_room: bool) {
        let count = |(partition, place)| match self.places.get(&partition) {
            Some(&(before, checks)) if before == place && place != Place::AtEnd => {
                (partition, (place, checks.saturating_add(had_room.into())))
            }
            _ => (partition, (place, 0)),
        };
        self.places = places.into_iter().map(count).collect();
        self.failed_checks = 0;

        // A stall lasts through a rejoin, until every partition is seen to move. Otherwise readiness would flap.
        if self.places.values().all(|&(place, checks)| place != Place::NotBegun && checks == 0) {
            self.stall = None;
        }
        if self.places.values().all(|&(place, _)| place == Place::AtEnd) {
            self.rejoin_after = REJOIN_AFTER_CHECKS;
        }
        let mut stopped = self.places.iter().filter(|(_, (_, checks))| *checks >= STALLED_AFTER_CHECKS);
        if let Some((partition, what)) = stopped.find_map(|(it, (place, _))| Some((it, describe(*place)?))) {
            self.stall = Some(Stall::Partition.because(format!("{topic} partition {partition} {what}")));
        }
    }

    /// Notes that the brokers could not be asked.
    pub fn note_failure(&mut self, fault: Fault) {
        self.failed_checks = self.failed_checks.saturating_add(1);
        if self.failed_checks >= STALLED_AFTER_CHECKS {
            self.stall = Some(fault);
        }
    }

    pub fn forget(&mut self, partitions: &[i32]) {
        self.places.retain(|partition, _| !partitions.contains(partition));
    }

    /// Whether it is time to try a new consumer. That would not get past an open transaction.
    pub fn needs_rejoin(&self) -> bool {
        let is_stuck = |&(place, checks): &(Place, u32)| {
            matches!(place, Place::NotBegun | Place::Behind(_)) && checks >= self.rejoin_after
        };
        self.places.values().any(is_stuck)
    }

    pub fn note_rejoin(&mut self) {
        self.rejoin_after = LONGEST_WAIT_CHECKS.min(self.rejoin_after * 2);
    }

    pub fn check(&self) -> Result<(), Fault> {
        self.stall.clone().map_or(Ok(()), Err)
    }
}

fn describe(place: Place) -> Option<String> {
    match place {
        Place::NotBegun => Some("is assigned, but reading has not begun".into()),
        Place::Behind(offset) => Some(format!("has records waiting, but reading has stopped at offset {offset}")),
        Place::AtOpenTransaction(offset) => Some(format!("waits at offset {offset} for a writer's open transaction")),
        Place::AtEnd => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first check finds the partition at `place`, and `checks` more find it still there.
    fn stay(progress: &mut Progress, place: Place, checks: u32, had_room: bool) {
        for _ in 0..=checks {
            progress.note("topic", [(0, place)].into(), had_room);
        }
    }

    #[test]
    fn a_stopped_partition_stalls_and_then_rejoins_less_and_less_often() {
        let mut progress = Progress::default();
        stay(&mut progress, Place::Behind(1), STALLED_AFTER_CHECKS, true);
        assert!(progress.check().is_err() && !progress.needs_rejoin());
        stay(&mut progress, Place::Behind(2), REJOIN_AFTER_CHECKS, true);
        assert!(progress.needs_rejoin());
        progress.note_rejoin();
        assert!(progress.check().is_err() && !progress.needs_rejoin());
        stay(&mut progress, Place::Behind(3), 0, true);
        assert_eq!(progress.check(), Ok(()));
    }

    #[test]
    fn a_quiet_partition_or_a_full_inbox_is_no_stall() {
        for (place, had_room) in [(Place::AtEnd, true), (Place::Behind(1), false)] {
            let mut progress = Progress::default();
            stay(&mut progress, place, LONGEST_WAIT_CHECKS, had_room);
            assert!(progress.check().is_ok() && !progress.needs_rejoin());
        }
    }

    #[test]
    fn an_open_transaction_stalls_without_a_rejoin() {
        let mut progress = Progress::default();
        stay(&mut progress, Place::AtOpenTransaction(1), LONGEST_WAIT_CHECKS, true);
        assert!(progress.check().is_err() && !progress.needs_rejoin());
    }
}
