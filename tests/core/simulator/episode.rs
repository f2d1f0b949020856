//! One seeded run: a load, faults, and then a calm in which everything that is owed must be done.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use precedent::authority::{GrantRevocation, Rollback, Rules, Suspension};
use precedent::contract::{Constraints, Timestamp, Window};
use precedent::engine::{Confirmation, ControlRecord, LedgerRecord, Progress};
use precedent::evidence::{Entry, Unreadable};
use precedent::policy::Policy;
use uuid::Uuid;

use super::checker::{BUDGET_GRANTS, BUDGET_MILLIS, Checker, MAX_LIVE, Sent, Totals};
use super::cluster::{Cluster, PARTITIONS, Proposed, RESOLVED_PARTITIONS};
use super::humans::Move;
use super::instance::{Instance, Surroundings, UNDOINGS_PER_TURN};
use crate::model::{Cap, EPOCH, Pair, Reply, Said, any_answer, any_ask};

pub const PROPOSALS_PER_EPISODE: u64 = 5000;
const INSTANCES: usize = 3;
const OWNERS: usize = 6;
const REQUESTERS: usize = 3;
const MATCHERS: [&str; 3] = ["m0", "m1", "m2"];

pub struct Episode<'a> {
    rng: &'a mut Rng,
    caps: Vec<Cap>,
    cluster: Cluster,
    checker: Checker,
    instances: Vec<Instance>,
    rules: Rules,
    /// Milliseconds after the model's epoch.
    time: i64,
    proposals_wait_until: i64,
    /// The request id and time of the last proposal.
    last_escalation: (String, i64),
    /// The pair whose key holds an unreadable record now.
    unreadable: Option<Pair>,
}

impl<'a> Episode<'a> {
    pub fn run(rng: &'a mut Rng) -> Totals {
        let rules = Rules {
            max_request_age: Duration::from_secs(20),
            max_grant_lifetime: Duration::from_secs(if rng.bool() { 30 } else { 3600 }),
            max_live_grants: MAX_LIVE,
            ..Rules::default()
        };
        let (cluster, instances) = (Cluster::default(), (0..INSTANCES).map(Instance::new).collect());
        let (caps, checker, last_escalation) = (Cap::all(), Checker::default(), ("first".into(), 0));
        let mut episode = Self {
            rng,
            caps,
            cluster,
            checker,
            instances,
            rules,
            time: 0,
            proposals_wait_until: 0,
            last_escalation,
            unreadable: None,
        };
        episode.set_policy(None);
        (0..PARTITIONS as usize).for_each(|partition| episode.cluster.hand_over(partition, partition % INSTANCES));
        (0..60).for_each(|_| episode.answer());
        while (episode.checker.sent() as u64) < PROPOSALS_PER_EPISODE {
            episode.act();
        }
        let calm_from = EPOCH + episode.time;
        (0..30).for_each(|_| episode.race());
        episode.calm_down();
        episode.checker.races.finish(calm_from, EPOCH + episode.time);
        episode.checker.assert_settled(EPOCH + episode.time);
        episode.checker.into_totals()
    }

    fn act(&mut self) {
        self.time += self.rng.i64(0..12);
        if self.rng.u8(..12) == 0 {
            self.race();
        }
        match self.rng.u16(..2000) {
            0..1000 => self.propose(),
            1000..1900 => {
                let instance = self.rng.usize(..INSTANCES);
                self.advance(instance, true);
            }
            1900..1960 => self.answer(),
            1960..1980 => self.strike(),
            1980..1984 => self.confirm_deletions(),
            1984..1990 => self.cluster.stable_end = Default::default(),
            1990..1993 => self.order(),
            1993 => {
                let prohibited = [None, Some("a"), Some("ba")][self.rng.usize(..3)];
                self.set_policy(prohibited);
            }
            1994 if self.rng.u8(..4) == 0 => (0..8).for_each(|_| self.delete_answer()),
            1995 | 1996 => self.suspend_or_resume(),
            1997 | 1998 => self.write_or_delete_unreadable_refusal(),
            _ => self.write_junk(),
        }
    }

    fn strike(&mut self) {
        let (victim, partition) = (self.rng.usize(..INSTANCES), self.rng.usize(..PARTITIONS as usize));
        let fault = match self.rng.u8(..12) {
            0..3 => {
                self.instances[victim].crash(self.rng.bool());
                "crash"
            }
            3..8 => {
                self.cluster.hand_over(partition, victim);
                "handover"
            }
            8 => {
                self.cluster.compact_resolved();
                "compaction"
            }
            9 => {
                self.cluster.committed[partition] =
                    self.cluster.committed[partition].saturating_sub(self.rng.usize(..600));
                self.cluster.hand_over(partition, victim);
                "offset reset"
            }
            10 => {
                let partition = partition % RESOLVED_PARTITIONS;
                self.cluster.stable_end[partition].get_or_insert(self.cluster.resolved[partition].len());
                "open transaction"
            }
            _ => {
                self.proposals_wait_until = self.time + self.rng.i64(0..2000);
                "registry outage"
            }
        };
        self.checker.count(fault);
    }

