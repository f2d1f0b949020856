mod client;
mod pipeline;
mod samples;
mod story;

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};
use pipeline::Listeners;

use super::Exit;
use crate::infra::config::LogFormat;
use crate::infra::telemetry;

/// Watch the real pipeline decide a few escalations, on an embedded broker
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent demo --serve --page-port 8080 --gate-port 8090

Exit status: 0, or 2 if it could not run.")]
pub(super) struct DemoArgs {
    /// Afterwards keep running, with the built-in matchers, the review page and the gate, and print how to try those
    #[arg(long)]
    serve: bool,

    /// The review page's port, on loopback [default: any that is free]
    #[arg(long, value_name = "PORT", requires = "serve")]
    page_port: Option<u16>,

    /// The gate's port, on loopback [default: any that is free]
    #[arg(long, value_name = "PORT", requires = "serve")]
    gate_port: Option<u16>,
}

impl DemoArgs {
    pub fn run(self) -> Result<Exit> {
        telemetry::init_logging(LogFormat::Text, "error");
        let listeners = match self.serve {
            true => Some(Listeners {
                page: listen(self.page_port, "--page-port")?,
                gate: listen(self.gate_port, "--gate-port")?,
            }),
            false => None,
        };
        pipeline::run(listeners)?;
        Ok(Exit::Success)
    }
}

/// Only on loopback, since it is plain HTTP.
fn listen(port: Option<u16>, option: &str) -> Result<TcpListener> {
    let port = port.unwrap_or(0);
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("can't listen on port {port}; choose another with {option}"))
}
