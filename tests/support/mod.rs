//! What the test suites share. It drives the binary from outside and uses none of the library.
#![allow(dead_code, reason = "each suite uses a different part")]

pub mod broker;
pub mod brokers;
pub mod browser;
pub mod calls;
pub mod chart;
pub mod cluster;
pub mod decisions;
pub mod gate;
pub mod history;
pub mod home;
pub mod instance;
pub mod manual;
pub mod preload;
pub mod proxy;
pub mod receiver;
pub mod records;
pub mod review;
pub mod signing;
pub mod stub;
pub mod wire;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Generous, because it is only ever reached by a failing test.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

pub fn data(path: &str) -> Vec<Value> {
    json_lines(&std::fs::read_to_string(project("tests/data").join(path)).unwrap())
}

pub fn write_lines(path: &Path, records: &[Value]) -> String {
    std::fs::write(path, records.iter().map(|record| format!("{record}\n")).collect::<String>()).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Polls until `probe` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// It is from below the range that the system hands out, so that no other socket takes it before it is used.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(20_000..28_000).into());
    let ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.take(1000).find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// The binary, or the one that `TEST_BINARY` names, with none of the caller's `PRECEDENT_*` variables.
pub fn binary() -> Command {
    let built = || option_env!("CARGO_BIN_EXE_precedent").map(String::from);
    let mut command =
        Command::new(std::env::var("TEST_BINARY").ok().or_else(built).expect("tests/internal has no binary"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PRECEDENT_")) {
        command.env_remove(name);
    }
    command
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{self:#?}");
        self
    }

    pub fn json(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

pub fn precedent(args: &[&str]) -> Ran {
    Ran::of(binary().args(args), b"")
}

/// The verdicts of `precedent check`.
pub fn check(proposals: &[Value], answers: &[Value], args: &[&str]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let proposals = write_lines(&folder.path().join("proposals.jsonl"), proposals);
    let answers = write_lines(&folder.path().join("answers.jsonl"), answers);
    let ran = precedent(&[&["check", &proposals, "--resolved", &answers, "--json"], args].concat());
    assert!(ran.status < 2, "{ran:#?}");
    ran.json()
}

/// A verdict as its outcome and reasons, such as `held evidence_conflict`.
pub fn gist(verdict: &Value) -> String {
    let holds = verdict["holds"].as_array().into_iter().flatten().map(|hold| &hold["code"]);
    let reason = (verdict["outcome"] == "inadmissible").then(|| &verdict["admission"]["reason"]);
    let mut reasons: Vec<_> = holds.chain(reason).map(|reason| reason.as_str().unwrap()).collect();
    reasons.sort_unstable();
    reasons.dedup();
    [&[verdict["outcome"].as_str().unwrap()], &*reasons].concat().join(" ")
}
