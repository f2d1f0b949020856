//! `precedent replay --calls`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use precedent::authority::Rules;
use precedent::contract::{Address, Digest, Id, PrecedentKey, Purpose, Violation};
use precedent::evidence::{Answers, Entry};
use precedent::gate::{Caller, Limits};
use precedent::tools::Client;

use crate::apps::replay::{CallsReport, Gate, replay_calls};
use crate::cli::{Exit, output};
use crate::infra::caller::read_mapping;
use crate::infra::clock::now;
use crate::infra::config::GateConfig;
use crate::infra::files::{FileError, RecordFile};
use crate::infra::terminal::printable;

/// How many denied or invalid lines the summary lists.
const MOST_LISTED: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Tool calls")]
pub(super) struct CallsArgs {
    /// Count how many of these hook inputs would have reached the owner, given the answers of --resolved, if any
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "proposals", "requests", "matchers", "baseline", "baseline_policy", "ignore_kafka_time",
        "html", "rows", "csv", "save_proposals", "PeriodArgs", "MatcherChoice", "ThresholdArgs",
    ])]
    pub calls: Option<PathBuf>,

    /// Whose hook inputs they are: claude-code, codex or gemini [default: claude-code]
    #[arg(long, value_name = "CLIENT", requires = "calls")]
    client: Option<Client>,

    /// The mapping file, for MCP tools
    #[arg(long, value_name = "FILE", requires = "calls")]
    mapping: Option<PathBuf>,

    /// The agent that made them. This and the next three are needed only if the answers name several
    #[arg(long, value_name = "NAME", requires = "calls")]
    agent: Option<Id>,

    /// Its owner, such as human:ann
    #[arg(long, value_name = "PARTY", requires = "calls")]
    owner: Option<Address>,

    /// Its namespace
    #[arg(long, value_name = "NAME", requires = "calls")]
    namespace: Option<Id>,

    /// Its purpose
    #[arg(long, value_name = "TEXT", requires = "calls")]
    purpose: Option<Purpose>,
}

impl CallsArgs {
    pub fn run(
        &self,
        calls: &Path,
        resolved: Option<&Path>,
        (rules, settings): (&Rules, &GateConfig),
        json: bool,
    ) -> Result<Exit> {
        let mapping = read_mapping(self.mapping.as_deref())?;
        let (answers, keys) = resolved.map(read_answers_and_keys).transpose()?.unwrap_or_default();
        let limits = Limits { request_lifetime: settings.request_lifetime, max_waiting: settings.max_waiting };
        let gate = Gate { caller: &self.caller(&keys)?, rules, limits: &limits, now: now() };
        let client = self.client.unwrap_or(Client::ClaudeCode);
        let report = replay_calls(RecordFile::open(calls)?, (client, &mapping), &answers, gate)?;
        ensure!(report.calls + report.invalid.len() > 0, "{} has no calls", calls.display());
        let mut out = output::stdout();
        if json { output::json_line(&mut out, &report) } else { write_summary(&mut out, &report, gate.caller) }?;
        out.flush()?;
        Ok(if report.invalid.is_empty() { Exit::Success } else { Exit::Finding })
    }

    /// A hook's input does not say who called, so the arguments or the answers must.
    fn caller(&self, keys: &[PrecedentKey]) -> Result<Caller> {
        let requester = self.agent.clone().map(Address::Agent);
        let fits = |key: &&PrecedentKey| {
            requester.as_ref().is_none_or(|it| *it == key.requester)
                && self.owner.as_ref().is_none_or(|it| *it == key.owner)
                && self.namespace.as_ref().is_none_or(|it| *it == key.namespace_id)
        };
        let fitting = Vec::from_iter(keys.iter().filter(fits));
        if fitting.is_empty() && !keys.is_empty() {
            bail!("none of the answers is for that agent, owner and namespace");
        }
        Ok(Caller {
            requester: only(requester, fitting.iter().map(|key| &key.requester), "--agent", "agent:agent")?,
            owner: only(self.owner.clone(), fitting.iter().map(|key| &key.owner), "--owner", "human:owner")?,
            namespace_id: only(
                self.namespace.clone(),
                fitting.iter().map(|key| &key.namespace_id),
                "--namespace",
                "default",
            )?,
            purpose: only(self.purpose.clone(), fitting.iter().map(|key| &key.purpose), "--purpose", "general")?,
            token_hash: Digest::of(b""),
        })
    }
}

/// What was given, or else the one value that the answers have, or else `usual`.
fn only<'a, T>(given: Option<T>, found: impl Iterator<Item = &'a T>, flag: &str, usual: &str) -> Result<T>
where
    T: 'a + Clone + Ord + std::fmt::Display + std::str::FromStr<Err = Violation>,
{
    let mut found = BTreeSet::from_iter(found).into_iter();
    match (given, found.next(), found.next()) {
        (Some(given), ..) => Ok(given),
        (None, Some(one), Some(other)) => bail!("the answers name both {one} and {other}, so give {flag}"),
        (None, Some(one), None) => Ok(one.clone()),
        (None, None, _) => Ok(usual.parse()?),
    }
}

fn read_answers_and_keys(path: &Path) -> Result<(Answers, Vec<PrecedentKey>)> {
    let file = RecordFile::open(path)?;
    let (name, mut answers, mut keys) = (file.name().to_owned(), Answers::default(), Vec::new());
    for line in file {
        let saved = line?.entry(&name).map_err(FileError::Invalid)?;
        if let Entry::Answer(answer) = &saved.content {
            keys.push(answer.key.clone());
        }
        saved.apply_to(&mut answers);
    }
    Ok((answers, keys))
}

fn write_summary(out: &mut impl Write, report: &CallsReport, caller: &Caller) -> io::Result<()> {
    let CallsReport { calls, harmless, allowed, denied, asked, asked_if_remembered, suggestions, invalid } = report;
    let owner = printable(&caller.owner.to_string());
    writeln!(out, "{asked} of {calls} calls would have reached {owner}.")?;
    writeln!(out, "Of the others, {allowed} are allowed, {} are denied and {harmless} touch nothing.", denied.len())?;
    writeln!(out, "With each question approved and remembered exactly, {asked_if_remembered} would have.")?;
    if !suggestions.is_empty() {
        writeln!(out, "\nThe wider approvals that would have saved the most, each on top of those above it:")?;
        let rows = suggestions.iter().map(|it| [it.helps.to_string(), it.asked_after.to_string(), it.reading.clone()]);
        output::table(out, ["HELPS", "STILL ASKED", "APPROVAL"], rows)?;
    }
    for (heading, lines) in [("Denied", denied), ("Invalid, and left out", invalid)] {
        if !lines.is_empty() {
            writeln!(out, "\n{heading}:")?;
        }
        for stopped in lines.iter().take(MOST_LISTED) {
            writeln!(out, "  line {}: {}", stopped.line, printable(&stopped.reason))?;
        }
        if lines.len() > MOST_LISTED {
            writeln!(out, "  and {} more, which --json lists", lines.len() - MOST_LISTED)?;
        }
    }
    Ok(())
}
