//! Checks a deployment as the service would meet it, and says how to mend what it finds.
//!
//! It writes no record and joins no group, so it is safe beside running instances.

mod cluster;
mod local;
mod state;

use std::fmt::Display;

use serde::Serialize;

use crate::infra::config::Config;
use crate::infra::fault::Fault;

/// One thing that was looked at.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The check that looked.
    pub check: &'static str,
    /// How it went.
    pub status: Status,
    /// What was seen.
    pub message: String,
    /// What to do about a problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// How a check went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// Nothing to do.
    Ok,
    /// It needs an operator.
    Problem,
    /// It was not looked at.
    Skipped,
}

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
pub fn examine(
    config: Result<Config, Fault>,
    unread_variables: &[String],
    cluster_options: &str,
    depth: Depth,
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
    let codec = codec.filter(|codec| config.wire.registry.url.is_none() || cluster::check_registry(codec, report));
    match connection {
        Some(connection) => cluster::check(&config, &connection, codec.as_ref(), depth, report),
        None => report.skipped("kafka", "its settings are not usable"),
    }
}

struct Report<'a> {
    found: &'a mut dyn FnMut(Finding),
    cluster_options: &'a str,
}

impl Report<'_> {
    fn ok(&mut self, check: &'static str, message: impl Display) {
        (self.found)(Finding { check, status: Status::Ok, message: message.to_string(), fix: None });
    }

    fn skipped(&mut self, check: &'static str, why: &str) {
        (self.found)(Finding { check, status: Status::Skipped, message: why.to_owned(), fix: None });
    }

    fn problem(&mut self, check: &'static str, message: impl Display, fix: &str) {
        (self.found)(Finding { check, status: Status::Problem, message: message.to_string(), fix: Some(fix.into()) });
    }

    /// The value, or `None` once its error has been reported.
    fn passed<T>(&mut self, check: &'static str, result: Result<T, impl Display>, fix: &str) -> Option<T> {
        result.map_err(|error| self.problem(check, error, fix)).ok()
    }
}
