//! Checks a deployment as the service would meet it, and says how to mend what it finds.
//!
//! It writes no record and joins no group, so it is safe beside running instances.

mod cluster;
mod local;
mod report;
mod state;

use report::Report;
pub use report::{Finding, Status};

use crate::infra::config::Config;
use crate::infra::fault::Fault;

const MEND_REVIEW: &str = "Correct that setting, or run this where the review page's secrets are. docs/reference/sign-in.md has each provider's.";

/// How much of the cluster to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Everything, which takes as much memory as an instance's replica.
    Full,
    /// All but the answers and the ledger.
    Quick,
}

/// Runs every check that `config` allows, and hands each finding to `found` as it is made.
///
/// `unread_variables` look like settings and are not. They may be another tool's, so they are named and do not fail.
/// `cluster_options` end each command that a finding suggests, so that it reaches the same topics.
/// `check_review` is the review page's own checks of its settings.
pub fn examine(
    config: Result<Config, Fault>,
    unread_variables: &[String],
    cluster_options: &str,
    depth: Depth,
    check_review: impl FnOnce(&Config) -> Vec<(&'static str, anyhow::Result<String>)>,
    found: &mut dyn FnMut(Finding),
) {
    let report = &mut Report { found, cluster_options };
    let Some(config) = report.passed("config", config, local::MEND_CONFIG) else {
        return report.skipped("kafka", "the config can't be read");
    };
    let connection = report.passed("config", config.connection(), local::MEND_CONFIG);
    let codec = report.passed("config", config.codec(), local::MEND_CONFIG);
    if connection.is_some() && codec.is_some() {
        report.ok("config", format!("group {}", config.group));
    }
    for variable in unread_variables {
        report.skipped("config", &format!("the variable {variable} sets nothing; is it misspelt?"));
    }
    local::check_authority(&config.authority, report);
    local::check_state_dir(&config.state_dir, report);
    for (check, result) in check_review(&config) {
        match result {
            Ok(message) => report.ok(check, message),
            Err(error) => report.problem(check, format!("{error:#}"), MEND_REVIEW),
        }
    }
    let codec = codec.filter(|codec| config.wire.registry.url.is_none() || cluster::check_registry(codec, report));
    match connection {
        Some(connection) => cluster::check(&config, &connection, codec.as_ref(), depth, report),
        None => report.skipped("kafka", "its settings are not usable"),
    }
}
