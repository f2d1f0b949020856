//! Running one contender on shared input, with output topics and a group of its own.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::{BaseConsumer, Consumer};
use tempfile::TempDir;

use crate::peer::Peer;
use crate::support::cluster::{AUDIT, COMMANDS, CONTROL, Cluster, DEAD_LETTERS, LEDGER, PROPOSALS, RESOLVED, VERDICTS};
use crate::support::{PATIENCE, binary, broker};
use crate::{floor, production};

pub const PARTITIONS: i32 = 6;

pub enum Contender<'a> {
    /// On default settings.
    Precedent,
    /// See [`production`].
    Production,
    /// `match` with `exact` and `within`. It is given requests where the others are given proposals.
    Matchers,
    Peer(Peer),
    /// With the records that it is to write.
    Floor(&'a [floor::Output]),
}

impl Contender<'_> {
    pub fn name(&self) -> String {
        match self {
            Self::Precedent => "precedent".into(),
            Self::Production => "precedent, production profile".into(),
            Self::Matchers => "precedent match".into(),
            Self::Peer(peer) => peer.name(),
            Self::Floor(_) => "floor".into(),
        }
    }
}

/// Every topic, as `precedent topics create` makes it. They are deleted on drop, since they are large.
pub struct Topics(pub Cluster);

impl Topics {
    pub fn new() -> Self {
        let cluster = Cluster::bare(&broker::shared());
        cluster.cli(&["topics", "create"]).ok();
        Self(cluster)
    }
}

impl Drop for Topics {
    fn drop(&mut self) {
        for topic in [PROPOSALS, RESOLVED, COMMANDS, AUDIT, DEAD_LETTERS, LEDGER, CONTROL, VERDICTS] {
            self.0.delete_topic(topic);
        }
    }
}

pub struct Run {
    process: Child,
    command: Command,
    folder: TempDir,
    proposals: String,
    offsets: BaseConsumer,
    pub output: Topics,
    /// From the start of the process until it said that it was ready.
    pub start_up: Duration,
}

impl Run {
    pub fn start(contender: &Contender, proposals: &Cluster, answers: &Cluster) -> Self {
        let (output, folder) = (Topics::new(), tempfile::tempdir().unwrap());
        let (proposals, resolved) = (proposals.name(PROPOSALS), answers.name(RESOLVED));
        let (brokers, mut group, state) = (&answers.brokers, output.0.group(), folder.path().join("state"));
        let [commands, audit, dead_letters, ledger, control, verdicts] =
            [COMMANDS, AUDIT, DEAD_LETTERS, LEDGER, CONTROL, VERDICTS].map(|it| output.0.name(it));
        let settings = folder.path().join("settings");
        let mut command;
        match contender {
            Contender::Precedent | Contender::Production => {
                let mut config = format!(
                    "[topics]\nproposals = {proposals:?}\nresolved = {resolved:?}\ncommands = {commands:?}\naudit = {audit:?}\n\
                     dead_letters = {dead_letters:?}\nledger = {ledger:?}\ncontrol = {control:?}\n"
                );
                command = binary();
                command.args(["run", "--brokers", brokers, "--group", &group, "--http", "127.0.0.1:0"]);
                // The peer has no such limit, and both must grant the same.
                command.args(["--max-live-grants", "1000000"]);
                command.arg("--config").arg(&settings).arg("--state-dir").arg(state);
                if let Contender::Production = contender {
                    config += &format!("verdicts = {verdicts:?}\n{}", production::WIRE);
                    production::configure(&mut command, folder.path());
                } else {
                    command.args(["--trust", "topic-acl"]);
                }
                fs::write(&settings, config).unwrap();
            }
            Contender::Matchers => {
                let topics =
                    format!("requested = {proposals:?}\nresolved = {resolved:?}\ndead_letters = {dead_letters:?}");
                fs::write(&settings, format!("[topics]\n{topics}\nproposals = {:?}", output.0.name(PROPOSALS)))
                    .unwrap();
                command = binary();
                command.args(["match", "--builtin", "exact,within", "--trust", "topic-acl", "--http", "127.0.0.1:0"]);
                command.args(["--brokers", brokers, "--group", &group]);
                command.arg("--config").arg(&settings).arg("--state-dir").arg(state);
                group += ".match.builtin-exact-v1.builtin-within-v1";
            }
            Contender::Peer(peer) => {
                command = peer.command([&proposals, &resolved, &commands, &audit], brokers, &group, &state);
            }
            Contender::Floor(outputs) => {
                let plan = floor::Plan {
                    brokers: brokers.clone(),
                    group: group.clone(),
                    proposals: proposals.clone(),
                    prefix: output.0.prefix.clone(),
                    outputs: outputs.to_vec(),
                };
                fs::write(&settings, postcard::to_stdvec(&plan).unwrap()).unwrap();
                command = Command::new(std::env::current_exe().unwrap());
                command.arg("floor").arg(settings);
            }
        }
        let offsets =
            broker::client(brokers).set("group.id", group).set("isolation.level", "read_uncommitted").create().unwrap();
        let (process, start_up) = launch(&mut command, &folder);
        Self { process, command, folder, proposals, offsets, output, start_up }
    }

    /// A clean stop, then a start on the same state. Returns the time until it is ready again.
    pub fn restart(&mut self) -> Duration {
        Command::new("sh").args(["-c", &format!("kill {}", self.process.id())]).status().unwrap();
        self.process.wait().unwrap();
        (self.process, self.start_up) = launch(&mut self.command, &self.folder);
        self.start_up
    }

    /// Waits until at least `count` proposals are committed, and returns how many are.
    pub fn wait_committed(&mut self, count: usize) -> usize {
        loop {
            assert!(self.process.try_wait().unwrap().is_none(), "{}", log(&self.folder));
            let mut partitions = TopicPartitionList::new();
            partitions.add_partition_range(&self.proposals, 0, PARTITIONS - 1);
            let committed = self.offsets.committed_offsets(partitions, PATIENCE).unwrap();
            let committed = committed.elements().iter().map(|it| it.offset().to_raw().unwrap().max(0) as usize).sum();
            if committed >= count {
                return committed;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// User and system time of all its threads.
    pub fn cpu_seconds(&self) -> f64 {
        cpu_seconds(&self.process.id().to_string(), false)
    }

    pub fn peak_megabytes(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let kibibytes = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        kibibytes.parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    pub fn kill(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Of a process itself, or of the children that it has waited for. Linux counts in hundredths.
pub fn cpu_seconds(pid: &str, of_children: bool) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(if of_children { 13 } else { 11 });
    fields.take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// The time that all the machine's cores have spent at work.
pub fn busy_seconds() -> f64 {
    const IDLE_OR_STOLEN: [usize; 3] = [3, 4, 7];
    let stat = fs::read_to_string("/proc/stat").unwrap();
    let fields = stat.split_whitespace().skip(1).take(8).enumerate().filter(|(n, _)| !IDLE_OR_STOLEN.contains(n));
    fields.map(|(_, ticks)| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

fn log(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("log")).unwrap()
}

fn launch(command: &mut Command, folder: &TempDir) -> (Child, Duration) {
    let began = Instant::now();
    let mut process = command.stderr(File::create(folder.path().join("log")).unwrap()).spawn().unwrap();
    while !log(folder).contains("INFO ready") {
        assert!(process.try_wait().unwrap().is_none(), "{}", log(folder));
        std::thread::sleep(Duration::from_millis(10));
    }
    (process, began.elapsed())
}
