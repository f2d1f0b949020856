//! The service's own engine and the built-in matchers, on topics in memory.

use std::collections::{BTreeSet, HashMap};

use precedent::authority::{Circumstances, Orders, Rules, closed, staleness};
use precedent::contract::{
    Address, Answer, CapabilityRequest, EscalationId, Instruction, LedgerEntry, Proposal, Timestamp,
};
use precedent::decision::decide;
use precedent::engine::{
    ClaimKey, CommitOutcome, ControlRecord, ControlState, Engine, Inputs, LedgerPartition, LedgerRecord, Positions,
    Step,
};
use precedent::evidence::Answers;
use precedent::matcher::Builtin;
use precedent::review::{Act, Choice, Effects, Remembered, Reply, Review, Surroundings, effects, settle};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::records::with;

pub fn typed<T: DeserializeOwned>(record: Value) -> T {
    serde_json::from_value(record).unwrap()
}

pub fn ann() -> Address {
    "human:ann".parse().unwrap()
}

/// What the service published, by the ids of the ledger's entries.
#[derive(Debug, Default, PartialEq)]
pub struct Published {
    pub issued: BTreeSet<EscalationId>,
    pub revoked: BTreeSet<EscalationId>,
    pub reopened: BTreeSet<EscalationId>,
}

pub struct World {
    pub now: Timestamp,
    pub answers: Answers,
    pub control: ControlState,
    pub ledger: HashMap<EscalationId, LedgerEntry>,
    pub requests: Vec<CapabilityRequest>,
    pub rules: Rules,
    engine: Engine,
}

impl World {
    pub fn new() -> Self {
        let (now, mut engine) = ("2027-01-01T00:00:00Z".parse().unwrap(), Engine::new(1000));
        engine.adopt(0, LedgerPartition::new(Box::new(Vec::new())), now);
        let (answers, control, ledger, requests, rules) = Default::default();
        Self { now, answers, control, ledger, requests, rules, engine }
    }

