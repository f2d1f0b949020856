//! Where each client keeps its hooks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use precedent::tools::Client;
use serde_json::Value;

use super::settings::read_text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookFile {
    pub path: PathBuf,
    /// An administrator's, for the whole machine.
    pub is_managed: bool,
}

impl HookFile {
    /// Null if there is no such file.
    pub fn read(&self) -> Result<Value> {
        if !self.path.exists() {
            return Ok(Value::Null);
        }
        let text = read_text(&self.path)?;
        let settings = match self.path.extension().is_some_and(|extension| extension == "toml") {
            // The whole error quotes a line, which may hold a secret.
            true => toml::from_str(&text).map_err(|error| anyhow::Error::msg(error.message().to_owned())),
            false => serde_json::from_str(&text).map_err(anyhow::Error::from),
        };
        settings.with_context(|| format!("can't read {}", self.path.display()))
    }
}

/// The machine's files, the user's and those of the project in `project`, whether they exist or not.
pub fn hook_files(client: Client, project: &Path) -> Vec<HookFile> {
    let on_this_system = |linux, mac| Path::new(if cfg!(target_os = "macos") { mac } else { linux });
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let (machine, managed, user, folder, names): (_, &[_], _, _, &[_]) = match client {
        Client::ClaudeCode => (
            on_this_system("/etc/claude-code", "/Library/Application Support/ClaudeCode"),
            &["managed-settings.json"],
            variable("CLAUDE_CONFIG_DIR"),
            ".claude",
            &["settings.json", "settings.local.json"],
        ),
        Client::Codex => (
            Path::new("/etc/codex"),
            &["config.toml", "hooks.json", "requirements.toml"],
            variable("CODEX_HOME"),
            ".codex",
            &["config.toml", "hooks.json"],
        ),
        Client::Gemini => (
            on_this_system("/etc/gemini-cli", "/Library/Application Support/GeminiCli"),
            &["settings.json"],
            variable("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
            ".gemini",
            &["settings.json"],
        ),
    };
    let user = user.or_else(|| Some(std::env::home_dir()?.join(folder)));
    let project = Some(project.join(folder)).filter(|project| Some(project) != user.as_ref());
    let mut files = Vec::from_iter(managed.iter().map(|name| HookFile { path: machine.join(name), is_managed: true }));
    for folder in user.into_iter().chain(project) {
        files.extend(names.iter().map(|name| HookFile { path: folder.join(name), is_managed: false }));
    }
    files
}
