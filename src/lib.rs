//! Answers an agent's escalation from its owner's earlier answers, never wider than a human approved.
//!
//! The library is the pure core: it has no Kafka client, disk, thread or clock. Depend on it with
//! `default-features = false` to leave out the `precedent` binary and all that it needs.
//!
//! The modules are listed in the order of the flow, and each imports only from those before it.
//!
//! | Module | Job |
//! |---|---|
//! | [`contract`] | The records, valid by construction |
//! | [`admission`] | Rules R1 to R4. A host can use this alone |
//! | [`policy`], [`signing`] | What an operator lets be decided; signed answers |
//! | [`evidence`] | The table of answers, and which of them stand |
//! | [`authority`] | The five layers that can leave a request with its human, or end a grant |
//! | [`decision`] | The one pure function, [`decision::decide`] |
//! | [`matcher`] | The built-in matchers, and what an outside one is told |
//! | [`review`] | What the human sees, and may choose |
//! | [`engine`] | The service as a state machine: deciding once, counting and undoing |

#![deny(clippy::print_stdout, clippy::print_stderr, reason = "they panic at a closed pipe; use `terminal`")]

pub mod admission;
pub mod authority;
pub mod contract;
pub mod decision;
pub mod engine;
pub mod evidence;
pub mod matcher;
pub mod policy;
pub mod review;
pub mod signing;

// The rest is the binary's, and private.

// Small parts that all the rest use.
#[cfg(feature = "service")]
mod clock;
#[cfg(feature = "service")]
mod fault;
#[cfg(feature = "service")]
mod record;
#[cfg(feature = "service")]
mod secret;
#[cfg(feature = "service")]
mod terminal;

// Bytes on topics and in files, Kafka clients, the matchers to run, settings and metrics.
#[cfg(feature = "service")]
mod codec;
#[cfg(feature = "service")]
mod config;
#[cfg(feature = "service")]
mod files;
#[cfg(feature = "service")]
mod kafka;
#[cfg(feature = "service")]
mod lineup;
#[cfg(feature = "service")]
mod telemetry;

// State that lives in Kafka.
#[cfg(feature = "service")]
mod store;

// What the commands do.
#[cfg(feature = "service")]
mod audit;
#[cfg(feature = "service")]
mod demo;
#[cfg(feature = "service")]
mod doctor;
#[cfg(feature = "service")]
mod operate;
#[cfg(feature = "service")]
mod replay;
#[cfg(feature = "service")]
mod review_app;
#[cfg(feature = "service")]
mod service;

// Parsing arguments and printing.
#[cfg(feature = "service")]
mod cli;

#[cfg(feature = "service")]
#[doc(hidden)]
pub use cli::main;

#[cfg(all(test, feature = "service"))]
#[path = "../tests/internal/mod.rs"]
mod internal;
