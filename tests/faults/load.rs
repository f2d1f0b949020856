//! The mixed load. Each proposal notes, in its metadata, the last answer acknowledged before it was sent.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures_executor::block_on;
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord};
use serde_json::{Value, json};

use crate::support::cluster::{PROPOSALS, RESOLVED, producer_config, proposal_key, send};
use crate::support::records::{Ask, ask, with};

const TICK: Duration = Duration::from_millis(20);
/// A fault's share of the proposals is spread over about this many ticks.
const TICKS_PER_FAULT: usize = 200;

struct Question {
    ask: Ask,
    /// The offset of its latest acknowledged record.
    acknowledged: i64,
    refused: bool,
}

struct Load {
    producer: FutureProducer,
    prefix: String,
    rng: Rng,
    questions: Vec<Question>,
    deliveries: Vec<DeliveryFuture>,
}

/// Sends until it has sent `target` proposals and the faults are over. Returns how many it sent.
pub fn run(brokers: &str, prefix: &str, seed: u64, target: usize, faults: usize, faults_begun: &AtomicUsize) -> usize {
    let producer = producer_config(brokers).create().unwrap();
    let mut load =
        Load { producer, prefix: prefix.into(), rng: Rng::with_seed(seed), questions: vec![], deliveries: vec![] };
    (0..20).for_each(|_| load.add_question());
    let share = target / faults.max(1);
    loop {
        let begun = faults_begun.load(Ordering::SeqCst);
        if begun == usize::MAX && load.deliveries.len() >= target {
            break;
        }
        load.tick(if load.deliveries.len() < share.saturating_mul(begun).max(share) {
            share.div_ceil(TICKS_PER_FAULT)
        } else {
            1
        });
        std::thread::sleep(TICK);
    }
    load.deliveries.iter_mut().for_each(|delivery| _ = block_on(delivery).unwrap().unwrap());
    load.deliveries.len()
}

impl Load {
    fn tick(&mut self, proposals: usize) {
        match self.rng.u8(..10) {
            0 => self.add_question(),
            1..=3 => {
                // Odd questions change and even ones never do, so that many escalations must be decided.
                let index = self.rng.usize(..self.questions.len() / 2) * 2 + 1;
                self.change_answer(index);
                // Straight after the acknowledgement, when a replica is most likely to be behind.
                self.propose(index);
            }
            _ => {}
        }
        for _ in 0..proposals {
            let index = self.rng.usize(..self.questions.len());
            self.propose(index);
        }
    }

    fn add_question(&mut self) {
        let (index, refused) = (self.questions.len(), self.questions.len() % 10 == 4);
        let ask = ask(&format!("folder-{index}")).of(&format!("owner-{}", index % 7));
        let answer = if refused { ask.refused() } else { for_uses(ask.approved(), 5) };
        self.questions.push(Question { ask, acknowledged: 0, refused });
        self.answer(index, Some(answer));
    }

    fn change_answer(&mut self, index: usize) {
        let ask = &self.questions[index].ask;
        let answer = match self.rng.u8(..10) {
            0..=2 => Some(ask.withdrawn()),
            3 => Some(for_uses(ask.approved_for(&["read"]), 5)),
            4 => Some(ask.refused()),
            5 => None,
            6 => Some(for_uses(ask.approved(), 2)),
            _ => Some(for_uses(ask.approved(), 5)),
        };
        self.answer(index, answer);
    }

    fn answer(&mut self, index: usize, answer: Option<Value>) {
        let (question, json) = (&mut self.questions[index], answer.map(|answer| answer.to_string()));
        let topic = format!("{}{RESOLVED}", self.prefix);
        question.acknowledged =
            send(&self.producer, &topic, None, Some(&question.ask.id), json.as_deref().map(str::as_bytes)).1;
    }

    fn propose(&mut self, index: usize) {
        let Question { ask: cited, acknowledged, refused } = &self.questions[index];
        let similar = ask(&format!("{}/file-{}", cited.id, self.rng.u16(..))).of(&cited.owner);
        let asked = if self.rng.bool() { cited } else { &similar };
        let proposal = match (refused, self.rng.u8(..3)) {
            (true, _) => asked.deny(cited),
            (false, 0) => with(asked.allow(cited), "/proposed/capabilities", asked.width(&["read"])),
            (false, _) => asked.allow(cited),
        };
        let proposal = with(proposal, "/request/metadata", json!({"acknowledged": acknowledged}));

        let (topic, json) = (format!("{}{PROPOSALS}", self.prefix), proposal.to_string());
        for _ in 0..if self.rng.u8(..5) == 0 { 2 } else { 1 } {
            let key = if self.rng.bool() { proposal_key(&proposal) } else { self.rng.u32(..).to_string() };
            self.deliveries.push(self.producer.send_result(FutureRecord::to(&topic).key(&key).payload(&json)).unwrap());
        }
    }
}

fn for_uses(approval: Value, uses: u32) -> Value {
    with(approval, "/constraints/maxUses", uses)
}
