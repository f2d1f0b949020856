//! `precedent audit verify` and `access` over a million decisions, from the topics and from their export.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::contender::cpu_seconds;
use crate::report::{Report, rounds};
use crate::support::PATIENCE;
use crate::support::cluster::{AUDIT, COMMANDS, Cluster, LEDGER, producer_config};
use crate::support::decisions::made;
use crate::support::records::{now_millis, stamp};

/// Every decision is a grant that the ledger still has, which is the most to read. One in twenty is revoked.
const DECISIONS: usize = 1_000_000;

pub fn million() {
    let mut cluster = Cluster::bare(&crate::support::broker::shared());
    cluster.cli(&["topics", "create", "--partitions", "6"]).ok();
    let began = now_millis() - 100 * DECISIONS as i64;
    fill(&cluster, began);
    let folder = tempfile::tempdir().unwrap();
    let (saved, moment) = (folder.path().to_str().unwrap(), stamp(began + 100 * 777_777));
    cluster.cli(&["export", saved, "--audit"]).ok();

    let one_resource = ["--resource", "files:/docs/777777", "--at", &moment];
    let mut report = Report::default();
    for _ in 0..rounds() {
        for (name, args, lines) in [
            ("`verify`", &["verify", "--json"][..], 1),
            ("`access`, one resource", &[&["access", "--json"], &one_resource[..]].concat(), 1),
            ("`access`, all", &["access", "--json"], DECISIONS),
            ("`verify`, files", &["verify", "--json", "--from", saved], 1),
            ("`access`, all, files", &["access", "--json", "--from", saved], DECISIONS),
        ] {
            measure(&mut report, name, cluster.command(&[&["audit"], args].concat()), lines);
        }
    }
    report.print();
    [COMMANDS, AUDIT, LEDGER].into_iter().for_each(|topic| cluster.delete_topic(topic));
}

fn fill(cluster: &Cluster, began: i64) {
    let mut config = producer_config(&cluster.brokers);
    let producer: BaseProducer = config.set("compression.type", "lz4").set("linger.ms", "50").create().unwrap();
    let topics = [COMMANDS, AUDIT, LEDGER, COMMANDS].map(|topic| cluster.name(topic));
    for n in 0..DECISIONS {
        let grant = made(n, began + 100 * n as i64);
        let (key, revoked_at) = (grant.id("esc"), n.is_multiple_of(20).then_some(grant.at + 50));
        let records = [grant.issue(), grant.event(), grant.entry(revoked_at)].into_iter();
        for (topic, json) in topics.iter().zip(records.chain(revoked_at.map(|at| grant.revoke(at)))) {
            producer.send(BaseRecord::to(topic).key(&key).payload(&json)).map_err(|(error, _)| error).unwrap();
        }
        if n.is_multiple_of(20_000) {
            producer.flush(PATIENCE).unwrap();
        }
    }
    producer.flush(PATIENCE).unwrap();
}

/// Runs a command, which must succeed and print this many lines.
fn measure(report: &mut Report, name: &str, mut command: Command, lines: usize) {
    let (began, cpu_before) = (Instant::now(), cpu_seconds("self", true));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
    let printed = std::thread::spawn(move || (0..).take_while(|_| output.skip_until(b'\n').unwrap() > 0).count());
    let peak_so_far = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
        status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<f64>().ok()
    };
    let mut kibibytes = 0.0;
    while let Some(peak) = peak_so_far() {
        kibibytes = peak;
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(child.wait().unwrap().success(), "{name} failed");
    assert_eq!(printed.join().unwrap(), lines, "{name}");
    report.add(name, "Seconds", began.elapsed().as_secs_f64());
    report.add(name, "CPU-seconds", cpu_seconds("self", true) - cpu_before);
    report.add(name, "Peak MB", kibibytes * 1024.0 / 1e6);
}
