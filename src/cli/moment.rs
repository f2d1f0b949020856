//! A time as people type it.

use precedent::contract::Timestamp;

use crate::infra::clock::now;

/// Reads an RFC 3339 timestamp, a date (its start, in UTC), or a span that counts back from now.
pub(super) fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let date = || format!("{text}T00:00:00Z").parse().ok();
    let span = || humantime::parse_duration(text).ok().map(|span| now().minus(span));
    text.parse().ok().or_else(date).or_else(span).ok_or(
        "write a time with its offset such as 2026-12-01T09:00:00Z, a date in UTC such as 2026-12-01, \
         or how long ago, such as 1d or 90min",
    )
}
