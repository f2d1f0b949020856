//! Follows every ledger partition for as long as it holds a live grant in format 1.

use std::time::Duration;

use precedent::authority::GrantCounts;
use precedent::engine::{InheritedGrants, Offsets};

use super::decode_ledger;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Follower, Probe};
use crate::infra::record::Record;

#[derive(Default)]
pub struct Inheritance {
    grants: InheritedGrants,
    /// With the ends that the topic had when reading began.
    reader: Option<(Follower, Offsets)>,
    is_over: bool,
}

impl Inheritance {
    pub fn counts(&self) -> &GrantCounts {
        self.grants.counts()
    }

    /// Reads on. It fails until it has first caught up; after that, being behind only means counting a revoked grant.
    pub fn catch_up(
        &mut self,
        connection: &Connection,
        probe: &Probe,
        topic: &str,
        budget: Duration,
    ) -> Result<(), Fault> {
        let Self { grants, reader, is_over: false } = self else { return Ok(()) };
        let (follower, ends) = match reader {
            Some(reader) => reader,
            None => {
                let [topic] = probe.describe([topic])?;
                let [ends] = probe.ends([&topic])?;
                reader.insert((Follower::open(connection, &topic, &Offsets::new())?, ends))
            }
        };
        let mut apply = |record: &Record| {
            // Nearly every record is in format 2, and is passed over without being parsed.
            if record.value.as_ref().is_none_or(|value| !value.starts_with(br#"{"version":"2""#)) {
                decode_ledger(record)?.iter().for_each(|decoded| grants.apply(decoded));
            }
            Ok(())
        };
        let lag = follower.read_until(ends, budget, &mut apply)?;
        follower.read_available(budget, &mut apply)?;
        if let Err(lost) = follower.check_place() {
            *self = Self::default();
            return Err(Stall::Ledger.because(lost));
        }
        if lag > 0 {
            return Err(Stall::Ledger.because(follower.describe_lag(lag)));
        }
        if self.grants.is_empty() {
            (self.reader, self.is_over) = (None, true);
        }
        Ok(())
    }
}
