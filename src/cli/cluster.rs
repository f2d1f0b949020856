//! The arguments of every command that talks to Kafka.

use std::path::PathBuf;

use crate::config::Config;
use crate::fault::Fault;
use crate::wire::{RegistryUrl, Secret};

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

    /// A librdkafka property; may be repeated. NAME.from_file=PATH and NAME.from_env=VARIABLE keep a secret off
    /// the command line. A variable such as PRECEDENT_KAFKA_SASL_USERNAME sets one too
    #[arg(short = 'X', value_name = "NAME=VALUE")]
    properties: Vec<String>,

    /// How to write every topic, or one of proposals, resolved, commands, audit and verdicts: json, json-schema,
    /// avro or avro-single-object. May be repeated. Any encoding is read [default: json]
    #[arg(long, env = "PRECEDENT_ENCODING", value_name = "[TOPIC=]ENCODING", value_delimiter = ',')]
    encoding: Vec<String>,

    /// The schema registry. PRECEDENT_REGISTRY_USERNAME and _PASSWORD, or _TOKEN, authenticate to it
    #[arg(long, env = "PRECEDENT_REGISTRY_URL", hide_env_values = true, value_name = "URL")]
    registry_url: Option<String>,
}

/// The librdkafka property that an environment variable sets, if it sets one.
fn property_in(variable: &str) -> Option<String> {
    let name = variable.strip_prefix("PRECEDENT_KAFKA_")?.to_lowercase().replace('_', ".");
    // Kubernetes sets such variables for a Service called precedent-kafka.
    let is_service_link = name.ends_with("service.host") || name.split('.').any(|word| word == "port");
    (!is_service_link).then(|| name.replace(".from.", ".from_"))
}

fn secret_in(variable: &str) -> Option<Secret> {
    std::env::var_os(variable).map(|_| Secret::Env { from_env: variable.to_owned() })
}

impl ClusterArgs {
    /// The config file, or the defaults, with these arguments laid over it.
    pub fn resolve(self) -> Result<Config, Fault> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.brokers = self.brokers.or(config.brokers);
        config.group = self.group.unwrap_or(config.group);
        config.topics.verdicts = self.verdicts_topic.or(config.topics.verdicts);
        config.topics = config.topics.prefixed(&self.topic_prefix.unwrap_or_default());

        for (variable, _) in std::env::vars_os() {
            let variable = variable.to_string_lossy();
            if let Some(name) = property_in(&variable) {
                let value = Secret::Env { from_env: variable.into() }.reveal().map_err(Fault::Stop)?;
                config.kafka.set(&name, &value);
            }
        }
        // These are checked here and not by clap, whose errors repeat the value.
        for property in &self.properties {
            let (name, value) = property.split_once('=').ok_or_else(|| Fault::Stop("-X takes NAME=VALUE".into()))?;
            config.kafka.set(name, value);
        }
        self.encoding.iter().try_for_each(|choice| config.wire.choose(choice)).map_err(Fault::Stop)?;
        let registry = &mut config.wire.registry;
        let url = self
            .registry_url
            .filter(|url| !url.is_empty())
            .map(RegistryUrl::try_from)
            .transpose()
            .map_err(|why| Fault::Stop(why.into()))?;
        registry.url = url.or(registry.url.take());
        registry.username = std::env::var("PRECEDENT_REGISTRY_USERNAME").ok().or(registry.username.take());
        registry.password = secret_in("PRECEDENT_REGISTRY_PASSWORD").or(registry.password.take());
        registry.token = secret_in("PRECEDENT_REGISTRY_TOKEN").or(registry.token.take());
        Ok(config)
    }
}
