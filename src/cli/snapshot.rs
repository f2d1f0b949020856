//! The arguments of the commands that judge against either a file of answers or the live topics.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::cluster::ClusterArgs;
use super::rules::RulesArgs;
use crate::infra::config::Config;
use crate::infra::view::Snapshot;

#[derive(clap::Args)]
pub(super) struct SnapshotArgs {
    /// Read the humans' answers from this file, not from Kafka
    #[arg(long, value_name = "FILE")]
    resolved: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    rules: RulesArgs,
}

impl SnapshotArgs {
    /// `input` is the command's own file, if it has one.
    pub fn read(self, input: Option<&Path>) -> Result<Snapshot<'static>> {
        ensure!([input, self.resolved.as_deref()] != [Some(Path::new("-")); 2], "only one file can be standard input");
        let config = self.cluster.resolve()?;
        Snapshot::for_judging(
            Config { authority: self.rules.over(config.authority), ..config },
            self.resolved.as_deref(),
        )
    }
}
