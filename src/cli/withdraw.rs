use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use precedent::contract::Id;

use super::operator::Operator;
use super::snapshot::SnapshotArgs;
use super::{Exit, output};
use crate::apps::operate::{Withdrawal, withdraw};
use crate::infra::clock::now;
use crate::infra::files::read_signer;
use crate::infra::terminal;

/// Take back the answer to a request, and with it every decision that rests on it
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent withdraw read-reports --by human:ann --brokers localhost:9092

The withdrawal is published to the resolved topic and printed. With --resolved FILE it is only printed. It ends the \
grants that cite the answer, and any other between the same two parties that overlaps its question.

Exit status: 0, or 2 if no such answer counts, it is dated over 5 minutes ahead, or the command could not run.")]
pub(super) struct WithdrawArgs {
    /// The id of the request that the answer resolved
    request_id: Id,

    /// The answer's namespaceId, if several have this request id
    #[arg(long, value_name = "ID")]
    namespace: Option<Id>,

    /// Sign with this private key: Ed25519 or P-256, in PEM. A withdrawal counts without a signature
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    #[command(flatten)]
    operator: Operator,

    #[command(flatten)]
    snapshot: SnapshotArgs,
}

impl WithdrawArgs {
    pub fn run(self) -> Result<Exit> {
        let (by, signer) = (self.operator.address()?, self.key.as_deref().map(read_signer).transpose()?);
        let snapshot = self.snapshot.read(None)?;
        let withdrawal = Withdrawal { request_id: self.request_id, namespace_id: self.namespace, by, signer };
        let Some(withdrawn) = withdraw(&snapshot, withdrawal, now())? else {
            writeln!(terminal::stderr(), "That answer is withdrawn already.")?;
            return Ok(Exit::Success);
        };
        if snapshot.is_live() {
            writeln!(terminal::stderr(), "Published to {}.", snapshot.config.topics.resolved)?;
        }
        output::json_line(&mut terminal::stdout(), &withdrawn)?;
        Ok(Exit::Success)
    }
}
