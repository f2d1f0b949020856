//! `precedent hook`, against a stub of the gate. `tests/kafka/real_clients` shows that the clients obey it.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::records::with;
use crate::support::stub::{Stub, gate_reply};
use crate::support::{Ran, free_port, wait_until};

fn call(home: &Home, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "PreToolUse", "cwd": home.path("project"), "tool_name": tool, "tool_input": input})
}

fn read(home: &Home, name: &str) -> Value {
    call(home, "Read", json!({"file_path": home.path(name)}))
}

fn hook(home: &Home, gate: &str, args: &[&str]) -> Command {
    let mut command = home.precedent(&[&["hook"], args].concat());
    command.env("PRECEDENT_GATE", gate).env("PRECEDENT_TOKEN", "secret-token");
    command
}

fn run(command: &mut Command, input: &Value) -> Ran {
    Ran::of(command, input.to_string().as_bytes())
}

#[track_caller]
fn assert_denied(ran: Ran, why: &str) {
    assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains(why), "{why}: {ran:#?}");
    assert!(!ran.stderr.contains("secret-token"), "{ran:#?}");
}

fn hung_gate() -> Stub {
    Stub::start(|_| {
        loop {
            std::thread::park();
        }
    })
}

#[test]
fn an_allow_answers_only_claude_codes_prompt_and_lifts_none_of_its_users_limits() {
    let (home, gate) = (Home::new(), Stub::start(|_| gate_reply("allowed")));
    let printed = |client, input: &Value| run(&mut hook(&home, &gate.url, &[client]), input).ok().stdout;
    let bash = call(&home, "Bash", json!({"command": "ls"}));
    let allow: Value = printed("claude-code", &bash).parse().unwrap();
    assert_eq!(allow["hookSpecificOutput"]["permissionDecision"], "allow");
    let head = &gate.requests()[0].head;
    assert!(head.starts_with("POST /v1/calls ") && head.contains("Bearer secret-token\r\n"), "{head}");

    let shell = with(with(bash.clone(), "/tool_name", "run_shell_command"), "/hook_event_name", "BeforeTool");
    assert_eq!(printed("codex", &bash) + &printed("gemini", &shell), "");
    assert_eq!(printed("claude-code", &with(bash.clone(), "/permission_mode", "plan")), "");
    assert_eq!(printed("claude-code", &with(bash, "/tool_input/dangerouslyDisableSandbox", true)), "");
    assert_eq!(printed("claude-code", &call(&home, "TodoWrite", json!({"todos": []}))), "");
    let ids = std::collections::BTreeSet::from_iter(gate.requests().iter().map(|it| it.body["id"].to_string()));
    assert_eq!((gate.requests().len(), ids.len()), (5, 5));
}

