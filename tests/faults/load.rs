//! The mixed load. Each proposal notes, in its metadata, the last answer acknowledged before it was sent.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures_executor::block_on;
use precedent::contract::{Answer, from_json};
use precedent::signing::Signer;
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord};
use serde_json::{Value, json};

use crate::counts::{BUDGET_OWNER, MAX_LIVE_GRANTS};
use crate::support::cluster::{PROPOSALS, RESOLVED, Seen, producer_config, proposal_key, send};
use crate::support::records::{Ask, ask, by, hours_ago, with};
use crate::support::signing::sign_py;

pub const OWNERS: usize = 7;
const TICK: Duration = Duration::from_millis(20);
/// A fault's share of the proposals is spread over about this many ticks.
const TICKS_PER_FAULT: usize = 200;
/// Proposals are about this many of the newest questions, so that few requesters reach a limit by chance.
pub const RECENT: usize = 200;

/// How far the nemesis and the load have got.
#[derive(Default)]
pub struct Pace {
    /// `usize::MAX` once the faults are over.
    pub faults_begun: AtomicUsize,
    pub rollbacks_done: AtomicUsize,
    pub questions: AtomicUsize,
    pub calls_allowed: AtomicUsize,
}

impl Pace {
    pub fn is_over(&self) -> bool {
        self.faults_begun.load(Ordering::SeqCst) == usize::MAX
    }
}

/// What was sent. Compaction erases answers from their topic, so the checker reads them here.
pub struct Sent {
    pub proposals: usize,
    pub answers: Vec<Seen>,
}

struct Question {
    ask: Ask,
    /// The offset of its latest acknowledged record.
    acknowledged: i64,
    refused: bool,
    /// The request id of an older approval of the owner's whole folder, which may be cited too.
    wider: Option<String>,
}

struct Load<'a> {
    producer: FutureProducer,
    prefix: String,
    pace: &'a Pace,
    rng: Rng,
    /// Each owner's key, which bears their name.
    signers: Vec<Signer>,
    /// Soon, later and latest.
    expiries: [String; 3],
    questions: Vec<Question>,
    answers: Vec<Seen>,
    deliveries: Vec<DeliveryFuture>,
}

pub fn owner(index: usize) -> String {
    format!("owner-{}", index % OWNERS)
}

/// The question with this number. Its folder lies in its owner's.
pub fn question(index: usize) -> Ask {
    ask(&format!("{}/folder-{index}", owner(index))).of(&owner(index))
}

/// Each question has a requester of its own, and so its own counts.
fn requester(index: usize) -> Value {
    json!({"kind": "agent", "agentId": format!("agent-{index}")})
}

/// The matcher that is rolled back after this many earlier rollbacks.
pub fn risky_matcher(rollback: usize) -> String {
    format!("risky-{rollback}")
}

pub fn signer_of(owner: &str) -> Signer {
    Signer::from_pem(sign_py(&["pem", owner], "").stdout.as_bytes()).unwrap()
}

/// `answer` as `owner` gave it.
pub fn signed_by(signer: &Signer, owner: &str, answer: Value) -> Value {
    let read: Answer = from_json(answer.to_string().as_bytes()).unwrap();
    let signed = json!(signer.sign(read, &format!("human:{owner}").parse().unwrap()).unwrap());
    ["decidedBy", "attestation"].iter().fold(answer, |it, field| with(it, &format!("/{field}"), signed[field].clone()))
}

/// Sends until it has sent `target` proposals and the faults are over.
pub fn run(brokers: &str, prefix: &str, seed: u64, target: usize, faults: usize, pace: &Pace) -> Sent {
    let mut load = Load {
        producer: producer_config(brokers).create().unwrap(),
        prefix: prefix.into(),
        pace,
        rng: Rng::with_seed(seed),
        signers: (0..OWNERS).map(|index| signer_of(&owner(index))).collect(),
        expiries: [-3, -4, -5].map(hours_ago),
        questions: vec![],
        answers: vec![],
        deliveries: vec![],
    };
    (0..20).for_each(|_| load.add_question());
    let share = target / faults.max(1);
    let (mut last_begun, mut greedy) = (0, vec![]);
    loop {
        let begun = pace.faults_begun.load(Ordering::SeqCst);
        if begun == usize::MAX && load.deliveries.len() >= target {
            break;
        }
        if std::mem::replace(&mut last_begun, begun) != begun {
            greedy = vec![load.choose_greedy(begun); MAX_LIVE_GRANTS * 3 / 2];
        }
        greedy.pop().into_iter().for_each(|index| load.propose(index));
        let is_behind = load.deliveries.len() < share.saturating_mul(begun).max(share);
        load.tick(if is_behind { share.div_ceil(TICKS_PER_FAULT) } else { 1 });
        std::thread::sleep(TICK);
    }
    load.deliveries.iter_mut().for_each(|delivery| _ = block_on(delivery).unwrap().unwrap());
    Sent { proposals: load.deliveries.len(), answers: load.answers }
}

