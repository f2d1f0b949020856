use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::world::{World, WorldArgs, read_proposals};
use super::{Exit, output};
use crate::clock::now;
use crate::codec::Output;
use crate::contract::{Address, Answer, Constraints, Count, Outcome, Timestamp, Window};
use crate::decision::decide;
use crate::kafka::Writer;
use crate::review::{Choice, Seen};
use crate::signing::Signer;
use crate::terminal::{self, printable};

/// Record a reviewer's choice, for the version that they saw
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent answer narrow proposal.json --reviewer human:ann --seen VERSION --key ann.pem --config precedent.toml

The answer is published to the resolved topic and printed. With --resolved FILE it is only printed.
Exit status: 0, or 1 if the choice is stale or not allowed and nothing was published, or 2 if it could not run.")]
pub(super) struct Args {
    /// What the reviewer chose
    choice: Choice,

    /// The proposal that was explained; - reads standard input
    proposal: PathBuf,

    /// The proposal's line, if the file holds several
    #[arg(long, value_name = "N")]
    line: Option<u64>,

    /// Who chose, as KIND:ID
    #[arg(long, value_name = "ADDRESS")]
    reviewer: Address,

    /// The version that `precedent explain` showed them
    #[arg(long, value_name = "VERSION")]
    seen: Seen,

    /// Sign with the reviewer's private key: Ed25519 or P-256, in PEM
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    /// End the approval at this time, unless the request ends sooner
    #[arg(long, value_name = "TIME")]
    expires_at: Option<Timestamp>,

    /// Limit each grant to this many uses, unless the request asks for fewer
    #[arg(long, value_name = "N")]
    max_uses: Option<u64>,

    #[command(flatten)]
    world: WorldArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let signer = self.key.as_deref().map(read_signer).transpose()?;
        let bounds = Constraints {
            window: Window::new(None, self.expires_at).unwrap_or(Window::NEVER),
            max_uses: self.max_uses.map(Count::new).transpose().context("--max-uses")?,
            ..Constraints::default()
        };
        // Read first: waiting on standard input must not age the answers.
        let proposals = read_proposals(&self.proposal, self.line)?;
        let [proposal] = &*proposals else {
            bail!("the file holds {} proposals; pick one with --line", proposals.len())
        };
        let world = self.world.read(&self.proposal)?;
        let circumstances = world.at(now());
        ensure!(!bounds.window.has_expired(circumstances.now), "--expires-at is in the past");

        let review = decide(proposal, &circumstances).review_for(proposal, &self.reviewer, &circumstances);
        let mut answer = match review.answer(proposal, self.choice, &self.seen, &circumstances) {
            Ok(answer) => answer,
            Err(reasons) => return decline(&reasons),
        };
        if let Outcome::Approved(approval) = &mut answer.outcome {
            let tightest = approval.constraints.intersection(&bounds);
            approval.constraints = tightest.context("--expires-at is before the request starts")?;
        } else {
            ensure!(bounds == Constraints::default(), "only an approval takes --expires-at or --max-uses");
        }
        if let Some(signer) = signer {
            answer = signer.sign(answer, &self.reviewer)?;
        }
        if let Err(fault) = circumstances.rules.verify(&answer) {
            return decline(&[format!("The answer {fault}, so it would not count. --key names the reviewer's key.")]);
        }

        if world.control.is_some() {
            publish(&world, &answer)?;
            writeln!(terminal::stderr(), "Published to {}.", world.config.topics.resolved)?;
        }
        let mut out = output::stdout();
        output::json_line(&mut out, &answer)?;
        out.flush()?;
        Ok(Exit::Success)
    }
}

pub(super) fn read_signer(path: &Path) -> Result<Signer> {
    let pem = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Signer::from_pem(&pem).with_context(|| path.display().to_string())
}

fn decline(reasons: &[String]) -> Result<Exit> {
    writeln!(terminal::stderr(), "Nothing was recorded.")?;
    reasons.iter().try_for_each(|reason| writeln!(terminal::stderr(), "  {}", printable(reason)))?;
    Ok(Exit::Finding)
}

fn publish(world: &World, answer: &Answer) -> Result<()> {
    let config = &world.config;
    // A key of its own, so that compaction keeps the answers before it.
    let key =
        format!("{}/{}/{}/{:.12}", answer.key.namespace_id, answer.request_id, answer.decided_at, answer.version());
    let record = config.codec()?.encode(Output::Answer(answer), None)?.keyed(key);
    let writer = Writer::new(&config.connection()?)?;
    writer.send(&config.topics.resolved, None, &record)?;
    Ok(writer.flush()?)
}
