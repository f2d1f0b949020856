use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Exit};
use crate::infra::terminal;

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent completions bash \\
    > ~/.local/share/bash-completion/completions/precedent

Exit status: 0, or 2 if it could not run.")]
pub(super) struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self) -> Result<Exit> {
        // The generator panics at a failed write, such as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "precedent", &mut script);
        terminal::stdout().write_all(&script)?;
        Ok(Exit::Success)
    }
}
