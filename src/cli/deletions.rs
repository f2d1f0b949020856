use std::io::Write;

use anyhow::Result;
use uuid::Uuid;

use super::Exit;
use super::cluster::ClusterArgs;
use super::operator::{Order, give};
use crate::clock::now;
use crate::control::{Confirmation, Instruction};
use crate::kafka::Probe;
use crate::ledger::LedgerView;
use crate::terminal;

/// Go on after many cited answers vanished at once
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say that the answers were meant to go, and revoke the grants that rested on them
    #[command(after_help = "\
Example:
  precedent deletions confirm --brokers localhost:9092

If they were not meant to go, publish them again instead: nothing is then revoked.
Exit status: 0 once all is committed, 1 if declined or still pending, or 2 if it could not run.")]
    Confirm {
        #[command(flatten)]
        order: Order,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Action::Confirm { order, cluster } = self.action;
        let config = cluster.resolve()?;
        let connection = config.connection()?;
        let [resolved] = Probe::new(&connection)?.describe([&config.topics.resolved])?;
        let mut view = LedgerView::read(&connection, &config.topics.ledger, |_| false)?;
        let awaiting = |view: &LedgerView| view.progress().values().map(|it| it.awaiting_confirmation).sum::<usize>();
        let mut out = terminal::stdout();
        // A confirmation that nothing waits for would lie in wait for the next accident.
        if awaiting(&view) == 0 {
            writeln!(out, "No instance has reported a grant that waits for confirmation.")?;
            return Ok(Exit::Success);
        }
        writeln!(
            out,
            "{} grants rest on answers that have vanished from {}, and will be revoked.",
            awaiting(&view),
            resolved.name
        )?;
        if let Some(exit) = order.declined()? {
            return Ok(exit);
        }

        let id = Uuid::new_v4();
        let shown = view.progress().iter().map(|(&partition, it)| (partition, it.awaiting_confirmation)).collect();
        let confirmation =
            Confirmation { id, resolved_topic_id: resolved.id, shown, by: order.operator.address()?, at: now() };
        give(&config, Instruction::Confirm(confirmation))?;
        let remaining = |view: &LedgerView| format!("{} grants to revoke", awaiting(view));
        let exit = order.wait(&config, &mut view, |progress| progress.confirmation_done == Some(id), remaining)?;
        if exit == Exit::Success && awaiting(&view) > 0 {
            writeln!(
                out,
                "More answers have vanished since, and {} grants still wait. Run this again.",
                awaiting(&view)
            )?;
            return Ok(Exit::Finding);
        }
        if exit == Exit::Success {
            writeln!(out, "Done. The grants are revoked.")?;
        }
        Ok(exit)
    }
}
