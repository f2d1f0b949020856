//! The arguments of every command that talks to Kafka.

use std::path::PathBuf;

use clap::CommandFactory;

use super::Cli;
use crate::infra::caller::CallerSettings;
use crate::infra::codec::RegistryUrl;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::secret::Secret;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterArgs {
    /// A TOML config file. Variables override it, and flags override both
    #[arg(long, env = "PRECEDENT_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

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

    /// How to write every topic, or one of requested, proposals, resolved, commands, audit and verdicts: json,
    /// json-schema, avro or avro-single-object. May be repeated. Any encoding is read [default: json]
    #[arg(long, env = "PRECEDENT_ENCODING", value_name = "[TOPIC=]ENCODING", value_delimiter = ',')]
    encoding: Vec<String>,

    /// The schema registry. PRECEDENT_REGISTRY_USERNAME and _PASSWORD, or _TOKEN, authenticate to it
    #[arg(long, env = "PRECEDENT_REGISTRY_URL", hide_env_values = true, value_name = "URL")]
    registry_url: Option<String>,
}

const REGISTRY_USERNAME: &str = "PRECEDENT_REGISTRY_USERNAME";
const REGISTRY_PASSWORD: &str = "PRECEDENT_REGISTRY_PASSWORD";
const REGISTRY_TOKEN: &str = "PRECEDENT_REGISTRY_TOKEN";

/// Kubernetes sets such variables for a Service called precedent or precedent-kafka.
fn is_service_link(variable: &str) -> bool {
    variable.ends_with("_SERVICE_HOST") || variable.split('_').any(|word| word == "PORT")
}

/// The librdkafka property that an environment variable sets, if it sets one.
fn property_in(variable: &str) -> Option<String> {
    let name = variable.strip_prefix("PRECEDENT_KAFKA_").filter(|_| !is_service_link(variable))?;
    Some(name.to_lowercase().replace('_', ".").replace(".from.", ".from_"))
}

/// The variables that stand for an option of `command`, or of one below it.
fn option_variables(command: &clap::Command) -> Vec<String> {
    let own = command.get_arguments().filter_map(|argument| Some(argument.get_env()?.to_str()?.to_owned()));
    own.chain(command.get_subcommands().flat_map(option_variables)).collect()
}

/// For a server, where ignoring a misspelt `PRECEDENT_POLICY` would grant what the policy forbids.
pub(super) fn refuse_misspelt_variables(config: &Config) -> anyhow::Result<()> {
    let known = option_variables(&Cli::command());
    for variable in unread_variables(config) {
        let name = variable.trim_end_matches("_FILE").trim_end_matches("_PATH");
        if let Some(meant) = known.iter().find(|it| strsim::osa_distance(it, name) <= 1) {
            anyhow::bail!("the variable {variable} sets nothing; rename it to {meant}, or unset it");
        }
    }
    Ok(())
}

/// The `PRECEDENT_*` variables that neither a command nor `config` reads, such as misspelt ones.
pub(super) fn unread_variables(config: &Config) -> Vec<String> {
    let (options, settings) = (option_variables(&Cli::command()), toml::to_string(config).unwrap_or_default());
    let is_read = |variable: &str| {
        [REGISTRY_USERNAME, REGISTRY_PASSWORD, REGISTRY_TOKEN, CallerSettings::TOKEN_VARIABLE].contains(&variable)
            || property_in(variable).is_some()
            || options.iter().any(|it| it == variable)
            || settings.contains(&format!("\"{variable}\""))
    };
    let variables = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    variables.filter(|name| name.starts_with("PRECEDENT_") && !is_service_link(name) && !is_read(name)).collect()
}

fn secret_in(variable: &str) -> Option<Secret> {
    std::env::var_os(variable).map(|_| Secret::Env { from_env: variable.to_owned() })
}

impl ClusterArgs {
    /// The options that say where the topics are, each after a space, as a shell would take them. `-X` may hold a
    /// secret, and is left out.
    pub fn repeated(&self) -> String {
        let config = self.config.as_ref().map(|path| path.display().to_string());
        let options = [
            ("config", &config),
            ("brokers", &self.brokers),
            ("topic-prefix", &self.topic_prefix),
            ("registry-url", &self.registry_url),
        ];
        let given =
            options.into_iter().filter_map(|(name, value)| Some((name, shlex::try_quote(value.as_ref()?).ok()?)));
        given.map(|(name, value)| format!(" --{name} {value}")).collect()
    }

    /// The config file, or the defaults, with these arguments laid over it.
    pub fn resolve(self) -> Result<Config, Fault> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.brokers = self.brokers.or(config.brokers);
        config.group = self.group.unwrap_or(config.group);
        if config.group.is_empty() {
            return Err(Fault::Stop("the group's name is empty: check --group and PRECEDENT_GROUP".into()));
        }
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
        registry.username = std::env::var(REGISTRY_USERNAME).ok().or(registry.username.take());
        registry.password = secret_in(REGISTRY_PASSWORD).or(registry.password.take());
        registry.token = secret_in(REGISTRY_TOKEN).or(registry.token.take());
        Ok(config)
    }
}
