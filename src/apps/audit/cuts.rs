//! Where retention has cut a log.

use std::fmt;

use precedent::authority::CLOCK_SKEW;
use precedent::contract::Timestamp;
use serde::Serialize;

use super::found::Log;

/// A partition whose first records are gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cut {
    pub log: Log,
    pub partition: i32,
    /// The first offset that is left.
    pub starts_at: i64,
    /// The time of the first record that is left or, if there is none, of the reading.
    pub whole_from: Timestamp,
}

impl Cut {
    /// Whether a record from `at` may have been before the cut. `None` is any time.
    pub fn may_hide(&self, at: Option<Timestamp>) -> bool {
        at.is_none_or(|at| at <= self.whole_from.plus(CLOCK_SKEW))
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { log, partition, starts_at, whole_from } = self;
        write!(
            f,
            "Retention has cut {log} partition {partition} at offset {starts_at}: it is whole only from {whole_from}."
        )
    }
}