    /// The faults end, and the proposals are worked off. Then comes a prohibition, and a fixed number of turns to act
    /// on it. All through those the policy file keeps changing, junk keeps arriving, and no proposal can be decoded.
    fn calm_down(&mut self) {
        (self.cluster.stable_end, self.proposals_wait_until) = Default::default();
        for _ in 0..2 {
            self.turns(200, |episode| episode.time += 25);
            self.confirm_deletions();
        }
        assert!(self.cluster.proposals.iter().map(Vec::len).eq(self.cluster.committed), "proposals are left");
        // The scans that follow would hide a change of answers that had been missed.
        self.turns(20, |_| {});
        self.checker.assert_settled(EPOCH + self.time);
        self.proposals_wait_until = i64::MAX;
        let most_open = OWNERS * REQUESTERS * MAX_LIVE + self.checker.open_denials() + self.checker.races.len();
        self.turns(4 * most_open / UNDOINGS_PER_TURN, |episode| {
            episode.set_policy(Some("b"));
            episode.write_junk();
        });
    }

    fn turns(&mut self, count: usize, before_each: impl Fn(&mut Self)) {
        for _ in 0..count {
            before_each(self);
            (0..INSTANCES).for_each(|instance| self.advance(instance, false));
        }
    }

    fn advance(&mut self, instance: usize, is_faulty: bool) {
        let (now, proposals_wait) = (self.now(), self.time < self.proposals_wait_until);
        let Self { cluster, checker, rng, rules, .. } = self;
        self.instances[instance].advance(&mut Surroundings {
            cluster,
            checker,
            rng,
            rules,
            now,
            is_faulty,
            proposals_wait,
        });
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millis(EPOCH + self.time)
    }

    fn any_pair(&mut self) -> Pair {
        Pair { owner: self.rng.usize(..OWNERS), requester: self.rng.usize(..REQUESTERS) }
    }

    /// One proposal in eight names the last one's escalation, mostly with other parties. All go to any partition.
    fn propose(&mut self) {
        let pair = self.any_pair();
        let answers: Vec<_> = self.checker.answers(pair).iter().filter(|it| !it.is_unreadable()).cloned().collect();
        if answers.is_empty() {
            return;
        }
        let (ask, number) = (any_ask(self.rng, &self.caps, &answers), self.checker.sent());
        if self.rng.u8(..8) > 0 {
            self.last_escalation = (format!("ask-{number}"), self.time);
        }
        let matcher = MATCHERS[self.rng.usize(..MATCHERS.len())];
        let mut proposal = pair.proposal(&ask, &self.last_escalation.0, self.last_escalation.1, matcher);
        let wanted_until = (self.rng.u8(..10) == 0).then(|| EPOCH + self.time + self.rng.i64(0..9000));
        let window = Window::new(None, wanted_until.map(Timestamp::from_millis)).unwrap();
        proposal.request.constraints = Some(Constraints { window, ..Constraints::default() });
        let (proposal, requested_at) = (Rc::new(proposal), EPOCH + self.last_escalation.1);
        self.checker.note_proposal(Sent { pair, ask, matcher, requested_at, wanted_until });
        self.cluster.proposals[self.rng.usize(..PARTITIONS as usize)].push(Proposed { number, proposal, proof: None });
    }

    fn answer(&mut self) {
        if self.rng.u8(..15) == 0 {
            return self.delete_answer();
        }
        let (pair, key) = (self.any_pair(), self.rng.u8(..6));
        let mut said = any_answer(self.rng, &self.caps, 5, self.time);
        // Most answers are to a question that was asked before, and some tie with the earlier answer.
        if let Some(earlier) = self.checker.answers(pair).iter().find(|it| it.id == said.id) {
            said.question = earlier.question.clone();
            said.time = if self.rng.u8(..12) == 0 { earlier.time } else { said.time };
            if !said.approved().is_empty() && self.rng.u8(..4) > 0 {
                said.reply = Reply::Approved(said.question.asked.clone());
            }
        }
        self.write(pair, key, Entry::Answer(pair.answer(&said)));
        self.checker.note_answer(pair, key, Some(said));
    }

    fn race(&mut self) {
        let now = self.now();
        match self.checker.races.next_move(self.rng, now) {
            Move::Answer(answer) => {
                let key = format!("{}/{}", answer.request_id, answer.decided_at);
                self.cluster.resolved[0].push(Some((key, Entry::Answer(*answer))));
            }
            Move::Propose(proposal) => {
                let proposed = Proposed { number: usize::MAX, proposal: proposal.into(), proof: None };
                self.cluster.proposals[self.rng.usize(..PARTITIONS as usize)].push(proposed);
            }
        }
    }

    fn delete_answer(&mut self) {
        let (pair, key) = (self.any_pair(), self.rng.u8(..6));
        self.write(pair, key, Entry::Deleted);
        self.checker.note_answer(pair, key, None);
    }

    /// An unreadable record of an owner whom nobody asks.
    fn write_junk(&mut self) {
        let junk = Unreadable {
            owner: Some("human:stranger".parse().unwrap()),
            requester: None,
            request: None,
            says_approved: false,
            cause: "junk".into(),
        };
        let (pair, key) = (Pair { owner: OWNERS + self.rng.usize(..2), requester: 0 }, self.rng.u8(..3));
        self.write(pair, key, Entry::Unreadable(junk));
    }

