use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use precedent::contract::MatcherName;
use precedent::matcher::Builtin;

use super::Exit;
use super::cluster::ClusterArgs;
use super::one_of::one_of;
use super::rules::RulesArgs;
use super::run::serve;
use crate::apps::proposer;
use crate::infra::config::{Config, LogFormat};
use crate::infra::matchers::{MatcherSet, Program};
use crate::infra::process_group::end_programs_before_exit;

/// A turn that waits longer for a program would be taken for hung.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Run matchers, which read each request and propose an answer to it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent match --brokers localhost:9092 --builtin exact,within
  precedent match --brokers localhost:9092 \\
    --exec 'python3 examples/matcher.py' --name newest-v1

It only proposes: `precedent run` judges each proposal. Instances with the same matchers share the requests. Give it \
the service's --policy and --keys, so that it cites answers which the service will accept.

Exit status: 0 after a stop, or 2 after a fault that needs an operator.")]
pub(super) struct MatchArgs {
    /// The consumer group [default: the service's group, then .match. and the matchers' names]
    #[arg(long, env = "PRECEDENT_MATCH_GROUP", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    match_group: Option<String>,

    /// The folder for this instance's copy of the answers
    #[arg(long, env = "PRECEDENT_STATE_DIR", value_name = "DIR", default_value = "precedent-match-state")]
    state_dir: PathBuf,

    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, env = "PRECEDENT_HTTP", value_name = "IP:PORT", default_value_t = (Ipv4Addr::LOCALHOST, 9465).into())]
    http: SocketAddr,

    /// How to write logs; RUST_LOG sets their level [default: text]
    #[arg(long, env = "PRECEDENT_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,

    #[command(flatten)]
    matchers: MatcherChoice,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    rules: RulesArgs,
}

/// The arguments of every command that runs matchers.
#[derive(clap::Args)]
#[command(next_help_heading = "Matchers")]
pub(super) struct MatcherChoice {
    /// Built-in matchers, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = one_of::<Builtin>())]
    builtin: Vec<Builtin>,

    /// A program that reads a request on each line and replies with a line. No shell runs it
    #[arg(long, value_name = "COMMAND", requires = "name")]
    exec: Option<String>,

    /// The program's name as a matcher, such as newest-v1. Policies and `matchers revoke` go by this name
    #[arg(long, value_name = "NAME", requires = "exec")]
    name: Option<MatcherName>,

    /// How long the program may take over one request, starting up included
    #[arg(long, value_name = "SPAN", default_value = "10s", requires = "exec", value_parser = humantime::parse_duration)]
    exec_timeout: Duration,

    /// The most answers that the program is shown with one request
    #[arg(long, value_name = "N", default_value_t = 50, requires = "exec", value_parser = clap::value_parser!(u16).range(1..=1000))]
    exec_answers: u16,
}

impl MatcherChoice {
    /// Starts the program, if there is one. `None` if no matcher is chosen.
    pub fn start(self) -> Result<Option<MatcherSet>> {
        let Self { builtin, exec, name, exec_timeout, exec_answers } = self;
        ensure!(!exec_timeout.is_zero() && exec_timeout <= LONGEST_TIMEOUT, "--exec-timeout must be from 1ms to 60s");
        let start = |(command, name): (String, MatcherName)| {
            ensure!(!name.handle().is_empty(), "--name is blank");
            ensure!(!name.handle().starts_with("builtin-"), "names that start with builtin- are kept for ours");
            Ok(Program::start(name, &command, exec_timeout, exec_answers.into())?)
        };
        let program = exec.zip(name).map(start).transpose()?;
        Ok((program.is_some() || !builtin.is_empty()).then(|| MatcherSet::new(builtin, program)))
    }
}

impl MatchArgs {
    pub fn run(self) -> Result<Exit> {
        let config = self.cluster.resolve()?;
        config.connection()?;
        let matchers = self.matchers.start()?;
        let matchers = matchers.context("choose matchers: --builtin exact,within, or --exec COMMAND --name NAME")?;
        let config = Config {
            group: self.match_group.unwrap_or_else(|| matchers.group(&config.group)),
            state_dir: self.state_dir,
            http: self.http,
            log_format: self.log_format.unwrap_or(config.log_format),
            authority: self.rules.over(config.authority),
            ..config
        };
        let served =
            serve(config, |config, telemetry, signals| proposer::run_matchers(config, matchers, telemetry, signals));
        // A stop does not wait long for a turn, which may still be waiting for the program.
        end_programs_before_exit();
        served
    }
}
