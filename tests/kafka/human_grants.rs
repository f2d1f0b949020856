//! The grant that a human's approval asks for. The simulator races these with the machine under faults.

use std::slice::from_ref;

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, Cluster, LEDGER, RESOLVED};
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::records::{ANN_AND_BO_APPROVE, ask, hours_ago, now, now_millis, stamp, with};
use crate::support::signing::{Files, given_by, jwk, signed};
use crate::support::{Ran, wait_until};

/// `approval`, given now, asking for the grant of the escalation that `proposal` names.
fn granting(approval: Value, proposal: &Value) -> Value {
    let directions = json!({"precedent": {"grantFor": proposal["request"]["requestedAt"]}});
    with(with(approval, "/metadata", directions), "/decidedAt", now())
}

fn humans_grants(cluster: &Cluster) -> Vec<Value> {
    let grants = cluster.commands("grant.issue").into_iter().map(|mut command| command["grant"].take());
    grants.filter(|grant| grant["metadata"].get("autoDecided").is_none()).collect()
}

/// Has `ann` answer a bare request, on a review made just now.
fn answer(cluster: &Cluster, request: &Value, choice: &str, more: &[&str]) -> Ran {
    let files = Files::new();
    let file = files.lines("request.json", from_ref(request));
    let seen = cluster.cli(&["explain", &file, "--json"]).ok().json().remove(0)["review"]["version"].take();
    cluster
        .cli(&[&["answer", choice, &file, "--reviewer", "human:ann", "--seen", seen.as_str().unwrap()], more].concat())
}

#[test]
fn a_request_dated_ahead_that_takes_in_a_refusal_is_granted_once_that_is_taken_back() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    cluster.answer(&ask("docs/pay").refused());
    let request = with(ask("docs").request(), "/requestedAt", stamp(now_millis() + 240_000));
    assert_eq!((answer(&cluster, &request, "approve", &["--grant"]).status, cluster.read(RESOLVED).len()), (1, 1));
    answer(&cluster, &request, "approve", &["--grant", "--take-back", "docs/pay"]).ok();
    assert_eq!(cluster.wait_commands("grant.issue", 1)[0]["grant"]["capabilities"], ask("docs").asked());
    assert_eq!(cluster.judge(&ask("docs/pay/may").allow(&ask("docs"))), "allowed");
}

#[test]
fn a_suspended_reviewer_answers_nothing_and_a_suspended_agents_request_can_only_be_refused() {
    let (cluster, request) = (Cluster::new(), ask("docs").request());
    let _instance = cluster.start(&[]);
    let declined = |choice, why| {
        let ran = answer(&cluster, &request, choice, &[]);
        assert!(ran.status == 1 && ran.stderr.contains(why), "{ran:#?}");
    };
    cluster.cli(&["suspend", "human:ann", "--in-advance", "--yes"]).ok();
    declined("refuse", "has suspended human:ann, who may not answer");
    cluster.cli(&["resume", "human:ann", "--yes"]).ok();
    cluster.cli(&["suspend", "agent:ops-agent", "--in-advance", "--yes"]).ok();
    declined("approve", "has suspended agent:ops-agent, so this can't be approved");
    answer(&cluster, &request, "refuse", &[]).ok();
    assert_eq!(cluster.read(RESOLVED).len(), 1);
}

#[test]
fn answer_with_grant_issues_one_grant_that_ends_with_its_approval() {
    let (cluster, files, docs) = (Cluster::new(), Files::new(), ask("docs"));
    let trust = ["--trust", "signatures", "--keys", &files.keys(&[jwk("ann", "ann")])];
    let mut instance = cluster.start(&trust);
    let cli = |args: &[&str]| cluster.cli(&[args, &trust].concat());
    let approve = |proposal: &Value, more: &[&str]| {
        let (file, pem) = (files.lines("proposal.json", from_ref(proposal)), files.pem("ann"));
        let seen = cli(&["explain", &file, "--json"]).ok().json().remove(0)["review"]["version"].take();
        let args = ["answer", "approve", &file, "--reviewer", "human:ann", "--key", &pem];
        cli(&[&args, &["--seen", seen.as_str().unwrap()][..], more].concat())
    };

    // Without the flag nothing is issued, and the signature keeps anyone else from adding it.
    let (plain, unsigned) = (ask("plain").again(), ask("unsigned").again());
    let answer = approve(&plain, &[]).ok().json().remove(0);
    cluster.answer_as("forged", &with(granting(answer.clone(), &plain), "/decidedAt", answer["decidedAt"].clone()));
    cluster.answer(&granting(given_by("ann", ask("unsigned").approved()), &unsigned));
    cluster.turn();
    assert_eq!(cluster.read(COMMANDS), [] as [Value; 0]);

    let proposal = docs.again();
    approve(&proposal, &["--grant"]).ok();
    let command = cluster.wait_commands("grant.issue", 1).remove(0);
    let grant = &command["grant"];
    assert_eq!((&grant["capabilities"], &grant["issuer"]["userId"]), (&docs.asked(), &json!("ann")));
    assert!(grant["constraints"]["expiresAt"].is_string() && grant["metadata"].get("autoDecided").is_none());
    assert_eq!(grant["metadata"]["decidedBy"], grant["issuer"]);
    let escalation = cluster.verdict(&proposal)["escalationId"].take();
    assert_eq!(cluster.records(COMMANDS)[0].key.as_deref(), escalation.as_str().map(str::as_bytes));
    cli(&["recheck", &files.lines("command.json", from_ref(&command))]).ok();

    instance.restart();
    let again = approve(&proposal, &["--grant"]);
    assert!(again.status == 1 && again.stderr.contains("has been issued for this escalation already"), "{again:#?}");
    cluster.answer_as("withdrawal", &signed("ann", "ann", docs.withdrawn()));
    let revoke = cluster.wait_commands("grant.revoke", 1).remove(0);
    assert_eq!((&revoke["grantId"], &revoke["cause"]), (&grant["id"], &json!("answer_withdrawn")));
    assert_eq!(revoke["auditEventId"], command["id"]);
    assert_eq!((cluster.read(COMMANDS).len(), cluster.read(AUDIT).len()), (2, 0));
    assert!(cluster.records(LEDGER).iter().any(|record| record.json()["version"] == "3"));
}

