//! Tests that need no real broker.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "tests")]

#[path = "../support/mod.rs"]
mod support;

mod audit_access;
mod audit_trail;
mod audit_uses;
mod audit_verify;
mod chart;
mod check;
mod commands;
mod config;
mod conformance;
mod demo;
mod depth;
mod envelopes;
mod evidence;
mod files;
mod generate;
mod holds;
mod hook;
mod hook_check;
mod invisible;
mod large_settings;
mod layout;
mod library;
mod manual;
mod matchers;
mod mcp;
mod outside_matchers;
mod pages;
mod policy;
mod policy_diff;
mod prepare;
mod properties;
mod recheck;
mod refused_matcher;
mod replay;
mod replay_calls;
mod replay_output;
mod review;
mod schemas;
mod secrets;
mod signatures;
mod stored_files;
