//! Tests of the binary on real Apache Kafka. `scripts/test` starts the broker.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod audit;
mod audit_trail;
mod audit_uses;
mod authority;
mod calls;
mod clock;
mod clusters;
mod counts;
mod depth;
mod doctor;
mod encodings;
mod envelopes;
mod gate;
mod human_grants;
mod lasting;
mod main_job;
mod manual;
mod matching;
mod no_inotify;
mod once;
mod operating;
mod owed_grants;
mod real_clients;
mod replay;
mod replica;
mod review;
mod secured;
mod slow;
mod stopped_reader;
mod suspension;
mod tokens;
mod topic_ids;
mod undo;
mod unreadable;
mod upgrade;
mod wire;
