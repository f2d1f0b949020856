//! Bytes on topics and in files.

mod avro;
mod codec;
mod config;
mod dead_letter;
mod export;
mod files;
mod framing;
mod headers;
mod http;
mod record;
mod registry;
mod schema;
mod secret;
mod text;

pub use codec::{Codec, Encoded, Output};
pub use config::{Encoding, PublicTopics, RegistryConfig, RegistryUrl, WireConfig};
pub use dead_letter::{DeadLetter, REROUTED_HEADER, dead_letter};
pub use export::{Place, Saved, read_answers};
pub use files::{FileError, InvalidLine, Line, RecordFile};
pub use record::{Header, Record};
pub use registry::Registered;
pub use schema::Public;
pub use secret::Secret;

use serde::Serialize;

use crate::contract::Invalid;

/// The largest record that is read, from a topic or a file.
pub const MAX_RECORD_BYTES: usize = 4 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

fn too_large() -> Invalid {
    Invalid::whole(&format!("the record is over {MAX_RECORD_BYTES} bytes"))
}

fn within_limit(record: &[u8]) -> Result<(), Invalid> {
    if record.len() > MAX_RECORD_BYTES { Err(too_large()) } else { Ok(()) }
}

/// One of our own records as compact JSON: serde_json's bytes, sooner. It can't write serde_json's `RawValue`.
pub fn to_json(record: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(2048);
    #[expect(clippy::expect_used, reason = "our records have string keys only, and a Vec takes every write")]
    sonic_rs::to_writer(&mut json, record).expect("a record as JSON");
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
