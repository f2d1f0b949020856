//! What the checks find, handed on as each is made.

use std::fmt::Display;

use serde::Serialize;

pub(super) const GRANT_READ: &str =
    "Give this principal Read on the topic, and Describe on the group. docs/reference/security.md lists the ACLs.";

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Ok,
    /// It needs an operator.
    Problem,
    Skipped,
}

pub(super) struct Report<'a> {
    pub found: &'a mut dyn FnMut(Finding),
    pub cluster_options: &'a str,
}

impl Report<'_> {
    pub fn ok(&mut self, check: &'static str, message: impl Display) {
        (self.found)(Finding { check, status: Status::Ok, message: message.to_string(), fix: None });
    }

    pub fn skipped(&mut self, check: &'static str, why: &str) {
        (self.found)(Finding { check, status: Status::Skipped, message: why.to_owned(), fix: None });
    }

    pub fn problem(&mut self, check: &'static str, message: impl Display, fix: &str) {
        (self.found)(Finding { check, status: Status::Problem, message: message.to_string(), fix: Some(fix.into()) });
    }

    /// The value, or `None` once its error has been reported.
    pub fn passed<T>(&mut self, check: &'static str, result: Result<T, impl Display>, fix: &str) -> Option<T> {
        result.map_err(|error| self.problem(check, error, fix)).ok()
    }
}
