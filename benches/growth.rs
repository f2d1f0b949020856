//! What must not grow faster than its input, each at one size and ten times that, with no Kafka:
//!
//!     cargo bench --no-default-features --bench growth
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../tests/support/records.rs"]
#[expect(dead_code, reason = "shared with the tests")]
mod records;

use std::sync::Arc;
use std::time::{Duration, Instant};

use precedent::authority::{Circumstances, Rules, Suspension};
use precedent::contract::{Timestamp, from_json, to_json};
use precedent::decision::{Outcome, decide};
use precedent::engine::{
    ClaimKey, CommitOutcome, ControlRecord, ControlState, Engine, Inputs, LedgerPartition, LedgerRecord, Positions,
};
use precedent::evidence::Answers;
use precedent::policy::Policy;
use records::{Ask, ask, now_millis};
use serde_json::Value;

const BUDGET: &str = "[[budgets]]\non = { namespace = \"files\" }\ngrants = 1000\nper = \"1d\"\n";

fn main() {
    for orders in [10_000, 100_000] {
        println!("Reading {orders} orders: {:.1?}", read_orders(orders));
    }
    for grants in [30_000, 300_000] {
        let mut instance = Instance::with_live_grants(grants);
        let mut times: Vec<_> = (0..101).map(|n| instance.withdraw(n)).collect();
        times.sort_unstable();
        println!("With {grants} grants, a withdrawal's revocation is planned in {:.1?} at the median", times[50]);
        instance.rules.policy = Some(Arc::new(Policy::parse(BUDGET).unwrap()));
        let slowest = (101..201).map(|n| instance.withdraw(n)).max().unwrap();
        assert!(!instance.engine.is_counting());
        println!("With {grants} grants, and a budget that has just been edited, in {slowest:.1?} at most");
    }
}

fn read_orders(count: u128) -> Duration {
    let order = |n| {
        let (party, by) = (format!("human:{n}").parse().unwrap(), "human:on-call".parse().unwrap());
        let at = Timestamp::from_millis(now_millis());
        let record =
            ControlRecord::Suspend(Suspension { id: uuid::Uuid::from_u128(n), party, by, reason: "Left.".into(), at });
        (record.key(), record.value())
    };
    let records: Vec<_> = (0..count).map(order).collect();
    let (mut control, began) = (ControlState::default(), Instant::now());
    records.iter().for_each(|(key, value)| control.apply(key.as_bytes(), Some(value)));
    began.elapsed()
}

fn folder(n: usize) -> Ask {
    ask(&format!("docs/{n}")).of(&format!("owner-{}", n / 10))
}

fn read<T: serde::de::DeserializeOwned>(record: &Value) -> T {
    from_json(&to_json(record)).unwrap()
}

struct Instance {
    engine: Engine,
    answers: Answers,
    rules: Rules,
}

impl Instance {
    fn with_live_grants(grants: usize) -> Self {
        let (rules, mut ledger) = (Rules::default(), LedgerPartition::new(Box::new(Vec::new())));
        let approval = |n| read(&records::with(folder(n).approved(), "/decidedAt", records::hours_ago(1)));
        let answers: Answers = (0..grants).map(approval).collect();
        let now = Timestamp::from_millis(now_millis());
        for n in 0..grants {
            let proposal = read(&records::with(folder(n).again(), "/request/requestedAt", now.to_string()));
            let Outcome::Decided(decision) = decide(&proposal, &Circumstances::new(&answers, &rules, now)).outcome
            else {
                panic!("not decided");
            };
            let json = to_json(&decision.entry);
            ledger.apply(LedgerRecord::Entry(Box::new(decision.entry)), &json, &rules).unwrap();
        }
        let mut instance = Self { engine: Engine::new(10), answers, rules };
        instance.engine.adopt(0, ledger, now);
        instance.turn(false);
        instance
    }

    fn withdraw(&mut self, n: usize) -> Duration {
        self.answers.add(read(&records::with(folder(n).withdrawn(), "/decidedAt", records::hours_ago(0))));
        let began = Instant::now();
        assert!(self.turn(true), "nothing was revoked");
        began.elapsed()
    }

    /// Plans undoing until nothing is left or, if asked, until the first revocation. Returns whether there was one.
    fn turn(&mut self, stops_at_revocation: bool) -> bool {
        let (changes, ends) =
            (self.answers.take_changes(), Positions { resolved: Some([].into()), control: [].into() });
        let inputs = Inputs {
            answers: &self.answers,
            resolved_topic_id: uuid::Uuid::nil(),
            control: &ControlState::default(),
            ends: &ends,
            read: &ends,
            rules: &self.rules,
            partitions: 1,
            claim_key: ClaimKey([0; 16]),
            now: Timestamp::from_millis(now_millis()),
        };
        self.engine.observe(&inputs, changes).unwrap();
        let (mut planner, mut has_revoked) = (self.engine.plan_undoing(&inputs).unwrap(), false);
        while !(has_revoked && stops_at_revocation)
            && let Some(step) = planner.step().unwrap()
        {
            has_revoked |= !step.commands.is_empty();
            planner.accept(step);
        }
        let plan = planner.finish();
        self.engine.conclude(plan, CommitOutcome::Committed, &inputs).unwrap();
        has_revoked
    }
}
