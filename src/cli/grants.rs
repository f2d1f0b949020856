use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::cluster::ClusterArgs;
use super::{Exit, output};
use crate::clock::now;
use crate::contract::{Address, Approval, Cause, EscalationRef, Id, Match, MatcherName, Purpose, Timestamp};
use crate::ledger::{Entry, LedgerView, Revoked, State};

/// List what was auto-decided, on whose behalf, and what it cited
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent grants --brokers localhost:9092 --owner human:ann --state live

It reads the ledger: every live grant, and other decisions until their request is stale.
The audit topic has the full history.
Exit status: 0, or 2 if it could not run.")]
pub(super) struct Args {
    #[command(flatten)]
    filter: Filter,

    /// Print one decision a line, as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
struct Filter {
    /// Only this matcher's
    #[arg(long, value_name = "NAME")]
    matcher: Option<MatcherName>,

    /// Only on this owner's behalf, such as human:ann
    #[arg(long, value_name = "KIND:ID")]
    owner: Option<Address>,

    /// Only for this requester, such as agent:report-bot
    #[arg(long, value_name = "KIND:ID")]
    requester: Option<Address>,

    /// Only those that cite the answer to this request
    #[arg(long, value_name = "REQUEST_ID")]
    cites: Option<Id>,

    /// Only in this state
    #[arg(long)]
    state: Option<State>,

    /// Only those whose escalation was reopened
    #[arg(long)]
    reopened: bool,

    /// Only those decided at or after this time
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,

    /// Only those decided before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
}

impl Filter {
    fn keeps(&self, entry: &Entry, now: Timestamp) -> bool {
        self.matcher.as_ref().is_none_or(|name| name.handle() == entry.auto_decided.matcher.handle())
            && self.owner.as_ref().is_none_or(|owner| *owner == entry.owner)
            && self.requester.as_ref().is_none_or(|requester| *requester == entry.requester)
            && self.cites.as_ref().is_none_or(|id| entry.auto_decided.cited_request_ids.contains(id))
            && self.state.is_none_or(|state| state == entry.state(now))
            && (!self.reopened || entry.reopened_at.is_some())
            && self.since.is_none_or(|since| entry.decided_at >= since)
            && self.until.is_none_or(|until| entry.decided_at < until)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed<'a> {
    state: State,
    grant_id: Option<String>,
    decided_at: Timestamp,
    namespace_id: &'a Id,
    owner: &'a Address,
    escalation: EscalationRef,
    purpose: &'a Purpose,
    matcher: &'a MatcherName,
    r#match: Match,
    cited_request_ids: &'a [Id],
    granted: Option<&'a Approval>,
    revoked: Option<Revoked>,
    reopened_at: Option<Timestamp>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = self.cluster.resolve()?;
        let now = now();
        let view =
            LedgerView::read(&config.connection()?, &config.topics.ledger, |entry| self.filter.keeps(entry, now))?;
        let mut entries: Vec<_> = view.entries().collect();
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

fn listed(entry: &Entry, now: Timestamp) -> Listed<'_> {
    Listed {
        state: entry.state(now),
        grant_id: entry.granted.as_ref().map(|_| entry.id.grant_id()),
        decided_at: entry.decided_at,
        namespace_id: &entry.namespace_id,
        owner: &entry.owner,
        escalation: entry.escalation(),
        purpose: &entry.basis.purpose,
        matcher: &entry.auto_decided.matcher,
        r#match: entry.auto_decided.r#match,
        cited_request_ids: &entry.auto_decided.cited_request_ids,
        granted: entry.granted.as_ref(),
        revoked: entry.revoked,
        reopened_at: entry.reopened_at,
    }
}

fn row(entry: &Entry, now: Timestamp) -> [String; 8] {
    let cause = entry.revoked.map(|revoked| format!(" ({})", <Cause as Into<&str>>::into(revoked.cause)));
    let reopened = if entry.reopened_at.is_some() { ", reopened" } else { "" };
    let cites: Vec<_> = entry.auto_decided.cited_request_ids.iter().map(|id| output::short(id)).collect();
    [
        entry.decided_at.to_string(),
        format!("{}{}{reopened}", entry.state(now), cause.unwrap_or_default()),
        entry.auto_decided.matcher.to_string(),
        entry.owner.to_string(),
        entry.requester.to_string(),
        entry.granted.as_ref().map_or_else(|| "-".to_owned(), |granted| granted.capabilities.to_string()),
        cites.join(" "),
        if entry.granted.is_some() { entry.id.grant_id() } else { entry.id.to_string() },
    ]
}
