//! Working off a backlog: throughput, CPU, memory and start-up.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::time::Instant;

use precedent::contract::to_json;
use rdkafka::Message;
use serde_json::{Value, json};

use crate::contender::{Contender, Run, Topics, busy_seconds};
use crate::load::Load;
use crate::reading::scan;
use crate::report::{Report, rounds};
use crate::support::cluster::{COMMANDS, Cluster, PROPOSALS, RESOLVED, proposal_key};
use crate::{floor, peer, production};

/// The proposals that are measured. The JVM compiles the peer during those before them.
type Window = Range<usize>;

const FOR_THE_JVM: Window = 300_000..550_000;
/// It goes on past that window, so that none of the peer's threads runs dry or waits for its last commit.
const BACKLOG: usize = 650_000;
const USUAL: Window = 100_000..250_000;
/// For the slowest, so that a round takes minutes.
const SHORT: Window = 100_000..150_000;

pub fn versus(answers: usize) {
    let load = Load::new(answers);
    let plain = publish(load.answers(), load, BACKLOG, to_json, to_json);
    let signed = publish(load.answers(), load, SHORT.end, production::signed_answer, production::proposal);
    let mut report = Report::default();
    let floor = check_same_grants(load, &plain.0, &signed.0);
    let peers = peer::settings();
    for round in 0..rounds() {
        let mut ours = measure(&Contender::Precedent, "", &plain.0, USUAL, &mut report);
        if round == 0 {
            report.add("precedent", "Seconds to restart with the run's ledger", ours.restart().as_secs_f64());
        }
        drop(ours);
        for &fastest in &peers.fastest {
            measure(&Contender::Peer(fastest), "", &plain.0, FOR_THE_JVM, &mut report);
        }
        measure(&Contender::Peer(peers.smallest), "", &plain.0, SHORT, &mut report);
        measure(&Contender::Floor(&floor), "", &plain.0, USUAL, &mut report);
        measure(&Contender::Production, "", &signed.0, SHORT, &mut report);
    }
    report.print();
}

/// Fails unless the peer and both profiles grant the same. Returns what the default profile wrote.
fn check_same_grants(load: Load, plain: &Cluster, signed: &Cluster) -> Vec<floor::Output> {
    const PROPOSED: usize = 20_000;
    let finished = |contender, answers, encoder: Encoder| {
        let proposals = publish(std::iter::empty(), load, PROPOSED, to_json, encoder);
        let mut run = Run::start(&contender, &proposals.0, answers);
        run.wait_committed(PROPOSED);
        run.kill();
        run
    };
    let ours = finished(Contender::Precedent, plain, to_json);
    let production = finished(Contender::Production, signed, production::proposal);
    let peer = finished(Contender::Peer(peer::settings().fastest[0]), plain, to_json);
    let granted = grants(&ours.output.0);
    assert_eq!(granted, grants(&peer.output.0), "the peer differs");
    assert_eq!(granted.0, count_grants(&production.output.0), "the production profile differs");
    println!("All make {} grants from the first {PROPOSED} proposals.\n", granted.0);
    floor::outputs(&ours.output.0, PROPOSED)
}

/// Loads in which the conflict checks have work.
pub fn conflicts() {
    let input = |load: Load| publish(load.answers().chain(load.near_refusals()), load, SHORT.end, to_json, to_json);
    let load = Load::new(100_000);
    let inputs = [(", many pairs", input(load)), (", one pair", input(Load { one_pair: true, ..load }))];
    let mut report = Report::default();
    for (remark, input) in (0..rounds()).flat_map(|_| &inputs) {
        let mut run = measure(&Contender::Precedent, remark, &input.0, SHORT, &mut report);
        run.kill();
        let granted = count_grants(&run.output.0) as f64 / SHORT.end as f64;
        report.add(&format!("precedent{remark}"), "Percent granted", granted * 100.0);
    }
    report.print();
}

/// The production profile by itself.
pub fn of_production() {
    let (load, mut report) = (Load::new(100_000), Report::default());
    let signed = publish(load.answers(), load, SHORT.end, production::signed_answer, production::proposal);
    for _ in 0..rounds() {
        measure(&Contender::Production, "", &signed.0, SHORT, &mut report);
    }
    report.print();
}

/// `match` on the requests of the service's load.
pub fn of_matchers() {
    let load = Load::new(100_000);
    let proposals = publish(load.answers(), load, USUAL.end, to_json, to_json);
    let requests = publish(load.answers(), load, USUAL.end, to_json, |proposal| to_json(&proposal["request"]));
    let mut report = Report::default();
    for _ in 0..rounds() {
        measure(&Contender::Matchers, "", &requests.0, USUAL, &mut report);
        measure(&Contender::Precedent, "", &proposals.0, USUAL, &mut report);
    }
    report.print();
}

/// Every setting that the peer's best were picked from.
pub fn of_peers() {
    let load = Load::new(100_000);
    let (input, mut report) = (publish(load.answers(), load, BACKLOG, to_json, to_json), Report::default());
    for setting in (0..rounds()).flat_map(|_| peer::settings().tried) {
        measure(&Contender::Peer(setting), "", &input.0, FOR_THE_JVM, &mut report);
    }
    report.print();
}

type Encoder = fn(&Value) -> Vec<u8>;

fn publish(
    answers: impl Iterator<Item = (String, Value)>,
    load: Load,
    backlog: usize,
    answer: Encoder,
    proposal: Encoder,
) -> Topics {
    let input = Topics::new();
    input.0.put_all_bytes(RESOLVED, answers.map(|(key, it)| (key, Some(answer(&it)))));
    input.0.put_all_bytes(PROPOSALS, load.backlog(backlog).map(|it| (proposal_key(&it), Some(proposal(&it)))));
    input
}

fn measure(contender: &Contender, remark: &str, input: &Cluster, window: Window, report: &mut Report) -> Run {
    let (name, mut run) = (contender.name() + remark, Run::start(contender, input, input));
    let warmed = run.wait_committed(window.start);
    let (began, cpu_before, busy_before) = (Instant::now(), run.cpu_seconds(), busy_seconds());
    let measured = (run.wait_committed(window.end) - warmed) as f64;
    let seconds = began.elapsed().as_secs_f64();
    report.add(&name, "Proposals per CPU-second", measured / (run.cpu_seconds() - cpu_before));
    report.add(&name, "Proposals per second", measured / seconds);
    report.add(&name, "Cores busy, with the broker", (busy_seconds() - busy_before) / seconds);
    if !matches!(contender, Contender::Floor(_)) {
        report.add(&name, "Peak MB", run.peak_megabytes());
        report.add(&name, "Seconds from a cold start to ready", run.start_up.as_secs_f64());
    }
    run
}

fn count_grants(output: &Cluster) -> usize {
    let mut count = 0;
    scan(output, COMMANDS, |_| count += 1);
    count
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
