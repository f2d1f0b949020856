//! The mapping file, and amounts.

use precedent::tools::*;
use serde_json::json;

use crate::support::*;

const SHOP: &str = r#"
version = 1

[servers.shop.tools.refund]
arguments = [{ name = "currency" }, { name = "amount", steps = [500, 0.1, 50] }, { name = "reason", drop = true }]

[servers.shop.tools.upload]
arguments = [{ name = "from", file = ["read"] }, { name = "to", url = true }]

[servers.docs]
like = "filesystem"
"#;

fn mcp(server: &str, tool: &str, arguments: &str) -> Result<Asks, Unaskable> {
    Mapping::from_toml(SHOP).unwrap().mcp_call(server, tool, arguments, &Files::usual())
}

fn refund(amount: &str) -> Asks {
    mcp("shop", "refund", &format!(r#"{{"order": 7, "reason": "late", "amount": {amount}, "currency": "EUR"}}"#))
        .unwrap()
}

#[test]
fn refunds_up_to_50_allow_42_and_nothing_else_that_looks_like_it() {
    let question = &refund("42").questions[0];
    assert_eq!(*question, place(r#"call tools:/shop/refund/currency="EUR"/amount≤500/amount≤50/amount=42/order=7"#));
    let up_to_50 = &wider_places(question)[2];
    let phrase = r#"call refund of shop with currency="EUR", amount≤50, and any further arguments"#;
    assert_eq!(reading(up_to_50).unwrap().to_string(), phrase);

    let is_allowed = |asks: Asks| asks.questions.iter().all(|it| it.is_within(up_to_50, &owner()));
    for amount in ["42", "0", "0.1", "9", "49.99", "50", "50.000"] {
        assert!(is_allowed(refund(amount)), "{amount}");
    }
    let others = ["51", "5000", "-1", "1e9", r#""42 ""#, r#""42""#, "100", "-0", "4e1", "null", "true", "[42]"];
    for amount in others.into_iter().chain(["50.00000000000000000001", "18446744073709551658"]) {
        assert!(!is_allowed(refund(amount)), "{amount}");
    }
    for arguments in [
        r#"{"currency": "USD", "amount": 42}"#,
        r#"{"currency": "EUR"}"#,
        r#"{"currency": "EUR", "amount≤500": 1, "amount≤50": 1}"#,
    ] {
        assert!(!is_allowed(mcp("shop", "refund", arguments).unwrap()), "{arguments}");
    }
    assert!(mcp("shop", "refund", r#"{"currency": "EUR", "amount": 42, "AMOUNT": 5000}"#).is_err());
    assert!(mcp("shop", "refund", r#"{"currency": "EUR", "Amount": 42}"#).is_err());
}

#[test]
fn files_and_urls_are_questions_of_their_own() {
    assert_eq!(
        asked(mcp("shop", "upload", r#"{"from": "/a", "to": "https://b.example", "c": 1}"#)),
        ["read /a", "fetch https://b.example/", r#"call upload of shop with from="/a", to="https://b.example", c=1"#]
    );
    assert!(mcp("shop", "upload", r#"{"from": 7}"#).is_err());
    assert!(mcp("shop", "upload", r#"{"From": "/a"}"#).is_err());
}

#[test]
fn the_ready_entries_are_only_for_the_servers_that_are_said_to_be_that_one() {
    let path = r#"{"path": "/a"}"#;
    for (tool, questions) in [
        ("read_text_file", "read /a"),
        ("list_directory", "read /a"),
        ("directory_tree", "read /a and all below it"),
        ("edit_file", "read /a; write /a"),
        ("create_directory", "write /a"),
        ("remove_file", "call remove_file of docs with path=\"/a\""),
    ] {
        assert_eq!(asked(mcp("docs", tool, path)).join("; "), questions);
    }
    assert_eq!(mcp("docs", "list_allowed_directories", "{}").unwrap().questions, []);
    assert!(meets(&mcp("docs", "create_directory", path).unwrap(), &place("call tools:/docs/**")));
    assert_eq!(asked(mcp("docs", "read_file", "{}")), ["call read_file of docs with no arguments"]);
    assert_eq!(
        asked(mcp("docs", "read_file", r#"{"path": "/a", "b": 1}"#)),
        ["read /a", "call read_file of docs with b=1"]
    );
    assert_eq!(asked(mcp("shop", "read_file", path)), ["call read_file of shop with path=\"/a\""]);
    assert_eq!(
        asked(Mapping::default().with_filesystem_server("b").mcp_call("b", "read_file", path, &NoDisk)),
        ["read /a"]
    );
}

#[test]
fn a_mistake_in_the_file_is_named() {
    let tool = |text: &str| format!("version = 1\n[servers.a.tools.b]\n{text}");
    for (file, fault) in [
        (String::new(), "version = 1"),
        ("version = 2\nnew = 1".into(), "version = 1"),
        ("version = 1\n[server.a]".into(), "unknown field `server`"),
        (tool("arguments = [{ name = 'c', step = [1] }]"), "unknown field `step`"),
        (tool("arguments = [{ name = 'c', steps = [-1] }]"), "none below zero"),
        (tool("arguments = [{ name = 'c', steps = [nan] }]"), "none below zero"),
        (tool("arguments = [{ name = 'c', file = [] }]"), "one or more"),
        (tool("arguments = [{ name = 'c', url = true, drop = true }]"), "only one of"),
        (tool("arguments = [{ name = 'c' }, { name = 'C' }]"), "servers.a.tools.b: `C` is listed twice"),
        (tool("arguments = [{ name = 'c', destination_of = 'd' }]"), "`d` is not a `file`"),
        (tool("places_only = true\narguments = [{ name = 'c' }]"), "with `places_only`"),
    ] {
        let error = Mapping::from_toml(&file).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

fn python_in_examples(script: &str) -> std::process::Command {
    let mut python = std::process::Command::new("python3");
    python.args(["-B", "-X", "utf8", "-c", script]).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
    python
}

#[test]
fn the_python_example_sends_its_token_in_plain_http_only_on_loopback() {
    // A listener that never accepts stands in for a proxy, and shows whether anything was sent.
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (gate, told) in [("gate.invalid".to_owned(), "must be HTTPS"), (closed.to_string(), "could not be asked")] {
        let mut python = python_in_examples("import gate_client as g; print(g.objection('t', {}))");
        python.env("http_proxy", format!("http://{}", proxy.local_addr().unwrap())).env("no_proxy", "");
        python.env("PRECEDENT_GATE", format!("http://{gate}")).env("PRECEDENT_TOKEN", "dummy");
        let printed = String::from_utf8(python.output().unwrap().stdout).unwrap();
        assert!(printed.contains(told), "{printed}");
        assert!(proxy.accept().is_err());
    }
}

#[test]
fn the_python_example_asks_the_same_questions() {
    let texts = ["a/7", "50% * \\ \n ＊\u{7f}\u{202e}😀 ⟨more⟩"].map(|text| [text.to_owned(), text.repeat(20)]);
    let spaces = [240, 249, 250, 500].map(|length| " ".repeat(length));
    let calls = texts.iter().flatten().chain(&spaces).map(|text| json!({"b": text, "a b": {"d": 1.5, "c": [null]}}));
    let calls = Vec::from_iter(calls);
    let script =
        "import json, sys, gate_client as g; print(json.dumps([g.path_of('t', a) for a in json.loads(sys.argv[1])]))";
    let output = python_in_examples(script).arg(json!(calls).to_string()).output().unwrap();
    let ours = calls.iter().map(|call| mcp("app", "t", &call.to_string()).unwrap().questions.remove(0).resource.path);
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap(), json!(Vec::from_iter(ours)));
}
