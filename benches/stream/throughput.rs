//! Working off a backlog: throughput, CPU, memory and start-up.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Instant;

use rdkafka::Message;
use rdkafka::message::Headers;
use serde_json::{Value, json};

use crate::contender::{Contender, Run, Topics, scan};
use crate::load::Load;
use crate::report::Report;
use crate::support::cluster::{AUDIT, COMMANDS, Cluster, LEDGER, RESOLVED};
use crate::{floor, rounds};

/// Not measured: the JVM compiles the peer during these.
const WARM_UP: usize = 300_000;
const PROPOSALS: usize = 500_000;

pub fn versus(answers: usize) {
    let input = publish(Load::new(answers), 0);
    let mut report = Report::default();
    let mut floor = Vec::new();
    for round in 0..rounds() {
        let mut ours = measure(&Contender::Precedent, "precedent", &input.0, &mut report);
        report.add("precedent", "seconds to restart with the ledger of the run", ours.restart().as_secs_f64());
        ours.kill();
        let our_grants = (round == 0).then(|| grants(&ours.output.0));
        if round == 0 {
            floor = [COMMANDS, AUDIT, LEDGER].map(|topic| written_to(&ours.output.0, topic)).into();
        }
        drop(ours);
        let no_proposals = Topics::new();
        let mut idle = Run::start(&Contender::Precedent, &no_proposals.0, &input.0);
        report.add("precedent", "seconds to restart with an empty ledger", idle.restart().as_secs_f64());
        drop(idle);

        let peer = measure(&Contender::Peer(None), "Kafka Streams", &input.0, &mut report);
        if let Some(our_grants) = our_grants {
            assert_eq!(our_grants, grants(&peer.output.0), "the two grant different things");
            println!("Both made the same {} grants from {PROPOSALS} proposals over {answers} answers.\n", our_grants.0);
        }
        drop(peer);
        measure(&Contender::Floor(floor.clone()), "floor", &input.0, &mut report);
    }
    report.print();
}

/// Every answer is one owner's to one requester, with and without 100,000 later refusals.
pub fn refusals() {
    let load = Load { one_owner: true, ..Load::new(100_000) };
    let inputs = [("with 100,000 refusals", publish(load, 100_000)), ("without", publish(load, 0))];
    let mut report = Report::default();
    for (name, input) in (0..rounds()).flat_map(|_| &inputs) {
        measure(&Contender::Precedent, name, &input.0, &mut report);
    }
    report.print();
}

fn publish(load: Load, refusals: usize) -> Topics {
    let input = Topics::new();
    input.0.put_all(RESOLVED, load.answers().chain(load.later_refusals(refusals)));
    input.0.propose_all(load.backlog(PROPOSALS));
    input
}

fn measure(contender: &Contender, name: &str, input: &Cluster, report: &mut Report) -> Run {
    let mut run = Run::start(contender, input, input);
    let warmed = run.wait_committed(WARM_UP);
    let (began, cpu_before) = (Instant::now(), run.cpu_seconds());
    let measured = (run.wait_committed(PROPOSALS) - warmed) as f64;
    report.add(name, "proposals per second", measured / began.elapsed().as_secs_f64());
    report.add(name, "proposals per CPU-second", measured / (run.cpu_seconds() - cpu_before));
    report.add(name, "MB of peak memory", run.peak_megabytes());
    if !matches!(contender, Contender::Floor(_)) {
        report.add(name, "seconds from a cold start to ready", run.start_up.as_secs_f64());
    }
    run
}

/// How many grants there are, and a digest of them that ignores their order.
fn grants(output: &Cluster) -> (usize, u64) {
    let (mut count, mut digest) = (0, 0_u64);
    scan(output, COMMANDS, |message| {
        let mut command: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
        let grant = without_time_and_basis(command["grant"].take());
        digest = digest.wrapping_add(BuildHasherDefault::<DefaultHasher>::default().hash_one(grant.to_string()));
        count += 1;
    });
    (count, digest)
}

fn without_time_and_basis(mut grant: Value) -> Value {
    (grant["issuedAt"], grant["metadata"]["basis"]) = (json!(null), json!(null));
    grant
}

fn written_to(output: &Cluster, topic: &str) -> floor::Output {
    let (mut count, mut bytes, mut headers) = (0, 0, Vec::new());
    scan(output, topic, |message| {
        if count == 0 {
            let all = message.headers().into_iter().flat_map(Headers::iter);
            headers = all.map(|it| (it.key.to_owned(), it.value.unwrap_or_default().to_vec())).collect();
        }
        (count, bytes) = (count + 1, bytes + message.payload_len());
    });
    floor::Output {
        topic: topic.into(),
        per_proposal: count as f64 / PROPOSALS as f64,
        mean_bytes: bytes / count,
        headers,
    }
}
