//! Agents that call the gates all the time, and an owner who keeps changing their answers.

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use precedent::signing::Signer;
use rdkafka::producer::FutureProducer;
use serde_json::Value;

use crate::load::{Pace, signed_by, signer_of};
use crate::support::calls::Try;
use crate::support::cluster::{RESOLVED, producer_config, send};
use crate::support::gate::Client;
use crate::support::records::ask;

/// The rest of the load has other owners and requesters.
pub const OWNER: &str = "ann";
pub const AGENT: &str = "ops-agent";
/// Many, since during a fault most of them wait.
const CALLERS: u64 = 12;
const FOLDERS: [&str; 4] = ["north", "east", "south", "west"];
const BETWEEN_CALLS: Duration = Duration::from_millis(200);
const BETWEEN_ANSWERS: Duration = Duration::from_millis(1000);

/// An answer about a whole folder, which takes the place of the last.
#[derive(Clone)]
pub struct Answered {
    pub folder: &'static str,
    pub is_approval: bool,
    pub sent: Instant,
    pub acknowledged: Instant,
}

#[derive(Clone)]
pub struct Calls {
    pub tries: Vec<Try>,
    pub answers: Vec<Answered>,
}

struct Owner {
    producer: FutureProducer,
    topic: String,
    signer: Signer,
    answers: Vec<Answered>,
}

/// Runs until the faults are over. The owner then withdraws every approval.
pub fn run(brokers: &str, prefix: &str, gates: &[Client], seed: u64, pace: &Pace) -> Calls {
    let mut owner = Owner {
        producer: producer_config(brokers).create().unwrap(),
        topic: format!("{prefix}{RESOLVED}"),
        signer: signer_of(OWNER),
        answers: vec![],
    };
    for folder in FOLDERS {
        owner.answer(folder, ask(folder).approved());
    }
    let tries = thread::scope(|scope| {
        let callers = (0..CALLERS).map(|it| scope.spawn(move || call(gates, Rng::with_seed(seed + it), pace)));
        let (callers, mut rng) = (Vec::from_iter(callers), Rng::with_seed(seed));
        while !pace.is_over() {
            let folder = rng.choice(FOLDERS).unwrap();
            let answer = match rng.u8(..6) {
                0 => ask(folder).refused(),
                1 => ask(folder).withdrawn(),
                _ => ask(folder).approved(),
            };
            owner.answer(folder, answer);
            thread::sleep(BETWEEN_ANSWERS);
        }
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });
    for folder in FOLDERS {
        owner.answer(folder, ask(folder).withdrawn());
    }
    Calls { tries, answers: owner.answers }
}

/// Half of the tries repeat a recent call. Its grants are spent already, so only the gate can stop it.
fn call(gates: &[Client], mut rng: Rng, pace: &Pace) -> Vec<Try> {
    let mut tries = Vec::<Try>::new();
    while !pace.is_over() {
        let (id, paths) = match tries.iter().rev().nth(rng.usize(..8)).filter(|_| rng.bool()) {
            Some(earlier) => (earlier.call_id.clone(), earlier.paths.clone()),
            None => {
                let (id, questions) = (format!("call-{:x}", rng.u64(..)), rng.u8(1..=2));
                (id, (0..questions).map(|_| format!("{}/{}", rng.choice(FOLDERS).unwrap(), rng.u8(..2))).collect())
            }
        };
        let made = Try::make(rng.choice(gates).unwrap(), &id, &Vec::from_iter(paths.iter().map(String::as_str)));
        pace.calls_allowed.fetch_add(made.is_allowed().into(), Ordering::SeqCst);
        tries.push(made);
        thread::sleep(BETWEEN_CALLS);
    }
    tries
}

impl Owner {
    fn answer(&mut self, folder: &'static str, answer: Value) {
        let (is_approval, sent) = (answer["outcome"] == "approved", Instant::now());
        let signed = signed_by(&self.signer, OWNER, answer).to_string();
        send(&self.producer, &self.topic, None, Some(folder), Some(signed.as_bytes()));
        self.answers.push(Answered { folder, is_approval, sent, acknowledged: Instant::now() });
    }
}
