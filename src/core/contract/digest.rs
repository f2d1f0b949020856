//! SHA-256 digests.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use super::Violation;

/// A SHA-256 digest, written as 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "CompactString")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "String", extend("pattern" = "^[0-9a-fA-F]{64}$")))]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first half: enough to tell records apart, and too long to collide on purpose.
    pub fn half(self) -> [u8; 16] {
        self.0.first_chunk().copied().unwrap_or_default()
    }

    /// The digest of a value's JSON.
    pub fn of_json(value: &impl Serialize) -> Self {
        let mut json = Vec::with_capacity(512);
        #[expect(clippy::expect_used, reason = "callers pass plain data, and a Vec takes every write")]
        serde_json::to_writer(&mut json, value).expect("plain data as JSON");
        Self::of(&json)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl FromStr for Digest {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        const_hex::decode_to_array(text).map(Self).map_err(|_| Violation::new("must be 64 hex digits"))
    }
}

impl TryFrom<CompactString> for Digest {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        text.parse()
    }
}
