//! Why a record is refused before it is parsed: it is too large, or a setting that it needs is missing.

use precedent::contract::Invalid;

/// A record's content, or what is wrong with the record itself. Trying again would not change it.
pub type Decoded<T> = Result<T, Invalid>;

/// The largest record that is read, from a topic or a file.
pub const MAX_RECORD_BYTES: usize = 4 << 20;

pub fn too_large() -> Invalid {
    Invalid::whole(&format!("the record is over {MAX_RECORD_BYTES} bytes"))
}

pub(super) fn within_limit(record: &[u8]) -> Result<(), Invalid> {
    if record.len() > MAX_RECORD_BYTES { Err(too_large()) } else { Ok(()) }
}

pub(super) const NO_REGISTRY: &str = "no --registry-url is given";
pub(super) const NO_WRITER_SCHEMA: &str = "add the writer's to writer_schemas in [wire]";

/// Whether a record that is unreadable for this cause may be read by a process with other settings.
pub fn lacks_a_setting(cause: &str) -> bool {
    cause.ends_with(NO_REGISTRY) || cause.ends_with(NO_WRITER_SCHEMA)
}
