//! Real Apache Kafka: the broker that tests share, and private ones that a test may kill.

use std::fs::File;
use std::process::{Child, Command};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use tempfile::TempDir;

use super::{free_port, project, wait_until};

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

pub struct PrivateBroker {
    port: u16,
    controller_port: u16,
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
        let settings = settings.iter().map(ToString::to_string).collect();
        let data = tempfile::tempdir().unwrap();
        let mut broker = Self { port, controller_port: free_port(), settings, data, process: None };
        broker.restart();
        broker
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    /// `kill -9`, then a start on the same data.
    pub fn restart(&mut self) {
        self.kill();
        let log = self.data.path().join("output.log");
        let output = File::create(&log).unwrap();
        let mut command = Command::new(project("scripts/kafka"));
        // A killed broker can't register again until its last session has run out.
        command.arg(self.port.to_string()).args(["broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500"]);
        command.args(&self.settings).stdout(output.try_clone().unwrap()).stderr(output);
        command.env("KAFKA_DATA", self.data.path()).env("KAFKA_CONTROLLER_PORT", self.controller_port.to_string());
        let probe: BaseConsumer = client(&self.address()).create().unwrap();
        let process = self.process.insert(command.spawn().unwrap());
        wait_until("the broker to start", || {
            assert!(process.try_wait().unwrap().is_none(), "{}", std::fs::read_to_string(&log).unwrap());
            probe.fetch_metadata(None, Duration::from_secs(1)).is_ok_and(|metadata| !metadata.brokers().is_empty())
        });
    }
}

impl Drop for PrivateBroker {
    fn drop(&mut self) {
        self.kill();
    }
}
