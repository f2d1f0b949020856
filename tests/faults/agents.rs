//! Agents that call the gates all the time, and an owner who keeps changing their answers.

use std::sync::Mutex;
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
const CALLERS: u64 = 4;
const FOLDERS: [&str; 3] = ["north", "east", "south"];
const BETWEEN_CALLS: Duration = Duration::from_millis(200);
/// The owner goes by the calls and not by the clock, so that calls are allowed however slow the machine is.
const ALLOWED_BETWEEN_NOS: usize = 6;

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

struct Agent<'a> {
    gates: &'a [Client],
    pace: &'a Pace,
    tries: Mutex<Vec<Try>>,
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
    let agent = Agent { gates, pace, tries: Mutex::default() };
    thread::scope(|scope| {
        for caller in 0..CALLERS {
            let agent = &agent;
            scope.spawn(move || agent.keep_calling(Rng::with_seed(seed + caller)));
        }
        let mut rng = Rng::with_seed(seed);
        while !pace.is_over() {
            wait_for_calls_or_a_fault(pace);
            let folder = rng.choice(FOLDERS).unwrap();
            owner.answer(folder, if rng.bool() { ask(folder).refused() } else { ask(folder).withdrawn() });
            agent.try_to_get_past_a_no(folder);
            owner.answer(folder, ask(folder).approved());
        }
    });
    for folder in FOLDERS {
        owner.answer(folder, ask(folder).withdrawn());
    }
    Calls { tries: agent.tries.into_inner().unwrap(), answers: owner.answers }
}

fn wait_for_calls_or_a_fault(pace: &Pace) {
    let (allowed, faults) = (|| pace.calls_allowed.load(Ordering::SeqCst), || pace.faults_begun.load(Ordering::SeqCst));
    let (enough, faults_before) = (allowed() + ALLOWED_BETWEEN_NOS, faults());
    while allowed() < enough && faults() == faults_before && !pace.is_over() {
        thread::sleep(BETWEEN_CALLS);
    }
}

impl Agent<'_> {
    /// One try in four repeats a recent call.
    fn keep_calling(&self, mut rng: Rng) {
        while !self.pace.is_over() {
            let gate = rng.choice(self.gates).unwrap();
            let recent = self.tries.lock().unwrap().iter().rev().nth(rng.usize(..8)).cloned();
            if let Some(earlier) = recent.filter(|_| rng.u8(..4) == 0) {
                self.call(gate, &earlier.call_id, &earlier.paths);
            } else {
                let questions = 0..rng.u8(1..=2);
                let paths = questions.map(|_| format!("{}/{}", rng.choice(FOLDERS).unwrap(), rng.u8(..2)));
                self.call(gate, &new_call_id(), &Vec::from_iter(paths));
            }
            thread::sleep(BETWEEN_CALLS);
        }
    }

    /// Straight after the acknowledgement, when a replica is most likely to be behind. The grants of a call that was
    /// allowed are spent already, so only the gate can stop its retry.
    fn try_to_get_past_a_no(&self, folder: &str) {
        let is_allowed_there = |it: &&Try| it.is_allowed() && it.paths.iter().any(|path| path.starts_with(folder));
        let allowed = self.tries.lock().unwrap().iter().rfind(is_allowed_there).cloned();
        for gate in self.gates {
            if let Some(earlier) = &allowed {
                self.call(gate, &earlier.call_id, &earlier.paths);
            }
            self.call(gate, &new_call_id(), &[format!("{folder}/0")]);
        }
    }

    fn call(&self, gate: &Client, id: &str, paths: &[String]) {
        let made = Try::make(gate, id, &Vec::from_iter(paths.iter().map(String::as_str)));
        self.pace.calls_allowed.fetch_add(made.is_allowed().into(), Ordering::SeqCst);
        self.tries.lock().unwrap().push(made);
    }
}

fn new_call_id() -> String {
    format!("call-{:x}", fastrand::u64(..))
}

impl Owner {
    fn answer(&mut self, folder: &'static str, answer: Value) {
        let (is_approval, sent) = (answer["outcome"] == "approved", Instant::now());
        let signed = signed_by(&self.signer, OWNER, answer).to_string();
        send(&self.producer, &self.topic, None, Some(folder), Some(signed.as_bytes()));
        self.answers.push(Answered { folder, is_approval, sent, acknowledged: Instant::now() });
    }
}
