//! What the service and the review page do with the gate's requests. These are published by hand.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::cluster::{Cluster, LEDGER, RESOLVED};
use crate::support::receiver::Receiver;
use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::review::Office;
use crate::support::signing::{Files, jwk};
use crate::support::wait_until;

const HOUR: i64 = 3_600_000;

/// The proposal, with its request as the gate would make it. It ends in this many milliseconds.
fn for_a_call(proposal: Value, lasts: i64) -> Value {
    let limits = json!({"maxUses": 1, "expiresAt": stamp(now_millis() + lasts)});
    let marks = json!({"precedent": {"call": proposal["request"]["id"], "covered": false}});
    let marked = with(proposal, "/request/metadata", marks);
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

/// Asserts that the service's `count`th grant is a human's, with just the limits of this call.
#[track_caller]
fn assert_granted_for_one_call(cluster: &Cluster, count: usize, call: &Value) {
    let is_for_it = |it: &Value| it["grant"]["metadata"]["basis"]["requestedAt"] == call["request"]["requestedAt"];
    let grant = cluster.wait_commands("grant.issue", count).into_iter().find(is_for_it).unwrap()["grant"].take();
    assert_eq!(grant["metadata"]["decidedBy"]["userId"], "ann");
    assert_eq!(
        grant["constraints"],
        with(call["request"]["constraints"].clone(), "/purposes", json!(["run the shop"]))
    );
}

#[test]
fn a_signed_approval_of_a_call_is_remembered_without_the_limits_that_its_grant_has() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let trust = ["--trust", "signatures", "--keys", &files.keys(&[jwk("ann", "ann")])];
    let mut instance = cluster.start(&trust);
    let cli = |args: &[&str]| cluster.cli(&[args, &trust].concat()).ok().json().remove(0);
    let approve = |call: &Value, more: &[&str]| {
        let (file, pem) = (files.lines("request.json", &[call["request"].clone()]), files.pem("ann"));
        let seen = cli(&["explain", &file, "--json"])["review"]["version"].take();
        let args = ["answer", "approve", &file, "--reviewer", "human:ann", "--key", &pem];
        cli(&[&args, &["--seen", seen.as_str().unwrap()][..], more].concat())
    };
    let [docs, mail] = ["docs", "mail"].map(|folder| for_a_call(ask(folder).again(), HOUR));
    for answer in [approve(&docs, &["--grant"]), approve(&mail, &[])] {
        assert_eq!(answer["constraints"], json!({"purposes": ["run the shop"]}));
    }
    assert_granted_for_one_call(&cluster, 1, &docs);

    // The signature is checked again on the rows of the replica.
    instance.restart();
    for folder in ["docs", "mail", "docs"] {
        assert_eq!(cluster.judge(&for_a_call(ask(folder).again(), 2 * HOUR)), "allowed");
    }
    assert_eq!((cluster.commands("grant.issue").len(), cluster.commands("grant.revoke").len()), (4, 0));
    cluster.cli(&["audit", "verify"]).ok();
}

#[test]
fn the_page_always_asks_for_a_calls_grant_and_remembers_only_when_told_to() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (_service, _review) = (cluster.start(&[]), office.start(0, "issue_grants = false", &[]));
    let ann = office.signed_in("ann");
    let [docs, mail] = ["docs", "mail"].map(|folder| for_a_call(ask(folder).again(), HOUR));

    ann.open(&office.url(&office.raise(&docs)));
    ann.sees("One use, by the next call that needs it.")
        .click("Approve and remember")
        .sees("do not apply to later ones");
    assert!(!ann.text().contains("will not be repeated") && !ann.text().contains("limits stay"));
    ann.click("Approve and remember").sees("The agent has been given its grant.");
    assert_granted_for_one_call(cluster, 1, &docs);
    let remembered = cluster.read(RESOLVED).remove(0)["constraints"].take();
    assert!(
        remembered["maxUses"].is_null() && remembered["expiresAt"].as_str() > Some(&hours_ago(-89 * 24)),
        "{remembered}"
    );

    ann.open(&office.url(&office.raise(&mail)));
    ann.click("Approve once").sees("The agent has been given its grant.");
    assert_granted_for_one_call(cluster, 2, &mail);
    let again = |folder| cluster.judge(&for_a_call(ask(folder).again(), HOUR));
    assert_eq!([again("docs"), again("mail")], ["allowed", "held approval_counted"]);
}

#[test]
fn a_covered_call_shows_only_after_the_machines_deadline_and_an_ended_one_never() {
    let (office, receiver) = (Office::new(), Receiver::failing_once());
    let (url, secret) = (&receiver.url, BASE64_STANDARD.encode([7; 32]));
    let webhook = format!("[review.webhook]\nurl = '{url}'\nsecret = 'whsec_{secret}'\nafter = '1h'");
    let _review = office.start(0, &webhook, &[]);
    let ann = office.signed_in("ann");
    let cookie = ann.cookie();
    let get = |path: &str| office.get(0, path, &cookie);

    assert_eq!(get(&office.raise(&for_a_call(ask("over").again(), -1))).0, 404);
    let open = office.raise(&for_a_call(ask("open").again(), HOUR));
    assert_eq!(get(&open).0, 200);
    receiver.wait_for(&open);

    let covered = with(for_a_call(ask("covered").again(), HOUR), "/request/metadata/precedent/covered", true);
    let requested_at = now_millis();
    let covered = office.raise(&with(covered, "/request/requestedAt", stamp(requested_at)));
    let is_past_deadline = || now_millis() >= requested_at + 5000;
    assert_eq!(get(&covered).0, 200);
    assert!(!get("/").1.contains(&covered) || is_past_deadline());
    receiver.wait_for(&covered);
    assert!(is_past_deadline() && receiver.accepted().len() == 2);
    assert!(get("/").1.contains(&covered));

    // Every link works at once, and all the askings are one row.
    for _ in 0..20 {
        assert_eq!(get(&office.raise(&for_a_call(ask("open").again(), HOUR))).0, 200);
    }
    ann.sees("Asked 21 times").sees("2 requests");
}
