use std::net::SocketAddr;

use anyhow::{Result, ensure};

use super::Exit;
use super::cluster::{ClusterArgs, refuse_misspelt_variables};
use super::rules::RulesArgs;
use super::supervisor::serve_on;
use crate::apps::gate;
use crate::infra::config::Config;
use crate::infra::telemetry;

/// Serve the gate, which agents ask over HTTP before each call
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent gate --config precedent.toml --listen 0.0.0.0:8090

It needs `precedent run` and `precedent match` beside it, and the same trust, keys and policy as the service. \
`precedent agents add` makes an agent's token, and `precedent demo --serve` shows it all with no set-up.

Exit status: 0 after a stop, or 2 if it could not start or met a fault that needs an operator.")]
pub(super) struct GateArgs {
    /// Where to serve calls, /healthz, /readyz and /metrics [default: 127.0.0.1:8090]
    #[arg(long, env = "PRECEDENT_LISTEN", value_name = "IP:PORT")]
    listen: Option<SocketAddr>,

    /// Where owners reach the review page, for the link in a pending reply [default: `url` in [review]]
    #[arg(long, env = "PRECEDENT_REVIEW_URL", value_name = "URL")]
    review_url: Option<String>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    rules: RulesArgs,
}

impl GateArgs {
    pub fn run(self) -> Result<Exit> {
        let config = self.cluster.resolve()?;
        let mut config = Config { authority: self.rules.over(config.authority), ..config };
        config.review.url = self.review_url.or(config.review.url);
        refuse_misspelt_variables(&config)?;
        telemetry::init_logging(config.log_format, "info");
        ensure!(config.authority.trust.is_some(), "say why answers can be believed, as for the service: pass --trust");
        serve_on(self.listen.unwrap_or(config.gate.listen), move |listener, signals| {
            gate::run(&config, listener, signals)
        })?;
        Ok(Exit::Success)
    }
}
