//! This machine's clock. Everything that judges takes the time as an argument instead.

use std::time::SystemTime;

use precedent::contract::Timestamp;

#[expect(clippy::disallowed_methods, reason = "the one place that reads the clock")]
pub fn now() -> Timestamp {
    Timestamp::from_millis(0).plus(SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}
