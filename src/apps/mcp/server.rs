//! The server behind the proxy.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use precedent::contract::Digest;
use precedent::tools::Mapping;

use crate::infra::caller::CallerSettings;
use crate::infra::process_group::ProcessGroup;

pub struct Server {
    pub(super) name: String,
    command: Vec<String>,
}

impl Server {
    /// With the program's name alone, such as `npx`, one server could use another's approvals. The arguments may hold
    /// a secret, so the default name has only their digest.
    pub fn new(name: Option<String>, command: Vec<String>) -> Self {
        let program = command.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let default = format!("{program}-{:.12}", const_hex::encode(Digest::of_json(&command).0));
        Self { name: name.unwrap_or(default), command }
    }

    /// The filesystem server gets its ready entries under any name.
    pub(super) fn mapping(&self, settings: &CallerSettings) -> Result<Mapping> {
        let mapping = settings.mapping()?;
        let is_filesystem = self.command.iter().any(|word| {
            word.contains("@modelcontextprotocol/server-filesystem") || word.ends_with("mcp-server-filesystem")
        });
        Ok(if is_filesystem { mapping.with_filesystem_server(&self.name) } else { mapping })
    }

    pub(super) fn start(&self) -> Result<ProcessGroup> {
        let (program, arguments) = self.command.split_first().context("no server is named")?;
        let mut command = Command::new(program);
        command.args(arguments).env_remove(CallerSettings::TOKEN_VARIABLE).stdin(Stdio::piped()).stdout(Stdio::piped());
        ProcessGroup::start(&mut command).with_context(|| format!("can't start {program}"))
    }
}
