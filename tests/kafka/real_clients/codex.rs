use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::owner::{Owner, remembered_approval};
use super::user::{User, until_judged};
use super::{a_broken_hook_stops_the_call, events, the_owner_decides};
use crate::support::Ran;
use crate::support::stub::Stub;

const CODEX: &str = "node_modules/@openai/codex/bin/codex.js";
const OFFLINE: &str = "check_for_update_on_startup = false\nanalytics.enabled = false\n";

fn tool_result(request: &Value) -> Option<String> {
    request["input"].as_array()?.iter().find_map(|item| item.get("output")).map(Value::to_string)
}

/// It makes one call, and then ends its turn.
fn model(arguments: Value) -> Stub {
    let arguments = arguments.to_string();
    Stub::start(move |request| {
        let item = match tool_result(&request.body) {
            None => {
                json!({"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": arguments})
            }
            Some(_) => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]})
            }
        };
        events(&[
            json!({"type": "response.created", "response": {"id": "resp_1"}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "resp_1"}}),
        ])
    })
}

/// The client's own sandbox is off, so that only the hook can stop the command.
fn exec(user: &User, arguments: Value) -> String {
    let model = model(arguments);
    let provider = format!("{{name='fake', base_url='{}/v1', env_key='FAKE_KEY', wire_api='responses'}}", model.url);
    let mut codex = user.client(CODEX, Some(model.port));
    codex.args([
        "exec",
        "--skip-git-repo-check",
        "-s",
        "danger-full-access",
        "-m",
        "fake",
        "-c",
        "model_provider=fake",
    ]);
    codex.args(["-c", &format!("model_providers.fake={provider}"), "go"]).env("FAKE_KEY", "dummy");
    let ran = Ran::of(&mut codex, b"").ok();
    model.requests().iter().find_map(|request| tool_result(&request.body)).unwrap_or_else(|| panic!("{ran:#?}"))
}

fn run(user: &User, command: &str) -> String {
    exec(user, json!({"cmd": command, "yield_time_ms": 30_000}))
}

/// What Codex adds to its config when the user trusts the hook in `/hooks`.
fn trust(user: &User) -> String {
    let mut command = user.client(CODEX, None);
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {}}),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    let listed = lines.map(|line| line.unwrap().parse::<Value>().unwrap()).find(|reply| reply["id"] == 2).unwrap();
    server.wait().unwrap();
    let hook = &listed["result"]["data"][0]["hooks"][0];
    format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"])
}

#[test]
fn codex_runs_only_what_the_gate_allows() {
    let mut owner = Owner::new();
    let user = User::of(&owner);
    let config = format!("{OFFLINE}{}\n", user.printed("Codex:"));
    user.home.write(".codex/config.toml", &config);
    let trusted = config + &trust(&user);
    user.home.write(".codex/config.toml", trusted.replace("--wait 300", "--wait 200"));
    assert!(user.check().stdout.contains("until you trust it"));
    user.home.write(".codex/config.toml", trusted);
    user.check().ok();

    let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: notes\n+Hello.\n*** End Patch\nEOF";
    let (told, approvals) = owner.answering(|| until_judged(|| run(&user, patch)), remembered_approval);
    assert_eq!(std::fs::read_to_string(user.home.path("project/notes")).expect(&told), "Hello.\n");
    assert!(!approvals.is_empty());

    let in_terminal = || until_judged(|| exec(&user, json!({"cmd": "true", "tty": true})));
    let (told, _) = owner.answering(in_terminal, remembered_approval);
    assert!(told.contains("TTY execution is disabled"), "{told}");

    a_broken_hook_stops_the_call(&user, run);
    the_owner_decides(&mut owner, &user, |file| run(&user, &format!("touch {file}")));
}
