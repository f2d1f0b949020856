//! What `hook` and `mcp` are told, and the files that it names.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use precedent::tools::Mapping;

use crate::infra::files::read_settings;

#[derive(Clone, Debug)]
pub struct CallerSettings {
    pub gate: Option<String>,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub mapping_file: Option<PathBuf>,
    /// For a human.
    pub wait: Duration,
    /// Whether the gate may be reached without TLS beyond loopback.
    pub plain_http: bool,
}

impl CallerSettings {
    pub const TOKEN_VARIABLE: &str = "PRECEDENT_TOKEN";

    pub fn mapping(&self) -> Result<Mapping> {
        read_mapping(self.mapping_file.as_deref())
    }

    pub(super) fn token(&self) -> Result<String> {
        let (text, source) = match &self.token_file {
            // The agent is shown the error, and what was given for the file may be the token itself.
            Some(path) if !path.exists() => bail!("there is no token, since --token-file names no file"),
            Some(path) => (read_text(path)?, path.display().to_string()),
            None => {
                let token = std::env::var(Self::TOKEN_VARIABLE).ok();
                (token.context("there is no token; give --token-file or PRECEDENT_TOKEN")?, Self::TOKEN_VARIABLE.into())
            }
        };
        let token = text.trim();
        let is_one_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(is_one_word, "{source} must hold the token and nothing else");
        Ok(token.to_owned())
    }
}

/// With no file, it has only the ready entries.
pub fn read_mapping(file: Option<&Path>) -> Result<Mapping> {
    let Some(path) = file else { return Ok(Mapping::default()) };
    Mapping::from_toml(&read_text(path)?).map_err(|violation| anyhow!("{}: {violation}", path.display()))
}

/// Reads through a byte-order mark, also that of UTF-16.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let decode = |bytes: &[u8]| {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        std::io::read_to_string(decoder.utf8_passthru(true).strip_bom(true).build(bytes))
    };
    read_settings(path, decode).map_err(anyhow::Error::msg)
}

/// An MCP client starts its server with no shell, so nobody else reads a leading `~/`.
pub fn expand_home(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
    in_home.map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}
