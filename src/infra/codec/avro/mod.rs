//! Avro, read by way of each record's JSON twin.
//!
//! A record is decoded with its writer's schema alone and never resolved against ours, because resolution
//! drops what it does not know, and a dropped constraint widens a grant. The twin then meets the same
//! strict reader as any JSON, so the two encodings can't disagree.

mod container;
mod encoder;
mod fingerprints;
mod shape;
mod twin;
mod write;
mod writer_schema;

pub use container::Container;
pub(super) use fingerprints::{Fingerprints, fingerprint_of};
pub(super) use write::write;
pub(super) use writer_schema::WriterSchema;
