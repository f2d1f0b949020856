//! One seeded run. Calls take the steps that the gate's driver takes, and anything may happen between two of them.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use precedent::authority::{GrantRevocation, Rules};
use precedent::contract::{Digest, EscalationId, Timestamp, from_json, to_json};
use precedent::engine::ControlRecord;
use precedent::evidence::Entry;
use precedent::gate::{Attempt, Call, Caller, Limits, Spend, Step};
use precedent::matcher::Builtin;
use serde_json::{Value, json};
use strum::VariantArray;
use uuid::Uuid;

use super::checker::{Arrival, Checker};
use super::owner::{DOCS, MAIL, Owner, reading};
use super::replica::{Replica, Topic, Topics};
use crate::model::EPOCH;
use crate::simulator::checker::Totals;
use crate::simulator::cluster::{PARTITIONS, Proposed};
use crate::simulator::instance::{Instance, Surroundings, Witness};
use crate::support::records::{ask, stamp, with};

const REPLICAS: usize = 3;
const ENGINES: usize = 2;
const STORMS: usize = 8;
const ACTS_PER_STORM: usize = 1000;
const MOST_RUNNING: usize = 8;

struct Running {
    replica: usize,
    attempt: Attempt,
    arrival: Arrival,
    next: Next,
    has_won: bool,
}

enum Next {
    Ask,
    Do(Step),
    /// The least that the driver reads after a spend.
    ReadSpends,
}

pub struct Episode<'a> {
    rng: &'a mut Rng,
    topics: Topics,
    checker: Checker,
    owner: Owner,
    rules: Rules,
    limits: Limits,
    now: i64,
    engines: Vec<Instance>,
    matchers: Replica,
    requests_matched: usize,
    replicas: Vec<Replica>,
    /// How far each replica's clock is ahead.
    clocks: [i64; REPLICAS],
    /// The first spend that a new reader finds. It moves only in some episodes.
    spends_start: usize,
    loses_spends: bool,
    running: Vec<Running>,
    arrivals: Vec<Arrival>,
    /// Spends that were on their way to the broker when their writer crashed.
    in_flight: Vec<Spend>,
}

impl<'a> Episode<'a> {
    pub fn run(rng: &'a mut Rng) -> Totals {
        let (lifetime, skew) = rng.choice([(90, 0), (90, 2000), (3600, 0), (3600, 2000), (3600, 140_000)]).unwrap();
        let mut episode = Self {
            topics: Topics::default(),
            checker: Checker::default(),
            owner: Owner::default(),
            rules: Rules::default(),
            limits: Limits { request_lifetime: Duration::from_secs(lifetime), max_waiting: 200 },
            now: EPOCH,
            engines: (0..ENGINES).map(Instance::new).collect(),
            matchers: Replica::default(),
            requests_matched: 0,
            replicas: (0..REPLICAS).map(|_| Replica::default()).collect(),
            clocks: [(); REPLICAS].map(|()| rng.i64(-skew..=skew)),
            spends_start: 0,
            loses_spends: rng.bool(),
            running: vec![],
            arrivals: vec![],
            in_flight: vec![],
            rng,
        };
        episode.checker.clock_spread = 2 * skew;
        for partition in 0..PARTITIONS as usize {
            episode.topics.cluster.hand_over(partition, partition % ENGINES);
        }
        episode.publish(ask("docs").approved());
        for _ in 0..STORMS {
            for _ in 0..ACTS_PER_STORM {
                episode.act();
            }
            episode.spend_what_is_left();
        }
        episode.checker.totals
    }

