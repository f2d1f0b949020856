//! Running the Kafka Streams peer.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::support::project;

/// `benches/peer/settings.toml`, which explains them.
#[derive(Deserialize)]
pub struct Settings {
    pub fastest: Vec<Peer>,
    pub smallest: Peer,
    pub quickest: Vec<Paced>,
    pub tried: Vec<Peer>,
}

#[derive(Deserialize)]
pub struct Paced {
    pub peer: Peer,
    pub rates: Vec<u32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peer {
    cache_mb: Option<u32>,
    heap_mb: u32,
    threads: u32,
    commit_ms: u32,
}

pub fn settings() -> Settings {
    toml::from_str(&std::fs::read_to_string(project("benches/peer/settings.toml")).unwrap()).unwrap()
}

impl Peer {
    pub fn name(self) -> String {
        let Self { cache_mb, heap_mb, threads, commit_ms } = self;
        let table = cache_mb.map_or("in memory".into(), |cache| format!("{cache} MB cache"));
        format!("peer ({table}, {heap_mb} MB heap, {threads} threads, {commit_ms} ms)")
    }

    /// `topics` are those of the proposals, answers, commands and audit events.
    pub fn command(self, topics: [&str; 4], brokers: &str, group: &str, state: &Path) -> Command {
        let mut command = Command::new("java");
        command.args(["-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]);
        command.arg(format!("-Xmx{}m", self.heap_mb));
        command.args(self.cache_mb.map(|cache| format!("-Dcache.mb={cache}")));
        command.arg("-cp").arg(format!("{0}/classes:{0}/dependency/*", project("target/peer").display()));
        command.arg("peer.Peer").args(topics).args([
            format!("bootstrap.servers={brokers}"),
            format!("application.id={group}"),
            format!("state.dir={}", state.display()),
            format!("num.stream.threads={}", self.threads),
            format!("commit.interval.ms={}", self.commit_ms),
            // A thread commits only between polls.
            format!("poll.ms={}", self.commit_ms.clamp(1, 100)),
            // A transaction that follows another closely is turned away at first.
            "producer.retry.backoff.ms=1".into(),
        ]);
        command
    }
}
