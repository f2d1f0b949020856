//! The `[authority]` section, and the [`Rules`] that come from it.

mod renames;
mod watched;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use precedent::authority::Rules;
use precedent::policy::Policy;
use precedent::signing::Keys;
use serde::{Deserialize, Serialize};
use watched::{Watched, load};

use crate::infra::fault::Fault;

/// Why answers can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// Only the escalation service may write the resolved topic.
    TopicAcl,
    /// Each answer is signed by whoever gave it.
    Signatures,
}

/// What is believed, and what may be decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuthorityConfig {
    /// `run` does not start without it.
    pub trust: Option<Trust>,
    /// The reviewers' public keys, for [`Trust::Signatures`].
    pub keys: Option<PathBuf>,
    pub policy: Option<PathBuf>,
    /// The staleness window.
    #[serde(with = "humantime_serde")]
    pub max_request_age: Duration,
    /// A grant ends no later than this after its issue.
    #[serde(with = "humantime_serde")]
    pub max_grant_lifetime: Duration,
    /// How many live grants one requester may have from one owner.
    pub max_live_grants: NonZeroUsize,
}

impl Default for AuthorityConfig {
    fn default() -> Self {
        let Rules { max_request_age, max_grant_lifetime, max_live_grants, .. } = Rules::default();
        let max_live_grants = NonZeroUsize::new(max_live_grants).unwrap_or(NonZeroUsize::MIN);
        Self { trust: None, keys: None, policy: None, max_request_age, max_grant_lifetime, max_live_grants }
    }
}

impl AuthorityConfig {
    /// Reads everything that the section names, once.
    pub fn rules(&self) -> Result<Rules, Fault> {
        let limits = self.limits()?;
        let policy = self.policy.as_deref().map(|path| load(path, parse_policy)).transpose().map_err(Fault::Stop)?;
        let keys = self.keys.as_deref().map(|path| load(path, parse_keys)).transpose().map_err(Fault::Stop)?;
        Ok(Rules { policy, keys, ..limits })
    }

    /// The rules without their files.
    fn limits(&self) -> Result<Rules, Fault> {
        let mistake = match (self.trust == Some(Trust::Signatures), self.keys.is_some()) {
            (true, false) => "--trust signatures needs the reviewers' keys: pass --keys FILE",
            (false, true) => "--keys is given, but only --trust signatures checks them",
            _ if self.max_grant_lifetime < Duration::from_secs(1) => "--max-grant-lifetime must be a second or more",
            _ => {
                let Self { max_request_age, max_grant_lifetime, max_live_grants, .. } = *self;
                let max_live_grants = max_live_grants.get();
                return Ok(Rules { max_request_age, max_grant_lifetime, max_live_grants, ..Rules::default() });
            }
        };
        Err(Fault::Stop(mistake.into()))
    }
}

/// The rules of a running service, which follow their files.
pub struct RulesSource {
    rules: Rules,
    policy: Option<Watched<Arc<Policy>>>,
    keys: Option<Watched<Arc<Keys>>>,
}

impl RulesSource {
    /// Reads everything that the section names, and starts to watch it.
    pub fn watch(config: &AuthorityConfig) -> Result<Self, Fault> {
        let rules = config.limits()?;
        let policy = config.policy.as_deref().map(|path| Watched::open(path, parse_policy)).transpose();
        let keys = config.keys.as_deref().map(|path| Watched::open(path, parse_keys)).transpose();
        let mut source = Self { rules, policy: policy.map_err(Fault::Stop)?, keys: keys.map_err(Fault::Stop)? };
        source.follow_files();
        Ok(source)
    }

    pub fn current(&self) -> &Rules {
        &self.rules
    }

    /// Reads the files again. `is_signalled` says that they are whole. Returns whether the rules may have changed.
    pub fn reload(&mut self, is_signalled: bool) -> bool {
        let changed = self.policy.as_mut().is_some_and(|file| file.poll(is_signalled))
            | self.keys.as_mut().is_some_and(|file| file.poll(is_signalled));
        if changed {
            self.follow_files();
        }
        changed
    }

    /// Whether a file has changed and is not in force: it is bad, or may be half written.
    pub fn is_outdated(&self) -> bool {
        self.policy.as_ref().is_some_and(Watched::is_outdated) || self.keys.as_ref().is_some_and(Watched::is_outdated)
    }

    fn follow_files(&mut self) {
        let (policy, keys) = (self.policy.as_ref(), self.keys.as_ref());
        let in_force = Rules {
            policy: policy.map(|file| Arc::clone(&file.in_force)),
            keys: keys.map(|file| Arc::clone(&file.in_force)),
            draft: None,
            ..self.rules.clone()
        };
        let (policy, keys) = (policy.and_then(|file| file.draft.clone()), keys.and_then(|file| file.draft.clone()));
        let draft = (policy.is_some() || keys.is_some()).then(|| {
            let (policy, keys) = (policy.or(in_force.policy.clone()), keys.or(in_force.keys.clone()));
            Arc::new(Rules { policy, keys, ..in_force.clone() })
        });
        self.rules = Rules { draft, ..in_force };
    }
}

fn parse_policy(text: &str) -> Result<Arc<Policy>, String> {
    Policy::parse(text).map(Arc::new).map_err(|error| error.to_string())
}

fn parse_keys(text: &str) -> Result<Arc<Keys>, String> {
    Keys::parse(text).map(Arc::new).map_err(|invalid| format!(" {invalid}"))
}
