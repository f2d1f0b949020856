use std::io::Write;

use anyhow::{Context, Result};
use precedent::contract::{DecisionState, EscalationId};

use crate::apps::operate::Waiting;
use crate::cli::Exit;
use crate::cli::cluster::ClusterArgs;
use crate::cli::operator::Order;
use crate::infra::clock::now;
use crate::infra::kafka::Topic;
use crate::infra::store::{delete_control, order_revocation, publish_control};
use crate::infra::terminal::{self, printable};
use crate::infra::view::{Snapshot, View};

/// Revoke one grant. The answers behind it still stand, so the agent may ask again and get another
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent grants revoke grant-5f0c3b1e9a7d4c2b8e6f1a0d9c7b5e3f \\
    --brokers localhost:9092 --reason 'issued in error'

To stop the same grant being issued again, use `precedent withdraw`.

Exit status: 0 once the grant has ended, 1 if declined or still pending, or 2 if there is no such grant or it could \
not run.")]
pub(super) struct RevokeGrantArgs {
    /// The grant's id, as `precedent grants` lists it
    grant_id: String,

    /// Why, for the command that revokes it
    #[arg(long)]
    reason: Option<String>,

    #[command(flatten)]
    order: Order,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl RevokeGrantArgs {
    pub fn run(self) -> Result<Exit> {
        let Self { grant_id, reason, order, cluster } = self;
        let escalation = EscalationId::of_grant(&grant_id).context("a grant's id is `grant-` and 32 hex digits")?;
        let (config, mut out) = (cluster.resolve()?, terminal::stdout());
        let connection = config.connection()?;
        let mut view = Snapshot::read(&config, &[Topic::Ledger], |entry| entry.id == escalation)?;
        let found = view.decisions.entries().find_map(|entry| Some((entry.state(now()), entry.grant()?)));
        let (state, grant) =
            found.with_context(|| format!("the ledger has no {grant_id}: it ended long ago, or was never issued"))?;
        if state != DecisionState::Live {
            writeln!(out, "{grant_id} is {state} already.")?;
            return Ok(Exit::Success);
        }
        writeln!(
            out,
            "{}",
            printable(&format!("{grant_id} lets {} {}, and will be revoked.", grant.subject, grant.granted()))
        )?;
        if let Some(exit) = order.declined()? {
            return Ok(exit);
        }

        let record = order_revocation(escalation, order.operator.address()?, reason);
        publish_control(&connection, &config.topics.control, &record)?;
        let has_ended = |view: &View| view.decisions.entries().all(|entry| entry.state(now()) != DecisionState::Live);
        let exit = order.wait(&mut view, &Waiting::OnEntries(&has_ended), |_| "1 grant to revoke".into())?;
        if exit == Exit::Success {
            delete_control(&connection, &config.topics.control, &record)?;
            writeln!(out, "Done. The grant is revoked.")?;
        }
        Ok(exit)
    }
}