#[test]
fn only_a_200_that_says_allowed_lets_a_call_through() {
    let home = Home::new();
    let allowed = || gate_reply("allowed").1;
    for (reply, why) in [
        (gate_reply("denied"), "The gate denied this call. It is denied."),
        (gate_reply("pending"), "still waiting. It is pending. They can answer at https://review.example.com/"),
        ((401, r#"{"outcome": "denied", "reason": "No agent has this token."}"#.into()), "No agent has this token."),
        ((500, allowed()), "status 500"),
        ((302, allowed()), "status 302"),
        (gate_reply("Allowed"), "not as a gate does"),
        ((200, String::new()), "not as a gate does"),
        ((200, r#"["allowed", "", null]"#.into()), "not as a gate does"),
        ((200, r#"{"outcome": "denied", "outcome": "allowed"}"#.into()), "not as a gate does"),
        ((200, allowed() + &" ".repeat(2 << 20)), "no reply"),
    ] {
        let gate = Stub::start(move |_| reply.clone());
        assert_denied(run(&mut hook(&home, &gate.url, &["codex", "--wait", "0"]), &read(&home, "a")), why);
    }
}

#[test]
fn bad_settings_and_bad_input_are_denials() {
    let (home, gate) = (Home::new(), Stub::start(|_| gate_reply("allowed")));
    let (input, broken) = (read(&home, "a"), home.write("broken", "secret-token\nversion = ["));
    let down = format!("http://127.0.0.1:{}", free_port());
    for (args, why) in [
        (&[][..], "<CLIENT>"),
        (&["cursor"], "invalid value"),
        (&["codex", "--wiat", "5"], "unexpected argument"),
        (&["codex", "--wait", "3601"], "invalid value"),
        (&["codex", "--gate", &down], "no reply from http://127.0.0.1:"),
        (&["codex", "--gate", "127.0.0.1"], "address must be like"),
        (&["codex", "--token-file", "~/missing"], "--token-file names no file"),
        (&["codex", "--token-file", &broken], "the token and nothing else"),
        (&["codex", "--mapping", &home.write("mapping.toml", "version = [")], "mapping.toml"),
        (&["codex", "--ca-file", &broken], "no PEM certificate"),
        (&["gemini"], "only for BeforeTool"),
    ] {
        assert_denied(run(&mut hook(&home, &gate.url, args), &input), why);
    }
    let claude = || hook(&home, &gate.url, &["claude-code"]);
    assert_denied(run(claude().env_remove("PRECEDENT_TOKEN"), &input), "there is no token");
    assert_denied(run(claude().env_remove("PRECEDENT_GATE"), &input), "no gate is named");
    assert_denied(run(&mut claude(), &json!({})), "The gate denied this call.");
    let deep = format!(r#"{{"tool_input": {}"#, "[".repeat(100_000));
    for input in [&b""[..], b"{", b"\xff", deep.as_bytes()] {
        assert_denied(Ran::of(&mut claude(), input), "can't be read");
    }
    assert_denied(Ran::of(&mut claude(), &vec![b' '; 17 << 20]), "over 16 MiB");
    assert!(gate.requests().is_empty());
}

#[test]
fn a_token_file_comes_first_and_no_proxy_gets_between_it_and_a_local_gate() {
    let (home, gate, proxy) = (Home::new(), Stub::start(|_| gate_reply("allowed")), hung_gate());
    let utf_16 = Vec::from_iter("\u{feff}from-file\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for text in [&b"from-file"[..], "\u{feff} from-file\r\n\r\n".as_bytes(), &utf_16] {
        home.write("token", text);
        let mut command = hook(&home, &gate.url, &["claude-code", "--token-file", "~/token"]);
        // A client may take such variables from a file in the project.
        run(command.env("ALL_PROXY", &proxy.url).env("PRECEDENT_MAPPING", "missing"), &read(&home, "a")).ok();
        assert!(gate.requests().pop().unwrap().head.contains("Bearer from-file\r\n"));
    }
}

#[test]
fn a_hung_gate_endless_input_and_each_signal_are_denials() {
    let (home, gate) = (Home::new(), hung_gate());
    let start = |wait| {
        let mut command = hook(&home, &gate.url, &["claude-code", "--wait", wait]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let start_asking = |wait| {
        let (asked, mut child) = (gate.requests().len(), start(wait));
        write!(child.stdin.take().unwrap(), "{}", read(&home, "a")).unwrap();
        wait_until("the request", || gate.requests().len() > asked);
        child
    };
    let ended = |child: std::process::Child| {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap_or(-1), stdout, stderr }
    };
    let (mut unfed, unanswered) = (start("0"), start_asking("0"));
    let _open_input = unfed.stdin.take();
    for signal in ["TERM", "INT", "HUP", "QUIT", "ABRT"] {
        let child = start_asking("600");
        Ran::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]), b"").ok();
        // Rust gives its own reason before it aborts.
        assert_denied(ended(child), if signal == "ABRT" { "" } else { "stopped by signal" });
    }
    assert_denied(ended(unanswered), "the gate could not be asked");
    assert_denied(ended(unfed), "no decision in 10 seconds");
}

#[test]
fn it_waits_for_the_owner_and_asks_anew_if_a_link_has_changed_meanwhile() {
    let home = Home::new();
    let (link, secret) = (home.path("project/link"), home.write("secret", ""));
    symlink(home.write("project/plain", ""), &link).unwrap();
    let has_waited = AtomicBool::new(false);
    let gate = Stub::start(move |request| {
        if request.body.to_string().contains("secret") {
            return gate_reply("denied");
        }
        if !has_waited.swap(true, Ordering::Relaxed) {
            return gate_reply("pending");
        }
        std::fs::remove_file(&link).unwrap();
        symlink(&secret, &link).unwrap();
        gate_reply("allowed")
    });
    assert_denied(run(&mut hook(&home, &gate.url, &["claude-code"]), &read(&home, "project/link")), "It is denied.");
    let ids = Vec::from_iter(gate.requests().into_iter().map(|request| request.body["id"].clone()));
    assert!(ids.len() == 3 && ids[0] == ids[1] && ids[1] != ids[2], "{ids:?}");
}

#[test]
fn its_own_files_are_settings_which_no_folders_approval_covers() {
    let home = Home::new();
    let token = home.write("keys/token", "secret-token");
    let mapping = home.write("project/mapping.toml", "version = 1");
    home.write(".claude/plans/plan.md", "");
    symlink(home.write("dotfiles/claude.json", "{}"), home.path(".claude/settings.json")).unwrap();
    home.write("project/.claude/settings.json", "{}");
    let asks_for_settings = |input: Value| {
        let args = ["hook", "claude-code", "--dry-run", "--token-file", &token, "--mapping", &mapping];
        let body = run(&mut home.precedent(&args), &input).ok().json().remove(0);
        let mut questions = body["questions"].as_array().unwrap().iter();
        questions.any(|question| question["capabilities"][0]["resource"]["namespace"] == "settings")
    };
    let write = |name| call(&home, "Write", json!({"file_path": home.path(name), "content": ""}));
    for name in [
        "keys/token",
        "project/mapping.toml",
        "bin/precedent",
        ".config/precedent/other.token",
        ".claude/settings.json",
        "dotfiles/claude.json",
        ".codex/hooks.json",
        "project/.claude/settings.local.json",
        "project/new/.Gemini/Settings.json",
        "project/.mcp.json",
    ] {
        assert!(asks_for_settings(write(name)), "{name}");
    }
    for name in ["project/settings.json", "project/.claude/worktrees/a/main.rs", ".claude/plans/plan.md", "keys/token2"]
    {
        assert!(!asks_for_settings(write(name)), "{name}");
    }

    let search = |name| call(&home, "Grep", json!({"pattern": "a", "path": home.path(name)}));
    assert!(asks_for_settings(search("keys")) && !asks_for_settings(search("project")));
    home.write("project/.mcp.json", r#"{"env": {"PRECEDENT_TOKEN": "secret-token"}}"#);
    assert!(asks_for_settings(search("project")));
}

#[test]
fn the_token_leaves_loopback_in_plain_http_only_on_request() {
    let (home, gate) = (Home::new(), Stub::start(|_| gate_reply("allowed")));
    // This reaches the stub, though it is no address of loopback.
    let (url, input) = (gate.url.replace("127.0.0.1", "0.0.0.0"), read(&home, "project/a"));
    assert_denied(run(&mut hook(&home, &url, &["codex"]), &input), "--plain-http");
    assert!(gate.requests().is_empty());
    run(&mut hook(&home, &url, &["codex", "--plain-http"]), &input).ok();
}
