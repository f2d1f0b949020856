//! The cost of each step of one proposal, with no Kafka: `cargo bench --bench micro`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../tests/support/growth.rs"]
#[expect(dead_code, reason = "shared with the tests")]
mod large_inputs;
#[path = "stream/load.rs"]
#[expect(dead_code, reason = "shared with the stream's benchmarks")]
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use divan::Bencher;
use load::Load;
use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Answer, Proposal, Timestamp, from_json, to_json};
use precedent::decision::decide;
use precedent::evidence::Answers;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ANSWERS: usize = 100_000;

fn main() {
    divan::main();
}

fn proposals(load: Load) -> Vec<Proposal> {
    load.backlog(10_000).map(|proposal| from_json(&to_json(&proposal)).unwrap()).collect()
}

fn over<T, R>(bencher: Bencher, inputs: &[T], mut step: impl FnMut(&T) -> R) {
    let mut inputs = inputs.iter().cycle();
    bencher.bench_local(|| drop(divan::black_box(step(inputs.next().unwrap()))));
}

#[divan::bench(sample_size = 1000)]
fn decode_proposal(bencher: Bencher) {
    let json: Vec<_> = Load::new(ANSWERS).backlog(10_000).map(|it| to_json(&it)).collect();
    over(bencher, &json, |json| from_json::<Proposal>(json));
}

#[divan::bench(sample_size = 1000)]
fn decode_answer(bencher: Bencher) {
    let json: Vec<_> = Load::new(10_000).answers().map(|(_, it)| to_json(&it)).collect();
    over(bencher, &json, |json| from_json::<Answer>(json));
}

#[divan::bench(sample_size = 1000)]
fn key_digest(bencher: Bencher) {
    over(bencher, &proposals(Load::new(ANSWERS)), |proposal| proposal.request.key_digest());
}

#[divan::bench(sample_size = 1000)]
fn decision(bencher: Bencher) {
    let (load, rules) = (Load::new(ANSWERS), Rules::default());
    let answers: Answers = load.answers().map(|(_, answer)| from_json(&to_json(&answer)).unwrap()).collect();
    let circumstances = Circumstances::new(&answers, &rules, Timestamp::from_millis(load.made_at));
    over(bencher, &proposals(load), |proposal| decide(proposal, &circumstances));
}

#[divan::bench(args = large_inputs::cases().map(|(name, _)| name), sample_count = 5)]
fn large_input(bencher: Bencher, name: &str) {
    let (_, build) = large_inputs::cases().into_iter().find(|(case, _)| *case == name).unwrap();
    let case = build(100);
    let answers: Answers = case.answers.into_iter().collect();
    let circumstances = Circumstances::new(&answers, &case.rules, case.now);
    bencher.bench_local(|| decide(&case.proposal, &circumstances));
}
