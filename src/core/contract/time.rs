//! Instants, kept to the millisecond.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use compact_str::CompactString;
use jiff::civil::{self, DateTime};
use jiff::fmt::StdIoWrite;
use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize, Serializer};

use super::Violation;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

type Printed = [u8; 24];

thread_local! {
    /// The records of one decision repeat a few instants many times.
    static LATELY_PRINTED: [Cell<Option<(Timestamp, Printed)>>; 16] = const { [const { Cell::new(None) }; 16] };
}

/// An instant in the years 0 to 9999, read from RFC 3339 text and written in UTC.
///
/// ```
/// use precedent::contract::Timestamp;
///
/// let at: Timestamp = "2026-10-03T17:45:00.1239+05:45".parse()?;
/// assert_eq!(at.to_string(), "2026-10-03T12:00:00.123Z");
/// assert!("2026-10-03T12:00:00".parse::<Timestamp>().is_err());
/// # Ok::<(), precedent::contract::Violation>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "CompactString")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "String", extend("format" = "date-time")))]
pub struct Timestamp(i64);

impl Timestamp {
    /// The least by which two timestamps can differ.
    pub const TICK: Duration = Duration::from_millis(1);

    /// The start of the year 0.
    pub const MIN: Self = Self(-62_167_219_200_000);
    /// The end of the year 9999.
    pub const MAX: Self = Self(253_402_300_799_999);

    /// The instant that many milliseconds after 1970, or the nearest one in range.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Milliseconds since 1970.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// This instant moved later, stopping at [`Self::MAX`].
    pub fn plus(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(whole_millis(span)))
    }

    /// This instant moved earlier, stopping at [`Self::MIN`].
    pub fn minus(self, span: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(whole_millis(span)))
    }

    /// RFC 3339 in UTC. It is 24 bytes, and so needs no allocation.
    pub(super) fn text(self) -> CompactString {
        let text = LATELY_PRINTED.with(|places| {
            let place = places.get(self.0 as usize % places.len())?;
            if place.get().is_none_or(|(at, _)| at != self) {
                place.set(Some((self, self.printed())));
            }
            place.get()
        });
        text.and_then(|(_, text)| CompactString::from_utf8(text).ok()).unwrap_or_default()
    }

    fn printed(self) -> Printed {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
        // `jiff::Timestamp` ends a day early, so it is given the same wall time in the zone that is furthest ahead.
        let behind = jiff::Timestamp::from_millisecond(self.0 - i64::from(Offset::MAX.seconds()) * 1000);
        let mut text = *b"0000-00-00T00:00:00.000Z";
        // Every instant is in range, and fills the space before the Z.
        _ = PRINTER.print_datetime(&Offset::MAX.to_datetime(behind.unwrap_or_default()), StdIoWrite(&mut text[..]));
        text
    }

    /// `None` if the text is well formed but its offset is a day or more, which names no instant.
    pub(super) fn parse_lenient(text: &str) -> Result<Option<Self>, Violation> {
        // `jiff::Timestamp` ends a day early, and hosts write 9999-12-31 for "never expires".
        let pieces =
            Pieces::parse(text).map_err(|error| Violation(format!("is not an RFC 3339 timestamp: {error}")))?;
        let (Some(time), Some(offset)) = (pieces.time(), pieces.to_numeric_offset()) else {
            return Err(Violation::new("needs a time and a UTC offset, as in 2026-10-03T12:00:00Z"));
        };
        let local = pieces.date().to_datetime(time).duration_since(EPOCH);
        let millis = local.as_secs() * 1000 + i64::from(local.subsec_nanos().div_euclid(1_000_000));
        let offset = i64::from(offset.seconds());
        Ok((offset.abs() < 24 * 3600).then(|| Self::from_millis(millis - offset * 1000)))
    }
}

fn whole_millis(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

impl FromStr for Timestamp {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        Self::parse_lenient(text)?.ok_or_else(|| Violation::new("has a UTC offset of a day or more"))
    }
}

impl TryFrom<CompactString> for Timestamp {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        text.parse()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instants_that_take_turns_are_each_printed_as_themselves() {
        for millis in [0, 16, 0, 0, 32, 16] {
            assert_eq!(Timestamp::from_millis(millis).to_string(), format!("1970-01-01T00:00:00.{millis:03}Z"));
        }
    }

    #[test]
    fn keeps_the_millisecond_at_both_ends_of_the_range_and_before_1970() {
        for (text, kept) in [
            ("9999-12-31T23:59:59.9999Z", "9999-12-31T23:59:59.999Z"),
            ("0000-01-01T00:00Z", "0000-01-01T00:00:00.000Z"),
            ("1969-12-31T23:59:59.9995Z", "1969-12-31T23:59:59.999Z"),
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), kept);
        }
    }
}
