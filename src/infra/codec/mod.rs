//! Records as bytes on the public topics: JSON and Avro, their framing and headers, and the schema registry.

mod avro;
mod config;
mod dead_letter;
mod envelope;
mod framing;
mod headers;
mod output;
mod records;
mod refusals;
mod registry;
mod schema;

pub use avro::Container;
pub use config::{Encoding, PublicTopics, RegistryConfig, RegistryUrl, WireConfig};
pub use dead_letter::{CLAIM_HEADER, DeadLetter, REROUTED_HEADER, dead_letter};
pub use envelope::{DUMP, is_deletion, read_record};
pub use output::Output;
pub use records::{BYTE_ORDER_MARK, Codec, Encoded};
pub use refusals::{Decoded, MAX_RECORD_BYTES, lacks_a_setting, too_large};
pub use registry::http_agent;
pub use schema::Public;
