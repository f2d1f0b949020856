use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use precedent::contract::{Address, Constraints, Count, Id, Timestamp, Window};
use precedent::review::{Choice, Reply, Seen};

use super::one_of::one_of;
use super::snapshot::SnapshotArgs;
use super::{Exit, output};
use crate::apps::operate::{Answered, Asked, answer, read_asked};
use crate::infra::files::read_signer;
use crate::infra::terminal::{self, printable};

/// Record a reviewer's choice, unless something has changed since `explain` showed it to them
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent answer narrow proposal.json --reviewer human:ann --seen VERSION \\
    --key ann.pem --config precedent.toml

The answer is published to the resolved topic and printed, after any withdrawals. With --resolved FILE it is only \
printed. A refusal of a command, a URL or a tool's call also covers its further arguments, in a second record. An \
approval lifts no refusal that it takes in, so --grant needs a --take-back for each.

Exit status: 0, or 1 if the choice is stale or not allowed and nothing was published, or 2 if it could not run.")]
pub(super) struct AnswerArgs {
    /// What the reviewer chose
    #[arg(value_parser = one_of::<Choice>())]
    choice: Choice,

    /// The request or proposal that was explained; - reads standard input
    file: PathBuf,

    /// Its line, if the file holds several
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

    /// Approve only this many uses, unless the request asks for fewer. By default such an approval is not repeated
    #[arg(long, value_name = "N")]
    max_uses: Option<u64>,

    /// Let the approval back later requests whatever purpose they give [default: only this request's]
    #[arg(long)]
    any_purpose: bool,

    /// Have the service issue the agent's grant. Leave it out if your host issues its humans' grants itself
    #[arg(long)]
    grant: bool,

    /// Withdraw this refusal, which the approval takes in, and then approve. `explain` lists them. Repeat it for each
    #[arg(long, value_name = "REQUEST_ID")]
    take_back: Vec<Id>,

    #[command(flatten)]
    snapshot: SnapshotArgs,
}

impl AnswerArgs {
    pub fn run(self) -> Result<Exit> {
        let signer = self.key.as_deref().map(read_signer).transpose()?;
        let bounds = Constraints {
            window: Window::new(None, self.expires_at).unwrap_or(Window::NEVER),
            max_uses: self.max_uses.map(Count::new).transpose().context("--max-uses")?,
            ..Constraints::default()
        };
        // Read first: waiting on standard input must not age the answers.
        let asked = read_asked(&self.file, self.line)?;
        let [Asked { proposal, .. }] = &*asked else {
            bail!("the file holds {} requests or proposals; pick one with --line", asked.len())
        };
        let mut snapshot = self.snapshot.read(Some(&self.file))?;
        let Self { reviewer, choice, seen, any_purpose, grant, take_back, .. } = self;
        let reply = Reply {
            reviewer,
            choice,
            part: None,
            seen,
            bounds,
            any_purpose,
            grant,
            once: false,
            take_back,
            note: None,
        };
        let mut notes = terminal::stderr();
        match answer(&mut snapshot, proposal, reply, signer.as_ref())? {
            Answered::Recorded { act, leaves_a_refusal } => {
                if snapshot.is_live() {
                    writeln!(notes, "Published to {}.", snapshot.config.topics.resolved)?;
                }
                if leaves_a_refusal {
                    writeln!(
                        notes,
                        "It takes in a refusal, which stays: nothing that overlaps that is granted on it."
                    )?;
                }
                act.all().try_for_each(|record| output::json_line(&mut terminal::stdout(), record))?;
                Ok(Exit::Success)
            }
            Answered::Declined(reasons) => {
                writeln!(notes, "Nothing was recorded.")?;
                reasons.iter().try_for_each(|reason| writeln!(notes, "  {}", printable(reason)))?;
                if signer.is_none() && snapshot.rules.keys.is_some() {
                    writeln!(notes, "Answers must be signed here. --key names the reviewer's key.")?;
                }
                Ok(Exit::Finding)
            }
        }
    }
}
