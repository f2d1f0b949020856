//! A driver for one engine. It takes the service's steps, and anything may happen between two of them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use precedent::authority::Rules;
use precedent::contract::Timestamp;
use precedent::engine::{
    ClaimKey, CommitOutcome, ControlState, Engine, Inputs, LedgerPartition, LedgerRecord, LedgerWrite, Offsets,
    Positions, Step,
};
use precedent::evidence::{Answers, Origin};

use super::cluster::{Cluster, PARTITIONS, Proposed, RESOLVED_PARTITIONS};

pub const MAX_DELETIONS: usize = 4;
/// Small, so that a scan takes many turns.
pub const UNDOINGS_PER_TURN: usize = 12;

/// Whoever is told what the engines commit.
pub trait Witness {
    fn count(&mut self, what: &'static str);

    /// `proposal` is the number of the one that the step is for.
    fn see(&mut self, proposal: Option<usize>, step: &Step, now: i64);
}

/// What a turn runs in.
pub struct Surroundings<'a> {
    pub cluster: &'a mut Cluster,
    pub checker: &'a mut dyn Witness,
    pub rng: &'a mut Rng,
    pub rules: &'a Rules,
    pub now: Timestamp,
    /// Whether reads may lag and commits fail.
    pub is_faulty: bool,
    /// Whether proposals can't be decoded, as while the schema registry is away.
    pub proposals_wait: bool,
}

/// Proposals, each with its partition and offset.
type Batch = Vec<(usize, usize, Proposed)>;

pub struct Instance {
    number: usize,
    engine: Engine,
    answers: Answers,
    resolved_read: [usize; RESOLVED_PARTITIONS],
    control: ControlState,
    control_read: usize,
    /// The partitions that it believes are its own, each with the generation in which it got it.
    owned: BTreeMap<i32, u64>,
    /// The ends that it has asked for, and the proposals that it had taken by then.
    barrier: Option<(Positions, Batch)>,
}

impl Instance {
    pub fn new(number: usize) -> Self {
        let (answers, resolved_read, control, control_read, owned, barrier) = Default::default();
        Self {
            number,
            engine: Engine::new(MAX_DELETIONS),
            answers,
            resolved_read,
            control,
            control_read,
            owned,
            barrier,
        }
    }

    /// Starts again with nothing but, if `keeps_replica`, the table of answers.
    pub fn crash(&mut self, keeps_replica: bool) {
        let old = std::mem::replace(self, Self::new(self.number));
        if keeps_replica {
            (self.answers, self.resolved_read) = (old.answers, old.resolved_read);
        }
    }

    /// Half a turn: it either takes proposals and asks for the ends, or reads, plans and commits.
    pub fn advance(&mut self, around: &mut Surroundings) {
        if self.barrier.is_some() {
            self.read(around);
            self.plan_and_commit(around);
        }
        // An instance that has lost a partition may go on for a while without knowing.
        if self.barrier.is_none() || !around.is_faulty || around.rng.u8(..3) == 0 {
            self.follow_assignment(around);
        }
        if self.barrier.is_none() {
            let cluster = &*around.cluster;
            let batch = self.owned.keys().map(|&partition| partition as usize).flat_map(|partition| {
                let waiting = cluster.proposals[partition].iter().enumerate().skip(cluster.committed[partition]);
                waiting.take(40).map(move |(offset, proposed)| (partition, offset, proposed.clone()))
            });
            self.barrier = Some((cluster.ends(), batch.collect()));
        }
    }

    fn follow_assignment(&mut self, around: &Surroundings) {
        let ours = (0..).zip(around.cluster.owners).filter(|(_, (owner, _))| *owner == self.number);
        let ours: BTreeMap<i32, u64> = ours.map(|(partition, (_, generation))| (partition, generation)).collect();
        let lost: BTreeSet<_> = self.owned.iter().filter(|&(p, it)| ours.get(p) != Some(it)).map(|(&p, _)| p).collect();
        self.engine.release(&lost);
        self.barrier.take_if(|_| !lost.is_empty());
        self.owned = ours;
        for &partition in self.owned.keys() {
            if self.engine.ledgers().all(|(held, _)| held != partition) {
                let mut ledger = LedgerPartition::new(Box::new(Vec::new()));
                for (key, value) in &around.cluster.ledger[partition as usize] {
                    ledger
                        .apply(LedgerRecord::decode(key.as_bytes(), Some(value)).unwrap(), value, around.rules)
                        .unwrap();
                }
                self.engine.adopt(partition, ledger, around.now);
                self.barrier = None;
            }
        }
    }

    fn read(&mut self, Surroundings { cluster, rng, is_faulty, .. }: &mut Surroundings) {
        let mut as_far_as = |from: usize, end: usize| {
            if *is_faulty && rng.u8(..4) == 0 { rng.usize(from..=end.max(from)) } else { end.max(from) }
        };
        for (partition, (log, read)) in cluster.resolved.iter().zip(&mut self.resolved_read).enumerate() {
            let to = as_far_as(*read, cluster.stable_end[partition].unwrap_or(log.len()));
            for (offset, record) in log.iter().enumerate().take(to).skip(std::mem::replace(read, to)) {
                if let Some((key, entry)) = record {
                    let origin = Origin { partition: partition as i32, offset: offset as i64, written_at: 0 };
                    self.answers.apply(Some(key.as_bytes()), origin, entry.clone());
                }
            }
        }
        let to = as_far_as(self.control_read, cluster.control.len());
        for (key, value) in &cluster.control[std::mem::replace(&mut self.control_read, to)..to] {
            self.control.apply(key.as_bytes(), Some(value));
        }
    }

