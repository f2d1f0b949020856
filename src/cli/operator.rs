//! What the commands that give orders share: who gives them, asking first, and waiting for them.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use precedent::contract::Address;

use super::Exit;
use crate::apps::operate::{Waited, Waiting, wait_for};
use crate::infra::terminal;
use crate::infra::view::{Snapshot, View};

#[derive(clap::Args)]
pub(super) struct Operator {
    /// Who does this, as KIND:ID [default: human:$USER]
    #[arg(long, env = "PRECEDENT_OPERATOR", value_name = "ADDRESS")]
    by: Option<Address>,
}

impl Operator {
    pub fn address(&self) -> Result<Address> {
        let login = || format!("human:{}", std::env::var("USER").unwrap_or_else(|_| "operator".into())).parse();
        Ok(self.by.clone().map_or_else(login, Ok)?)
    }
}

#[derive(clap::Args)]
pub(super) struct Order {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,

    /// Only show what would be undone
    #[arg(long)]
    dry_run: bool,

    /// Stop waiting after this long without progress
    #[arg(long, default_value = "30s", value_parser = humantime::parse_duration)]
    timeout: Duration,

    #[command(flatten)]
    pub operator: Operator,
}

/// Asks `question`, unless a flag answers it. `None` if the order is to be given; otherwise how the command ends.
pub(super) fn declined(dry_run: bool, yes: bool, question: &str) -> Result<Option<Exit>> {
    if dry_run {
        writeln!(terminal::stdout(), "Dry run: nothing was changed.")?;
        return Ok(Some(Exit::Success));
    }
    if !yes {
        write!(terminal::stderr(), "{question} [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            writeln!(terminal::stdout(), "Nothing was changed. --yes skips the question.")?;
            return Ok(Some(Exit::Finding));
        }
    }
    Ok(None)
}

impl Order {
    pub fn declined(&self) -> Result<Option<Exit>> {
        declined(self.dry_run, self.yes, "Revocation is final. Go on?")
    }

    /// Waits for the instances to carry the order out, and shows its progress. `remaining` describes what is left.
    pub fn wait(&self, view: &mut Snapshot, waiting: &Waiting, remaining: impl Fn(&View) -> String) -> Result<Exit> {
        let show = |status: &str| writeln!(terminal::stderr(), "  {status}");
        let Waited::GaveUp(status) = wait_for(view, waiting, self.timeout, remaining, show)? else {
            return Ok(Exit::Success);
        };
        writeln!(
            terminal::stdout(),
            "Still pending: {status}. Nothing has happened for {}.\n\
             Is an instance running and ready? The order is stored, and the next one that is will carry it out.",
            humantime::format_duration(self.timeout)
        )?;
        Ok(Exit::Finding)
    }
}
