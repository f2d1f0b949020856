//! What the commands that give orders share: who gives them, asking first, and waiting for them.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Exit;
use crate::config::Config;
use crate::contract::Address;
use crate::control::{Control, Instruction};
use crate::ledger::{LedgerView, Progress};
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Operator {
    /// Who gives the order, as KIND:ID [default: human:$USER]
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

impl Order {
    /// `None` if the order is to be given; otherwise how the command ends.
    pub fn declined(&self) -> Result<Option<Exit>> {
        if self.dry_run {
            writeln!(terminal::stdout(), "Dry run: nothing was changed.")?;
            return Ok(Some(Exit::Success));
        }
        if !self.yes {
            write!(terminal::stderr(), "Revocation is final. Go on? [y/N] ")?;
            let mut answer = String::new();
            io::stdin().read_line(&mut answer)?;
            if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                writeln!(terminal::stdout(), "Nothing was changed. --yes skips the question.")?;
                return Ok(Some(Exit::Finding));
            }
        }
        Ok(None)
    }

    /// Follows the ledger until every partition `is_done`. `remaining` describes what is left.
    pub fn wait(
        &self,
        config: &Config,
        view: &mut LedgerView,
        is_done: impl Fn(&Progress) -> bool,
        remaining: impl Fn(&LedgerView) -> String,
    ) -> Result<Exit> {
        // With no layout, no instance has ever decided anything, and the first will see the order.
        let partitions = Control::read(&config.connection()?, &config.topics.control)?.ledger_partitions().unwrap_or(0);
        let (mut shown, mut progressed) = (String::new(), Instant::now());
        loop {
            let pending: Vec<i32> = (0..partitions).filter(|p| !view.progress().get(p).is_some_and(&is_done)).collect();
            if pending.is_empty() {
                return Ok(Exit::Success);
            }
            let status = format!("{}, with {} of {partitions} partitions to go", remaining(view), pending.len());
            if status != shown {
                writeln!(terminal::stderr(), "  {status}")?;
                (shown, progressed) = (status, Instant::now());
            } else if progressed.elapsed() >= self.timeout {
                writeln!(
                    terminal::stdout(),
                    "Still pending: {}. Nothing has happened on partitions {pending:?} for {}.\n\
                     Is an instance running and ready? The order is stored, and the next one that is will carry it out.",
                    remaining(view),
                    humantime::format_duration(self.timeout)
                )?;
                return Ok(Exit::Finding);
            }
            view.follow(Duration::from_millis(250))?;
        }
    }
}

pub(super) fn give(config: &Config, instruction: Instruction) -> Result<()> {
    Ok(instruction.publish(&config.connection()?, &config.topics.control)?)
}
