use std::io::Write;

use anyhow::{Result, ensure};
use precedent::contract::{DecisionState, MatcherName};
use precedent::engine::Progress;
use precedent::matcher::Builtin;
use strum::VariantArray;
use uuid::Uuid;

use super::cluster::ClusterArgs;
use super::operator::{Operator, Order};
use super::{Exit, output};
use crate::apps::operate::{Waiting, check_matcher_is_known};
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::kafka::Topic;
use crate::infra::store::{check_control_readable, order_enabling, order_rollback, publish_control};
use crate::infra::terminal::{self, count, printable};
use crate::infra::view::{MatcherSummary, Snapshot, View};

/// List matchers, roll one back, or switch it on again
#[derive(clap::Args)]
pub(super) struct MatchersArgs {
    #[command(subcommand)]
    action: MatchersAction,
}

#[derive(clap::Subcommand)]
enum MatchersAction {
    /// Show each matcher's state, and count its live grants and recent decisions
    #[command(after_help = "\
Example:
  precedent matchers list --brokers localhost:9092

Exit status: 0, or 2 if it could not run.")]
    List {
        /// Print one matcher a line, as JSON
        #[arg(long)]
        json: bool,

        #[command(flatten)]
        cluster: ClusterArgs,
    },

    /// Switch a matcher off, revoke its live grants and reopen its recent escalations
    #[command(after_help = "\
Example:
  precedent matchers revoke jaccard-v3 --brokers localhost:9092 \\
    --reason 'matches across projects'

Running it again is harmless, and goes on waiting.

Exit status: 0 once all is committed, 1 if declined or still pending, or 2 if the name is unknown or it could not \
run.")]
    Revoke {
        /// The matcher
        name: MatcherName,

        /// Why, for each command that undoes a decision
        #[arg(long)]
        reason: Option<String>,

        /// Switch off a name that has decided nothing yet. Without this, such a name is taken for a typing mistake
        #[arg(long)]
        in_advance: bool,

        #[command(flatten)]
        order: Order,

        #[command(flatten)]
        cluster: ClusterArgs,
    },

