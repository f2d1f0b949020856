//! Verdicts from the library, for cases that test the judgement and not the command around it.

use std::sync::Arc;

use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Timestamp, from_json, to_json};
use precedent::decision::decide;
use precedent::evidence::Answers;
use precedent::policy::Policy;
use precedent::review::ReviewedVerdict;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::records::now_millis;

pub fn read<T: DeserializeOwned>(value: &Value) -> T {
    from_json(value.to_string().as_bytes()).unwrap_or_else(|invalid| panic!("{invalid} in {value}"))
}

pub fn with_policy(text: &str) -> Rules {
    Rules { policy: Some(Arc::new(Policy::parse(text).unwrap())), ..Rules::default() }
}

/// As `precedent check --json` would print it now.
pub fn verdict(proposal: &Value, answers: &[Value], rules: &Rules) -> Value {
    verdict_at(Timestamp::from_millis(now_millis()), proposal, answers, rules)
}

pub fn verdict_at(now: Timestamp, proposal: &Value, answers: &[Value], rules: &Rules) -> Value {
    let mut table = Answers::default();
    for answer in answers {
        table.add(read(answer));
    }
    let circumstances = Circumstances::new(&table, rules, now);
    let proposal = read(proposal);
    let verdict = decide(&proposal, &circumstances);
    serde_json::from_slice(&to_json(&ReviewedVerdict::new(&proposal, &verdict, &circumstances))).unwrap()
}

/// The verdict of a labelled case from `tests/data/authority`.
pub fn verdict_of_case(case: &Value) -> Value {
    let policy = include_str!("../data/authority/policy.toml");
    let rules = if case["policy"] == true { with_policy(policy) } else { Rules::default() };
    verdict_at(read(&case["now"]), &case["proposal"], case["resolved"].as_array().unwrap(), &rules)
}
