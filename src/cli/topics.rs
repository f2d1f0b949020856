use std::io::Write;

use anyhow::Result;

use super::cluster::ClusterArgs;
use super::{Exit, output};
use crate::apps::operate::{change_group, migrate};
use crate::infra::kafka::{Probe, create_topics, risky_settings};
use crate::infra::terminal::{self, count, printable};

/// Create the topics, bring old ones up to date, or hand them to another consumer group
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: TopicsAction,
}

#[derive(clap::Subcommand)]
enum TopicsAction {
    /// Create each missing topic with the right settings, and change none that exists
    #[command(after_help = "\
Example:
  precedent topics create --brokers localhost:9092 --partitions 12 --replicas 3

Requests, proposals, verdicts and dead letters are kept for 30 days, which is as far back as `precedent replay` can \
then read. Answers, commands and audit events are never deleted by age.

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

    /// Move what release 0.1.0 stored to the present format, once its instances have stopped
    #[command(after_help = "\
Example:
  precedent topics migrate --config precedent.toml

Give it the service's settings and credentials. If it is interrupted, run it again.

Exit status: 0, also if there is nothing to move, or 2 if an instance is still running or it could not run.")]
    Migrate {
        #[command(flatten)]
        cluster: ClusterArgs,
    },

    /// Let another consumer group decide on these topics, once the present one has stopped
    #[command(after_help = "\
Example:
  precedent topics change-group precedent-blue --config precedent.toml

A group with no offsets reads every proposal again. Those that were decided come out as duplicates. Those that were \
held are judged anew, by its policy.

Exit status: 0, or 2 if the present group has members or can't be described, or if it could not run.")]
    ChangeGroup {
        /// The group that is to decide from now on
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        new_group: String,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        match self.action {
            TopicsAction::Create { partitions, replicas, cluster } => create(partitions, replicas, cluster),
            TopicsAction::Migrate { cluster } => {
                let done = match migrate(&cluster.resolve()?)? {
                    Some(moved) => format!("Done. {} moved, and instances can now start.", count(moved, "decision")),
                    None => "These topics need no migration.".into(),
                };
                writeln!(terminal::stdout(), "{done}")?;
                Ok(Exit::Success)
            }
            TopicsAction::ChangeGroup { new_group, cluster } => {
                let before = change_group(&cluster.resolve()?, &new_group)?;
                let mut out = output::stdout();
                writeln!(
                    out,
                    "The group {} decides on these topics. It was {}.",
                    printable(&new_group),
                    printable(&before)
                )?;
                out.flush()?;
                Ok(Exit::Success)
            }
        }
    }
}

fn create(partitions: i32, replicas: Option<i32>, cluster: ClusterArgs) -> Result<Exit> {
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
