//! The config file. Flags and `PRECEDENT_*` variables override it; see [`crate::cli`].

mod gate;
mod review;
mod rules;

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

pub use gate::GateConfig;
use precedent::policy::too_much_toml;
pub use review::{ClientAuth, OidcConfig, ReviewConfig, WebhookConfig, WebhookFormat};
pub use rules::{AuthorityConfig, RulesSource, Trust};
use serde::{Deserialize, Serialize};

use crate::infra::codec::{Codec, PublicTopics, WireConfig};
use crate::infra::fault::Fault;
use crate::infra::files::read_settings;
use crate::infra::kafka::{Connection, KafkaConfig, Topics};

/// Every setting. `config/precedent.toml` explains each.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file's format.
    pub version: u32,
    pub brokers: Option<String>,
    /// The consumer group that the instances share.
    pub group: String,
    /// This instance's name in Kafka's list of the group's members.
    pub instance: Option<String>,
    pub state_dir: PathBuf,
    pub http: SocketAddr,
    pub log_format: LogFormat,
    pub authority: AuthorityConfig,
    pub topics: Topics,
    /// The guard against mass deletion.
    pub undo: UndoConfig,
    pub review: ReviewConfig,
    pub gate: GateConfig,
    pub wire: WireConfig,
    pub kafka: KafkaConfig,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// For people.
    #[default]
    Text,
    /// One JSON object a line.
    Json,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndoConfig {
    /// How many cited answers may vanish within a minute before revoking waits for an operator.
    pub max_deletions: usize,
}

impl Default for UndoConfig {
    fn default() -> Self {
        Self { max_deletions: 10 }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: 1,
            brokers: None,
            group: "precedent".into(),
            instance: None,
            state_dir: "precedent-state".into(),
            http: (Ipv4Addr::LOCALHOST, 9464).into(),
            log_format: LogFormat::default(),
            authority: AuthorityConfig::default(),
            topics: Topics::default(),
            undo: UndoConfig::default(),
            review: ReviewConfig::default(),
            gate: GateConfig::default(),
            wire: WireConfig::default(),
            kafka: KafkaConfig::default(),
        }
    }
}

impl Config {
    /// Reads a TOML file. An unknown key is an error.
    pub fn read(path: &Path) -> Result<Self, Fault> {
        let name = path.display();
        let text = read_settings(path, |bytes| std::io::read_to_string(bytes)).map_err(Fault::Stop)?;
        let mistake = |at: usize, message: &str| {
            Fault::Stop(format!("{name}:{}: {message}", text.get(..at).unwrap_or_default().matches('\n').count() + 1))
        };
        if let Some((at, message)) = too_much_toml(&text) {
            return Err(mistake(at, &message));
        }
        // The error's own text quotes the line, which may hold a secret.
        let config: Self = toml::from_str(&text)
            .map_err(|error| mistake(error.span().map_or(0, |span| span.start), error.message()))?;
        match config.version {
            1 => Ok(config),
            other => Err(Fault::Stop(format!("{name} has version = {other}, and this release reads version 1"))),
        }
    }

    /// The reader and writer of the public topics' records.
    pub fn codec(&self) -> Result<Codec, Fault> {
        let Topics { requested, proposals, resolved, commands, audit, verdicts, uses, .. } = &self.topics;
        Codec::new(
            &self.wire,
            PublicTopics { requested, proposals, resolved, commands, audit, uses, verdicts: verdicts.as_deref() },
        )
    }

    pub fn connection(&self) -> Result<Connection, Fault> {
        let mut names = BTreeSet::new();
        if let Some((_, name)) = self.topics.iter().find(|(_, name)| !names.insert(*name)) {
            return Err(Fault::Stop(format!("the topic {name} is given two jobs; each needs its own")));
        }
        let brokers = self.brokers.as_deref().filter(|brokers| !brokers.trim().is_empty());
        let brokers = brokers.ok_or_else(|| Fault::Stop("no brokers are given: pass --brokers HOST:PORT".into()))?;
        Connection::new(brokers, &self.group, &self.kafka)
    }
}
