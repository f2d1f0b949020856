use std::io::{self, Write};

use anyhow::Result;

use super::cluster::unread_variables;
use super::run::ServiceArgs;
use super::{Exit, output};
use crate::apps::doctor::{Depth, Finding, Status, examine};
use crate::apps::web;
use crate::infra::terminal::{self, printable};

/// Check the config, policy, sign-in, Kafka, topics, registry and answers, and say how to mend each problem
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent doctor --brokers localhost:9092 --trust topic-acl

Give it the settings and credentials of `precedent run`. It writes no record, and is safe beside running instances.

Exit status: 0, or 1 if it found a problem, or 2 if it could not run.")]
pub(super) struct DoctorArgs {
    /// Leave the answers and the ledger unread; reading the answers takes as much memory as an instance
    #[arg(long)]
    quick: bool,

    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    settings: ServiceArgs,
}

impl DoctorArgs {
    pub fn run(self) -> Result<Exit> {
        let mut out = terminal::stdout();
        let (mut exit, mut written) = (Exit::Success, Ok(()));
        let (options, config) = (self.settings.cluster.repeated(), self.settings.resolve());
        let unread = config.as_ref().map(unread_variables).unwrap_or_default();
        let depth = if self.quick { Depth::Quick } else { Depth::Full };
        examine(config, &unread, &options, depth, web::check_settings, &mut |finding| {
            if finding.status == Status::Problem {
                exit = Exit::Finding;
            }
            if written.is_ok() {
                written = if self.json { output::json_line(&mut out, &finding) } else { print(&mut out, &finding) };
            }
        });
        written?;
        Ok(exit)
    }
}

fn print(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    writeln!(out, "{:9}{:14}{}", finding.status, finding.check, printable(&finding.message))?;
    finding.fix.iter().try_for_each(|fix| writeln!(out, "{:9}{:14}{}", "", "  fix", printable(fix)))
}