    fn act(&mut self) {
        self.now += self.rng.i64(1..40);
        let replica = self.rng.usize(..REPLICAS);
        let now = self.clock(replica);
        match self.rng.u16(..1000) {
            0..500 if !self.running.is_empty() => {
                let running = self.running.swap_remove(self.rng.usize(..self.running.len()));
                let running = self.advance(running);
                self.running.extend(running);
            }
            500..600 if self.running.len() < MOST_RUNNING => self.any_call(replica),
            600..800 => self.replicas[replica].read_some(self.rng, &self.topics, now),
            800..900 => self.decide(true),
            900..970 => {
                if let Some(answer) = self.owner.any_answer(self.rng, &self.topics.requests) {
                    self.publish(answer);
                }
            }
            970..977 => self.crash(replica),
            977..982 => self.land_a_late_spend(),
            982..985 => self.revoke_a_grant(),
            985..998 => self.replicas[replica].log.prune(now),
            // Every call that is under way is frozen meanwhile.
            998 => self.now += self.rng.choice([6_000, 70_000, 700_000]).unwrap(),
            _ => {}
        }
    }

    /// A bid that lost must have spent none of its grants. So in a calm, each grant that no bid has won can be spent.
    fn spend_what_is_left(&mut self) {
        while !self.in_flight.is_empty() {
            self.land_a_late_spend();
        }
        for _ in 0..4 {
            self.decide(false);
        }
        for file in MAIL {
            if self.checker.has_lost_spends
                || !self.checker.has_unspent_grant(file, self.now + self.checker.clock_spread)
            {
                continue;
            }
            self.checker.count("unspent grant found in a calm");
            let (replica, allowed) = (self.rng.usize(..REPLICAS), self.checker.totals.get("allowed").copied());
            let mut call = Some(self.arrive(replica, None, [file].into()));
            while let Some(running) = call {
                call = self.advance(running);
            }
            assert_ne!(self.checker.totals.get("allowed").copied(), allowed, "the grant for {file} can't be spent");
        }
    }

    fn clock(&self, replica: usize) -> Timestamp {
        Timestamp::from_millis(self.now + self.clocks[replica])
    }

    /// A new call, a retry of a recent one, or other questions under its id.
    fn any_call(&mut self, replica: usize) {
        let from = if self.rng.bool() { MAIL.to_vec() } else { [MAIL, DOCS, DOCS, DOCS].concat() };
        let files = (0..self.rng.choice([1, 1, 2, 3]).unwrap()).map(|_| *self.rng.choice(&from).unwrap()).collect();
        let earlier = self.arrivals.iter().rev().nth(self.rng.usize(..10)).cloned();
        let (id, files) = match (self.rng.u8(..20), earlier) {
            (0..8, Some(earlier)) => (earlier.id, earlier.files),
            (8, Some(earlier)) => (earlier.id, files),
            (9 | 10, _) => (None, files),
            _ => (Some(format!("call-{}", self.arrivals.len())), files),
        };
        let running = self.arrive(replica, id, files);
        self.running.push(running);
    }

    fn arrive(&mut self, replica: usize, id: Option<String>, files: BTreeSet<&'static str>) -> Running {
        let caller = Caller {
            namespace_id: "shop".parse().unwrap(),
            owner: "human:ann".parse().unwrap(),
            requester: "agent:ops-agent".parse().unwrap(),
            purpose: "run the shop".parse().unwrap(),
            token_hash: Digest::of(b"token"),
        };
        let questions = Vec::from_iter(files.iter().map(|file| json!({"capabilities": reading(file)})));
        let mut body = json!({"questions": questions});
        if let Some(id) = &id {
            body["id"] = json!(id);
        }
        let call = Call::new(caller, from_json(&to_json(&body)).unwrap()).unwrap();
        let (arrival, now) = (self.checker.note_arrival(id, files, self.now), self.clock(replica));
        self.arrivals.push(arrival.clone());
        self.replicas[replica].catch_up(Topic::VARIANTS, &self.topics, now);
        let attempt = Attempt::new(call, Uuid::from_u128(self.rng.u128(..)));
        Running { replica, attempt, arrival, next: Next::Ask, has_won: false }
    }

