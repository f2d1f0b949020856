mod calls;
mod limits;
mod summary;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use calls::CallsArgs;
pub(super) use limits::PeriodArgs;
use limits::ThresholdArgs;
use precedent::matcher::Builtin;
use strum::VariantArray;

use super::cluster::ClusterArgs;
use super::r#match::MatcherChoice;
use super::rules::{RulesArgs, policy_file};
use super::supervisor::end_programs_on_interrupt;
use super::{Exit, output};
use crate::apps::replay::{Export, Exported, Input, ProposalTime, ReplayPlan, Rows, page, replay};
use crate::infra::config::AuthorityConfig;
use crate::infra::matchers::MatcherSet;

/// Score matchers on past escalations against what the humans answered, and publish nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent replay --requests requests.jsonl --resolved answers.jsonl \\
    --builtin exact,within
  precedent replay proposals.jsonl --resolved answers.jsonl --baseline v3 \\
    --html report.html
  precedent replay --brokers localhost:9092 --matcher v4 \\
    --max-false-allow-rate 1%
  precedent replay --calls hook-inputs.jsonl --resolved answers.jsonl

Each proposal is judged at its own time, from the answers decided before then.

Exit status: 0, or 1 if a threshold is not met, a record was invalid or the program failed, or 2 if it could not \
run.")]
#[command(group = clap::ArgGroup::new("asking").args(["proposals", "requests", "calls"]).multiple(true))]
pub(super) struct ReplayArgs {
    /// Files of proposals; - reads standard input. With no files, the topics are read
    #[arg(requires = "resolved")]
    proposals: Vec<PathBuf>,

    /// Past requests to put to the matchers of --builtin or --exec; may be repeated [default matchers: every built-in]
    #[arg(long, value_name = "FILE", requires = "resolved")]
    requests: Vec<PathBuf>,

    /// The humans' answers
    #[arg(long, value_name = "FILE", requires = "asking")]
    resolved: Option<PathBuf>,

    /// Report only this matcher; may be repeated
    #[arg(long = "matcher", value_name = "NAME")]
    matchers: Vec<String>,

    /// Compare the other matchers with this one. The built-in yardstick is exact-match
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,

    /// Judge the baseline by this policy, or by none. Without --baseline, each matcher is compared with itself
    #[arg(long, value_name = "FILE")]
    baseline_policy: Option<PathBuf>,

    /// Judge a proposal that has no proposedAt at its requestedAt, for topics filled after the fact
    #[arg(long)]
    ignore_kafka_time: bool,

    #[command(flatten)]
    period: PeriodArgs,

    #[command(flatten)]
    to_run: MatcherChoice,

    #[command(flatten)]
    calls: CallsArgs,

    #[command(flatten)]
    outputs: Outputs,

    #[command(flatten)]
    thresholds: ThresholdArgs,

