//! `precedent mcp`, against a stub of the gate. The server is `cat`, so the client gets back whatever reaches it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::records::with;
use crate::support::stub::{Stub, gate_reply};
use crate::support::{PATIENCE, Ran, wait_until};

const PING: &str = r#"{"jsonrpc":"2.0","id":"ping","method":"ping"}"#;

fn proxy(home: &Home, gate: &Stub, args: &[&str]) -> Command {
    let mut command = home.precedent(&[&["mcp", "--gate", &gate.url], args].concat());
    command.env("PRECEDENT_TOKEN", "secret-token");
    command
}

struct Session {
    proxy: Child,
    lines: mpsc::Receiver<String>,
    _home: Home,
}

impl Session {
    fn start(gate: &Stub, args: &[&str]) -> Self {
        let home = Home::new();
        let mut proxy = proxy(&home, gate, args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (proxy.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { proxy, lines, _home: home }
    }

    fn send(&self, line: impl ToString) {
        self.proxy.stdin.as_ref().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn next(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    fn exchange(&self, line: impl ToString) -> String {
        self.send(line);
        self.next()
    }

    /// Closes its input, and returns its status and the lines that were still to come.
    fn end(mut self) -> (i32, Vec<String>) {
        (self.proxy.wait().unwrap().code().unwrap(), self.lines.iter().collect())
    }
}

fn call(id: u32, tool: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": {}}})
}

/// It allows the tool `open`, and leaves `slow` waiting.
fn gate_by_tool() -> Stub {
    Stub::start(|request| match request.body["questions"][0]["capabilities"][0]["resource"]["path"][1].as_str() {
        Some("open") => gate_reply("allowed"),
        Some("slow") => gate_reply("pending"),
        _ => gate_reply("denied"),
    })
}

#[test]
fn it_passes_on_an_allowed_call_and_all_else_untouched_and_answers_the_rest_in_either_generation() {
    let gate = gate_by_tool();
    let session = Session::start(&gate, &["--wait", "0", "--", "cat", "-u"]);
    for line in [
        r#"{"method": "initialize",  "id":0, "params": {"z": 1.50, "a": "\ud800"}, "more": true}"#,
        r#"{"jsonrpc":"2.0","id":"d","method":"server/discover","params":{}}"#,
        r#"{"jsonrpc":"2.0","id":7,"result":{"roots":[]}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}"#,
        r#"{"id":1, "method":"tools/call", "params":{"name":"open","arguments":{"z":1.50,"a":12345678901234567890123}}}"#,
    ] {
        assert_eq!(session.exchange(line), line);
    }
    let [asked] = &gate.requests()[..] else { panic!("{:?}", gate.requests()) };
    let asked = asked.body.to_string();
    assert!(asked.contains("12345678901234567890123"), "{asked}");
    assert!(asked.contains(r#"["cat-"#) && !asked.contains("-u"), "{asked}");

    let escaped = r#"{"id":2,"m\u0065thod":"tools\/call","params":{"name":"shut"}}"#;
    assert!(session.exchange(escaped).contains("denied"));
    let reply = |call: Value| session.exchange(call).parse::<Value>().unwrap();
    let text = json!([{"type": "text", "text": "The gate denied this call. It is denied."}]);
    let denial = json!({"jsonrpc": "2.0", "id": 2, "result": {"content": text, "isError": true}});
    assert_eq!(reply(call(2, "shut")), denial);
    let newer =
        with(call(2, "shut"), "/params/_meta", json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"}));
    assert_eq!(reply(newer), with(denial, "/result/resultType", "complete"));
    let waiting = reply(call(3, "slow"))["result"]["content"][0]["text"].to_string();
    assert!(waiting.contains("still waiting") && waiting.contains("https://review.example.com/"), "{waiting}");
    assert_eq!(session.end(), (0, vec![]));
}

#[test]
fn a_resource_is_asked_about_only_if_it_is_a_file() {
    let gate = gate_by_tool();
    let session = Session::start(&gate, &["--", "cat", "-u"]);
    let read = |uri| json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": uri}}).to_string();
    assert_eq!(session.exchange(read("ui://chart")), read("ui://chart"));
    assert!(gate.requests().is_empty());
    assert_eq!(session.exchange(read("file:///reports/open")), read("file:///reports/open"));
    for uri in ["file:///reports/shut", " Fi\tle:///reports/open"] {
        let reply = session.exchange(read(uri)).parse::<Value>().unwrap();
        assert_eq!(reply["error"]["message"], "The gate denied this call. It is denied.", "{uri}");
    }
    for path in ["/reports/shut", "reports/shut"] {
        assert!(session.exchange(read(path)).contains("is not a URL"), "{path}");
    }
    assert_eq!(session.end(), (0, vec![]));
}

#[test]
fn a_line_that_a_server_could_read_in_another_way_never_reaches_it() {
    let gate = Stub::start(|_| gate_reply("allowed"));
    let session = Session::start(&gate, &["--", "cat"]);
    let with_params = |params| format!(r#"{{"id":1,"method":"tools/call","params":{params}}}"#);
    for (line, code) in [
        (json!([call(1, "open")]).to_string(), -32600),
        (format!("{PING}{}", call(1, "open")), -32700),
        (r#"{"id":1,"method":"tools/call","#.into(), -32700),
        (r#"{"id":1,"method":"tools/call","method":"ping"}"#.into(), -32600),
        (r#"{"id":1,"Method":"tools/call"}"#.into(), -32600),
        (r#"{"id":1,"method":["tools/call"]}"#.into(), -32600),
        (r#"{"method":"tools/call","params":{"name":"open"}}"#.into(), -32600),
        (with_params(r#"{"name":"shut","name":"open"}"#), -32602),
        (with_params(r#"{"name":"open","Arguments":{"a":1}}"#), -32602),
        (with_params(r#"{"name":"open"},"Params":{"name":"shut"}"#), -32602),
        (with_params(r#"{"name":"open","arguments":{"a":5000,"a":5}}"#), -32602),
        (with_params(r#"["open"]"#), -32602),
        (r#"{"id":1,"method":"resources/read","params":{"uri":"a:b","URI":"file:///b"}}"#.into(), -32602),
        ("x".repeat(65 << 20), -32600),
    ] {
        assert_eq!(session.exchange(&line).parse::<Value>().unwrap()["error"]["code"], code, "{line:.200}");
    }
    let inside = format!("{{\"a\":\r{}\r}}", call(1, "shut"));
    assert_eq!(session.exchange(&inside), inside.replace('\r', " "));
    assert_eq!(session.end(), (0, vec![]));
    assert!(gate.requests().is_empty());
}

#[test]
fn messages_flow_while_a_call_waits_and_a_cancelled_call_is_never_passed_on() {
    let (is_answered, (replied, replies)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let gate = Stub::start({
        let is_answered = Arc::clone(&is_answered);
        move |request| {
            let is_for = |tool| request.body.to_string().contains(tool);
            wait_until("the owner", || is_answered.load(Ordering::Relaxed) || is_for("slow"));
            _ = replied.send(());
            gate_reply(if is_for("slow") { "pending" } else { "allowed" })
        }
    });
    let session = Session::start(&gate, &["--", "cat"]);
    session.send(call(1, "cancelled"));
    session.send(call(2, "kept"));
    wait_until("both calls to wait", || gate.requests().len() == 2);
    assert!(session.exchange(call(2, "again")).contains("still waiting"));
    session.send(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1.0}}"#);
    assert_eq!(session.exchange(PING), PING);

    is_answered.store(true, Ordering::Relaxed);
    assert_eq!(session.next(), call(2, "kept").to_string());
    replies.iter().take(2).for_each(drop);
    assert_eq!(session.exchange(call(1, "later")), call(1, "later").to_string());

    session.send(call(3, "slow"));
    let (status, rest) = session.end();
    assert!(status == 0 && rest.len() == 1 && rest[0].contains("the session has ended"), "{rest:?}");
}

#[test]
fn it_ends_with_its_server_and_its_server_with_it() {
    let (home, gate) = (Home::new(), gate_by_tool());
    let failing = Session::start(&gate, &["--", "sh", "-c", "echo \"token: $PRECEDENT_TOKEN\"; sleep 600 & exit 7"]);
    assert_eq!(failing.next(), "token: ");
    assert_eq!(failing.lines.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
    assert_eq!(failing.end().0, 7);

    // This server takes no notice of its input's end, or of SIGTERM.
    let stubborn = || {
        let session = Session::start(&gate, &["--", "sh", "-c", "trap '' TERM; echo $$; exec sleep 600"]);
        (session.next(), session)
    };
    let signal = |arguments: String| Ran::of(Command::new("sh").args(["-c", &format!("kill {arguments}")]), b"").status;
    let [(first, closed), (second, stopped)] = [stubborn(), stubborn()];
    assert_eq!(signal(format!("-TERM {}", stopped.proxy.id())), 0);
    assert_eq!((closed.end().0, stopped.end().0), (0, 143));
    assert!([first, second].iter().all(|server| signal(format!("-0 {server}")) != 0));

    let missing = Ran::of(&mut proxy(&home, &gate, &["--", "missing"]), b"");
    assert!(missing.status == 2 && missing.stderr.contains("can't start missing"), "{missing:?}");
    let no_token = Ran::of(proxy(&home, &gate, &["--", "echo", "started"]).env_remove("PRECEDENT_TOKEN"), b"");
    assert!(no_token.status == 2 && no_token.stdout.is_empty(), "{no_token:?}");
}