    fn plan_and_commit(&mut self, around: &mut Surroundings) {
        let (changes, (ends, batch)) = (self.answers.take_changes(), self.barrier.as_ref().unwrap());
        let resolved = (0..).zip(self.resolved_read.map(|read| read as i64)).collect();
        let inputs = Inputs {
            answers: &self.answers,
            resolved_topic_id: uuid::Uuid::nil(),
            control: &self.control,
            ends,
            read: &Positions { resolved: Some(resolved), control: Offsets::from([(0, self.control_read as i64)]) },
            rules: around.rules,
            partitions: PARTITIONS,
            claim_key: ClaimKey([7; 16]),
            now: around.now,
        };
        self.engine.observe(&inputs, changes).unwrap();

        let Some(mut planner) = self.engine.plan_undoing(&inputs) else { return };
        let mut transaction = Transaction::default();
        for _ in 0..UNDOINGS_PER_TURN {
            let Some(step) = planner.step().unwrap() else { break };
            transaction.add(&step, None);
            planner.accept(step);
        }
        let upkeep = planner.upkeep(50);
        transaction.add(&upkeep, None);
        planner.accept(upkeep);
        let (plan, commit_outcome) = (planner.finish(), transaction.commit(&self.owned, around));
        self.engine.conclude(plan, commit_outcome, &inputs).unwrap();
        if commit_outcome != CommitOutcome::Committed {
            return self.barrier = None;
        }

        let Some(mut planner) = self.engine.plan_decisions(&inputs) else { return };
        let mut transaction = Transaction::default();
        while let Some(step) = planner.human_step().unwrap() {
            transaction.add(&step, None);
            planner.accept(step);
        }
        for (partition, offset, proposed) in batch.iter().filter(|_| !around.proposals_wait) {
            let step = planner.step(&proposed.proposal, proposed.proof);
            transaction.add(&step, Some(proposed));
            transaction.offsets.insert(*partition, offset + 1);
            planner.accept(step);
        }
        let plan = planner.finish(|claims| transaction.write(claims));
        let commit_outcome = transaction.commit(&self.owned, around);
        self.engine.conclude(plan, commit_outcome, &inputs).unwrap();
        self.barrier = None;
        if commit_outcome == CommitOutcome::Committed && self.engine.has_recorded_deletions() {
            self.answers.compact();
        }
    }
}

#[derive(Default)]
struct Transaction {
    ledger: Vec<(i32, String, Option<Vec<u8>>)>,
    forwarded: Vec<(i32, Proposed)>,
    published: Vec<(Option<usize>, Step)>,
    offsets: BTreeMap<usize, usize>,
}

impl Transaction {
    fn write(&mut self, write: &LedgerWrite) {
        self.ledger.push((write.partition, write.key.clone(), write.value.clone()));
    }

    fn add(&mut self, step: &Step, source: Option<&Proposed>) {
        step.ledger.iter().for_each(|write| self.write(write));
        self.forwarded.extend(
            step.forward.zip(source).map(|(to, it)| (to.partition, Proposed { proof: to.proof, ..it.clone() })),
        );
        if step.verdict.is_some() || !step.commands.is_empty() {
            let mut published = Step::default();
            (published.verdict, published.commands) = (step.verdict.clone(), step.commands.clone());
            self.published.push((source.map(|source| source.number), published));
        }
    }

    fn commit(self, owned: &BTreeMap<i32, u64>, around: &mut Surroundings) -> CommitOutcome {
        let Surroundings { cluster, checker, rng, is_faulty, now, .. } = around;
        if self.ledger.is_empty() && self.offsets.is_empty() {
            return CommitOutcome::Committed;
        }
        let is_member =
            owned.iter().all(|(&partition, &generation)| cluster.owners[partition as usize].1 == generation);
        let (fault, commit_outcome, is_written) = match if *is_faulty { rng.u8(..60) } else { u8::MAX } {
            _ if !is_member => ("fenced", CommitOutcome::Aborted, false),
            0 | 1 => ("abort", CommitOutcome::Aborted, false),
            2 => ("commit in doubt", CommitOutcome::InDoubt, rng.bool()),
            _ => ("commit", CommitOutcome::Committed, true),
        };
        checker.count(fault);
        if !is_written {
            return commit_outcome;
        }
        for (partition, key, value) in self.ledger {
            assert!(owned.contains_key(&partition), "wrote to another instance's ledger");
            cluster.ledger_writes.push((key.clone(), value.clone()));
            let ledger = &mut cluster.ledger[partition as usize];
            _ = match value {
                Some(value) => ledger.insert(key, value),
                None => ledger.remove(&key),
            };
        }
        for (partition, proposed) in self.forwarded {
            checker.count("forwarded");
            cluster.proposals[partition as usize].push(proposed);
        }
        self.offsets.into_iter().for_each(|(partition, next)| cluster.committed[partition] = next);
        self.published.iter().for_each(|(number, step)| checker.see(*number, step, now.millis()));
        commit_outcome
    }
}