    /// Takes one step of a call. `None` once it has its reply.
    fn advance(&mut self, mut call: Running) -> Option<Running> {
        let now = self.clock(call.replica);
        let replica = &mut self.replicas[call.replica];
        match std::mem::replace(&mut call.next, Next::Ask) {
            Next::Ask => {
                let circumstances = replica.circumstances(&self.rules, now);
                call.next = Next::Do(call.attempt.next_step(&replica.log, &circumstances, &self.limits));
            }
            Next::ReadSpends => replica.catch_up(&[Topic::Spends], &self.topics, now),
            Next::Do(Step::Raise(requests)) => self.topics.requests.extend(requests),
            Next::Do(Step::Spend(spend)) => {
                call.has_won |= self.write(&spend);
                call.next = Next::ReadSpends;
            }
            Next::Do(Step::Wait { for_human, .. }) if self.rng.u8(..if for_human { 3 } else { 20 }) > 0 => {}
            Next::Do(Step::Allow(record)) => {
                self.checker.see_allowed(&call.arrival, &record, self.now);
                return None;
            }
            Next::Do(reply) => {
                self.checker.count(match reply {
                    Step::Deny(_) if call.has_won => "stopped after its grants were spent",
                    Step::Wait { .. } => "pending",
                    Step::IdInUse => "id in use",
                    _ => "denied",
                });
                return None;
            }
        }
        Some(call)
    }

    fn write(&mut self, spend: &Spend) -> bool {
        self.topics.spends.push(to_json(spend));
        self.checker.note_spend(self.topics.spends.len() - 1, &json!(spend))
    }

    fn land_a_late_spend(&mut self) {
        if let Some(spend) = self.in_flight.pop() {
            self.checker.count("spend that outlived its writer");
            self.write(&spend);
        }
    }

    fn crash(&mut self, replica: usize) {
        self.checker.count("crashes of a gate");
        for call in self.running.extract_if(.., |call| call.replica == replica) {
            match call.next {
                Next::Do(Step::Spend(spend)) if self.rng.bool() => self.in_flight.push(spend),
                Next::Do(Step::Spend(_)) => self.checker.count("crash before a spend"),
                _ if call.has_won => self.checker.count("crash before a record"),
                _ => {}
            }
        }
        if self.loses_spends && self.rng.u8(..3) == 0 {
            let end = self.topics.spends.len();
            self.spends_start = self.spends_start.max(end.saturating_sub(self.rng.usize(..12)));
            self.checker.has_lost_spends = true;
        }
        if self.spends_start > 0 {
            self.checker.count("restart from a later offset");
        }
        self.replicas[replica] = Replica::from_spend(self.spends_start);
    }

    fn publish(&mut self, answer: Value) {
        let answer = with(answer, "/decidedAt", stamp(self.now));
        let (key, entry) =
            (answer["requestId"].as_str().unwrap(), Entry::Answer(from_json(&to_json(&answer)).unwrap()));
        self.topics.cluster.resolved[0].push(Some((key.into(), entry)));
        self.checker.note_answer(answer);
    }

    fn revoke_a_grant(&mut self) {
        let file = *self.rng.choice(&[MAIL, DOCS].concat()).unwrap();
        let Some(grant) = self.checker.note_revocation(file) else { return };
        let record = ControlRecord::RevokeGrant(GrantRevocation {
            escalation: EscalationId::of_grant(&grant).unwrap(),
            by: "human:on-call".parse().unwrap(),
            reason: "Ordered.".into(),
            at: Timestamp::from_millis(self.now),
        });
        self.topics.cluster.control.push((record.key(), record.value()));
    }

    /// The matchers propose for each new request, and the engines take half a turn.
    fn decide(&mut self, is_faulty: bool) {
        let now = Timestamp::from_millis(self.now);
        self.matchers.catch_up(&[Topic::Resolved], &self.topics, now);
        let Self { topics: Topics { cluster, requests, .. }, checker, rng, rules, .. } = self;
        for request in &requests[std::mem::replace(&mut self.requests_matched, requests.len())..] {
            for matcher in [Builtin::Exact, Builtin::Within] {
                let proposal = matcher.propose(request, &self.matchers.answers, rules);
                let proposed = proposal.map(|it| Proposed { number: 0, proposal: it.into(), proof: None });
                cluster.proposals[rng.usize(..PARTITIONS as usize)].extend(proposed);
            }
        }
        for engine in &mut self.engines {
            engine.advance(&mut Surroundings { cluster, checker, rng, rules, now, is_faulty, proposals_wait: false });
        }
    }
}
