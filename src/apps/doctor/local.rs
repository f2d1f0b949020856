//! The checks that need only this machine.

use std::path::Path;

use super::Report;
use crate::infra::config::{AuthorityConfig, Trust};

pub(super) const MEND_CONFIG: &str = "Correct that setting. docs/reference/configuration.md lists them all.";

pub(super) fn check_authority(config: &AuthorityConfig, report: &mut Report) {
    match config.trust {
        Some(Trust::TopicAcl) => report.ok("trust", "topic-acl; who may write the answers is not checked here"),
        Some(Trust::Signatures) => report.ok("trust", "signatures"),
        None => report.problem(
            "trust",
            "nothing says why answers can be believed, so the service will not start",
            "Pass --trust topic-acl if only your escalation service may write them, or --trust signatures.",
        ),
    }
    let fix = "Correct the file or its path. docs/reference/policy.md describes policies, and \
               docs/reference/signing.md keys.";
    let Some(rules) = report.passed("policy", config.rules(), fix) else { return };
    match &rules.policy {
        Some(policy) => report.ok("policy", format!("digest {}", policy.digest())),
        None => report.ok("policy", "none, so only the built-in holds apply"),
    }
}

pub(super) fn check_state_dir(folder: &Path, report: &mut Report) {
    // The service creates the folder, so what counts is the nearest one that exists.
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    let written = tempfile::tempfile_in(nearest).map_err(|error| format!("can't write {}: {error}", folder.display()));
    if report.passed("state", written, "Pass --state-dir with a folder that this user may write.").is_some() {
        report.ok("state", format!("{} can be written", folder.display()));
    }
}
