use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, output};
use crate::contract::Address;
use crate::operate::read_signer;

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
    #[arg(long, value_name = "ADDRESS")]
    reviewer: Address,
}

impl PublicKeyArgs {
    pub fn run(self) -> Result<Exit> {
        let signer = read_signer(&self.key)?;
        let mut out = output::stdout();
        output::json_line(&mut out, &serde_json::json!({"keys": [signer.public_key(&self.reviewer)]}))?;
        out.flush()?;
        Ok(Exit::Success)
    }
}
