use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use precedent::contract::Timestamp;

use super::ArchiveArgs;
use crate::apps::audit::{LiveGrants, Reconciliation, Soundness, USES_ARE_MISSING, verify};
use crate::apps::replay::count;
use crate::cli::moment::moment;
use crate::cli::{Exit, output};
use crate::infra::clock::now;
use crate::infra::terminal::printable;

/// Check that commands, audit events, the ledger and the gate's uses agree, and name each fault
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent audit verify --brokers localhost:9092
  precedent audit verify --brokers localhost:9092 --since 7d \\
    --live live-grants.jsonl

It joins no group and publishes nothing, and the service may be running.

Exit status: 0, or 1 if there is a fault, or 3 if there is none in what is left but some history is gone, or 2 if it \
could not run.")]
pub(super) struct VerifyArgs {
    /// The grants that the host has live, or their ids; - reads standard input
    #[arg(long, value_name = "FILE")]
    live: Option<PathBuf>,

    /// Check only decisions and uses with a record from this time, date or span ago on, such as 2026-12-01 or 7d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,

    /// Print {result, checked, unverifiable, missesUses, cuts, faults} as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    archive: ArchiveArgs,
}

impl VerifyArgs {
    pub fn run(self) -> Result<Exit> {
        let live = self.live.as_deref().map(LiveGrants::read).transpose()?;
        let found = self.archive.with(|archive, _| Ok(verify(archive, live, self.since, now())?))?;
        let mut out = output::stdout();
        if self.json { output::json_line(&mut out, &found) } else { write(&mut out, &found, self.since) }?;
        out.flush()?;
        Ok(match found.result {
            Soundness::Passed => Exit::Success,
            Soundness::Failed => Exit::Finding,
            Soundness::Incomplete => Exit::Incomplete,
        })
    }
}

fn write(out: &mut impl Write, found: &Reconciliation, since: Option<Timestamp>) -> io::Result<()> {
    let Reconciliation { result, checked, unverifiable, misses_uses, cuts, faults } = found;
    faults.iter().try_for_each(|fault| writeln!(out, "{}", printable(&fault.to_string())))?;
    let [grants, denials, revocations, reopenings] =
        [checked.grants, checked.denials, checked.revocations, checked.reopenings].map(count);
    let span = since.map(|since| format!(" from {since} on")).unwrap_or_default();
    let uses = checked.uses.map(|uses| format!(", uses {}", count(uses))).unwrap_or_default();
    writeln!(
        out,
        "Checked{span}: grants {grants}, denials {denials}, revocations {revocations}, reopenings {reopenings}{uses}."
    )?;
    if let Some((ours, theirs)) = checked.live_grants.zip(checked.hosts_own_grants) {
        writeln!(
            out,
            "Of the grants in the host's list, {} were checked, and {} are the host's own and were not.",
            count(ours),
            count(theirs)
        )?;
        if ours == 0 && theirs > 0 {
            writeln!(out, "No id in that list is one that the service gave. Each should be the id of the grant.")?;
        }
    }
    if !checked.ledger {
        writeln!(out, "The ledger was not checked, since files do not hold it.")?;
    }
    if *misses_uses {
        writeln!(out, "{USES_ARE_MISSING}")?;
    }
    cuts.iter().try_for_each(|cut| writeln!(out, "{cut}"))?;
    if *unverifiable > 0 {
        writeln!(
            out,
            "Not checked in full, since a record that they need may have been erased: {}.",
            count(*unverifiable)
        )?;
    }
    match result {
        Soundness::Passed => writeln!(out, "Passed."),
        Soundness::Failed => writeln!(out, "Failed. Faults: {}.", count(faults.len() as u64)),
        Soundness::Incomplete => {
            writeln!(out, "Incomplete: there is no fault in what is left, and the rest can't be checked.")
        }
    }
}
