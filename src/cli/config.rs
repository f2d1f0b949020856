use std::io::Write;

use anyhow::Result;

use super::Exit;
use super::run::ServiceArgs;
use crate::infra::terminal;

/// Print the settings that `run` would use, from the file, variables and flags, with secrets hidden
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent config --config precedent.toml --group staging

It opens no file but the config and calls no server; `precedent doctor` does.

Exit status: 0, or 2 if a setting is unknown or can't be read.")]
pub(super) struct ConfigArgs {
    #[command(flatten)]
    settings: ServiceArgs,
}

impl ConfigArgs {
    pub fn run(self) -> Result<Exit> {
        terminal::stdout().write_all(toml::to_string(&self.settings.resolve()?)?.as_bytes())?;
        Ok(Exit::Success)
    }
}
