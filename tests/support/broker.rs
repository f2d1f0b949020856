//! Real Apache Kafka: the broker that tests share, and private ones that a test may kill.

use std::fs::File;
use std::process::{Child, Command};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use tempfile::TempDir;

use super::{Ran, free_port, project, wait_until};

/// The broker that `scripts/test` starts.
pub fn shared() -> String {
    std::env::var("TEST_KAFKA")
        .expect("these tests need real Kafka: run scripts/test, or set TEST_KAFKA=127.0.0.1:PORT")
}

pub fn client(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set("reconnect.backoff.max.ms", "500").set("retry.backoff.ms", "10");
    config
}

/// Runs one of Kafka's own tools.
pub fn tool(class: &str, args: &[&str]) -> Ran {
    let jvm = ["-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", &class_path(), class];
    Ran::of(Command::new("java").args(jvm).args(args), b"")
}

/// Limits how fast each broker takes this client's records, or lifts the limit.
pub fn set_quota(brokers: &str, client_id: &str, bytes_per_second: Option<usize>) {
    let rate = bytes_per_second.map(|rate| format!("producer_byte_rate={rate}"));
    let change = rate.as_deref().map_or(["--delete-config", "producer_byte_rate"], |rate| ["--add-config", rate]);
    let client = ["--bootstrap-server", brokers, "--alter", "--entity-type", "clients", "--entity-name", client_id];
    // Newer releases have moved it.
    let ran = ["kafka.admin.ConfigCommand", "org.apache.kafka.tools.ConfigCommand"]
        .into_iter()
        .map(|class| tool(class, &[&client[..], &change].concat()))
        .find(|ran| !ran.stderr.contains("ClassNotFoundException"));
    ran.unwrap().ok();
}

fn class_path() -> String {
    format!("{}/*", Ran::of(Command::new(project("scripts/kafka")).arg("--fetch"), b"").ok().stdout.trim())
}

pub struct PrivateBroker {
    port: u16,
    controller_port: u16,
    cluster_id: String,
    settings: Vec<String>,
    data: TempDir,
    process: Option<Child>,
}

impl PrivateBroker {
    /// Starts one. `settings` are `name=value` overrides of the broker's.
    pub fn start(settings: &[&str]) -> Self {
        Self::start_on(free_port(), settings)
    }

    pub fn start_on(port: u16, settings: &[&str]) -> Self {
        let mut broker = Self::new(port, settings.iter().map(ToString::to_string).collect());
        broker.restart();
        broker
    }

    /// Starts one that can load a class of `tests/java`.
    pub fn start_with_plugin(port: u16, class: &str, settings: &[&str]) -> Self {
        let mut broker = Self::new(port, settings.iter().map(ToString::to_string).collect());
        let mut compile = Command::new("javac");
        compile.args(["-proc:none", "-cp", &class_path(), "-d"]).arg(broker.data.path());
        Ran::of(compile.arg(project(&format!("tests/java/{class}.java"))), b"").ok();
        broker.restart();
        broker
    }

    /// Starts a node, and does not wait for it.
    pub fn launch(port: u16, settings: Vec<String>) -> Self {
        let mut node = Self::new(port, settings);
        node.spawn();
        node
    }

    /// The same, in this node's cluster.
    pub fn peer(&self, port: u16, settings: Vec<String>) -> Self {
        let mut node = Self::new(port, settings);
        node.cluster_id.clone_from(&self.cluster_id);
        node.spawn();
        node
    }

    fn new(port: u16, settings: Vec<String>) -> Self {
        let cluster_id = std::iter::repeat_with(fastrand::alphanumeric).take(21).chain(['A']).collect();
        let data = tempfile::tempdir().unwrap();
        Self { port, controller_port: free_port(), cluster_id, settings, data, process: None }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The folder of its logs of records.
    pub fn log_folder(&self) -> std::path::PathBuf {
        self.data.path().join("log")
    }

    /// What it has printed since it last started.
    pub fn output(&self) -> String {
        std::fs::read_to_string(self.data.path().join("output.log")).unwrap()
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    /// Sends a signal, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let pid = self.process.as_ref().unwrap().id();
        Ran::of(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]), b"").ok();
    }

    /// SIGTERM, on which it hands its partitions over and exits.
    pub fn stop(&mut self) {
        self.signal("TERM");
        let process = self.process.as_mut().unwrap();
        wait_until("the broker to stop", || process.try_wait().unwrap().is_some());
    }

    /// `kill -9`, then a start on the same data.
    pub fn restart(&mut self) {
        self.spawn();
        self.wait_started();
    }

    pub fn wait_started(&mut self) {
        let (address, log) = (self.address(), self.data.path().join("output.log"));
        let process = self.process.as_mut().unwrap();
        let probe: BaseConsumer = client(&address).create().unwrap();
        wait_until("the broker to start", || {
            assert!(process.try_wait().unwrap().is_none(), "{}", std::fs::read_to_string(&log).unwrap());
            probe.fetch_metadata(None, Duration::from_secs(1)).is_ok_and(|metadata| !metadata.brokers().is_empty())
        });
    }

    fn spawn(&mut self) {
        self.kill();
        let output = File::create(self.data.path().join("output.log")).unwrap();
        let mut command = Command::new(project("scripts/kafka"));
        // A killed broker can't register again until its last session has run out.
        command.arg(self.port.to_string()).args(["broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500"]);
        command.args(&self.settings).stdout(output.try_clone().unwrap()).stderr(output);
        command.env("KAFKA_DATA", self.data.path()).env("KAFKA_CONTROLLER_PORT", self.controller_port.to_string());
        command.env("KAFKA_CLUSTER_ID", &self.cluster_id).env("KAFKA_PLUGINS", self.data.path());
        self.process = Some(command.spawn().unwrap());
    }
}

impl Drop for PrivateBroker {
    fn drop(&mut self) {
        self.kill();
    }
}
