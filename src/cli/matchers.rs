use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};
use serde::Serialize;
use uuid::Uuid;

use super::cluster::ClusterArgs;
use super::operator::{Operator, Order, give};
use super::{Exit, output};
use crate::clock::now;
use crate::config::Config;
use crate::contract::{MatcherName, Timestamp};
use crate::control::{Control, Instruction, Rollback};
use crate::ledger::{LedgerView, State};
use crate::terminal::{self, printable};

/// List matchers, roll one back, or switch it on again
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each matcher's state, and the decisions of its that the ledger holds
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
  precedent matchers revoke jaccard-v3 --brokers localhost:9092 --reason 'matches across projects'

Running it again is harmless, and goes on waiting.
Exit status: 0 once all is committed, 1 if declined or still pending, or 2 if it could not run.")]
    Revoke {
        /// The matcher
        name: MatcherName,

        /// Why, for each command that undoes a decision
        #[arg(long)]
        reason: Option<String>,

        #[command(flatten)]
        order: Order,

        #[command(flatten)]
        cluster: ClusterArgs,
    },

    /// Let a revoked matcher decide again. What was undone stays undone
    #[command(after_help = "\
Example:
  precedent matchers enable jaccard-v3 --brokers localhost:9092

Exit status: 0, or 2 if it could not run.")]
    Enable {
        /// The matcher
        name: MatcherName,

        #[command(flatten)]
        operator: Operator,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        match self.action {
            Action::List { json, cluster } => list(&cluster.resolve()?, json),
            Action::Revoke { name, reason, order, cluster } => {
                revoke(&cluster.resolve()?, name.handle(), reason, &order)
            }
            Action::Enable { name, operator, cluster } => enable(&cluster.resolve()?, name.handle(), &operator),
        }
    }
}

#[derive(Default, Serialize)]
struct Listed {
    matcher: String,
    state: &'static str,
    live: u64,
    expired: u64,
    revoked: u64,
    denied: u64,
    reopened: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    rollback: Option<Rollback>,
}

fn list(config: &Config, json: bool) -> Result<Exit> {
    let connection = config.connection()?;
    let control = Control::read(&connection, &config.topics.control)?;
    let view = LedgerView::read(&connection, &config.topics.ledger, |_| true)?;
    let mut matchers: BTreeMap<&str, Listed> =
        control.rollbacks().keys().map(|name| (&**name, Listed::default())).collect();
    let now = now();
    for entry in view.entries() {
        let listed = matchers.entry(entry.auto_decided.matcher.handle()).or_default();
        listed.reopened += u64::from(entry.reopened_at.is_some());
        *match entry.state(now) {
            State::Live => &mut listed.live,
            State::Expired => &mut listed.expired,
            State::Revoked => &mut listed.revoked,
            State::Denied => &mut listed.denied,
        } += 1;
    }
    let listed = matchers.into_iter().map(|(name, counts)| Listed {
        matcher: name.to_owned(),
        state: if control.switched_off().contains(name) { "revoked" } else { "enabled" },
        rollback: control.rollbacks().get(name).cloned(),
        ..counts
    });

    let mut out = output::stdout();
    if json {
        listed.into_iter().try_for_each(|listed| output::json_line(&mut out, &listed))?;
    } else {
        let header = ["MATCHER", "STATE", "LIVE", "EXPIRED", "REVOKED", "DENIED", "REOPENED", "LAST ROLLBACK"];
        let row = |it: Listed| {
            let [live, expired, revoked, denied, reopened] =
                [it.live, it.expired, it.revoked, it.denied, it.reopened].map(|n| n.to_string());
            let rollback = it.rollback.map(|it| format!("{} by {}: {}", it.at, it.by, it.reason)).unwrap_or_default();
            [it.matcher, it.state.to_owned(), live, expired, revoked, denied, reopened, rollback]
        };
        output::table(&mut out, header, listed.map(row))?;
    }
    out.flush()?;
    Ok(Exit::Success)
}

fn revoke(config: &Config, matcher: &str, reason: Option<String>, order: &Order) -> Result<Exit> {
    ensure!(!matcher.is_empty(), "the matcher's name is blank");
    let connection = config.connection()?;
    let control = Control::read(&connection, &config.topics.control)?;
    let in_force = control.rollbacks().get(matcher).filter(|_| control.switched_off().contains(matcher));
    let id = in_force.map_or_else(Uuid::new_v4, |rollback| rollback.id);

    let mut view =
        LedgerView::read(&connection, &config.topics.ledger, |entry| entry.auto_decided.matcher.handle() == matcher)?;
    let remaining = |view: &LedgerView| {
        let (now, fresh_from) =
            (now(), now().minus(view.max_request_age().unwrap_or(config.authority.max_request_age)));
        let grants = view.entries().filter(|entry| entry.state(now) == State::Live).count();
        let escalations = view.entries().filter(|entry| entry.can_reopen(fresh_from)).count();
        format!("{grants} grants to revoke and {escalations} escalations to reopen")
    };
    let (mut out, name) = (terminal::stdout(), printable(matcher));
    writeln!(
        out,
        "{name} {}: {}.",
        if in_force.is_some() { "is already off" } else { "will be switched off" },
        remaining(&view)
    )?;
    if in_force.is_none() && view.entries().next().is_none() {
        writeln!(out, "The ledger holds no decision of {name}. `precedent matchers list` shows the names in use.")?;
    }
    if let Some(exit) = order.declined()? {
        return Ok(exit);
    }

    let before = undone(&view);
    if in_force.is_none() {
        let reason = reason.unwrap_or_else(|| format!("The matcher {matcher} was rolled back."));
        let rollback = Rollback { id, matcher: matcher.to_owned(), by: order.operator.address()?, reason, at: now() };
        give(config, Instruction::Revoke(rollback))?;
    }
    let exit =
        order.wait(config, &mut view, |progress| progress.rollbacks_done.get(matcher) == Some(&id), remaining)?;
    if exit == Exit::Success {
        let after = undone(&view);
        let (revoked, reopened) = (after.0.saturating_sub(before.0), after.1.saturating_sub(before.1));
        writeln!(
            out,
            "Done. {name} is off on every instance: {revoked} grants revoked, {reopened} escalations reopened."
        )?;
    }
    Ok(exit)
}

/// How many grants are revoked, and how many escalations reopened.
fn undone(view: &LedgerView) -> (usize, usize) {
    let count = |at: fn(&crate::ledger::Entry) -> Option<Timestamp>| {
        view.entries().chain(view.forgotten()).filter_map(at).count()
    };
    (count(|entry| entry.revoked.map(|revoked| revoked.at)), count(|entry| entry.reopened_at))
}

fn enable(config: &Config, matcher: &str, operator: &Operator) -> Result<Exit> {
    let control = Control::read(&config.connection()?, &config.topics.control)?;
    let name = printable(matcher);
    match control.rollbacks().get(matcher).filter(|_| control.switched_off().contains(matcher)) {
        None => writeln!(terminal::stdout(), "{name} is not switched off.")?,
        Some(rollback) => {
            let (matcher, by) = (matcher.to_owned(), operator.address()?);
            give(config, Instruction::Enable { matcher, lifts: rollback.id, by, at: now() })?;
            writeln!(terminal::stdout(), "{name} may decide again. What it decided before the rollback stays undone.")?;
        }
    }
    Ok(Exit::Success)
}
