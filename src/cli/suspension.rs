use std::io::Write;

use anyhow::{Result, bail, ensure};
use precedent::contract::{Address, Cause, DecisionState, LedgerEntry};
use precedent::engine::{ControlRecord, Progress};

use super::Exit;
use super::cluster::ClusterArgs;
use super::operator::{Operator, Order, declined};
use crate::apps::operate::Waiting;
use crate::infra::clock::now;
use crate::infra::kafka::Topic;
use crate::infra::store::{check_control_readable, new_suspension, publish_control, read_control};
use crate::infra::terminal::{self, count, printable};
use crate::infra::view::{Snapshot, View};

/// Stop a person or an agent: end every grant that they hold, own or approved, and issue none until `resume`
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent suspend human:ann --brokers localhost:9092 \\
    --reason 'has left the company'

It applies in every namespace, and to any letter case of the id. Their refusals go on counting, and a suspended \
person can't use the review page. Running it again is harmless, and goes on waiting.

Exit status: 0 once all is committed, 1 if declined or still pending, or 2 if the party is unknown or it could not \
run.")]
pub(super) struct SuspendArgs {
    /// The person or agent, as KIND:ID
    party: Address,

    /// Why, for each command that revokes a grant
    #[arg(long)]
    reason: Option<String>,

    /// Suspend a party that has had no part in any recent decision. Without this, such a party is taken for a typing mistake
    #[arg(long)]
    in_advance: bool,

    #[command(flatten)]
    order: Order,

    #[command(flatten)]
    cluster: ClusterArgs,
}

/// Let a suspended person or agent have grants again. What was revoked stays revoked
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent resume agent:reports-bot --brokers localhost:9092

The approvals that they gave or were given then back new grants again, so first withdraw any that should not.

Exit status: 0 once they are not suspended, 1 if declined, or 2 if they never were or it could not run.")]
pub(super) struct ResumeArgs {
    /// The person or agent, as KIND:ID
    party: Address,

    /// Do not ask first
    #[arg(long, short)]
    yes: bool,

    /// Only show the suspension
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    operator: Operator,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl SuspendArgs {
    pub fn run(self) -> Result<Exit> {
        let Self { party, reason, in_advance, order, cluster } = self;
        let (config, folded) = (cluster.resolve()?, party.folded());
        let connection = config.connection()?;
        let is_theirs = |entry: &LedgerEntry| entry.people().any(|person| person.folded() == folded);
        let mut view = Snapshot::read(&config, &[Topic::Control, Topic::Ledger], is_theirs)?;
        let orders = view.control.orders();
        let name = printable(&party.to_string());
        let is_known =
            in_advance || view.decisions.entries().next().is_some() || orders.suspensions.contains_key(&folded);
        ensure!(
            is_known,
            "no decision in the ledger names {name}, so nothing was changed. If the kind and the id are right, pass --in-advance"
        );

        let remaining = |view: &View| {
            let now = now();
            let live = view.decisions.entries().filter(|entry| entry.state(now) == DecisionState::Live).count();
            format!("{} to revoke", count(live, "grant"))
        };
        let (mut out, in_force) = (terminal::stdout(), orders.suspension_of(&party));
        let state = if in_force.is_some() { "is already suspended" } else { "will be suspended" };
        writeln!(out, "{name} {state}: {}.", remaining(&view))?;
        if let Some(exit) = order.declined()? {
            return Ok(exit);
        }

        let revoked_before = revoked_by_suspension(&view);
        // The ledger may know of a later suspension than the control topic, if that has lost it.
        let done = view.decisions.progress().values().map(|progress| progress.suspensions_done_until);
        let last = done.chain([orders.last_suspended_at()]).max().flatten();
        // A new order even if one is in force, since someone may have lifted that while we asked.
        let reason = reason.or_else(|| Some(in_force?.reason.clone()));
        let suspension = new_suspension(party.clone(), order.operator.address()?, reason, last);
        let at = suspension.at;
        publish_control(&connection, &config.topics.control, &ControlRecord::Suspend(suspension))?;
        let is_done = |progress: &Progress| progress.suspensions_done_until >= Some(at);
        let mut exit = order.wait(&mut view, &Waiting::OnProgress(&is_done), remaining)?;
        if exit == Exit::Success {
            // Another operator's suspension, given at the same time, can move the progress past ours.
            let have_ended =
                |view: &View| view.decisions.entries().all(|entry| entry.state(now()) != DecisionState::Live);
            exit = order.wait(&mut view, &Waiting::OnEntries(&have_ended), remaining)?;
        }
        if exit == Exit::Success {
            let revoked = revoked_by_suspension(&view).saturating_sub(revoked_before);
            writeln!(out, "Done. {name} is suspended on every instance: {} revoked.", count(revoked, "grant"))?;
        }
        Ok(exit)
    }
}

impl ResumeArgs {
    pub fn run(self) -> Result<Exit> {
        let Self { party, yes, dry_run, operator, cluster } = self;
        let (config, mut out) = (cluster.resolve()?, terminal::stdout());
        let connection = config.connection()?;
        let control = read_control(&connection, &config.topics.control)?;
        check_control_readable(&control)?;
        let (orders, name) = (control.orders(), printable(&party.to_string()));
        let Some(suspension) = orders.suspension_of(&party) else {
            if orders.suspensions.contains_key(&party.folded()) {
                writeln!(out, "{name} is not suspended.")?;
                return Ok(Exit::Success);
            }
            let suspended: Vec<_> = orders
                .suspensions
                .keys()
                .filter(|it| !orders.resumed_at.contains_key(it))
                .map(|it| it.to_string())
                .collect();
            let suspended = if suspended.is_empty() { "nobody".into() } else { suspended.join(", ") };
            bail!("{name} has never been suspended, so nothing was changed. Suspended now: {}", printable(&suspended))
        };

        let since = format!("at {} by {}: {}", suspension.at, suspension.by, suspension.reason);
        writeln!(out, "{name} was suspended {}", printable(&since))?;
        writeln!(out, "The approvals that they gave or were given will count again. What was revoked stays revoked.")?;
        if let Some(exit) = declined(dry_run, yes, "Go on?")? {
            return Ok(exit);
        }
        let record = ControlRecord::Resume { party, lifts: suspension.id, by: operator.address()?, at: now() };
        publish_control(&connection, &config.topics.control, &record)?;
        writeln!(out, "Done. {name} is no longer suspended.")?;
        Ok(Exit::Success)
    }
}

fn revoked_by_suspension(view: &Snapshot) -> usize {
    let revocations = view.entries_seen().filter_map(|entry| entry.revoked);
    revocations.filter(|revoked| revoked.cause == Cause::PartySuspended).count()
}
