//! The arguments of the commands that judge against either a file of answers or the live topics.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::cluster::ClusterArgs;
use super::rules::RulesArgs;
use crate::authority::Circumstances;
use crate::config::{Config, RulesSource};
use crate::contract::{Proposal, Timestamp};
use crate::control::Control;
use crate::evidence::Answers;
use crate::files::{FileError, RecordFile, read_answers};
use crate::replica::snapshot;

#[derive(clap::Args)]
pub(super) struct WorldArgs {
    /// Read the humans' answers from this file, not from Kafka
    #[arg(long, value_name = "FILE")]
    resolved: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    rules: RulesArgs,
}

/// The answers and rules of now.
pub(super) struct World {
    pub config: Config,
    pub rules: RulesSource,
    answers: Answers,
    /// Present when the answers came from Kafka.
    pub control: Option<Control>,
}

impl WorldArgs {
    /// `input` is the command's own file.
    pub fn read(self, input: &Path) -> Result<World> {
        let stdin = Path::new("-");
        ensure!(input != stdin || self.resolved.as_deref() != Some(stdin), "only one file can be standard input");
        let config = self.cluster.resolve()?;
        let rules = RulesSource::load(&self.rules.over(config.authority.clone()))?;
        if let Some(resolved) = &self.resolved {
            return Ok(World { answers: read_answers(resolved)?, control: None, config, rules });
        }
        ensure!(config.brokers.is_some(), "say where the answers are: --resolved FILE or --brokers HOST:PORT");
        let connection = config.connection()?;
        let control = Control::read(&connection, &config.topics.control)?;
        let answers = snapshot(&connection, &config.topics.resolved, &config.codec()?)?;
        Ok(World { answers, control: Some(control), config, rules })
    }
}

impl World {
    pub fn at(&self, now: Timestamp) -> Circumstances<'_> {
        let plain = Circumstances::new(&self.answers, self.rules.current(), now);
        Circumstances { switched_off: self.control.as_ref().map_or(plain.switched_off, Control::switched_off), ..plain }
    }
}

/// The proposals of a file: all of them, or the one that starts on `only`.
pub(super) fn read_proposals(path: &Path, only: Option<u64>) -> Result<Vec<Proposal>> {
    let file = RecordFile::open(path)?;
    let name = file.name().to_owned();
    let mut proposals = Vec::new();
    for line in file {
        let line = line?;
        if only.is_none_or(|only| only == line.number) {
            proposals.push(line.proposal(&name).map_err(FileError::Invalid)?.content);
        }
    }
    match only {
        _ if !proposals.is_empty() => Ok(proposals),
        Some(line) => Err(anyhow!("no proposal starts on line {line} of {name}")),
        None => Err(anyhow!("{name} holds no proposal")),
    }
}
