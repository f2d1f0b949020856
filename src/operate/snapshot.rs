//! The answers, rules and orders of now, from a file of answers or from the live topics.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::authority::{Circumstances, GrantCounts, MissingAnswers, Rules};
use crate::config::Config;
use crate::contract::{EscalationId, LedgerEntry, Parties, Proposal, Timestamp};
use crate::engine::{ControlState, parties_home};
use crate::evidence::Answers;
use crate::files::{FileError, RecordFile, read_answers};
use crate::store::{LedgerView, read_control, read_resolved};

pub struct Snapshot {
    pub config: Config,
    pub rules: Rules,
    pub answers: Answers,
    /// Present when the answers came from Kafka.
    control: Option<ControlState>,
    /// Present once [`Self::read_ledger`] has found one.
    ledger: Option<HashMap<EscalationId, LedgerEntry>>,
    counts: GrantCounts,
    missing: HashMap<i32, MissingAnswers>,
}

impl Snapshot {
    /// Reads the answers from `resolved` or, without that, from Kafka.
    pub fn read(config: Config, resolved: Option<&Path>) -> Result<Self> {
        let rules = config.authority.rules()?;
        let (control, answers) = match resolved {
            Some(file) => (None, read_answers(file)?),
            None => {
                ensure!(config.brokers.is_some(), "say where the answers are: --resolved FILE or --brokers HOST:PORT");
                let connection = config.connection()?;
                let control = read_control(&connection, &config.topics.control)?;
                (Some(control), read_resolved(&connection, &config.topics.resolved, &config.codec()?)?)
            }
        };
        Ok(Self {
            config,
            rules,
            answers,
            control,
            ledger: None,
            counts: GrantCounts::default(),
            missing: HashMap::new(),
        })
    }

    /// Whether it came from Kafka.
    pub fn is_live(&self) -> bool {
        self.control.is_some()
    }

    /// Adds what the ledger knows, if the snapshot is live: the decisions that `keeps` accepts, and any mass deletion.
    pub fn read_ledger(&mut self, keeps: impl Fn(&LedgerEntry) -> bool) -> Result<()> {
        if !self.is_live() {
            return Ok(());
        }
        let view = LedgerView::read(&self.config.connection()?, &self.config.topics.ledger, keeps)?;
        view.entries().for_each(|entry| self.counts.add(&self.rules, entry));
        self.missing =
            view.progress().iter().filter_map(|(&partition, it)| Some((partition, it.missing.clone()?))).collect();
        self.ledger = Some(view.entries().map(|entry| (entry.id, entry.clone())).collect());
        Ok(())
    }

    /// Calls `judge` with the circumstances that the service would judge these parties in.
    pub fn judge<T>(&self, parties: Parties, now: Timestamp, judge: impl FnOnce(&Circumstances) -> T) -> T {
        let plain = Circumstances::new(&self.answers, &self.rules, now);
        let layout = self.control.as_ref().and_then(ControlState::layout);
        judge(&Circumstances {
            orders: self.control.as_ref().map_or(plain.orders, ControlState::orders),
            earlier_grants: &[&self.counts],
            ledger: self.ledger.as_ref(),
            missing: layout.and_then(|layout| self.missing.get(&parties_home(parties.id(), layout.partitions))),
            ..plain
        })
    }
}

/// The proposals of a file: all of them, or the one that starts on `only`.
pub fn read_proposals(path: &Path, only: Option<u64>) -> Result<Vec<Proposal>> {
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
