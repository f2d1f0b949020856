//! The settings of the Kafka Streams peer. No one of them is best at everything, so each measure has its own.

use std::path::Path;
use std::process::Command;

use crate::support::project;

#[derive(Clone, Copy)]
pub struct Peer {
    /// Without one, the table is on the heap and not in RocksDB.
    pub cache_mb: Option<u32>,
    pub heap_mb: u32,
    pub threads: u32,
    pub commit_ms: u32,
}

/// As a team would first run it.
const USUAL: Peer = Peer { cache_mb: Some(256), heap_mb: 512, threads: 2, commit_ms: 100 };

pub const FASTEST: Peer = Peer { cache_mb: None, heap_mb: 3000, commit_ms: 1000, ..USUAL };
pub const SMALLEST: Peer = Peer { cache_mb: Some(8), heap_mb: 96, threads: 1, ..USUAL };
/// For latency. Which commit interval is best depends on the rate, and on the percentile.
pub const QUICKEST: [Peer; 3] = [committing_every(0), committing_every(1), committing_every(10)];

/// What the fastest and the smallest were picked from: `scripts/bench peers`.
pub const TRIED: [Peer; 5] =
    [USUAL, Peer { commit_ms: 1000, ..USUAL }, FASTEST, Peer { threads: 1, ..FASTEST }, SMALLEST];

const fn committing_every(commit_ms: u32) -> Peer {
    Peer { threads: 1, commit_ms, ..USUAL }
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
            // As ours. A transaction that follows another closely is turned away at first.
            "producer.retry.backoff.ms=1".into(),
        ]);
        command
    }
}
