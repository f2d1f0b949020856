//! `precedent hook --check`. `tests/kafka/real_clients` runs it on the printed settings, and on Codex's trust.

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::records::with;
use crate::support::stub::Stub;
use crate::support::{Ran, free_port};

fn gate() -> Stub {
    Stub::start(|request| {
        let (status, reason) = match request.head.split("Bearer ").nth(1).and_then(|rest| rest.lines().next()) {
            Some("good") => (400, "$.questions: must have 1 to 64 items"),
            Some("platform") => (400, "$.owner: is missing"),
            _ => (401, "No agent has this token."),
        };
        (status, json!({"outcome": "denied", "reason": reason}).to_string())
    })
}

#[track_caller]
fn assert_problem(home: &Home, problem: &str) {
    let ran = Ran::of(&mut home.precedent(&["hook", "--check"]), b"");
    let names_it = ran.stdout.lines().any(|line| line.starts_with("problem") && line.contains(problem));
    assert!(ran.status == 1 && names_it, "{problem}: {ran:#?}");
}

#[test]
fn it_names_each_way_in_which_a_call_could_get_past_the_hook() {
    let (home, gate) = (Home::new(), gate());
    assert_problem(&home, "no settings run the hook");

    home.write("token", "good");
    let command = format!("precedent hook claude-code --gate {} --token-file ~/token --wait 300 || exit 2", gate.url);
    let good = json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}});
    let paste = |settings: &Value| home.write(".claude/settings.json", settings.to_string());
    let hook_with =
        |field: &str, value: Value| with(good.clone(), &format!("/hooks/PreToolUse/0/hooks/0/{field}"), value);
    let command_with = |old: &str, new: &str| hook_with("command", command.replace(old, new).into());
    for (settings, problem) in [
        (with(good.clone(), "/hooks/PreToolUse/0/matcher", "Bash"), "remove its `matcher`"),
        (with(good.clone(), "/disableAllHooks", true), "switched off by `disableAllHooks`"),
        (hook_with("timeout", json!(310)), "runs the call after 310 seconds"),
        (hook_with("async", json!(true)), "remove its `async`"),
        (hook_with("if", json!("Bash(git *)")), "remove its `if`"),
        (command_with(" || exit 2", ""), "killed or missing"),
        (with(command_with("exit 2", "true"), "/hooks/PreToolUse/0/hooks/0/onFailure", "block"), "`|| exit 2`"),
        (command_with("precedent hook", "/missing/precedent hook"), "can't be found"),
        (command_with("claude-code", "codex"), "must say `hook claude-code`"),
        (command_with("--wait", "--dry-run --wait"), "allows everything"),
        (command_with("--wait", "--wiat"), "unexpected argument"),
        (command_with("--wait", "--mapping ~/token --wait"), "the mapping is broken"),
        (command_with(&gate.url, &format!("http://127.0.0.1:{}", free_port())), "no reply"),
    ] {
        paste(&settings);
        assert_problem(&home, problem);
    }
    home.write(".claude/settings.json", "{,");
    assert_problem(&home, "can't read");

    paste(&good);
    for (token, problem) in [("removed", "No agent has this token."), ("platform", "a platform's token")] {
        home.write("token", token);
        assert_problem(&home, problem);
    }
    home.write("token", "good");
    assert_eq!(Ran::of(&mut home.precedent(&["hook", "--check"]), b"").ok().stdout.lines().count(), 2);
    assert_eq!(Ran::of(&mut home.precedent(&["hook", "codex", "--check"]), b"").status, 1);

    // Gemini CLI counts in milliseconds.
    let hook = json!({"type": "command", "command": command.replace("claude-code", "gemini"), "timeout": 330});
    let gemini = json!({"hooks": {"BeforeTool": [{"hooks": [hook]}]}, "hooksConfig": {"enabled": false}});
    home.write("project/.gemini/settings.json", gemini.to_string());
    assert_problem(&home, "after 0.33 seconds");
    assert_problem(&home, "switched off by `hooksConfig.enabled`");
    let rules = json!({home.path("bin"): "TRUST_PARENT", home.path("project"): "DO_NOT_TRUST"});
    home.write(".gemini/trustedFolders.json", rules.to_string());
    assert_problem(&home, "until you trust this folder");

    let hook = json!({"type": "command", "command": command.replace("claude-code", "codex")});
    home.write(".codex/hooks.json", json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string());
    assert_problem(&home, "until you trust it");
    assert_problem(&home, "`unified_exec_tty`");
    assert!(gate.requests().iter().all(|request| request.body == json!({"questions": []})));
}
