//! Each client's hook input.

use precedent::tools::Client::{ClaudeCode, Codex, Gemini};
use precedent::tools::*;
use serde_json::json;

use crate::support::*;

fn hook(client: Client, input: &str) -> Result<Asks, Unaskable> {
    Mapping::default().hook_call(client, input.as_bytes(), &NoDisk)
}

#[test]
fn each_tool_asks_for_what_it_does() {
    let cases = [
        (ClaudeCode, "Edit", json!({"file_path": "/a", "old_string": "b"}), "write /a"),
        (ClaudeCode, "NotebookEdit", json!({"notebook_path": "/a"}), "write /a"),
        (ClaudeCode, "Glob", json!({"pattern": "b", "path": "/a"}), "read /a"),
        (ClaudeCode, "WebSearch", json!({"query": "a b"}), "search the web for \"a b\""),
        (ClaudeCode, "TodoWrite", json!({"todos": []}), ""),
        (
            ClaudeCode,
            "Agent",
            json!({"isolation": "worktree"}),
            "call Agent of claude-code with isolation=\"worktree\"",
        ),
        (ClaudeCode, "Brand-new", json!({"b": 1, "a": [2]}), "call Brand-new of claude-code with a=[2], b=1"),
        (ClaudeCode, "mcp__shop__list__all", json!({}), "call list__all of shop with no arguments"),
        (ClaudeCode, "mcp__filesystem__write_file", json!({"path": "/a", "content": "b"}), "write /a"),
        (ClaudeCode, "mcp__other__TodoWrite", json!(null), "call TodoWrite of other with no arguments"),
        (
            ClaudeCode,
            "Bash",
            json!({"command": "a", "dangerouslyDisableSandbox": true}),
            "run `a` in /work/app; read /work/app; call Bash of claude-code with dangerouslyDisableSandbox=true",
        ),
        (Codex, "Bash", json!({"command": "a"}), "run `a` in /work/app; read /work/app"),
        (Codex, "apply_patch", json!({"command": "*** Add File: a\n+b"}), "write /work/app/a"),
        (Codex, "view_image", json!({"path": "a.png"}), "read /work/app/a.png"),
        (Codex, "update_plan", json!({"plan": []}), ""),
        (Codex, "Read", json!({"file_path": "/a"}), "call Read of codex with file_path=\"/a\""),
        (Gemini, "run_shell_command", json!({"command": "a", "dir_path": "../b"}), "run `a` in /work/b; read /work/b"),
        (Gemini, "replace", json!({"file_path": "a.txt"}), "write /work/app/a.txt"),
        (Gemini, "list_directory", json!({"dir_path": "src"}), "read /work/app/src"),
        (Gemini, "grep_search", json!({"pattern": "a", "dir_path": "/b"}), "read /b and all below it"),
        (
            Gemini,
            "web_fetch",
            json!({"prompt": "Compare https://a.example/b\nwith http://c.example"}),
            "fetch https://a.example/b; fetch http://c.example/",
        ),
        (Gemini, "mcp_shop_refund", json!({}), "call mcp_shop_refund of gemini with no arguments"),
    ];
    for (client, tool, input, questions) in cases {
        let asks = call(client, tool, input).unwrap();
        assert_eq!(phrases(&asks.questions).join("; "), questions, "{tool}");
        assert_sound(&asks);
    }
}

#[test]
fn an_mcp_tool_is_the_same_question_from_every_client() {
    let proxied = Mapping::default().mcp_call("my__shop", "re_fund", r#"{"a": 1}"#, &NoDisk);
    let claude =
        r#"{"tool_name": "mcp__my__shop__re_fund", "mcp_server": {"name": "my__shop"}, "tool_input": {"a":1}}"#;
    let gemini = r#"{"tool_name": "mcp_my__shop_re_fund", "tool_input": {"a":1},
                     "mcp_context": {"server_name": "my__shop", "tool_name": "re_fund"}}"#;
    assert_eq!([hook(ClaudeCode, claude), hook(Gemini, gemini)], [proxied.clone(), proxied]);
    assert_ne!(Mapping::default().mcp_call("codex", "a", "{}", &NoDisk), hook(Codex, r#"{"tool_name": "a"}"#));
}

#[test]
fn an_edit_is_stopped_where_reading_is_refused() {
    assert!(meets(&claude("Edit", json!({"file_path": ".env"})).unwrap(), &place("read files:/work/app/.env")));
}

#[test]
fn input_that_two_readers_could_take_differently_is_denied() {
    let deep = format!(r#"{{"tool_name": "a", "tool_input": {{"b": {}{}}}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    for input in [
        r#"{"cwd": "/", "tool_name": "Bash", "tool_input": {"command": "ls", "command": "rm"}}"#,
        r#"{"cwd": "/", "tool_name": "Bash", "tool_input": {"command": "ls", "comm\u0061nd": "rm"}}"#,
        r#"{"tool_name": "TodoWrite", "tool_name": "Bash"}"#,
        r#"{"tool_name": "a", "tool_input": {"b": [{"c": 1, "c": 2}]}}"#,
        r#"{"tool_name": "a", "tool_input": {"amount": 1, "Amount": 2}}"#,
        r#"{"tool_name": "a", "tool_input": {"b": "\ud800"}}"#,
        r#"{"tool_name": "TodoWrite"} {"tool_name": "Bash"}"#,
        r#"{"cwd": "/", "tool_name": "Bash", "tool_input": {"command": ["rm"]}}"#,
        r#"{"tool_name": "Read", "tool_input": "{}"}"#,
        r#"{"tool_name": "Read"}"#,
        "[]",
        "",
        &deep,
    ] {
        assert!(matches!(hook(ClaudeCode, input), Err(Unaskable::Malformed(_))), "{input:.100}");
    }
    assert!(check_json(br#"[{"a": 1}, {"a": 1}]"#).is_ok() && check_json(br#"{"a": 1, "a": 1}"#).is_err());
}

#[test]
fn a_path_that_gemini_would_rewrite_is_denied() {
    let gemini = |tool, name: &str, path| call(Gemini, tool, json!({name: path, "pattern": "a"}));
    for path in ["%2eenv", "@.env", "src/%2e%2e/.env"] {
        for (tool, name) in [("read_file", "file_path"), ("write_file", "file_path"), ("grep_search", "dir_path")] {
            assert!(gemini(tool, name, path).is_err(), "{tool} {path}");
        }
        assert!(call(Gemini, "read_many_files", json!({"include": [path]})).is_err());
        assert!(claude("Read", json!({"file_path": path})).is_ok());
    }
    assert!(gemini("replace", "file_path", "main.rs").is_err());
    for path in ["src/main.rs", "/work/app/new", "/work/app/100% @a"] {
        assert!(gemini("replace", "file_path", path).is_ok(), "{path}");
    }
}
