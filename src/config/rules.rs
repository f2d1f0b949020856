//! The `[authority]` section, and the [`Rules`] that come from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::authority::{Policy, Rules};
use crate::fault::Fault;

/// Why answers can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// Only the escalation service may write the resolved topic.
    TopicAcl,
}

/// What is believed, and what may be decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuthorityConfig {
    /// `run` does not start without it.
    pub trust: Option<Trust>,
    /// The policy file.
    pub policy: Option<PathBuf>,
    /// The staleness window.
    #[serde(with = "humantime_serde")]
    pub max_request_age: Duration,
}

impl Default for AuthorityConfig {
    fn default() -> Self {
        Self { trust: None, policy: None, max_request_age: Rules::default().max_request_age }
    }
}

/// The rules in force.
pub struct RulesSource {
    rules: Rules,
}

impl RulesSource {
    /// Reads everything that the section names.
    pub fn load(config: &AuthorityConfig) -> Result<Self, Fault> {
        let policy = config.policy.as_deref().map(read_policy).transpose()?.map(Arc::new);
        Ok(Self { rules: Rules { max_request_age: config.max_request_age, policy, ..Rules::default() } })
    }

    /// The rules.
    pub fn current(&self) -> &Rules {
        &self.rules
    }
}

fn read_policy(path: &Path) -> Result<Policy, Fault> {
    let name = path.display();
    let text = std::fs::read_to_string(path).map_err(|error| Fault::Stop(format!("can't read {name}: {error}")))?;
    Policy::parse(&text).map_err(|error| Fault::Stop(format!("{name}:{error}")))
}
