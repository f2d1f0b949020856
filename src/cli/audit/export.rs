use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::ArchiveArgs;
use crate::apps::audit::{Destination, TrailExport, TrailFormat};
use crate::cli::{Exit, output};
use crate::infra::kafka::{Probe, Writer};
use crate::infra::terminal;

/// Write grants, denials, refusals, revocations, reopenings and uses as one trail, for a SIEM or a warehouse
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent audit export --brokers localhost:9092 --format ocsf > trail.jsonl
  precedent audit export --brokers localhost:9092 --format ocsf --follow \\
    --checkpoint trail.checkpoint --to siem.access

After a crash it may repeat lines, under the same ids, and it loses none.

Exit status: 0, or 3 if the trail starts late because retention has cut a topic, or an answer or a use can't be \
read, or 2 if it could not run or met a command or event that it can't read.")]
pub(super) struct TrailArgs {
    /// How to write each line
    #[arg(long, default_value = "json")]
    format: TrailFormat,

    /// Go on as new records come, until it is stopped
    #[arg(long, conflicts_with = "from")]
    follow: bool,

    /// Note in this file how far the trail has got, and start from there
    #[arg(long, value_name = "FILE", conflicts_with = "from")]
    checkpoint: Option<PathBuf>,

    /// Write to this topic, and not to standard output. --topic-prefix does not apply to it
    #[arg(long, value_name = "TOPIC", requires = "checkpoint")]
    to: Option<String>,

    /// Name a record that can't be read on standard error, and go on without it
    #[arg(long)]
    skip_unreadable: bool,

    #[command(flatten)]
    archive: ArchiveArgs,
}

impl TrailArgs {
    pub fn run(self) -> Result<Exit> {
        let keeps_its_place = self.follow || self.checkpoint.is_some();
        self.archive.with(|archive, config| {
            let to = match &self.to {
                Some(topic) => {
                    ensure!(
                        config.topics.all().all(|(_, name)| name != topic),
                        "{topic} is one of the service's own topics"
                    );
                    let connection = config.connection()?;
                    Probe::new(&connection)?.describe([topic])?;
                    Destination::Topic(Box::new(Writer::new(&connection)?), topic)
                }
                None if keeps_its_place => Destination::Lines(Box::new(BufWriter::new(terminal::strict_stdout()))),
                None => Destination::Lines(Box::new(output::stdout())),
            };
            let mut export = TrailExport { format: self.format, to, skips_unreadable: self.skip_unreadable };
            let is_whole = match keeps_its_place {
                true => export.resume(config, self.checkpoint.as_deref(), self.follow)?,
                false => export.all(archive)?,
            };
            Ok(if is_whole { Exit::Success } else { Exit::Incomplete })
        })
    }
}