    pub fn circumstances(&self) -> Circumstances<'_> {
        let mut circumstances = Circumstances::new(&self.answers, &self.rules, self.now);
        (circumstances.orders, circumstances.ledger) = (self.control.orders(), Some(&self.ledger));
        circumstances
    }

    /// Raises a request by a clock that is this many seconds ahead. No matcher sees it yet.
    pub fn raise(&mut self, request: Value, ahead: i64) -> CapabilityRequest {
        self.now = Timestamp::from_millis(self.now.millis() + 1000);
        let at = Timestamp::from_millis(self.now.millis() + ahead * 1000 + self.requests.len() as i64 % 997);
        self.requests.push(typed(with(request, "/requestedAt", at.to_string())));
        self.requests.last().unwrap().clone()
    }

    /// Whether the machine grants a new asking of this.
    pub fn allows(&mut self, request: Value) -> bool {
        let request = self.raise(request, 0);
        !self.run(&[request]).issued.is_empty()
    }

    pub fn waiting(&self) -> Vec<&CapabilityRequest> {
        let (circumstances, newest_first) = (self.circumstances(), self.decisions());
        let is_waiting = |it: &&CapabilityRequest| {
            closed(it, newest_first.iter().copied(), &circumstances).is_none()
                && staleness(it, &circumstances).is_none()
        };
        self.requests.iter().filter(is_waiting).collect()
    }

    pub fn decisions(&self) -> Vec<&LedgerEntry> {
        let mut entries = Vec::from_iter(self.ledger.values());
        entries.sort_by_key(|entry| std::cmp::Reverse((entry.decided_at, entry.id)));
        entries
    }

    pub fn standing(&self) -> Vec<Answer> {
        let evidence = self.circumstances().evidence();
        let rows = (0..).take(self.answers.rows().len()).filter_map(|slot| Some((slot, self.answers.answer_at(slot)?)));
        let stands = |(slot, it): &(u32, Answer)| {
            evidence.standing(&it.key.namespace_id, &it.request_id).answer().is_some_and(|it| it.slot() == *slot)
        };
        rows.filter(stands).map(|(_, answer)| answer).collect()
    }

    /// Ann's reply, which `adjust` changes from a remembered approval. It answers the request's repeats too.
    pub fn reply(
        &self,
        request: &CapabilityRequest,
        remembered: &Remembered,
        adjust: impl FnOnce(&mut Reply),
    ) -> Result<Act, Vec<String>> {
        let bare = |request: &CapabilityRequest| -> Proposal {
            typed(json!({"request": request, "proposed": {"allowed": false}}))
        };
        let (proposal, circumstances) = (bare(request), self.circumstances());
        let mut reply = Reply {
            reviewer: ann(),
            choice: Choice::Approve,
            part: None,
            seen: Review::new(&proposal, &decide(&proposal, &circumstances), &ann(), &circumstances).version,
            bounds: Default::default(),
            any_purpose: false,
            grant: true,
            once: false,
            take_back: Vec::new(),
            note: None,
        };
        adjust(&mut reply);
        let repeats = self.waiting().into_iter().filter(|it| it.key() == request.key() && it.id != request.id);
        let repeats = Vec::from_iter(repeats.map(bare));
        settle(&proposal, reply, remembered, &Vec::from_iter(&repeats), None, &circumstances)
    }

    pub fn effects(&self, act: &Act, orders: &Orders) -> Effects<'_> {
        let askings = self.requests.iter().map(|request| (request.escalation_id(), request)).collect();
        let around = Surroundings { decisions: self.decisions(), askings, approvals: self.standing() };
        effects(act, orders, around, &self.circumstances())
    }

    pub fn publish(&mut self, act: &Act, orders: &[ControlRecord]) -> Published {
        act.all().for_each(|answer| self.answers.add(answer.clone()));
        orders.iter().for_each(|order| self.control.apply(order.key().as_bytes(), Some(&order.value())));
        self.now = Timestamp::from_millis(self.now.millis() + 2);
        let mut published = self.run(&[]);
        // What follows from an answer having gone waits a moment, in case many more go.
        self.now = Timestamp::from_millis(self.now.millis() + 3000);
        let Published { issued, revoked, reopened } = self.run(&[]);
        published.issued.extend(issued);
        published.revoked.extend(revoked);
        published.reopened.extend(reopened);
        published
    }

    /// Puts `requests` to the matchers, and runs the engine until it has nothing left to do.
    pub fn run(&mut self, requests: &[CapabilityRequest]) -> Published {
        let matchers = [Builtin::Exact, Builtin::Within, Builtin::Refused];
        let proposed = |request| matchers.map(|it| it.propose(request, &self.answers, &self.rules));
        let mut proposals = Vec::from_iter(requests.iter().flat_map(proposed).flatten());
        let mut published = Published::default();
        loop {
            let (changes, ends) =
                (self.answers.take_changes(), Positions { resolved: Some(Default::default()), ..Default::default() });
            let Self { now, answers, control, ledger, rules, engine, .. } = self;
            let (resolved_topic_id, claim_key) = (uuid::Uuid::nil(), ClaimKey([7; 16]));
            let inputs = Inputs {
                answers,
                resolved_topic_id,
                control,
                ends: &ends,
                read: &ends,
                rules,
                partitions: 1,
                claim_key,
                now: *now,
            };
            engine.observe(&inputs, changes).unwrap();

            let mut undoing = engine.plan_undoing(&inputs).unwrap();
            while let Some(step) = undoing.step().unwrap() {
                undoing.accept(noted(step, ledger, &mut published));
            }
            let plan = undoing.finish();
            engine.conclude(plan, CommitOutcome::Committed, &inputs).unwrap();

            let mut deciding = engine.plan_decisions(&inputs).unwrap();
            while let Some(step) = deciding.human_step().unwrap() {
                deciding.accept(noted(step, ledger, &mut published));
            }
            for proposal in proposals.drain(..) {
                deciding.accept(noted(deciding.step(&proposal, None), ledger, &mut published));
            }
            let plan = deciding.finish(|_| {});
            engine.conclude(plan, CommitOutcome::Committed, &inputs).unwrap();
            if !engine.has_work() {
                return published;
            }
        }
    }
}

fn noted(step: Step, ledger: &mut HashMap<EscalationId, LedgerEntry>, published: &mut Published) -> Step {
    for write in &step.ledger {
        if let LedgerRecord::Entry(entry) = LedgerRecord::decode(write.key.as_bytes(), write.value.as_deref()).unwrap()
        {
            ledger.insert(entry.id, *entry);
        }
    }
    for (_, command) in &step.commands {
        match &command.instruction {
            Instruction::Issue { grant } => published.issued.extend(EscalationId::of_grant(&grant.id)),
            Instruction::Revoke { grant_id, .. } => published.revoked.extend(EscalationId::of_grant(grant_id)),
            Instruction::Reopen { escalation, .. } => published.reopened.extend([escalation.id]),
        }
    }
    step
}
