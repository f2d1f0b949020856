//! The arguments of every command that judges.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::infra::config::AuthorityConfig;
use crate::infra::config::Trust;

#[derive(clap::Args)]
#[command(next_help_heading = "Authority")]
pub(super) struct RulesArgs {
    /// Why answers can be believed
    #[arg(long, env = "PRECEDENT_TRUST", value_name = "WHY")]
    trust: Option<Trust>,

    /// The reviewers' public keys, as a JWKS file, for --trust signatures
    #[arg(long, env = "PRECEDENT_KEYS", value_name = "FILE")]
    keys: Option<PathBuf>,

    /// A TOML file of what may be decided without a human
    #[arg(long, env = "PRECEDENT_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,

    /// How old a request may be and still be decided, such as 12h or 30d [default: 7d]
    #[arg(long, env = "PRECEDENT_MAX_REQUEST_AGE", value_name = "AGE", value_parser = humantime::parse_duration)]
    max_request_age: Option<Duration>,

    /// The longest that a grant lasts, such as 1h or 7d [default: 24h]
    #[arg(long, env = "PRECEDENT_MAX_GRANT_LIFETIME", value_name = "SPAN", value_parser = humantime::parse_duration)]
    max_grant_lifetime: Option<Duration>,

    /// How many live grants one requester may have from one owner [default: 200]
    #[arg(long, env = "PRECEDENT_MAX_LIVE_GRANTS", value_name = "N")]
    max_live_grants: Option<NonZeroUsize>,
}

impl RulesArgs {
    /// `config` with these arguments laid over it.
    pub fn over(self, config: AuthorityConfig) -> AuthorityConfig {
        AuthorityConfig {
            trust: self.trust.or(config.trust),
            keys: self.keys.or(config.keys),
            policy: self.policy.or(config.policy),
            max_request_age: self.max_request_age.unwrap_or(config.max_request_age),
            max_grant_lifetime: self.max_grant_lifetime.unwrap_or(config.max_grant_lifetime),
            max_live_grants: self.max_live_grants.unwrap_or(config.max_live_grants),
        }
    }
}

/// The policy file that an argument names, where the word `none` names no policy.
pub(super) fn policy_file(argument: &Path) -> Option<PathBuf> {
    (argument.as_os_str() != "none").then(|| argument.to_owned())
}
