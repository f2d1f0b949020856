use serde_json::{Value, json};

use super::owner::{Owner, remembered_approval};
use super::user::{User, until_judged};
use super::{a_broken_hook_stops_the_call, events, the_owner_decides};
use crate::support::Ran;
use crate::support::stub::Stub;

fn tool_result(request: &Value) -> Option<String> {
    let blocks = request["messages"].as_array()?.iter().filter_map(|message| message["content"].as_array());
    blocks.flatten().find(|block| block["type"] == "tool_result").map(|block| block["content"].to_string())
}

/// It makes one call, and then ends its turn.
fn model(tool: &'static str, input: Value) -> Stub {
    Stub::start(move |request| {
        let (block, delta, stop_reason) = match tool_result(&request.body) {
            None => (
                json!({"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            ),
            Some(_) => {
                (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}), "end_turn")
            }
        };
        let usage = json!({"input_tokens": 1, "output_tokens": 1});
        events(&[
            json!({"type": "message_start", "message": {"id": format!("msg_{stop_reason}"), "type": "message",
                "role": "assistant", "model": request.body["model"], "content": [], "usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ])
    })
}

/// The client's own rules allow Bash, so that only the hook can stop it, and leave Write to the hook.
fn call(user: &User, tool: &'static str, input: Value) -> String {
    let model = model(tool, input);
    let mut claude = user.client("node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs", Some(model.port));
    claude.args(["-p", "go", "--permission-mode", "default", "--allowedTools", "Bash"]);
    claude.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", "dummy");
    claude.envs(
        ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"].map(|it| (it, "1")),
    );
    let ran = Ran::of(&mut claude, b"").ok();
    model.requests().iter().find_map(|request| tool_result(&request.body)).unwrap_or_else(|| panic!("{ran:#?}"))
}

fn bash(user: &User, command: &str) -> String {
    call(user, "Bash", json!({"command": command}))
}

#[test]
fn claude_code_runs_only_what_the_gate_allows() {
    let mut owner = Owner::new();
    let user = User::of(&owner);
    user.home.write(".claude/settings.json", user.printed("Claude Code:"));
    user.check().ok();

    let notes = user.home.path("project/notes");
    let write = || until_judged(|| call(&user, "Write", json!({"file_path": notes, "content": "Hello."})));
    let (told, _) = owner.answering(write, remembered_approval);
    assert_eq!(std::fs::read_to_string(&notes).expect(&told), "Hello.");

    a_broken_hook_stops_the_call(&user, bash);
    the_owner_decides(&mut owner, &user, |file| bash(&user, &format!("touch {file}")));
}
