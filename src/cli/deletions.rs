use std::io::Write;

use anyhow::Result;
use precedent::engine::Progress;

use super::Exit;
use super::cluster::ClusterArgs;
use super::operator::Order;
use crate::apps::operate::{Waiting, confirm_deletions};
use crate::infra::kafka::{Probe, Topic};
use crate::infra::terminal;
use crate::infra::view::{Snapshot, View};

/// Let allows resume after many answers vanished at once, or their topic was re-created
#[derive(clap::Args)]
pub(super) struct DeletionsArgs {
    #[command(subcommand)]
    action: DeletionsAction,
}

#[derive(clap::Subcommand)]
enum DeletionsAction {
    /// Confirm that the missing answers were meant to go. Allows resume, and decisions that cite them are undone
    #[command(after_help = "\
Example:
  precedent deletions confirm --brokers localhost:9092

First publish again every answer that was not meant to go, refusals too. Their grants then stay live.

Exit status: 0 once all is committed, 1 if declined or still pending, or 2 if it could not run.")]
    Confirm {
        #[command(flatten)]
        order: Order,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

impl DeletionsArgs {
    pub fn run(self) -> Result<Exit> {
        let DeletionsAction::Confirm { order, cluster } = self.action;
        let config = cluster.resolve()?;
        let connection = config.connection()?;
        let [resolved] = Probe::new(&connection)?.describe([&config.topics.resolved])?;
        let mut view = Snapshot::read(&config, &[Topic::Ledger], |_| false)?;
        let mut out = terminal::stdout();
        // A confirmation given now would stay on the topic, and might pass for that of a later accident.
        if !view.decisions.needs_confirmation() {
            writeln!(out, "No instance has reported a mass deletion, so there is nothing to confirm.")?;
            return Ok(Exit::Success);
        }
        writeln!(
            out,
            "Answers that vanished from {}, including any that are back since: {}\n\
             Grants and denials that rest on one that is still missing, and will be undone: {}\n\
             Allows will resume, so a refusal that is still missing will hold nothing back.",
            resolved.name,
            view.decisions.vanished_answers(),
            view.decisions.awaiting_confirmation(),
        )?;
        if let Some(exit) = order.declined()? {
            return Ok(exit);
        }

        let id = confirm_deletions(&view, resolved.id, order.operator.address()?)?;
        let remaining = |view: &View| format!("{} decisions to undo", view.decisions.awaiting_confirmation());
        let is_done = |progress: &Progress| progress.confirmation_done == Some(id);
        let exit = order.wait(&mut view, &Waiting::OnProgress(&is_done), remaining)?;
        if exit == Exit::Success && view.decisions.needs_confirmation() {
            writeln!(out, "More answers have vanished than were shown, so allows are still held. Run this again.")?;
            return Ok(Exit::Finding);
        }
        if exit == Exit::Success {
            writeln!(out, "Done. Those decisions are undone, and allows have resumed.")?;
        }
        Ok(exit)
    }
}
