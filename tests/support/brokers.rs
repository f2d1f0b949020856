//! A private cluster of several real brokers and a controller, which a test may kill, freeze and throttle.

use std::net::TcpListener;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};

use super::broker::{PrivateBroker, client, tool};
use super::proxy::Proxy;
use super::{free_port, wait_for, wait_until};

const CONTROLLER_ID: usize = 100;

/// Each broker's id is its index.
pub struct Brokers {
    pub nodes: Vec<PrivateBroker>,
    /// Each broker's way to the controller.
    pub uplinks: Vec<Proxy>,
    settings: Vec<String>,
    controller: PrivateBroker,
    /// Last, so that it is given up only once the nodes have ended.
    _turn: Turn,
}

/// Four JVMs keep a small machine busy, so tests take turns at having a cluster.
struct Turn;

static IS_TAKEN: Mutex<bool> = Mutex::new(false);
static GIVEN_UP: Condvar = Condvar::new();

impl Turn {
    fn take() -> Self {
        *GIVEN_UP.wait_while(IS_TAKEN.lock().unwrap(), |is_taken| *is_taken).unwrap() = true;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *IS_TAKEN.lock().unwrap() = false;
        GIVEN_UP.notify_one();
    }
}

impl Brokers {
    /// Starts three. `settings` are `name=value` overrides of every node's.
    pub fn start(settings: &[&str]) -> Self {
        let turn = Turn::take();
        let replicated = [
            "offsets.topic.replication.factor=3",
            "transaction.state.log.replication.factor=3",
            "transaction.state.log.min.isr=2",
            // Kafka's defaults, which a lone private broker shortens.
            "broker.session.timeout.ms=9000",
            "broker.heartbeat.interval.ms=2000",
            "log.cleaner.dedupe.buffer.size=16000000",
        ];
        let settings: Vec<_> = replicated.iter().chain(settings).map(ToString::to_string).collect();
        let port = free_port();
        let own = [
            "process.roles=controller".into(),
            format!("node.id={CONTROLLER_ID}"),
            format!("controller.quorum.voters={CONTROLLER_ID}@127.0.0.1:{port}"),
            format!("listeners=CONTROLLER://127.0.0.1:{port}"),
            "advertised.listeners=".into(),
        ];
        let controller = PrivateBroker::launch(port, [&settings[..], &own].concat());
        let mut brokers = Self { nodes: vec![], uplinks: vec![], settings, controller, _turn: turn };
        (0..3).for_each(|_| brokers.add(None));
        brokers.nodes.iter_mut().for_each(PrivateBroker::wait_started);
        brokers.wait_for_brokers(3);
        brokers
    }

    /// Adds a broker that tells clients to find it at a port where nothing ever answers.
    pub fn add_unreachable(&mut self) -> TcpListener {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        self.add(Some(silent.local_addr().unwrap().port()));
        self.wait_for_brokers(self.nodes.len());
        silent
    }

    /// The first three.
    pub fn address(&self) -> String {
        self.nodes[..3].iter().map(PrivateBroker::address).collect::<Vec<_>>().join(",")
    }

    /// The leaders of a topic's partitions, in the view of any broker but `avoided`.
    pub fn leaders(&self, topic: &str, avoided: usize) -> Vec<i32> {
        wait_for("a broker to describe the topic", || {
            let asker: BaseConsumer = client(&self.nodes[(avoided + 1) % 3].address()).create().unwrap();
            let found = asker.fetch_metadata(Some(topic), Duration::from_millis(500)).ok()?;
            let leaders = found.topics()[0].partitions().iter().map(|partition| partition.leader()).collect();
            (found.orig_broker_id() != avoided as i32).then_some(leaders)
        })
    }

    /// Waits until every replica of every topic is in sync.
    #[track_caller]
    pub fn wait_in_sync(&self) {
        let asker: BaseConsumer = client(&self.address()).create().unwrap();
        wait_until("every replica to be in sync", || {
            asker.fetch_metadata(None, Duration::from_secs(2)).is_ok_and(|found| {
                let mut partitions = found.topics().iter().flat_map(|topic| topic.partitions());
                partitions.all(|partition| partition.isr().len() == partition.replicas().len())
            })
        });
    }

    pub fn all_leaders_are_preferred(&self) -> bool {
        let asker: BaseConsumer = client(&self.address()).create().unwrap();
        let found = wait_for("the topics' leaders", || asker.fetch_metadata(None, Duration::from_secs(2)).ok());
        found.topics().iter().flat_map(|topic| topic.partitions()).all(|it| it.leader() == it.replicas()[0])
    }

    /// Moves each partition back to its preferred leader. Kafka may pass over some.
    pub fn elect(&self) {
        let args = ["--bootstrap-server", &self.address(), "--election-type", "preferred", "--all-topic-partitions"];
        tool("org.apache.kafka.tools.LeaderElectionCommand", &args);
    }

    fn add(&mut self, advertised: Option<u16>) {
        let (port, peers, uplink) = (free_port(), free_port(), Proxy::to(&self.controller.address()));
        let listeners = |port| format!("PLAINTEXT://127.0.0.1:{port},PEERS://127.0.0.1:{peers}");
        let own = [
            "process.roles=broker".into(),
            format!("node.id={}", self.nodes.len()),
            format!("controller.quorum.voters={CONTROLLER_ID}@{}", uplink.address()),
            format!("listeners={}", listeners(port)),
            format!("advertised.listeners={}", listeners(advertised.unwrap_or(port))),
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,PEERS:PLAINTEXT,CONTROLLER:PLAINTEXT".into(),
            "inter.broker.listener.name=PEERS".into(),
        ];
        self.nodes.push(self.controller.peer(port, [&self.settings[..], &own].concat()));
        self.uplinks.push(uplink);
    }

    fn wait_for_brokers(&self, count: usize) {
        let asker: BaseConsumer = client(&self.address()).create().unwrap();
        wait_until("the brokers to register", || {
            asker.fetch_metadata(None, Duration::from_secs(1)).is_ok_and(|found| found.brokers().len() == count)
        });
    }
}
