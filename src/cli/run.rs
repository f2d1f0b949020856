use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;

use super::Exit;
use super::cluster::{ClusterArgs, refuse_misspelt_variables};
use super::rules::RulesArgs;
use super::supervisor::Supervisor;
use crate::apps::service;
use crate::infra::config::{Config, LogFormat};
use crate::infra::fault::Fault;
use crate::infra::telemetry::{self, Telemetry};
use crate::infra::worker::Signals;

/// Run the service: proposals in, grant commands and audit events out
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent run --brokers localhost:9092 --trust topic-acl

SIGTERM or Ctrl-C stops it within 10 seconds. While Kafka is unreachable it waits, and /readyz says so. To put a \
changed policy or key file in force, rename it into place, or send SIGHUP once it is fully written.

Exit status: 0 after a stop, or 2 after a fault that needs an operator.")]
pub(super) struct RunArgs {
    #[command(flatten)]
    settings: ServiceArgs,
}

/// Everything that configures an instance.
#[derive(clap::Args)]
pub(super) struct ServiceArgs {
    /// The folder for this instance's copy of the answers [default: precedent-state]
    #[arg(long, env = "PRECEDENT_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,

    /// Where to serve /healthz, /readyz and /metrics [default: 127.0.0.1:9464]
    #[arg(long, env = "PRECEDENT_HTTP", value_name = "IP:PORT")]
    http: Option<SocketAddr>,

    /// This instance's name in Kafka's list of the group's members
    #[arg(long, env = "PRECEDENT_INSTANCE", value_name = "NAME")]
    instance: Option<String>,

    /// How to write logs; RUST_LOG sets their level [default: text]
    #[arg(long, env = "PRECEDENT_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,

    #[command(flatten)]
    pub cluster: ClusterArgs,

    #[command(flatten)]
    rules: RulesArgs,
}

impl ServiceArgs {
    pub fn resolve(self) -> Result<Config, Fault> {
        let config = self.cluster.resolve()?;
        Ok(Config {
            state_dir: self.state_dir.unwrap_or(config.state_dir),
            http: self.http.unwrap_or(config.http),
            instance: self.instance.or(config.instance),
            log_format: self.log_format.unwrap_or(config.log_format),
            authority: self.rules.over(config.authority),
            ..config
        })
    }
}

impl RunArgs {
    pub fn run(self) -> Result<Exit> {
        let config = self.settings.resolve()?;
        ensure!(
            config.authority.trust.is_some(),
            "whoever can write {} can grant access, so say why it can be believed: --trust topic-acl if only \
             your escalation service may write it, or --trust signatures if each answer is signed",
            config.topics.resolved
        );
        config.connection()?;
        serve(config, service::run)
    }
}

/// A loop that runs until it is told to stop.
pub(super) trait Work: FnOnce(&Config, &Arc<Telemetry>, &Signals) -> Result<(), Fault> + Send + 'static {}
impl<T: FnOnce(&Config, &Arc<Telemetry>, &Signals) -> Result<(), Fault> + Send + 'static> Work for T {}

/// Runs `work` with logs, an HTTP port and signals.
pub(super) fn serve(config: Config, work: impl Work) -> Result<Exit> {
    refuse_misspelt_variables(&config)?;
    telemetry::init_logging(config.log_format, "info");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(supervise(config, work));
    runtime.shutdown_background();
    result.map(|()| Exit::Success)
}

async fn supervise(config: Config, work: impl Work) -> Result<()> {
    let supervisor = Supervisor::listen()?;
    let listener = TcpListener::bind(config.http).await;
    let listener =
        listener.with_context(|| format!("can't serve HTTP on {}; choose another with --http", config.http))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), group = config.group, http = %listener.local_addr()?, "starting");

    let telemetry = Arc::new(Telemetry::new()?);
    tokio::spawn(telemetry::serve(listener, Arc::clone(&telemetry)));
    supervisor.run(move |signals| Ok(work(&config, &telemetry, signals)?)).await
}
