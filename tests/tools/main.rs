//! Tests of the mapping from tool calls to questions. They need only the library, bash and Python.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]

mod bash;
mod clients;
mod fuzz;
mod mapped;
mod places;
mod properties;
mod recorded;
mod shell;
mod support;
mod traps;
