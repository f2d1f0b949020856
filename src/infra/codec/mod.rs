//! Records as bytes on the public topics: JSON and Avro, their framing and headers, and the schema registry.

mod avro;
mod config;
mod dead_letter;
mod envelope;
mod framing;
mod headers;
mod records;
mod registry;
mod schema;

pub use avro::Container;
pub use config::{Encoding, PublicTopics, RegistryConfig, RegistryUrl, WireConfig};
pub use dead_letter::{CLAIM_HEADER, DeadLetter, REROUTED_HEADER, dead_letter};
pub use envelope::{DUMP, is_deletion, read_record};
use precedent::contract::Invalid;
pub use records::{Codec, Output};
pub use registry::http_agent;
pub use schema::Public;

/// The largest record that is read, from a topic or a file.
pub const MAX_RECORD_BYTES: usize = 4 << 20;

/// What some editors put before UTF-8 text.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The refusal of a record over [`MAX_RECORD_BYTES`].
pub fn too_large() -> Invalid {
    Invalid::whole(&format!("the record is over {MAX_RECORD_BYTES} bytes"))
}

fn within_limit(record: &[u8]) -> Result<(), Invalid> {
    if record.len() > MAX_RECORD_BYTES { Err(too_large()) } else { Ok(()) }
}

const NO_REGISTRY: &str = "no --registry-url is given";
const NO_WRITER_SCHEMA: &str = "add the writer's to writer_schemas in [wire]";

/// Whether a record that is unreadable for this cause may be read by a process with other settings.
pub fn lacks_a_setting(cause: &str) -> bool {
    cause.ends_with(NO_REGISTRY) || cause.ends_with(NO_WRITER_SCHEMA)
}
