//! The arguments of every command that talks to Kafka.

use std::path::PathBuf;

use crate::config::Config;
use crate::fault::Fault;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterArgs {
    /// A TOML config file. Variables override it, and flags override both
    #[arg(long, env = "PRECEDENT_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    /// Kafka's bootstrap servers, separated by commas
    #[arg(long, env = "PRECEDENT_BROKERS", value_name = "HOST:PORT")]
    brokers: Option<String>,

    /// The service's consumer group [default: precedent]
    #[arg(long, env = "PRECEDENT_GROUP", value_name = "NAME")]
    group: Option<String>,

    /// Put this before the name of every topic
    #[arg(long, env = "PRECEDENT_TOPIC_PREFIX", value_name = "TEXT")]
    topic_prefix: Option<String>,

    /// The topic for every verdict [default: none]
    #[arg(long, env = "PRECEDENT_VERDICTS_TOPIC", value_name = "NAME")]
    verdicts_topic: Option<String>,

    /// A librdkafka property; may be repeated
    #[arg(short = 'X', value_name = "NAME=VALUE", value_parser = property)]
    properties: Vec<(String, String)>,
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

impl ClusterArgs {
    /// The config file, or the defaults, with these arguments laid over it.
    pub fn resolve(self) -> Result<Config, Fault> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.brokers = self.brokers.or(config.brokers);
        config.group = self.group.unwrap_or(config.group);
        config.topics.verdicts = self.verdicts_topic.or(config.topics.verdicts);
        config.topics = config.topics.prefixed(&self.topic_prefix.unwrap_or_default());
        config.kafka.0.extend(self.properties);
        Ok(config)
    }
}
