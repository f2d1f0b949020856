mod client;
mod pipeline;
mod samples;
mod story;

use anyhow::Result;

use super::Exit;
use crate::infra::config::LogFormat;
use crate::infra::telemetry;

/// Watch the real pipeline decide a few escalations, on an embedded broker
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent demo --serve

Exit status: 0, or 2 if it could not run.")]
pub(super) struct DemoArgs {
    /// Afterwards keep running, with the built-in matchers and the review page, and print where to reach those and
    /// the broker
    #[arg(long)]
    serve: bool,
}

impl DemoArgs {
    pub fn run(self) -> Result<Exit> {
        telemetry::init_logging(LogFormat::Text, "error");
        pipeline::run(self.serve)?;
        Ok(Exit::Success)
    }
}
