//! From the client's input to what the hook tells it.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use precedent::tools::Client;
use serde::Deserialize;
use uuid::Uuid;

use super::wiring::event_of;
use crate::infra::caller::{CallerSettings, Decision, RealDisk, ask, call_body};

const MAX_INPUT_BYTES: u64 = 16 << 20;
const CLAUDE_CODE_ALLOW: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","permissionDecisionReason":"Allowed by the gate."}}"#;

/// What the mapping does not read of the input.
#[derive(Deserialize)]
struct Occasion {
    hook_event_name: Option<String>,
    permission_mode: Option<String>,
    #[serde(default)]
    tool_input: serde_json::Value,
}

impl Occasion {
    /// Plan mode and the sandbox are the user's own limits, which the gate's allow must not lift.
    fn is_for_the_user_too(&self) -> bool {
        self.permission_mode.as_deref() == Some("plan")
            || self.tool_input.get("dangerouslyDisableSandbox").is_some_and(|value| *value != false)
    }
}

/// The decision, and a line for standard output if the client needs one.
pub fn judge(client: Client, settings: &CallerSettings) -> Result<(Decision, Option<&'static str>)> {
    let (input, occasion) = read_input(client)?;
    let (mapping, disk) = (settings.mapping()?, RealDisk::new(settings));
    let decision = ask(settings, || mapping.hook_call(client, &input, &disk), || true);
    // Only Claude Code lets a hook answer its own prompt. The others take silence for "go on".
    let answers_prompt =
        matches!(decision, Decision::Allowed) && client == Client::ClaudeCode && !occasion.is_for_the_user_too();
    Ok((decision, answers_prompt.then_some(CLAUDE_CODE_ALLOW)))
}

/// The body that [`judge`] would post first.
pub fn dry_run(client: Client, settings: &CallerSettings) -> Result<Vec<u8>> {
    let (input, _) = read_input(client)?;
    let asks = settings.mapping()?.hook_call(client, &input, &RealDisk::new(settings))?;
    Ok(call_body(Uuid::new_v4(), &asks, settings.wait))
}

fn read_input(client: Client) -> Result<(Vec<u8>, Occasion)> {
    let mut input = Vec::new();
    io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input)?;
    // The rest is read too, since a client may take a broken pipe for a hook that failed.
    ensure!(io::copy(&mut io::stdin(), &mut io::sink())? == 0, "the call is over 16 MiB");
    let occasion: Occasion = serde_json::from_slice(&input).context("the hook's input can't be read")?;
    let event = event_of(client);
    ensure!(occasion.hook_event_name.as_ref().is_none_or(|name| name == event), "this hook is only for {event}");
    Ok((input, occasion))
}
