//! How long it takes to fail over.

use std::time::{Duration, Instant};

use crate::contender::{PARTITIONS, Topics};
use crate::report::percentile;
use crate::rounds;
use crate::support::cluster::COMMANDS;
use crate::support::instance::Instance;
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::records::ask;
use crate::support::wait_until;

/// The worst case: the instance dies with a transaction open, which the broker has to time out.
pub fn failover() {
    let mut seconds = Vec::new();
    for _ in 0..rounds() * 2 {
        let Topics(cluster) = &Topics::new();
        let proxy = Proxy::to(&cluster.brokers);
        cluster.answer(&ask("docs").approved());
        let (mut doomed, survivor) = (cluster.start(&["--brokers", &proxy.address()]), cluster.start(&[]));
        let sharing =
            |it: &Instance| it.metric("assigned_partitions") == f64::from(PARTITIONS / 2) && it.metric("ready") == 1.0;
        wait_until("the partitions to be shared", || sharing(&doomed) && sharing(&survivor));
        // The broker looks for timed-out transactions every 10 seconds; this varies where in that we fall.
        std::thread::sleep(Duration::from_millis(fastrand::u64(1000..11_000)));

        proxy.on(END_TXN, Fate::Delay);
        cluster.propose_all((0..60).map(|n| ask(&format!("docs/{n}")).allow(&ask("docs"))));
        proxy.wait_hit();
        doomed.kill();
        let killed = Instant::now();
        cluster.wait_for(COMMANDS, 60);
        seconds.push(killed.elapsed().as_secs_f64());
    }
    let [least, median, most] = [0.0, 0.5, 1.0].map(|share| percentile(&seconds, share));
    println!(
        "From kill -9 until its proposals were decided, {} runs: {least:.1} s least, {median:.1} s median, {most:.1} s most.",
        seconds.len()
    );
}
