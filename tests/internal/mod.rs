//! Tests of modules that are private to the binary. `src/main.rs` includes them as unit tests.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]
#![allow(clippy::print_stderr, reason = "tests")]

#[path = "../support/mod.rs"]
mod support;

mod config;
mod decoders;
mod hook;
mod registry;
mod reload;
mod stored_records;
