//! `precedent replay --calls`.

use serde_json::{Value, json};

use crate::support::records::hours_ago;
use crate::support::{Ran, precedent, write_lines};

fn call(tool: &str, input: Value) -> Value {
    json!({"cwd": "/home/ann/app", "tool_name": tool, "tool_input": input})
}

fn calls() -> Vec<Value> {
    let commands = ["git status", "git status", "git log", "cat .env", "sh -c a", "sh -c b"];
    let reads = ["a", "src/b", "../c", "../d"].map(|path| call("Read", json!({"file_path": path})));
    let others = [call("TodoWrite", json!({})), call("WebFetch", json!({"url": "https://a@b.example"}))];
    commands.map(|command| call("Bash", json!({"command": command}))).into_iter().chain(reads).chain(others).collect()
}

fn answer(agent: &str, outcome: &str, path: &[&str]) -> Value {
    let place =
        json!([{"resource": {"namespace": "files", "path": path}, "actions": ["read"], "scope": "descendants"}]);
    let key = json!({"namespaceId": "shop", "purpose": "coding", "capabilities": place,
        "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": agent}});
    let mut answer =
        json!({"outcome": outcome, "requestId": format!("{agent}-{outcome}"), "key": key, "decidedAt": hours_ago(1)});
    if outcome == "approved" {
        (answer["capabilities"], answer["constraints"]) = (place, json!({}));
    }
    answer
}

fn replay(calls: &[Value], answers: &[Value], args: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let calls = write_lines(&folder.path().join("calls.jsonl"), calls);
    let answers = write_lines(&folder.path().join("answers.jsonl"), answers);
    precedent(&[&["replay", "--calls", &calls, "--resolved", &answers], args].concat())
}

/// The calls that were allowed, denied, asked about, and asked about by an owner who has each question remembered.
fn counts(report: &Value) -> Value {
    json!([report["allowed"], report["denied"].as_array().unwrap().len(), report["asked"], report["askedIfRemembered"]])
}

fn suggested(report: &Value) -> Vec<String> {
    let row = |it: &Value| format!("{} {} {}", it["helps"], it["askedAfter"], it["reading"].as_str().unwrap());
    report["suggestions"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn with_no_answers_it_suggests_the_narrowest_places_that_help_most_and_never_a_wrapper_or_a_home_folder() {
    let report = &replay(&calls(), &[], &["--json"]).ok().json()[0];
    assert_eq!((&report["calls"], &report["harmless"], counts(report)), (&json!(12), &json!(1), json!([0, 1, 10, 9])));
    assert_eq!(
        suggested(report),
        ["8 8 read /home/ann/app and all below it", "3 5 run `git` with any further arguments, in any folder"]
    );
}

#[test]
fn the_answers_and_the_policy_count_as_they_do_at_the_gate() {
    let approval = answer("coder", "approved", &["home", "ann", "app"]);
    let refusal = answer("coder", "refused", &["home", "ann", "app", ".env"]);
    let report = &replay(&calls(), &[approval.clone(), refusal], &["--json"]).ok().json()[0];
    assert_eq!(counts(report), json!([2, 2, 7, 6]));
    assert!(report["denied"][0]["line"] == 4 && report["denied"][0]["reason"].as_str().unwrap().contains("refused"));

    let mut ended = approval.clone();
    ended["constraints"] = json!({"expiresAt": hours_ago(1)});
    assert_eq!(replay(&calls(), &[ended], &["--json"]).ok().json()[0]["allowed"], 0);

    let policy = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &policy,
        "version = 1\n[matchers.builtin-exact-v1]\nmode = 'enforce'\nmay_allow = [{ namespace = 'files' }]\n",
    )
    .unwrap();
    let only_exact = replay(&calls(), &[approval], &["--json", "--policy", policy.path().to_str().unwrap()]).ok();
    assert_eq!((&only_exact.json()[0]["allowed"], suggested(&only_exact.json()[0])), (&json!(0), vec![]));
}

#[test]
fn answers_to_several_agents_need_a_choice() {
    let answers = [answer("coder", "approved", &["home"]), answer("clerk", "refused", &["home"])];
    for (args, fault) in [(&[][..], "give --agent"), (&["--agent", "codr"], "none of the answers")] {
        let ran = replay(&calls(), &answers, args);
        assert!(ran.status == 2 && ran.stderr.contains(fault), "{ran:?}");
    }
    let ran = replay(&calls(), &answers, &["--agent", "coder"]).ok();
    assert!(ran.stdout.starts_with("6 of 12 calls would have reached human:ann."), "{ran:?}");
}

#[test]
fn a_line_that_is_no_call_is_a_finding_and_an_argument_that_would_be_ignored_is_an_error() {
    let ran = replay(&[json!({"command": "ls"}), call("Read", json!({"file_path": "\u{1b}[2J "}))], &[], &[]);
    assert!(
        ran.status == 1 && ran.stdout.contains("line 1: The call can't be read: `tool_name` is missing"),
        "{ran:?}"
    );
    assert!(!ran.stdout.contains('\u{1b}'));
    assert_eq!(replay(&[], &[], &[]).status, 2);
    for args in
        [["--html", "a.html"], ["--since", "2026-01-01"], ["--builtin", "exact"], ["--max-false-allow-rate", "1%"]]
    {
        let ran = replay(&calls(), &[], &args);
        assert!(ran.status == 2 && ran.stderr.contains("cannot be used with"), "{ran:?}");
    }
}
