//! Bytes on topics and in files.

mod codec;
mod config;
mod dead_letter;
mod export;
mod files;
mod record;
mod secret;

pub use codec::{Codec, Encoded, Output};
pub use config::{Encoding, PublicTopics, RegistryConfig, RegistryUrl, WireConfig};
pub use dead_letter::{REROUTED_HEADER, dead_letter};
pub use export::{Place, Saved, read_answers};
pub use files::{FileError, InvalidLine, Line, RecordFile};
pub use record::{Header, Record};
pub use secret::Secret;

use serde::Serialize;

/// The largest record that is read, from a topic or a file.
pub const MAX_RECORD_BYTES: usize = 4 << 20;

/// One of our own records as compact JSON.
pub fn to_json(record: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(1024);
    #[expect(clippy::expect_used, reason = "our records have string keys only, and a Vec takes every write")]
    serde_json::to_writer(&mut json, record).expect("a record as JSON");
    json
}

/// Text from a record made safe for a terminal: control characters are shown as escapes.
pub fn printable(text: &str) -> String {
    let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders_text(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}
