//! `check --json` against `jq -c .`, which only reads and rewrites the same two files.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::contender::cpu_seconds;
use crate::load::Load;
use crate::report::{Report, rounds};
use crate::support::{binary, write_lines};

/// `BENCH_HISTORY` names a folder with `resolved.jsonl` and `proposals.jsonl`; otherwise they are generated.
pub fn check_versus_jq() {
    let generated = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("BENCH_HISTORY").map_or_else(|| generated.path().to_owned(), PathBuf::from);
    let (proposals, resolved) = (folder.join("proposals.jsonl"), folder.join("resolved.jsonl"));
    if folder == generated.path() {
        let load = Load::new(30_000);
        write_lines(&resolved, &load.answers().map(|(_, answer)| answer).collect::<Vec<_>>());
        write_lines(&proposals, &load.backlog(15_000).collect::<Vec<_>>());
    }
    let (mut check, mut jq) = (binary(), Command::new("jq"));
    check.arg("check").arg(&proposals).arg("--resolved").arg(&resolved).arg("--json");
    jq.args(["-c", "."]).args([&proposals, &resolved]);
    let mut report = Report::default();
    for _ in 0..rounds() {
        for (name, command) in [("check --json", &mut check), ("jq -c .", &mut jq)] {
            let before = cpu_seconds("self", true);
            (0..5).for_each(|_| assert!(command.stdout(Stdio::null()).status().expect(name).success()));
            report.add(name, "CPU-seconds", (cpu_seconds("self", true) - before) / 5.0);
        }
    }
    report.print();
}
