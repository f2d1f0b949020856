//! The `[authority]` section, and the [`Rules`] that come from it.

mod watched;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watched::{Change, Judged, Watched};

use crate::authority::Rules;
use crate::fault::Fault;
use crate::policy::Policy;
use crate::signing::Keys;

/// As a policy's last line, this shows that all of it has been written.
const LAST_LINE: &str = "# end";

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
    /// The policy file.
    pub policy: Option<PathBuf>,
    /// The staleness window.
    #[serde(with = "humantime_serde")]
    pub max_request_age: Duration,
}

impl Default for AuthorityConfig {
    fn default() -> Self {
        Self { trust: None, keys: None, policy: None, max_request_age: Rules::default().max_request_age }
    }
}

/// The rules in force, and the files that they come from.
pub struct RulesSource {
    rules: Rules,
    policy: Option<Watched>,
    keys: Option<Watched>,
}

impl RulesSource {
    /// Reads everything that the section names.
    pub fn load(config: &AuthorityConfig) -> Result<Self, Fault> {
        match (config.trust == Some(Trust::Signatures), config.keys.is_some()) {
            (true, false) => {
                return Err(Fault::Stop("--trust signatures needs the reviewers' keys: pass --keys FILE".into()));
            }
            (false, true) => {
                return Err(Fault::Stop("--keys is given, but only --trust signatures checks them".into()));
            }
            _ => {}
        }
        let policy = config.policy.as_deref().map(|path| Watched::open(path, parse_policy));
        let (policy_file, policy) = policy.transpose().map_err(Fault::Stop)?.unzip();
        let keys = config.keys.as_deref().map(|path| Watched::open(path, parse_keys));
        let (keys_file, keys) = keys.transpose().map_err(Fault::Stop)?.unzip();
        let rules = Rules { max_request_age: config.max_request_age, policy, keys, ..Rules::default() };
        Ok(Self { rules, policy: policy_file, keys: keys_file })
    }

    /// Sets [`Rules::disclose`].
    #[must_use]
    pub fn disclosing(mut self, disclose: bool) -> Self {
        self.rules.disclose = disclose;
        self
    }

    /// The rules.
    pub fn current(&self) -> &Rules {
        &self.rules
    }

    /// Takes up a good file that has changed, on the second call that finds it the same, or later if
    /// it may be half written. A bad one is logged, and leaves the rules as they were. Returns whether the keys changed.
    pub fn reload(&mut self) -> bool {
        if let Some((file, in_force)) = self.policy.as_mut().zip(self.rules.policy.as_mut())
            && let Some(policy) = file.poll(|change| judge_policy(change, in_force))
        {
            *in_force = policy;
        }
        let keys = self.keys.as_mut().and_then(|file| file.poll(|change| parse_keys(change.new).map(Judged::Whole)));
        keys.map(|keys| self.rules.keys = Some(keys)).is_some()
    }

    /// Whether a file has changed and is not in force: it was refused, or may be half written.
    pub fn is_outdated(&self) -> bool {
        self.policy.iter().chain(&self.keys).any(|file| file.complaint.is_some())
    }
}

fn parse_policy(text: &str) -> Result<Arc<Policy>, String> {
    Policy::parse(text).map(Arc::new).map_err(|error| error.to_string())
}

fn parse_keys(text: &str) -> Result<Arc<Keys>, String> {
    Keys::parse(text).map(Arc::new).map_err(|invalid| format!(" {invalid}"))
}

/// The first half of a TOML file is often valid TOML, and looser than the whole.
fn judge_policy(change: &Change, in_force: &Policy) -> Result<Judged<Arc<Policy>>, String> {
    let policy = parse_policy(change.new)?;
    let lines = || change.new.trim().lines().map(str::trim);
    if change.replaced || lines().next_back() == Some(LAST_LINE) {
        return Ok(Judged::Whole(policy));
    }
    // Rules may have been appended after it, so it counts on any line.
    let is_marked = |text: &str| text.lines().any(|line| line.trim() == LAST_LINE);
    if is_marked(change.in_force) && !is_marked(change.new) {
        let line = change.new.lines().count();
        return Err(format!("{line}: the policy has lost the line `{LAST_LINE}`; if it is whole, put that back last"));
    }
    // In a table such as [[roles.x.may]], a missing `path` or `actions` means all of them.
    let last_table = lines().rfind(|line| line.starts_with('['));
    let ends_in_pattern = last_table.is_some_and(|table| table.starts_with("[[") && table.contains('.'));
    Ok(match policy.dropped_from(in_force) {
        Some(rule) => Judged::MayBeHalf(policy, format!("drops {rule}")),
        None if ends_in_pattern => Judged::MayBeHalf(policy, "ends in a pattern".into()),
        None => Judged::Whole(policy),
    })
}