    #[command(flatten)]
    rules: RulesArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct Outputs {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    /// Write one self-contained page, with charts and the disagreements
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Write a row for each proposal, as JSON lines
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,

    /// Write the same rows as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write what the matchers of --builtin and --exec propose, as JSON lines
    #[arg(long, value_name = "FILE")]
    save_proposals: Option<PathBuf>,
}

impl ReplayArgs {
    pub fn run(self) -> Result<Exit> {
        let files = || self.proposals.iter().chain(&self.requests).chain(&self.resolved).chain(&self.calls.calls);
        let from_stdin = files().filter(|path| *path == Path::new("-"));
        ensure!(from_stdin.count() < 2, "only one file can be standard input");
        let thresholds = self.thresholds.resolve();
        let compares = self.baseline.is_some() || self.baseline_policy.is_some();
        ensure!(
            compares || thresholds.max_new_errors.is_none(),
            "--max-new-errors needs --baseline or --baseline-policy"
        );
        let config_file = self.cluster.config.clone();
        let config = self.cluster.resolve()?;
        let authority = self.rules.over(config.authority.clone());
        let inputs = files().chain(&self.baseline_policy).chain(&config_file);
        self.outputs.spare(inputs.chain(&authority.policy).chain(&authority.keys))?;
        let rules = authority.rules()?;
        if let Some(calls) = &self.calls.calls {
            return self.calls.run(calls, self.resolved.as_deref(), (&rules, &config.gate), self.outputs.json);
        }
        let baseline_rules =
            self.baseline_policy.map(|policy| AuthorityConfig { policy: policy_file(&policy), ..authority });
        let baseline_rules = baseline_rules.as_ref().map(AuthorityConfig::rules).transpose()?;

        let every_builtin = || (!self.requests.is_empty()).then(|| MatcherSet::new(Builtin::VARIANTS.to_vec(), None));
        end_programs_on_interrupt()?;
        let mut to_run = self.to_run.start()?.or_else(every_builtin);
        ensure!(
            to_run.is_some() || self.outputs.save_proposals.is_none(),
            "--save-proposals needs --builtin or --exec"
        );

        let time = if self.ignore_kafka_time { ProposalTime::Requested } else { ProposalTime::Written };
        let mut input = Input::new(self.period.resolve()?, time)?;
        if let Some(resolved) = &self.resolved {
            ensure!(to_run.is_none() || !self.requests.is_empty(), "--builtin and --exec need --requests FILE");
            input.read_files(&self.proposals, &self.requests, resolved)?;
        } else {
            ensure!(
                config.brokers.is_some(),
                "give PROPOSALS and --resolved FILE, or --requests FILE in place of PROPOSALS, or --brokers to read the topics"
            );
            let (connection, codec) = (config.connection()?, config.codec()?);
            let asking = if to_run.is_some() { Exported::Requests } else { Exported::Proposals };
            input.read_topics(&Export { connection: &connection, topics: &config.topics, codec: &codec }, asking)?;
        }
        if let Some(matchers) = &to_run {
            input.enter(matchers)?;
        }

        let plan = ReplayPlan {
            rules: &rules,
            matchers: &self.matchers,
            baseline: self.baseline.as_deref(),
            baseline_rules: baseline_rules.as_ref(),
            thresholds: &thresholds,
        };
        // A mistyped name must not empty an earlier report.
        plan.check(&input)?;
        let Outputs { json, html, rows, csv, save_proposals } = &self.outputs;
        let mut saved = create(save_proposals)?;
        if let Some(mut matchers) = to_run.take() {
            input.propose(&mut matchers, &rules, saved.as_mut().map(|file| file as _))?;
        }
        let (mut html, mut lines, mut csv) = (create(html)?, create(rows)?, create(csv)?);
        let mut rows = Rows::new(lines.as_mut().map(|file| file as _), csv.as_mut().map(|file| file as _))?;
        let report = replay(input, &plan, &mut rows)?;
        rows.finish().context("can't write the rows")?;
        html.iter_mut()
            .try_for_each(|file| file.write_all(page(&report).as_bytes()))
            .context("can't write the page")?;
        [html, lines, csv, saved]
            .iter_mut()
            .flatten()
            .try_for_each(Write::flush)
            .context("can't write the output files")?;

        let left_out = report.invalid > 0 || !report.program_failures.is_empty();
        let exit = if report.passed == Some(false) || left_out { Exit::Finding } else { Exit::Success };
        let mut out = output::stdout();
        if *json { output::json_line(&mut out, &report) } else { summary::write(&mut out, &report) }?;
        out.flush()?;
        Ok(exit)
    }
}

impl Outputs {
    /// Fails if an output would overwrite one of `inputs`, or another output.
    fn spare<'a>(&self, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let identity = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let mut taken: Vec<_> = inputs.map(identity).collect();
        for path in [&self.html, &self.rows, &self.csv, &self.save_proposals].into_iter().flatten() {
            ensure!(!taken.contains(&identity(path)), "{} is given twice, and would be overwritten", path.display());
            taken.push(identity(path));
        }
        Ok(())
    }
}

fn create(path: &Option<PathBuf>) -> Result<Option<BufWriter<File>>> {
    let open = |path: &PathBuf| File::create(path).with_context(|| format!("can't write {}", path.display()));
    Ok(path.as_ref().map(open).transpose()?.map(BufWriter::new))
}