    /// The record names an owner. It may name a requester too, and may plainly say `approved`.
    fn write_or_delete_unreadable_refusal(&mut self) {
        const KEY: u8 = 200;
        let owners_pairs = |pair: Pair| (0..REQUESTERS).map(move |requester| Pair { requester, ..pair });
        if let Some(pair) = self.unreadable.take() {
            self.write(pair, KEY, Entry::Deleted);
            return owners_pairs(pair).for_each(|pair| self.checker.note_answer(pair, KEY, None));
        }
        let (named, names_requester, says_approved) = (self.any_pair(), self.rng.bool(), self.rng.u8(..4) == 0);
        let (owner, requester) = (Some(named.owner()), names_requester.then(|| named.requester()));
        let record = Unreadable { owner, requester, request: None, says_approved, cause: "a mistyped date".into() };
        self.write(named, KEY, Entry::Unreadable(record));
        for pair in owners_pairs(named) {
            let ends_grants = !says_approved && (pair == named || !names_requester);
            self.checker.note_answer(pair, KEY, Some(Said::unreadable(ends_grants)));
        }
        self.unreadable = Some(named);
    }

    /// Some suspensions are lifted at once, so that no instance sees them in force.
    fn suspend_or_resume(&mut self) {
        let (by, at) = ("human:on-call".parse().unwrap(), self.now());
        if let Some((party, lifts)) = self.checker.any_suspension_in_force() {
            return self.instruct(ControlRecord::Resume { party, lifts, by, at });
        }
        let (pair, id) = (self.any_pair(), Uuid::from_u128(self.cluster.control.len() as u128));
        let party = if self.rng.u8(..4) == 0 { pair.requester() } else { pair.owner() };
        self.instruct(ControlRecord::Suspend(Suspension { id, party, by, reason: "Ordered.".into(), at }));
        if self.rng.bool() {
            self.suspend_or_resume();
        }
    }

    /// A pair's answers share a partition, so that they have one history.
    fn write(&mut self, pair: Pair, key: u8, entry: Entry) {
        self.cluster.resolved[pair.owner % RESOLVED_PARTITIONS].push(Some((format!("{pair:?}/{key}"), entry)));
    }

    fn order(&mut self) {
        let (matcher, by, at) = (MATCHERS[self.rng.usize(1..3)], "human:on-call".parse().unwrap(), self.now());
        let (reason, id) = ("Ordered.".into(), Uuid::from_u128(self.cluster.control.len() as u128));
        let record = match (self.checker.rollback_in_force(matcher), self.checker.any_grant(self.rng)) {
            (Some(lifts), _) => ControlRecord::EnableMatcher { matcher: matcher.into(), lifts, by, at },
            (None, Some(escalation)) if self.rng.bool() => {
                ControlRecord::RevokeGrant(GrantRevocation { escalation, by, reason, at })
            }
            (None, _) => ControlRecord::RevokeMatcher(Rollback { id, matcher: matcher.into(), by, reason, at }),
        };
        self.instruct(record);
    }

    fn confirm_deletions(&mut self) {
        let progress = |partition: usize| {
            let key = format!("progress/{partition}");
            match LedgerRecord::decode(key.as_bytes(), self.cluster.ledger[partition].get(&key).map(Vec::as_slice)) {
                Ok(LedgerRecord::Progress(progress)) => progress,
                other => panic!("{other:?}"),
            }
        };
        let shown =
            |count: fn(&Progress) -> usize| (0..PARTITIONS).map(|it| (it, count(&progress(it as usize)))).collect();
        self.instruct(ControlRecord::Confirm(Confirmation {
            id: Uuid::from_u128(self.cluster.control.len() as u128),
            resolved_topic_id: Uuid::nil(),
            shown: shown(|progress| progress.awaiting_confirmation),
            shown_missing: shown(|progress| progress.missing.as_ref().map_or(0, |missing| missing.count)),
            by: "human:on-call".parse().unwrap(),
            at: self.now(),
        }));
    }

    fn instruct(&mut self, record: ControlRecord) {
        self.cluster.control.push((record.key(), record.value()));
        self.checker.note_order(&record);
    }

    /// Each call gives the policy another digest, and so starts a scan.
    fn set_policy(&mut self, prohibited: Option<&'static str>) {
        let mut text = format!(
            "# {}\n[[budgets]]\non = {{ namespace = \"files\", actions = [\"write\"] }}\ngrants = {BUDGET_GRANTS}\nper = \"{BUDGET_MILLIS}ms\"\n",
            self.rng.u64(..)
        );
        if let Some(path) = prohibited {
            let path: Vec<_> = path.chars().map(String::from).collect();
            text += &format!("[[prohibitions]]\nname = \"no\"\non = {{ namespace = \"files\", path = {path:?} }}\n");
        }
        self.rules.policy = Some(Arc::new(Policy::parse(&text).unwrap()));
        self.checker.note_prohibition(prohibited);
    }
}
