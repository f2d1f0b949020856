//! How long decisions stop for when an instance dies, or a broker freezes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord};

use crate::setup::{decided, proposal, three_brokers, topics};
use crate::support::broker::client;
use crate::support::cluster::{COMMANDS, PROPOSALS, RESOLVED, producer_config, proposal_key};
use crate::support::instance::Instance;
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::{wait_for, wait_until};

const PARTITIONS: i32 = 6;
const KILLS: usize = 5;
const FREEZES: usize = 10;

/// From `kill -9` inside a transaction until another instance has decided its proposals, and readers see that.
pub fn failover() {
    let brokers = &three_brokers();
    let cluster = topics(brokers, 6);
    let survivor = cluster.start(&[]);
    for round in 0..KILLS {
        let proxy = Proxy::to(&cluster.brokers);
        let mut doomed = cluster.start(&["--brokers", &proxy.address()]);
        let sharing = |it: &Instance| it.metric("assigned_partitions") == 3.0 && it.metric("ready") == 1.0;
        wait_until("the partitions to be shared", || sharing(&doomed) && sharing(&survivor));
        // Varies where the kill falls between two heartbeats.
        std::thread::sleep(Duration::from_millis(fastrand::u64(1000..2000)));

        proxy.on(END_TXN, Fate::Delay);
        cluster.propose_all((round * 60..(round + 1) * 60).map(proposal));
        proxy.wait_hit();
        doomed.kill();
        let killed = Instant::now();
        cluster.wait_for(COMMANDS, (round + 1) * 60);
        println!("decided {:.1} s after the kill", killed.elapsed().as_secs_f64());
    }
}

/// From Kafka moving a frozen broker's leaders until the next decision, and until readers of every partition of the
/// commands have got that far. Each broker takes its turn.
pub fn freeze() {
    let brokers = &three_brokers();
    let cluster = topics(brokers, PARTITIONS as usize);
    let instance = cluster.start(&[]);
    let (topic, resolved, address) = (cluster.name(PROPOSALS), cluster.name(RESOLVED), brokers.address());
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let send = || {
            let producer: FutureProducer = producer_config(&address).create().unwrap();
            for proposal in (0..20_000).map(proposal).take_while(|_| !done.load(Ordering::SeqCst)) {
                let (key, json) = (proposal_key(&proposal), proposal.to_string());
                producer.send_result(FutureRecord::to(&topic).key(&key).payload(&json)).unwrap();
                std::thread::sleep(Duration::from_millis(50));
            }
        };
        scope.spawn(send);
        for frozen in (0..3).cycle().take(FREEZES) {
            let leads = || brokers.leaders(&resolved, frozen).contains(&(frozen as i32));
            brokers.wait_in_sync();
            wait_until("the broker to lead again", || {
                leads() || {
                    brokers.elect();
                    false
                }
            });
            let before = decided(&instance);
            wait_until("decisions to flow", || decided(&instance) > before + 40.0 && instance.metric("ready") == 1.0);

            brokers.nodes[frozen].signal("STOP");
            let froze = Instant::now();
            wait_until("the leaders to move", || !leads());
            let (moved, before) = (Instant::now(), decided(&instance));
            wait_until("the next decision", || decided(&instance) > before);
            let (move_took, then) = ((moved - froze).as_secs_f64(), moved.elapsed().as_secs_f64());
            wait_readable(&brokers.nodes[(frozen + 1) % 3].address(), &cluster.name(COMMANDS));
            let readable = moved.elapsed().as_secs_f64();
            println!(
                "broker {frozen}: leaders moved after {move_took:.1} s; \
                 it decided {then:.1} s later, and all could be read after {readable:.1} s"
            );
            brokers.nodes[frozen].signal("CONT");
        }
        done.store(true, Ordering::SeqCst);
    });
}

/// Waits until no transaction hides from a `read_committed` reader what the topic holds now.
fn wait_readable(broker: &str, topic: &str) {
    let [any, committed]: [BaseConsumer; 2] = ["read_uncommitted", "read_committed"]
        .map(|level| client(broker).set("isolation.level", level).create().unwrap());
    let end = |asker: &BaseConsumer, partition| {
        wait_for("a partition's end", || asker.fetch_watermarks(topic, partition, Duration::from_millis(300)).ok()).1
    };
    let ends = Vec::from_iter((0..PARTITIONS).map(|partition| (partition, end(&any, partition))));
    for (partition, written) in ends {
        wait_until("the transactions to end", || end(&committed, partition) >= written);
    }
}
