//! Strings with the contract's limits. Lengths and white space are JavaScript's, as in SharedOS.

use std::cmp::Ordering;
use std::ops::Deref;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::Violation;

/// An identifier: 1 to 256 UTF-16 units.
pub type Id = Text<256>;
/// An action, or `*` for every action: 1 to 128 UTF-16 units.
pub type Action = Text<128>;
/// A purpose: 1 to 512 UTF-16 units.
pub type Purpose = Text<512>;

/// Trimmed text, whose length is counted in UTF-16 units.
///
/// It has 1 to `MAX` of them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "String", extend("minLength" = 1, "maxLength" = MAX)))]
pub struct Text<const MAX: usize>(CompactString);

/// One step of a resource path. It is never trimmed, and can't climb or hold a separator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "super::Id"))]
pub struct Segment(CompactString);

/// A matcher's name as its host wrote it, up to 256 UTF-16 units. A blank one is inadmissible.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "String", extend("minLength" = 0, "maxLength" = 256)))]
pub struct MatcherName(CompactString);

impl MatcherName {
    /// The name without padding: what operators switch off, so that padding can't dodge a rollback.
    pub fn handle(&self) -> &str {
        trim(&self.0)
    }
}

fn trim(text: &str) -> &str {
    if [text.as_bytes().first(), text.as_bytes().last()].iter().all(|end| end.is_some_and(u8::is_ascii_graphic)) {
        return text;
    }
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

fn at_most(text: &str, max: usize) -> Result<(), Violation> {
    // No string has more UTF-16 units than UTF-8 bytes.
    if text.len() > max && text.encode_utf16().nth(max).is_some() {
        return Err(Violation(format!("is longer than {max} characters (UTF-16 units)")));
    }
    Ok(())
}

pub(super) fn utf16_order(left: &str, right: &str) -> Ordering {
    left.encode_utf16().cmp(right.encode_utf16())
}

impl<const MAX: usize> TryFrom<CompactString> for Text<MAX> {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        let trimmed = trim(&text);
        if trimmed.is_empty() {
            return Err(Violation::new("is blank"));
        }
        at_most(trimmed, MAX)?;
        Ok(Self(if trimmed.len() == text.len() { text } else { trimmed.into() }))
    }
}

impl TryFrom<CompactString> for Segment {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        at_most(&text, 256)?;
        let fault = match text.as_str() {
            "" => "is empty",
            "." | ".." => "may not be `.` or `..`",
            text if trim(text).len() != text.len() => "may not start or end with white space",
            text if text.bytes().any(|b| b == b'/' || b == b'\\' || b.is_ascii_control()) => {
                "may not hold a slash, a backslash or a control character"
            }
            _ => return Ok(Self(text)),
        };
        Err(Violation(format!("a path segment {fault}")))
    }
}

impl TryFrom<CompactString> for MatcherName {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        at_most(&text, 256).map(|()| Self(text))
    }
}

macro_rules! string_like {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl<$($generics)*> FromStr for $type {
            type Err = Violation;

            fn from_str(text: &str) -> Result<Self, Violation> {
                CompactString::new(text).try_into()
            }
        }

        impl<$($generics)*> std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}
string_like!([const MAX: usize] Text<MAX>, [] Segment, [] MatcherName);

/// What follows a noun when there are this many: "1 grant", but "0 grants".
pub fn plural_ending(number: u64) -> &'static str {
    if number == 1 { "" } else { "s" }
}

/// Cuts a sentence short, so that quoting huge records can't make ours too large to publish.
pub fn abridged(mut sentence: String) -> String {
    const MOST_CHARS: usize = 1000;
    if sentence.chars().nth(MOST_CHARS).is_some() {
        sentence = sentence.chars().take(MOST_CHARS - 1).chain(['…']).collect();
    }
    sentence
}
