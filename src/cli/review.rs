use std::net::SocketAddr;

use anyhow::{Result, ensure};

use super::Exit;
use super::cluster::{ClusterArgs, refuse_misspelt_variables};
use super::rules::RulesArgs;
use super::supervisor::serve_on;
use crate::apps::web::{self, SignIn};
use crate::infra::config::Config;
use crate::infra::telemetry;

/// Serve the pages on which a signed-in human answers, and sees what was decided in their name
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent review --config precedent.toml --listen 0.0.0.0:8080

It needs [review] and [review.oidc] in the config, and the same trust, keys and policy as the service. `precedent \
demo --serve` shows the pages with no set-up.

Exit status: 0 after a stop, or 2 if it could not start or met a fault that needs an operator.")]
pub(super) struct ReviewArgs {
    /// Where to serve the pages, /healthz and /readyz [default: 127.0.0.1:8080]
    #[arg(long, env = "PRECEDENT_LISTEN", value_name = "IP:PORT")]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    rules: RulesArgs,
}

impl ReviewArgs {
    pub fn run(self) -> Result<Exit> {
        let config = self.cluster.resolve()?;
        let config = Config { authority: self.rules.over(config.authority), ..config };
        refuse_misspelt_variables(&config)?;
        telemetry::init_logging(config.log_format, "info");
        let sign_in = SignIn::with_provider(&config.review)?;
        ensure!(config.authority.trust.is_some(), "say why answers can be believed, as for the service: pass --trust");
        serve_on(self.listen.unwrap_or(config.review.listen), move |listener, signals| {
            web::run(&config, listener, sign_in, signals)
        })?;
        Ok(Exit::Success)
    }
}
