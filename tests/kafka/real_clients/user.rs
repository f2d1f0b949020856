//! Somebody who has added an agent, and runs its client cut off from everything but the test's servers.

use std::process::Command;

use super::owner::Owner;
use crate::support::home::Home;
use crate::support::wire::python;
use crate::support::{PATIENCE, Ran, project, wait_for};

pub struct User {
    pub home: Home,
    /// What `agents add` told them.
    advice: String,
    gate_port: String,
}

impl User {
    pub fn of(Owner { gate, cluster, .. }: &Owner) -> Self {
        let home = Home::new();
        let config = home.write("gate.toml", format!("gate.url = '{}'", gate.url));
        let added = cluster.cli(&["agents", "add", "my laptop", "--owner", "human:ann", "--config", &config]).ok();
        let user = Self { home, advice: added.stderr, gate_port: gate.url.rsplit(':').next().unwrap().into() };
        let mut save = user.home.command("sh");
        Ran::of(save.env("PRECEDENT_TOKEN", added.stdout.trim()), user.printed("save the token").as_bytes()).ok();

        let node = Ran::of(Command::new("node").args(["-p", "process.execPath"]), b"").ok().stdout;
        std::os::unix::fs::symlink(node.trim(), user.home.path("bin/node")).unwrap();
        // A login shell sets its own.
        user.home.write(".profile", format!("PATH={}", user.home.search_path()));
        user
    }

    /// The paragraph after the one that has `heading`.
    pub fn printed(&self, heading: &str) -> &str {
        self.advice.split("\n\n").skip_while(|paragraph| !paragraph.contains(heading)).nth(1).unwrap()
    }

    /// Runs a script of `tests/clients`. It can reach the gate and `model_port`.
    pub fn client(&self, script: &str, model_port: Option<u16>) -> Command {
        let script = project("tests/clients").join(script);
        assert!(script.exists(), "{} is missing: see CONTRIBUTING.md", script.display());
        let ports = model_port.map_or(self.gate_port.clone(), |port| format!("{},{port}", self.gate_port));
        let isolated = python("tests/clients/isolated.py");
        let mut command = self.home.command(isolated.get_program());
        command
            .args(isolated.get_args())
            .args([&ports, "timeout", &PATIENCE.as_secs().to_string(), "node"])
            .arg(script);
        command
    }

    /// `precedent hook --check`.
    pub fn check(&self) -> Ran {
        let check = || Ran::of(&mut self.home.precedent(&["hook", "--check"]), b"");
        wait_for("a check", || Some(check()).filter(|ran| !is_late(&ran.stdout)))
    }
}

/// Calls again while the gate misses a deadline, as it may on a busy machine.
pub fn until_judged(call: impl Fn() -> String) -> String {
    wait_for("a call to be judged", || Some(call()).filter(|told| !is_late(told)))
}

fn is_late(told: &str) -> bool {
    ["is behind", "timeout: ", "no decision in"].iter().any(|sign| told.contains(sign))
}
