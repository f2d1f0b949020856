//! From sending a proposal to reading its committed grant, at a steady rate.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use precedent::contract::to_json;
use rdkafka::Message;
use rdkafka::consumer::BaseConsumer;
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, ThreadedProducer};
use serde_json::Value;

use crate::contender::{Contender, Run, Topics};
use crate::load::Load;
use crate::reading::tail;
use crate::report::{Report, percentile, rounds};
use crate::support::PATIENCE;
use crate::support::cluster::{COMMANDS, Cluster, PROPOSALS, RESOLVED, producer_config, proposal_key};
use crate::{floor, peer};

const BACKLOG_TO_WARM_UP: usize = 60_000;

/// Proposals a second, how many are sent, and how many of the first are not measured.
const PACES: [(u32, usize, usize); 2] = [(1000, 6000, 3000), (10, 102, 2)];

type Sender = ThreadedProducer<DefaultProducerContext>;

pub fn versus() {
    let (load, input) = (Load { only_allows: true, ..Load::new(100_000) }, Topics::new());
    input.0.put_all(RESOLVED, load.answers());
    let (mut report, mut floor) = (Report::default(), Vec::new());
    let every_rate = PACES.map(|(rate, ..)| rate);
    for round in 0..rounds() {
        let (mut ours, proposals) = measure(&Contender::Precedent, &every_rate, load, &input.0, &mut report);
        ours.kill();
        if round == 0 {
            floor = floor::outputs(&ours.output.0, proposals);
        }
        drop(ours);
        for peer::Paced { peer, rates } in peer::settings().quickest {
            measure(&Contender::Peer(peer), &rates, load, &input.0, &mut report);
        }
        measure(&Contender::Floor(&floor), &every_rate, load, &input.0, &mut report);
    }
    report.print();
}

/// Returns the run, and how many proposals it was sent.
fn measure(contender: &Contender, rates: &[u32], load: Load, answers: &Cluster, report: &mut Report) -> (Run, usize) {
    let (Topics(input), name) = (&Topics::new(), contender.name());
    let sender: Sender = producer_config(&input.brokers).set("linger.ms", "0").create().unwrap();
    input.propose_all(load.backlog(BACKLOG_TO_WARM_UP));
    let mut run = Run::start(contender, input, answers);
    let mut sent = run.wait_committed(BACKLOG_TO_WARM_UP);
    // Otherwise the kernel would write the warm-up's output to disk during the measurement.
    assert!(std::process::Command::new("sync").status().unwrap().success());
    let grants = tail(&run.output.0, COMMANDS, false);
    for (rate, count, settling) in PACES.into_iter().filter(|(rate, ..)| rates.contains(rate)) {
        let proposals: Vec<_> = (sent..sent + count).map(|n| load.proposal(n)).collect();
        let latencies = std::thread::scope(|scope| {
            let (sender, topic, proposals) = (&sender, input.name(PROPOSALS), &proposals);
            let sending = scope.spawn(move || send(sender, &topic, proposals, rate));
            let read = read(&grants, count, matches!(contender, Contender::Floor(_)));
            let sent = sending.join().unwrap().into_iter().skip(settling);
            sent.map(|(asked_at, sent_at)| (read[&asked_at] - sent_at).as_secs_f64() * 1000.0).collect::<Vec<_>>()
        });
        report.add(&name, &format!("Median ms at {rate} a second"), percentile(&latencies, 0.5));
        report.add(&name, &format!("99th percentile ms at {rate} a second"), percentile(&latencies, 0.99));
        sent += count;
    }
    (run, sent)
}

/// Returns when each was sent, by its `requestedAt`, which no other has.
fn send(sender: &Sender, topic: &str, proposals: &[Value], rate: u32) -> Vec<(i64, Instant)> {
    let (began, gap, mut chance) = (Instant::now(), Duration::from_secs(1) / rate, fastrand::Rng::with_seed(1));
    let send = |(n, proposal): (usize, &Value)| {
        // Off the beat, so that it can't fall in step with a contender's commits.
        std::thread::sleep(gap.mul_f64(n as f64 + chance.f64() / 2.0).saturating_sub(began.elapsed()));
        let (key, json, asked_at) = (proposal_key(proposal), to_json(proposal), millis(&proposal["request"]));
        let sent_at = Instant::now();
        sender.send(BaseRecord::to(topic).key(&key).payload(&json).timestamp(asked_at)).unwrap();
        (asked_at, sent_at)
    };
    proposals.iter().enumerate().map(send).collect()
}

/// Returns when each grant was read, by its `requestedAt`. The floor's grants have that as their timestamp.
fn read(grants: &BaseConsumer, count: usize, by_timestamp: bool) -> HashMap<i64, Instant> {
    let asked_at = |grant: BorrowedMessage| match by_timestamp {
        true => grant.timestamp().to_millis().unwrap(),
        false => {
            millis(&serde_json::from_slice::<Value>(grant.payload().unwrap()).unwrap()["grant"]["metadata"]["basis"])
        }
    };
    let next = |_| {
        let (grant, read_at) = (grants.poll(PATIENCE).unwrap().unwrap(), Instant::now());
        (asked_at(grant), read_at)
    };
    (0..count).map(next).collect()
}

fn millis(request: &Value) -> i64 {
    request["requestedAt"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
}
