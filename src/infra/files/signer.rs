//! The private key that signs answers.

use std::path::Path;

use anyhow::{Context, Result};
use precedent::signing::Signer;

pub fn read_signer(path: &Path) -> Result<Signer> {
    let pem = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Signer::from_pem(&pem).with_context(|| path.display().to_string())
}
