mod filter;
mod revoke;

use std::io::Write;

use anyhow::Result;
use filter::Filter;
use precedent::contract::{
    Address, Approval, CapabilityGrant, Cause, DecisionState, EscalationRef, Id, LedgerEntry, Match, MatcherName,
    Purpose, Revoked, Timestamp,
};
use revoke::RevokeGrantArgs;
use serde::Serialize;

use super::cluster::ClusterArgs;
use super::{Exit, output};
use crate::infra::clock::now;
use crate::infra::kafka::Topic;
use crate::infra::view::Snapshot;

/// List what was auto-decided, on whose behalf, and what it cited; or revoke one grant
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Example:
  precedent grants --brokers localhost:9092 --owner human:ann --state live

It reads the ledger: every live grant, and other decisions until their request is stale. `precedent audit access` \
has the full history.

Exit status: 0, or 2 if it could not run."
)]
pub(super) struct GrantsArgs {
    #[command(subcommand)]
    action: Option<GrantsAction>,

    #[command(flatten)]
    filter: Filter,

    /// Print one decision a line, as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Subcommand)]
enum GrantsAction {
    Revoke(RevokeGrantArgs),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedDecision<'a> {
    state: DecisionState,
    grant_id: Option<String>,
    decided_at: Timestamp,
    namespace_id: &'a Id,
    owner: &'a Address,
    escalation: EscalationRef,
    purpose: &'a Purpose,
    /// `null`, as `match` is, for a human's grant.
    matcher: Option<&'a MatcherName>,
    r#match: Option<Match>,
    cited_request_ids: &'a [Id],
    granted: Option<&'a Approval>,
    revoked: Option<Revoked>,
    reopened_at: Option<Timestamp>,
    /// As it was issued, for `precedent recheck`.
    grant: Option<CapabilityGrant>,
}

impl GrantsArgs {
    pub fn run(self) -> Result<Exit> {
        if let Some(GrantsAction::Revoke(revoke)) = self.action {
            return revoke.run();
        }
        let config = self.cluster.resolve()?;
        let now = now();
        let view = Snapshot::read(&config, &[Topic::Ledger], |entry| self.filter.keeps(entry, now))?;
        let mut entries: Vec<_> = view.decisions.entries().collect();
        entries.sort_by_key(|entry| (entry.decided_at, entry.id));

        let mut out = output::stdout();
        if self.json {
            entries.iter().try_for_each(|entry| output::json_line(&mut out, &listed(entry, now)))?;
        } else {
            let header = ["DECIDED", "STATE", "MATCHER", "OWNER", "REQUESTER", "GRANTED", "CITES", "ID"];
            output::table(&mut out, header, entries.iter().map(|entry| row(entry, now)))?;
        }
        out.flush()?;
        Ok(Exit::Success)
    }
}

fn listed(entry: &LedgerEntry, now: Timestamp) -> ListedDecision<'_> {
    ListedDecision {
        state: entry.state(now),
        grant_id: entry.granted.as_ref().map(|_| entry.id.grant_id()),
        decided_at: entry.decided_at,
        namespace_id: &entry.namespace_id,
        owner: &entry.owner,
        escalation: entry.escalation(),
        purpose: &entry.basis.purpose,
        matcher: entry.auto_decided.as_ref().map(|marker| &marker.matcher),
        r#match: entry.auto_decided.as_ref().map(|marker| marker.r#match),
        cited_request_ids: entry.cited_request_ids(),
        granted: entry.granted.as_ref(),
        revoked: entry.revoked,
        reopened_at: entry.reopened_at,
        grant: entry.grant(),
    }
}

fn row(entry: &LedgerEntry, now: Timestamp) -> [String; 8] {
    let cause = entry.revoked.map(|revoked| format!(" ({})", <Cause as Into<&str>>::into(revoked.cause)));
    let reopened = if entry.reopened_at.is_some() { ", reopened" } else { "" };
    let cites: Vec<_> = entry.cited_request_ids().iter().map(|id| output::short(id)).collect();
    [
        entry.decided_at.to_string(),
        format!("{}{}{reopened}", entry.state(now), cause.unwrap_or_default()),
        entry.matcher().unwrap_or("(a human)").to_owned(),
        entry.owner.to_string(),
        entry.requester.to_string(),
        entry.granted.as_ref().map_or_else(|| "-".to_owned(), |granted| granted.capabilities.to_string()),
        cites.join(" "),
        if entry.granted.is_some() { entry.id.grant_id() } else { entry.id.to_string() },
    ]
}
