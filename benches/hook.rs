//! What the hook adds to the gate's own time: its start to its exit, against a gate that allows at once.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use serde_json::json;
use support::Ran;
use support::home::Home;
use support::stub::{Stub, gate_reply};

const RUNS: usize = 300;

fn main() {
    let (home, gate) = (Home::new(), Stub::start(|_| gate_reply("allowed")));
    let token = home.write(".config/precedent/laptop.token", "token");
    (0..20).for_each(|number| _ = home.write(&format!("project/src/{number}.rs"), ""));
    let calls = [
        ("reading a file", "Read", json!({"file_path": home.path("project/src/0.rs")})),
        ("a pipeline with a glob", "Bash", json!({"command": "cd src && grep -n main *.rs | sort > ../found 2>&1"})),
    ];
    for (name, tool, input) in calls {
        let call = json!({"cwd": home.path("project"), "tool_name": tool, "tool_input": input}).to_string();
        let mut hook = home.precedent(&["hook", "claude-code", "--gate", &gate.url, "--token-file", &token]);
        let mut times = Vec::from_iter((0..RUNS).map(|_| {
            let began = Instant::now();
            assert!(Ran::of(&mut hook, call.as_bytes()).ok().stdout.contains("allow"));
            began.elapsed()
        }));
        times.sort();
        println!("{name}: median {:.1?}, 99th percentile {:.1?}", times[RUNS / 2], times[RUNS * 99 / 100]);
    }
}
