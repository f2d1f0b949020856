use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use precedent::contract::Address;
use serde_json::json;

use super::{Exit, output};
use crate::infra::files::read_signer;

/// Print the key set that lets a reviewer sign with their private key
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  openssl genpkey -algorithm ed25519 -out ann.pem
  precedent public-key ann.pem --reviewer human:ann > keys.json

Exit status: 0, or 2 if it could not run.")]
pub(super) struct PublicKeyArgs {
    /// The private key: Ed25519 or P-256, in PEM
    key: PathBuf,

    /// Whose it is, as KIND:ID
    #[arg(long, value_name = "ADDRESS", required_unless_present = "vouch_for_humans")]
    reviewer: Option<Address>,

    /// It is the key of `precedent review`, and may sign for every human
    #[arg(long, conflicts_with = "reviewer")]
    vouch_for_humans: bool,
}

impl PublicKeyArgs {
    pub fn run(self) -> Result<Exit> {
        let signer = read_signer(&self.key)?;
        let mut out = output::stdout();
        let keys = match &self.reviewer {
            Some(reviewer) => json!({"keys": [signer.public_key(reviewer)]}),
            None => json!({"keys": [signer.vouching_key(&"service:precedent-review".parse()?)]}),
        };
        output::json_line(&mut out, &keys)?;
        out.flush()?;
        Ok(Exit::Success)
    }
}
