use std::io::Write;

use anyhow::Result;

use super::Exit;
use super::cluster::ClusterArgs;
use crate::apps::operate::delete_unreadable;
use crate::infra::terminal;

/// Delete a record of the resolved topic that can't be read, so that it stops holding allows
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent delete-unreadable --partition 2 --offset 1041 \\
    --brokers localhost:9092

`precedent doctor` lists such records, each with this command. If one was meant as a refusal, publish that first.

Exit status: 0, or 2 if no unreadable record stands there or it could not run.")]
pub(super) struct DeleteUnreadableArgs {
    /// The record's partition
    #[arg(long)]
    partition: i32,

    /// The record's offset
    #[arg(long)]
    offset: i64,

    /// Delete it even if it only lacks a schema here, which an instance with other settings may have
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl DeleteUnreadableArgs {
    pub fn run(self) -> Result<Exit> {
        let cause = delete_unreadable(&self.cluster.resolve()?, self.partition, self.offset, self.force)?;
        writeln!(terminal::stdout(), "Deleted. It could not be read: {}", terminal::printable(&cause))?;
        Ok(Exit::Success)
    }
}
