//! Programs of `--exec` that split lines differently, write more than replies, or hang.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::history::{History, at, decided};
use crate::support::instance::has_ended;
use crate::support::records::{ask, with};
use crate::support::{Ran, binary, wait_for, wait_until};

/// One request, with this purpose.
fn history(purpose: &str) -> History {
    let request = with(with(ask("docs").request(), "/requestedAt", at(10)), "/purpose", purpose);
    History::new(&[request], &[decided(1, ask("docs").approved())])
}

/// A replay with a Python program, which has read its `line` and made its `reply` before `body` runs.
fn replay(history: &History, body: &str) -> Command {
    let program = format!(
        "import json, os, subprocess, sys\nos.chdir(os.path.dirname(__file__))\nline = sys.stdin.buffer.readline()\n\
         reply = json.dumps({{'id': json.loads(line)['id']}})\n{body}"
    );
    let program = format!("python3 '{}'", history.file("matcher.py", &program));
    let [requests, answers] = ["proposals.jsonl", "answers.jsonl"].map(|name| history.path(name));
    let mut replay = binary();
    replay.args(["replay", "--requests", &requests, "--resolved", &answers]);
    replay.args(["--name", "m", "--exec", &program, "--exec-timeout", "60s"]);
    replay
}

#[test]
fn a_briefing_is_one_line_by_every_definition_and_keeps_its_text() {
    let purpose = "pasted\u{2028}re\\\u{2029}as\u{85}on é";
    let history = history(purpose);
    Ran::of(&mut replay(&history, "open('shown', 'wb').write(line)\nprint(reply)"), b"").ok();
    let shown = std::fs::read_to_string(history.path("shown")).unwrap();
    assert!(!shown.contains(['\u{2028}', '\u{2029}', '\u{85}']), "{shown:?}");
    assert_eq!(serde_json::from_str::<Value>(&shown).unwrap()["request"]["purpose"], purpose);
}

#[test]
fn a_reply_may_start_with_a_byte_order_mark() {
    Ran::of(&mut replay(&history("x"), "sys.stdout.reconfigure(encoding='utf-8-sig')\nprint(reply)"), b"").ok();
}

#[test]
fn a_stray_line_is_quoted_safely_and_cut_short() {
    for (line, quoted) in [
        (r"b'Model loaded\r'", r#"the line "Model loaded""#.to_owned()),
        (r"b''", r#"the line """#.to_owned()),
        (r"b'\x1b[2J\xe2\x80\xae\xff'", "the line \"\\u{1b}[2J\\u{202e}\u{fffd}\"".to_owned()),
        (r"b'\xc3\xa9' * 5000", format!("the line \"{}\"...", "é".repeat(80))),
    ] {
        let ran = Ran::of(&mut replay(&history("x"), &format!("sys.stdout.buffer.write({line} + b'\\n')")), b"");
        assert!(ran.status == 1 && format!("{}{}", ran.stdout, ran.stderr).contains(&quoted), "{quoted}: {ran:#?}");
    }
}

#[test]
fn ctrl_c_or_sigterm_ends_a_replay_and_all_that_its_program_started() {
    let hang = "child = subprocess.Popen(['sleep', '600'])\n\
                open('pids', 'w').write(json.dumps([os.getpid(), child.pid]))\nchild.wait()";
    for signal in [2, 15] {
        let history = history("x");
        let mut replay = replay(&history, hang).stdout(Stdio::null()).spawn().unwrap();
        let pids: [u32; 2] =
            wait_for("the program to hang", || serde_json::from_slice(&std::fs::read(history.path("pids")).ok()?).ok());
        let kill = format!("kill -{signal} {}", replay.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(replay.wait().unwrap().signal(), Some(signal));
        wait_until("the program and its child to end", || pids.into_iter().all(has_ended));
    }
}
