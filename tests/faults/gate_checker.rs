//! Holds what the agents were told against the owner's answers and the gate's records.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::agents::{AGENT, Calls, OWNER};
use crate::support::calls::{Try, spenders, spent_twice, unrecorded};

/// A run with fewer allowed calls than this, or fewer that had to be stopped, would show little.
const ENOUGH: usize = 20;

pub fn is_for_a_call(request_id: &Value) -> bool {
    request_id.as_str().is_some_and(|id| id.starts_with("call-") || id.starts_with("ask-"))
}

/// Splits the commands into those for the gate's calls, and the rest.
pub fn split_commands(commands: Vec<Value>) -> (Vec<Value>, Vec<Value>) {
    let grants = commands.iter().map(|command| &command["grant"]).filter(|grant| grant["issuer"]["userId"] == OWNER);
    let grants = BTreeSet::from_iter(grants.map(|grant| grant["id"].to_string()));
    commands.into_iter().partition(|command| {
        [&command["grant"]["id"], &command["grantId"]].iter().any(|id| grants.contains(&id.to_string()))
            || command["escalation"]["requester"]["agentId"] == AGENT
    })
}

pub fn assert_the_promises_held(calls: &Calls, uses: &[Value], commands: &[Value]) {
    let allowed = calls.tries.iter().filter(|it| it.is_allowed()).count();
    let to_stop = had_to_be_stopped(calls);
    let first_allowed = |id| calls.tries.iter().find(|it| it.call_id == id && it.is_allowed()).map(|it| it.ended);
    let retries = to_stop.iter().filter(|it| first_allowed(&*it.call_id).is_some_and(|at| at < it.began)).count();
    println!(
        "{} tries at the gates: {allowed} allowed, on {} grants; {} had to be stopped, {retries} of them allowed before",
        calls.tries.len(),
        spenders(uses).len(),
        to_stop.len(),
    );
    let mut replies = BTreeMap::<String, usize>::new();
    for it in &calls.tries {
        *replies.entry(it.reply["reason"].as_str().unwrap_or("No reply").chars().take(20).collect()).or_default() += 1;
    }
    println!("they were told: {replies:?}");
    assert!(!to_stop.iter().any(|it| it.is_allowed()), "past a no: {:?}", to_stop.iter().find(|it| it.is_allowed()));
    assert_eq!(spent_twice(uses), []);
    let unrecorded = unrecorded(&calls.tries, uses, commands);
    assert!(unrecorded.is_empty(), "allowed with no record: {unrecorded:?}");

    assert!(allowed >= ENOUGH && to_stop.len() >= ENOUGH && retries > 0);
    assert_it_notices_tampering(calls, uses, commands);
}

/// The tries that began after a "no" was acknowledged, and ended before the next approval was sent.
fn had_to_be_stopped(calls: &Calls) -> Vec<&Try> {
    let is_closed = |it: &Try, path: &str| {
        let answers = Vec::from_iter(calls.answers.iter().filter(|answer| path.starts_with(answer.folder)));
        let standing = answers.iter().rposition(|answer| answer.acknowledged < it.began).unwrap();
        !answers[standing..].iter().any(|answer| answer.is_approval && answer.sent <= it.ended)
    };
    calls.tries.iter().filter(|it| it.paths.iter().any(|path| is_closed(it, path))).collect()
}

fn assert_it_notices_tampering(calls: &Calls, uses: &[Value], commands: &[Value]) {
    let mut all_refused = calls.clone();
    for answer in &mut all_refused.answers {
        answer.is_approval = false;
    }
    assert!(had_to_be_stopped(&all_refused).iter().any(|it| it.is_allowed()));

    let mut again = uses.iter().find(|record| record["outcome"] == "allowed").unwrap().clone();
    again["callId"] = "another".into();
    assert!(!spent_twice(&[uses, &[again]].concat()).is_empty());
    assert!(!unrecorded(&calls.tries, &[], commands).is_empty() && !unrecorded(&calls.tries, uses, &[]).is_empty());
}
