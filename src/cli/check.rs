use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use precedent::authority::Circumstances;
use precedent::contract::Timestamp;
use precedent::decision::{Verdict, decide};
use precedent::review::{ReviewedVerdict, decide_and_review};
use serde::Serialize;

use super::rules::RulesArgs;
use super::{Exit, output};
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::files::{InvalidLine, RecordFile, read_answers};

/// Judge a file of proposals, each on its own, and publish nothing
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent check proposals.jsonl --resolved answers.jsonl --json

Exit status: 0, or 1 if any proposal was invalid, or 2 if it could not run.")]
pub(super) struct CheckArgs {
    /// The proposals; - reads standard input
    proposals: PathBuf,

    /// The humans' answers
    #[arg(long, value_name = "FILE")]
    resolved: PathBuf,

    /// Judge as of this time, such as 2026-10-03T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,

    /// Print one verdict a line, as JSON
    #[arg(long)]
    json: bool,

    /// The service's config file, of which [authority] applies
    #[arg(long, env = "PRECEDENT_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    rules: RulesArgs,
}

#[derive(Serialize)]
struct InvalidVerdict<'a> {
    outcome: &'static str,
    error: &'a InvalidLine,
}

impl CheckArgs {
    pub fn run(self) -> Result<Exit> {
        ensure!([&self.proposals, &self.resolved] != [Path::new("-"); 2], "only one file can be standard input");
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let rules = self.rules.over(config.authority).rules()?;
        let proposals = RecordFile::open(&self.proposals)?;
        let answers = read_answers(&self.resolved)?;
        let circumstances = Circumstances::new(&answers, &rules, self.now.unwrap_or_else(now));

        let mut out = output::stdout();
        let mut rows = Vec::new();
        let mut counts = BTreeMap::<_, u64>::new();
        let name = proposals.name().to_owned();
        for line in proposals {
            let line = line?;
            let judged = line.proposal(&name).map(|saved| match self.json {
                true => decide_and_review(&saved.content, &circumstances),
                false => (decide(&saved.content, &circumstances), None),
            });
            *counts.entry(judged.as_ref().map_or("invalid", |(verdict, _)| verdict.outcome.name())).or_default() += 1;
            match judged {
                Ok((ref verdict, review)) if self.json => {
                    output::json_line(&mut out, &ReviewedVerdict { verdict, review })?
                }
                Err(ref error) if self.json => {
                    output::json_line(&mut out, &InvalidVerdict { outcome: "invalid", error })?
                }
                _ => rows.push(row(line.number, judged.map(|(verdict, _)| verdict))),
            }
        }
        if !self.json {
            output::table(&mut out, ["LINE", "OUTCOME", "MATCHER", "REQUEST", "WHY"], rows)?;
            let totals: Vec<_> = counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
            writeln!(out, "\n{}", if totals.is_empty() { "no proposals".to_owned() } else { totals.join(", ") })?;
        }
        out.flush()?;
        Ok(if counts.contains_key("invalid") { Exit::Finding } else { Exit::Success })
    }
}

fn row(line: u64, judged: Result<Verdict, InvalidLine>) -> [String; 5] {
    match judged {
        Ok(verdict) => [
            line.to_string(),
            verdict.outcome.name().to_owned(),
            output::short(&verdict.matcher),
            output::short(&verdict.request_id),
            verdict.why(),
        ],
        Err(error) => [line.to_string(), "invalid".to_owned(), String::new(), String::new(), error.invalid.to_string()],
    }
}
