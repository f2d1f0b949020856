//! From sending a proposal to reading its committed grant, at a steady 1,000 proposals a second.

use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::BaseConsumer;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, ThreadedProducer};
use serde_json::Value;

use crate::contender::{Contender, Run, Topics, tail};
use crate::load::Load;
use crate::report::{Report, percentile};
use crate::rounds;
use crate::support::cluster::{COMMANDS, Cluster, PROPOSALS, RESOLVED, producer_config, proposal_key};
use crate::support::records::now_millis;

const BACKLOG_TO_WARM_UP: usize = 150_000;
/// At one a millisecond. Those before `SETTLING` are not measured.
const PACED: usize = 15_000;
const SETTLING: usize = 5_000;
const QUIET: Duration = Duration::from_secs(2);

pub fn versus() {
    let (load, answers) = (Load::new(100_000), Topics::new());
    answers.0.put_all(RESOLVED, load.answers());
    let mut report = Report::default();
    for contender in
        (0..rounds()).flat_map(|_| [Contender::Precedent, Contender::Peer(None), Contender::Peer(Some(10))])
    {
        let proposals = Topics::new();
        proposals.0.propose_all(load.backlog(BACKLOG_TO_WARM_UP));
        let mut run = Run::start(&contender, &proposals.0, &answers.0);
        run.wait_committed(BACKLOG_TO_WARM_UP);
        // Otherwise the kernel would write the warm-up's output to disk during the measurement.
        assert!(std::process::Command::new("sync").status().unwrap().success());
        let grants = tail(&run.output.0, COMMANDS, false);
        let latencies = measure(load, &proposals.0, &grants);
        run.wait_committed(BACKLOG_TO_WARM_UP + PACED);
        assert!(grants.poll(QUIET).is_none(), "the slowest grants were not measured");
        report.add(&contender.name(), "ms at the median", percentile(&latencies, 0.5));
        report.add(&contender.name(), "ms at the 99th percentile", percentile(&latencies, 0.99));
    }
    report.print();
}

fn measure(load: Load, input: &Cluster, grants: &BaseConsumer) -> Vec<f64> {
    let producer: ThreadedProducer<DefaultProducerContext> = producer_config(&input.brokers).create().unwrap();
    let topic = input.name(PROPOSALS);
    let measured_from = now_millis() + SETTLING as i64;
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| {
            let began = Instant::now();
            for n in 0..PACED {
                std::thread::sleep(Duration::from_millis(n as u64).saturating_sub(began.elapsed()));
                // The request's time is the time of sending, and each grant repeats it.
                let proposal = load.proposal(BACKLOG_TO_WARM_UP + n, now_millis());
                producer
                    .send(BaseRecord::to(&topic).key(&proposal_key(&proposal)).payload(&proposal.to_string()))
                    .unwrap();
            }
        });
        let mut latencies = Vec::new();
        loop {
            let Some(message) = grants.poll(QUIET) else {
                if sender.is_finished() { return latencies } else { continue }
            };
            let command: Value = serde_json::from_slice(message.unwrap().payload().unwrap()).unwrap();
            let sent: jiff::Timestamp =
                command["grant"]["metadata"]["basis"]["requestedAt"].as_str().unwrap().parse().unwrap();
            if sent.as_millisecond() >= measured_from {
                latencies.push((now_millis() - sent.as_millisecond()) as f64);
            }
        }
    })
}
