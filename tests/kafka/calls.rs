//! What the service and the review page do with the gate's requests. These are published by hand.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, LEDGER};
use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::signing::Files;
use crate::support::wait_until;

const HOUR: i64 = 3_600_000;

/// The proposal, with its request as the gate would make it. It ends in this many milliseconds.
fn for_a_call(proposal: Value, lasts: i64) -> Value {
    let limits = json!({"maxUses": 1, "expiresAt": stamp(now_millis() + lasts)});
    let marked = with(proposal, "/request/metadata", json!({"precedent": {"call": "c", "covered": false}}));
    with(marked, "/request/constraints", limits)
}

fn budget_on(folder: &str, grants: usize) -> String {
    format!("[[budgets]]\non = {{ namespace = 'files', path = ['{folder}'] }}\ngrants = {grants}\nper = '1d'")
}

#[test]
fn a_calls_grant_counts_for_budgets_but_not_as_live_and_is_not_reopened() {
    let (cluster, files, docs) = (Cluster::new(), Files::new(), ask("docs"));
    let policy = files.text("policy.toml", budget_on("docs", 4));
    let mut instance = cluster.start(&["--max-live-grants", "1", "--policy", &policy]);
    cluster.answer(&docs.approved());
    let call = || cluster.judge(&for_a_call(docs.again(), HOUR));
    assert_eq!([call(), call()], ["allowed", "allowed"]);
    instance.restart();
    assert_eq!([cluster.judge(&docs.again()), cluster.judge(&docs.again())], ["allowed", "held too_many_grants"]);
    assert_eq!([call(), call()], ["allowed", "held over_budget"]);

    cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
    cluster.wait_commands("grant.revoke", 4);
    assert_eq!(cluster.commands("escalation.reopen").len(), 1);
}

#[test]
fn an_ended_call_is_forgotten_unless_a_budget_counts_it_and_no_other_request_goes_stale() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let (docs, pay, keys) = (ask("docs"), ask("pay"), ask("keys"));
    let mut instance = cluster.start(&["--policy", &files.text("policy.toml", budget_on("pay", 1))]);
    for answer in [docs.approved(), pay.approved(), keys.refused()] {
        cluster.answer(&answer);
    }
    cluster.turn();
    let older = with(ask("docs/plan").allow(&docs), "/request/requestedAt", hours_ago(1));
    let mut calls = Vec::new();
    for (proposal, outcome) in [(docs.again(), "allowed"), (keys.deny(&keys), "denied"), (pay.again(), "allowed")] {
        let call = for_a_call(proposal, 8000);
        assert_eq!(cluster.judge(&call), outcome);
        calls.push(call);
    }

    // The ledger waits 5 minutes for other clocks. Dating the ends back spares the test that wait.
    instance.stop();
    let mut of_calls = cluster.records(LEDGER);
    of_calls.retain(|record| record.value.is_some() && record.json().get("callEndsAt").is_some());
    for record in &of_calls {
        let ended = with(record.json(), "/callEndsAt", hours_ago(1)).to_string();
        let key = str::from_utf8(record.key.as_ref().unwrap()).unwrap();
        cluster.put(LEDGER, Some(record.partition), Some(key), Some(ended.as_bytes()));
    }
    instance.restart();
    let forgotten = || cluster.records(LEDGER).iter().filter(|record| record.value.is_none()).count();
    wait_until("all but one decision to be forgotten", || forgotten() == of_calls.len() - 1);

    assert_eq!(cluster.judge(&calls[0]), "held request_stale");
    assert_eq!(cluster.judge(&older), "allowed");
    instance.restart();
    assert_eq!(cluster.judge(&for_a_call(pay.again(), HOUR)), "held over_budget");
    cluster.cli(&["audit", "verify"]).ok();
}
