//! What every process needs around the core: bytes, files, Kafka clients, settings and metrics. It knows no app.

pub mod caller;
pub mod client_settings;
pub mod clock;
pub mod codec;
pub mod config;
pub mod fault;
pub mod files;
pub mod kafka;
pub mod loopback;
pub mod matchers;
pub mod process_group;
pub mod record;
pub mod sample_call;
pub mod secret;
pub mod store;
pub mod telemetry;
pub mod terminal;
pub mod view;
pub mod worker;
