use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use precedent::contract::Timestamp;

use super::snapshot::SnapshotArgs;
use super::{Exit, output};
use crate::apps::operate::{GrantsToRecheck, RecheckRow};
use crate::infra::terminal::printable;

/// Tell whether a grant may still be used, given the present answers and policy
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent recheck grant.json --brokers localhost:9092 --policy policy.toml \\
    --json
  precedent grants --config precedent.toml --state live --json \\
    | precedent recheck - --config precedent.toml

From Kafka it also sees revoked grants and matchers that are switched off.

Exit status: 0 if every grant is good, or 1 if any is not, or 2 if it could not run.")]
pub(super) struct RecheckArgs {
    /// Grants, records of the command topic, or the output of `grants --json`; - reads standard input
    grants: PathBuf,

    /// Judge as of this time, such as 2026-10-03T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,

    /// Print {grantId, ok, reasons} for each grant, one a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    snapshot: SnapshotArgs,
}

impl RecheckArgs {
    pub fn run(self) -> Result<Exit> {
        let grants = GrantsToRecheck::read(&self.grants)?;
        let rows = grants.recheck(&mut self.snapshot.read(Some(&self.grants))?, self.now)?;
        let mut out = output::stdout();
        for row @ RecheckRow { grant_id, check } in &rows {
            if self.json {
                output::json_line(&mut out, row)?;
                continue;
            }
            writeln!(out, "{}: {}", printable(grant_id), if check.ok { "ok" } else { "not ok" })?;
            check.reasons.iter().try_for_each(|reason| writeln!(out, "  {}", printable(reason)))?;
        }
        out.flush()?;
        Ok(if rows.iter().all(|row| row.check.ok) { Exit::Success } else { Exit::Finding })
    }
}
