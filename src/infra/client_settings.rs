//! The settings that put an agent's client behind the gate. `agents add` and the review page both show these.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use crate::infra::config::GateConfig;
use crate::infra::loopback::is_protected;
use crate::infra::sample_call::gate_url;

/// Where the printed settings keep tokens, under the home folder.
pub const TOKEN_FOLDER: &str = ".config/precedent";
/// How long the printed hooks wait for a human.
const WAIT: Duration = Duration::from_secs(300);
/// A client's own time-out lets the call run, so it must come well after the hook's.
const TIMEOUT: Duration = Duration::from_secs(330);

/// What to paste for one client.
pub struct ClientSettings {
    pub client: &'static str,
    /// Where it goes, and what else to do.
    pub instruction: &'static str,
    pub text: String,
}

/// A shell command that saves `$PRECEDENT_TOKEN` where the settings look for it.
pub fn save_token(agent: &str) -> String {
    format!("(umask 077; mkdir -p ~/{TOKEN_FOLDER}; echo \"$PRECEDENT_TOKEN\" > {})", token_file(agent))
}

/// What to add to the settings. They leave it out, since only a person knows whether the network is private.
pub fn plain_http_notice(gate: &GateConfig) -> Option<&'static str> {
    let is_exposed = Url::parse(&gate_url(gate)).is_ok_and(|url| !is_protected(&url));
    is_exposed.then_some(
        "The gate's address is plain HTTP, so these settings will deny every call. \
         Use HTTPS, or add --plain-http before --gate if the network keeps the token private.",
    )
}

pub fn client_settings(gate: &GateConfig, agent: &str) -> [ClientSettings; 4] {
    let (url, token_file) = (gate_url(gate), token_file(agent));
    // A hook that is missing or is killed ends with another status, at which a client runs the call.
    let command = |client: &str| {
        let (url, wait) = (shlex::try_quote(&url).unwrap_or_default(), WAIT.as_secs());
        Value::from(format!("precedent hook {client} --gate {url} --token-file {token_file} --wait {wait} || exit 2"))
    };
    let (seconds, milliseconds) = (TIMEOUT.as_secs(), TIMEOUT.as_millis());
    let claude_code = format!(
        r#"{{"hooks": {{"PreToolUse": [{{"hooks": [{{
  "type": "command",
  "command": {},
  "timeout": {seconds},
  "onFailure": "block"
}}]}}]}}}}"#,
        command("claude-code")
    );
    // No hook sees what the model types into a command that has a terminal.
    let codex = format!(
        r#"[features]
unified_exec_tty = false
[[hooks.PreToolUse]]
[[hooks.PreToolUse.hooks]]
type = "command"
command = {}
timeout = {seconds}"#,
        command("codex")
    );
    let gemini = format!(
        r#"{{"hooks": {{"BeforeTool": [{{"hooks": [{{
  "type": "command",
  "command": {},
  "timeout": {milliseconds}
}}]}}]}}}}"#,
        command("gemini")
    );
    let mcp = format!(
        r#"{{"mcpServers": {{"NAME": {{
  "command": "precedent",
  "args": ["mcp", "--gate", {}, "--token-file", "{token_file}", "--name", "NAME", "--", "SERVER"]
}}}}}}"#,
        Value::from(&*url)
    );
    [
        ("Claude Code", "Add this to ~/.claude/settings.json.", claude_code),
        ("Codex", "Merge this into ~/.codex/config.toml, and trust it in /hooks. Until then Codex skips it.", codex),
        ("Gemini CLI", "Add this to ~/.gemini/settings.json. It runs hooks only in folders that you trust.", gemini),
        ("Any MCP client", "Put your server's name for NAME, and its command and arguments for SERVER.", mcp),
    ]
    .map(|(client, instruction, text)| ClientSettings { client, instruction, text })
}

/// An agent's name may hold anything, and this must need no quotes in a shell or in JSON.
fn token_file(agent: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    format!("~/{TOKEN_FOLDER}/{}.token", percent_encoding::utf8_percent_encode(agent, ESCAPED))
}