    /// Let a revoked matcher decide again. What was undone stays undone
    #[command(after_help = "\
Example:
  precedent matchers enable jaccard-v3 --brokers localhost:9092

Exit status: 0, or 2 if the name is unknown or it could not run.")]
    Enable {
        /// The matcher
        name: MatcherName,

        #[command(flatten)]
        operator: Operator,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

impl MatchersArgs {
    pub fn run(self) -> Result<Exit> {
        match self.action {
            MatchersAction::List { json, cluster } => list(&cluster.resolve()?, json),
            MatchersAction::Revoke { name, reason, in_advance, order, cluster } => {
                revoke(&cluster.resolve()?, name.handle(), reason, in_advance, &order)
            }
            MatchersAction::Enable { name, operator, cluster } => enable(&cluster.resolve()?, name.handle(), &operator),
        }
    }
}

fn list(config: &Config, json: bool) -> Result<Exit> {
    let view = Snapshot::read(config, &[Topic::Control, Topic::Ledger], |_| true)?;
    check_control_readable(&view.control)?;
    let listed = view.matchers(now());

    let mut out = output::stdout();
    if json {
        listed.into_iter().try_for_each(|listed| output::json_line(&mut out, &listed))?;
    } else {
        let header = ["MATCHER", "STATE", "LIVE", "EXPIRED", "REVOKED", "DENIED", "REOPENED", "LAST ROLLBACK"];
        let row = |it: MatcherSummary| {
            let [live, expired, revoked, denied, reopened] =
                [it.live, it.expired, it.revoked, it.denied, it.reopened].map(|n| n.to_string());
            let rollback = it.rollback.map(|it| format!("{} by {}: {}", it.at, it.by, it.reason)).unwrap_or_default();
            [it.matcher, it.state.to_owned(), live, expired, revoked, denied, reopened, rollback]
        };
        output::table(&mut out, header, listed.into_iter().map(row))?;
    }
    out.flush()?;
    Ok(Exit::Success)
}

fn revoke(config: &Config, matcher: &str, reason: Option<String>, in_advance: bool, order: &Order) -> Result<Exit> {
    ensure!(!matcher.is_empty(), "the matcher's name is blank");
    let mut view = Snapshot::read(config, &[Topic::Control, Topic::Ledger], |entry| entry.matcher() == Some(matcher))?;
    let in_force = view.control.orders().rollback_in_force(matcher).map(|rollback| rollback.id);
    let id = in_force.unwrap_or_else(Uuid::new_v4);
    if !in_advance && !is_builtin(matcher) {
        let advice = " To switch a name off before it has decided anything, pass --in-advance.";
        check_matcher_is_known(matcher, &view, advice)?;
    }
    let remaining = |view: &View| {
        let now = now();
        let fresh_from = now.minus(view.decisions.max_request_age().unwrap_or(config.authority.max_request_age));
        let grants = view.decisions.entries().filter(|entry| entry.state(now) == DecisionState::Live).count();
        let escalations = view.decisions.entries().filter(|entry| entry.can_reopen(fresh_from)).count();
        format!("{} to revoke and {} to reopen", count(grants, "grant"), count(escalations, "escalation"))
    };
    let (mut out, name) = (terminal::stdout(), printable(matcher));
    writeln!(
        out,
        "{name} {}: {}.",
        if in_force.is_some() { "is already off" } else { "will be switched off" },
        remaining(&view)
    )?;
    if let Some(exit) = order.declined()? {
        return Ok(exit);
    }

    let before = undone(&view);
    if in_force.is_none() {
        let rollback = order_rollback(id, matcher, order.operator.address()?, reason);
        publish_control(&config.connection()?, &config.topics.control, &rollback)?;
    }
    let is_done = |progress: &Progress| progress.rollbacks_done.get(matcher) == Some(&id);
    let exit = order.wait(&mut view, &Waiting::OnProgress(&is_done), remaining)?;
    if exit == Exit::Success {
        let after = undone(&view);
        let (revoked, reopened) = (after.0.saturating_sub(before.0), after.1.saturating_sub(before.1));
        let (revoked, reopened) = (count(revoked, "grant"), count(reopened, "escalation"));
        writeln!(out, "Done. {name} is off on every instance: {revoked} revoked, {reopened} reopened.")?;
    }
    let is_on = |other: &&str| *other != matcher && view.control.orders().rollback_in_force(other).is_none();
    for other in builtin_names().filter(is_on).filter(|_| is_builtin(matcher)) {
        writeln!(
            out,
            "If you also run {other}, it may decide the same requests again. Roll it back too, to stop that."
        )?;
    }
    Ok(exit)
}

fn builtin_names<'a>() -> impl Iterator<Item = &'a str> {
    Builtin::VARIANTS.iter().map(|builtin| builtin.name())
}

fn is_builtin(matcher: &str) -> bool {
    builtin_names().any(|name| name == matcher)
}

/// How many grants are revoked, and how many escalations reopened.
fn undone(view: &Snapshot) -> (usize, usize) {
    let revoked = view.entries_seen().filter(|entry| entry.revoked.is_some()).count();
    let reopened = view.entries_seen().filter(|entry| entry.reopened_at.is_some()).count();
    (revoked, reopened)
}

fn enable(config: &Config, matcher: &str, operator: &Operator) -> Result<Exit> {
    let mut view = Snapshot::read(config, &[Topic::Control], |_| false)?;
    check_control_readable(&view.control)?;
    let name = printable(matcher);
    match view.control.orders().rollback_in_force(matcher) {
        None => {
            view.read_topic(Topic::Ledger)?;
            check_matcher_is_known(matcher, &view, "")?;
            writeln!(terminal::stdout(), "{name} is not switched off.")?;
        }
        Some(rollback) => {
            let order = order_enabling(rollback, operator.address()?);
            publish_control(&config.connection()?, &config.topics.control, &order)?;
            writeln!(terminal::stdout(), "{name} may decide again. What it decided before the rollback stays undone.")?;
        }
    }
    Ok(Exit::Success)
}
