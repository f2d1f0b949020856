//! The time and allocations of each step of one proposal, with no Kafka: `cargo bench --bench micro`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../tests/support/growth.rs"]
#[expect(dead_code, reason = "shared with the tests")]
mod large_inputs;
#[path = "stream/load.rs"]
#[expect(dead_code, reason = "shared with the stream's benchmarks")]
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use divan::{AllocProfiler, Bencher};
use load::Load;
use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Answer, Proposal, Timestamp, from_json, to_json};
use precedent::decision::{Outcome, Verdict, decide};
use precedent::engine::{ClaimKey, CommitOutcome, ControlState, Engine, Inputs, LedgerPartition, Positions};
use precedent::evidence::{Answers, Changes};

#[global_allocator]
static ALLOCATOR: AllocProfiler<mimalloc::MiMalloc> = AllocProfiler::new(mimalloc::MiMalloc);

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

/// One batch of 1,000 proposals, from their bytes to those of their records, and on into the ledger.
#[divan::bench(sample_size = 1, sample_count = 100)]
fn whole_path_of_1000(bencher: Bencher) {
    const PARTITIONS: i32 = 6;
    let load = Load::new(ANSWERS);
    let ends = Positions { resolved: Some([].into()), control: [].into() };
    let inputs = Inputs {
        answers: &load.answers().map(|(_, answer)| from_json(&to_json(&answer)).unwrap()).collect(),
        resolved_topic_id: uuid::Uuid::nil(),
        control: &ControlState::default(),
        ends: &ends,
        read: &ends,
        rules: &Rules::default(),
        partitions: PARTITIONS,
        claim_key: ClaimKey([0; 16]),
        now: Timestamp::from_millis(load.made_at),
    };
    let mut engine = Engine::new(0);
    (0..PARTITIONS).for_each(|it| engine.adopt(it, LedgerPartition::new(Box::new(Vec::new())), inputs.now));
    engine.observe(&inputs, Changes::none()).unwrap();

    let mut backlog = load.backlog(usize::MAX).map(|proposal| to_json(&proposal));
    bencher.with_inputs(|| Vec::from_iter(backlog.by_ref().take(1000))).bench_local_refs(|batch| {
        let mut planner = engine.plan_decisions(&inputs).unwrap();
        let proposals = batch.chunks(16).flat_map(|some| {
            let some = Vec::from_iter(some.iter().map(|json| from_json(json).unwrap()));
            inputs.answers.read_ahead(some.iter());
            some
        });
        for proposal in proposals {
            let step = planner.step(&proposal, None);
            step.commands.iter().for_each(|(_, command)| drop(divan::black_box(to_json(command))));
            if let Some(Verdict { outcome: Outcome::Decided(decision), .. }) = &step.verdict {
                divan::black_box(to_json(&decision.audit));
            }
            planner.accept(step);
        }
        let plan = planner.finish(|_| {});
        engine.conclude(plan, CommitOutcome::Committed, &inputs).unwrap();
    });
}

#[divan::bench(args = large_inputs::cases().map(|(name, _)| name), sample_count = 5)]
fn large_input(bencher: Bencher, name: &str) {
    let (_, build) = large_inputs::cases().into_iter().find(|(case, _)| *case == name).unwrap();
    let case = build(100);
    let answers: Answers = case.answers.into_iter().collect();
    let circumstances = Circumstances::new(&answers, &case.rules, case.now);
    bencher.bench_local(|| decide(&case.proposal, &circumstances));
}
