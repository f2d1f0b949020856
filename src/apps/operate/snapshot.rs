//! The answers, rules and orders of now, from a file of answers or from the live topics.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use precedent::authority::{Circumstances, GrantCounts, MissingAnswers, Rules};
use precedent::contract::{CapabilityRequest, EscalationId, LedgerEntry, Parties, Proposal, Proposed, Timestamp};
use precedent::engine::{ControlState, parties_home};
use precedent::evidence::Answers;

use crate::infra::config::Config;
use crate::infra::files::{FileError, InvalidLine, Line, RecordFile, read_answers};
use crate::infra::store::{LedgerView, read_control, read_resolved};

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

/// A proposal, or a request that no matcher has proposed an answer to.
pub struct Asked {
    /// For a bare request, this cites nothing and has no matcher.
    pub proposal: Proposal,
    pub is_proposed: bool,
}

impl Asked {
    fn read(line: &Line, file: &str) -> Result<Self, InvalidLine> {
        match line.proposal(file) {
            Ok(saved) => Ok(Self { proposal: saved.content, is_proposed: true }),
            Err(as_proposal) => match line.request(file) {
                Ok(saved) => Ok(Self::bare(saved.content)),
                Err(as_request) => Err(if names_a_requester(line) { as_request } else { as_proposal }),
            },
        }
    }

    fn bare(request: CapabilityRequest) -> Self {
        let (cited_request_ids, marker, trace_id, proposed_at, cited_versions) = Default::default();
        let proposed = Proposed::Deny;
        let proposal = Proposal { request, cited_request_ids, proposed, marker, trace_id, proposed_at, cited_versions };
        Self { proposal, is_proposed: false }
    }
}

/// Whether a line that is neither was meant as a request.
fn names_a_requester(line: &Line) -> bool {
    let json = line.unwrapped().0.ok().and_then(|json| serde_json::from_slice::<serde_json::Value>(&json).ok());
    json.is_some_and(|json| json.get("requester").is_some())
}

/// The requests and proposals of a file: all of them, or the one that starts on `only`.
pub fn read_asked(path: &Path, only: Option<u64>) -> Result<Vec<Asked>> {
    let file = RecordFile::open(path)?;
    let name = file.name().to_owned();
    let mut asked = Vec::new();
    for line in file {
        let line = line?;
        if only.is_none_or(|only| only == line.number) {
            asked.push(Asked::read(&line, &name).map_err(FileError::Invalid)?);
        }
    }
    match only {
        _ if !asked.is_empty() => Ok(asked),
        Some(line) => Err(anyhow!("no request or proposal starts on line {line} of {name}")),
        None => Err(anyhow!("{name} holds no request or proposal")),
    }
}