#[test]
fn a_commit_whose_reply_is_lost_and_a_second_reviewer_add_no_second_grant() {
    let (cluster, docs) = (Cluster::new(), ask("docs"));
    let proxy = Proxy::to(&cluster.brokers);
    let files = Files::new();
    let policy = files.text("policy.toml", ANN_AND_BO_APPROVE);
    let mut instance = cluster.start(&["--brokers", &proxy.address(), "--policy", &policy]);
    let proposal = docs.again();
    cluster.turn();
    proxy.on(END_TXN, Fate::LoseReply);
    cluster.answer_as("ann", &granting(given_by("ann", docs.approved()), &proposal));
    proxy.wait_hit();
    instance.kill();
    proxy.heal();
    cluster.answer_as("bo", &granting(given_by("bo", docs.approved()), &proposal));
    instance.restart();
    cluster.wait_commands("grant.issue", 1);

    // With the answers gone, only the ledger keeps the machine from deciding it too.
    cluster.answer(&with(with(given_by("ann", docs.approved()), "/requestId", "old"), "/decidedAt", hours_ago(1)));
    ["ann", "bo"].into_iter().for_each(|key| cluster.delete_answer(key));
    assert_eq!(cluster.judge(&with(proposal, "/citedRequestIds", json!(["old"]))), "duplicate");
    assert_eq!(cluster.commands("grant.issue").len(), 1);
}

#[test]
fn it_waits_for_the_machines_decision_to_be_undone_and_a_prohibition_binds_it() {
    let (cluster, files, docs) = (Cluster::new(), Files::new(), ask("docs"));
    let policy = "[[prohibitions]]\nname = \"no\"\non = { namespace = \"files\", path = [\"cards\"] }\n";
    let _instance = cluster.start(&["--policy", &files.text("policy.toml", policy)]);
    cluster.answer(&docs.approved());
    let (proposal, cards) = (docs.again(), ask("cards").again());
    assert_eq!(cluster.judge(&proposal), "allowed");
    cluster.answer(&granting(docs.approved(), &proposal));
    cluster.answer(&granting(ask("cards").approved(), &cards));
    cluster.turn();
    assert_eq!(humans_grants(&cluster), [] as [Value; 0]);

    cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
    cluster.wait_commands("grant.issue", 2);
    let commands = cluster.read(COMMANDS);
    let kinds: Vec<_> = commands.iter().map(|command| command["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["grant.issue", "grant.revoke", "escalation.reopen", "grant.issue"]);
    assert_ne!(commands[0]["grant"]["id"], humans_grants(&cluster)[0]["id"]);
}

#[test]
fn a_decision_of_the_same_escalation_between_other_parties_is_undone() {
    let (cluster, bos) = (Cluster::new(), ask("other").of("bo"));
    let _instance = cluster.start(&[]);
    cluster.answer(&bos.approved());
    let proposal = with(bos.again(), "/request/id", "docs");
    let machines = cluster.verdict(&proposal)["grant"]["id"].take();
    cluster.answer(&granting(ask("docs").approved(), &proposal));
    let revoke = cluster.wait_commands("grant.revoke", 1).remove(0);
    assert_eq!((&revoke["grantId"], &revoke["cause"]), (&machines, &json!("overruled")));
    cluster.wait_commands("grant.issue", 2);
    assert_eq!(humans_grants(&cluster)[0]["issuer"]["userId"], "ann");
}

#[test]
fn in_avro_only_a_humans_grant_has_the_newer_schema() {
    let (cluster, docs) = (Cluster::new(), ask("docs"));
    let _instance = cluster.start(&["--encoding", "commands=avro-single-object"]);
    let proposal = docs.again();
    cluster.answer(&granting(docs.approved(), &proposal));
    wait_until("the human's grant", || cluster.records(COMMANDS).len() == 1);
    assert_eq!(cluster.judge(&docs.again()), "allowed");
    cluster.answer(&docs.withdrawn());
    wait_until("both revocations", || cluster.records(COMMANDS).len() == 4);
    let records = cluster.records(COMMANDS);
    let fingerprint = |index: usize| records[index].value.as_ref().unwrap()[2..10].to_vec();
    assert!(fingerprint(0) != fingerprint(1) && fingerprint(1) == fingerprint(2) && fingerprint(2) == fingerprint(3));
}
