use std::io::Write;

use anyhow::Result;

use super::cluster::ClusterArgs;
use super::{Exit, output};
use crate::kafka::{Probe, create_topics, risky_settings};
use crate::terminal::printable;

/// Create the topics
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Create each missing topic with the right settings, and change none that exists
    #[command(after_help = "\
Example:
  precedent topics create --brokers localhost:9092 --partitions 12 --replicas 3

Exit status: 0, or 1 if a topic has a risky setting, or 2 if it could not run.")]
    Create {
        /// Partitions per topic, which is the most instances that can ever share the work
        #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(i32).range(1..))]
        partitions: i32,

        /// The replication factor [default: 3, or one for each broker if there are fewer]
        #[arg(long, alias = "replication-factor", value_parser = clap::value_parser!(i32).range(1..))]
        replicas: Option<i32>,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Action::Create { partitions, replicas, cluster } = self.action;
        let config = cluster.resolve()?;
        let probe = Probe::new(&config.connection()?)?;
        let mut out = output::stdout();
        let mut exit = Exit::Success;
        for created in create_topics(&probe, &config.topics, partitions, replicas)? {
            writeln!(out, "{:8}{}", if created.new { "created" } else { "exists" }, created.name)?;
            if let Some(note) = &created.note {
                writeln!(out, "  note: {}", printable(note))?;
            }
            for risk in risky_settings(created.topic, &created.name, &probe.settings(&created.name)?) {
                writeln!(out, "  warning: {risk}")?;
                exit = Exit::Finding;
            }
        }
        out.flush()?;
        Ok(exit)
    }
}