impl Load<'_> {
    fn tick(&mut self, proposals: usize) {
        match self.rng.u8(..10) {
            0 => self.add_question(),
            1..=3 => {
                // Odd questions change and even ones never do, so that many escalations must be decided.
                let index = (self.recent_question().max(1) - 1) | 1;
                self.change_answer(index);
                // Straight after the acknowledgement, when a replica is most likely to be behind.
                self.propose(index);
            }
            _ => {}
        }
        for _ in 0..proposals {
            let index = self.recent_question();
            self.propose(index);
        }
    }

    fn recent_question(&mut self) -> usize {
        self.rng.usize(self.questions.len().saturating_sub(RECENT)..self.questions.len())
    }

    /// The question whose requester races to a limit during this fault. The two limits take turns.
    fn choose_greedy(&self, fault: usize) -> usize {
        let fits = |it: &Question| !it.refused && (it.ask.owner == BUDGET_OWNER) == fault.is_multiple_of(2);
        self.questions.iter().rposition(fits).unwrap()
    }

    fn add_question(&mut self) {
        let index = self.questions.len();
        let (ask, refused) = (question(index), index % 10 == 4);
        let wider = index.is_multiple_of(3).then(|| {
            let all = Ask { id: format!("all-{index}"), path: vec![ask.owner.clone()], ..ask.clone() };
            self.publish(&all.id, self.signed(index, index, self.expiring(all.approved(), 1)));
            all.id
        });
        let answer = if refused { ask.refused() } else { self.expiring(ask.approved(), 2) };
        let acknowledged = self.publish(&ask.id, self.signed(index, index, answer));
        self.questions.push(Question { ask, acknowledged, refused, wider });
        self.pace.questions.store(self.questions.len(), Ordering::SeqCst);
    }

    fn change_answer(&mut self, index: usize) {
        let ask = &question(index);
        let choice = self.rng.u8(..11);
        let signed = |answer| self.signed(index, index, answer);
        let answer = match choice {
            0..=2 => signed(ask.withdrawn()),
            3 => signed(self.expiring(ask.approved_for(&["read"]), 2)),
            4 => signed(ask.refused()),
            5 => Value::Null,
            6 => signed(self.expiring(ask.approved(), 0)),
            7 => with(self.signed(index, index + 1, ask.approved()), "/metadata", json!({"forged": true})),
            _ => signed(self.expiring(ask.approved(), 2)),
        };
        self.questions[index].acknowledged = self.publish(&ask.id, answer);
    }

    fn expiring(&self, approval: Value, expiry: usize) -> Value {
        with(approval, "/constraints/expiresAt", &*self.expiries[expiry])
    }

    /// `answer` as the owner of question `index` gave it, signed with the key of question `key`'s owner.
    fn signed(&self, index: usize, key: usize, answer: Value) -> Value {
        signed_by(&self.signers[key % OWNERS], &owner(index), with(answer, "/key/requester", requester(index)))
    }

    /// Returns its offset. `null` is a tombstone.
    fn publish(&mut self, key: &str, answer: Value) -> i64 {
        let value = (!answer.is_null()).then(|| answer.to_string().into_bytes());
        let (partition, offset) =
            send(&self.producer, &format!("{}{RESOLVED}", self.prefix), None, Some(key), value.as_deref());
        self.answers.push(Seen { partition, offset, key: Some(key.into()), value, headers: [].into() });
        offset
    }

    fn propose(&mut self, index: usize) {
        let Question { ask: cited, acknowledged, refused, wider } = &self.questions[index];
        let similar = ask(&format!("{}/file-{}", cited.id, self.rng.u16(..))).of(&cited.owner);
        let asked = if self.rng.bool() { cited } else { &similar };
        let mut proposal = match (refused, self.rng.u8(..4)) {
            (true, _) => asked.deny(cited),
            (false, 0) => with(asked.allow(cited), "/proposed/capabilities", asked.width(&["read"])),
            (false, 1 | 2) if wider.is_some() => with(asked.allow(cited), "/citedRequestIds", json!([cited.id, wider])),
            (false, _) => asked.allow(cited),
        };
        if self.rng.u8(..10) == 0 {
            proposal = by(&risky_matcher(self.pace.rollbacks_done.load(Ordering::SeqCst)), proposal);
        }
        let proposal = with(proposal, "/request/requester", requester(index));
        let proposal = with(proposal, "/request/metadata", json!({"acknowledged": acknowledged}));

        let (topic, json) = (format!("{}{PROPOSALS}", self.prefix), proposal.to_string());
        for _ in 0..if self.rng.u8(..5) == 0 { 2 } else { 1 } {
            let key = if self.rng.bool() { proposal_key(&proposal) } else { self.rng.u32(..).to_string() };
            self.deliveries.push(self.producer.send_result(FutureRecord::to(&topic).key(&key).payload(&json)).unwrap());
        }
    }
}
