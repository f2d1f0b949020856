//! `recheck`, on files.

use precedent::authority::Rules;
use serde_json::{Value, json};

use crate::library::verdict;
use crate::support::precedent;
use crate::support::records::{ask, hours_ago, with};
use crate::support::signing::Files;

/// The reasons against the one grant in `input`, joined.
fn against(input: &[Value], answers: &[Value], args: &[&str]) -> String {
    let files = Files::new();
    let (input, answers) = (files.lines("grants.jsonl", input), files.lines("answers.jsonl", answers));
    let ran = precedent(&[&["recheck", &input, "--resolved", &answers, "--json"], args].concat());
    let [result] = &ran.json()[..] else { panic!("{ran:#?}") };
    let reasons: Vec<_> = result["reasons"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    assert_eq!((ran.status == 0, result["ok"] == true), (reasons.is_empty(), reasons.is_empty()));
    reasons.join(" ")
}

fn granted(proposal: Value, answers: &[Value]) -> Value {
    verdict(&proposal, answers, &Rules::default())["grant"].take()
}

fn bare(grant: &Value) -> Value {
    with(grant.clone(), "/metadata", json!({"autoDecided": grant["metadata"]["autoDecided"]}))
}

#[test]
fn it_says_what_changed_with_or_without_a_basis() {
    let docs = ask("docs");
    let approval = with(docs.approved(), "/constraints", json!({"expiresAt": hours_ago(-2)}));
    let answers = [approval.clone()];
    let grant = granted(docs.again(), &answers);
    let files = Files::new();
    let policy = files.text("policy.toml", "[adapters]\nfiles = [\"read\"]");
    let keys = files.keys(&[]);
    for grant in [[bare(&grant)], [grant.clone()]] {
        let after = |later: Value| against(&grant, &[approval.clone(), later], &[]);
        assert_eq!(against(&grant, &answers, &[]), "");
        assert_eq!(after(docs.approved_for(&["*"])), "");
        for (reasons, expected) in [
            (after(docs.withdrawn()), "A cited answer was withdrawn"),
            (after(docs.approved_for(&["read"])), "no longer contains the grant"),
            (after(with(docs.approved_for(&["read"]), "/requestId", "again")), "latest answer to this very question"),
            (after(ask("docs/plan").refused()), "has left out part of"),
            (after(with(docs.refused(), "/decidedAt", approval["decidedAt"].clone())), "is in doubt"),
            (against(&grant, &[], &[]), "was deleted"),
            (against(&grant, &answers, &["--now", &hours_ago(-3)]), "expired at"),
            (against(&grant, &answers, &["--policy", &policy]), "No adapter can write files:/docs/**."),
            (against(&grant, &answers, &["--trust", "signatures", "--keys", &keys]), "is not signed"),
        ] {
            assert!(reasons.contains(expected), "{expected}: {reasons}");
        }
    }
    assert!(against(&[grant], &[docs.refused()], &[]).contains("It changed from version "));
}

#[test]
fn it_fails_closed_on_what_it_cannot_judge() {
    let answers = [ask("docs").approved()];
    let grant = granted(ask("docs/plan").allow(&ask("docs")), &answers);
    assert_eq!(against(std::slice::from_ref(&grant), &answers, &[]), "");
    for (grant, expected) in [
        (bare(&grant), "has no metadata.basis"),
        (with(grant.clone(), "/metadata", Value::Null), "cites no answer"),
        (with(grant.clone(), "/metadata/autoDecided/citedRequestIds", json!([])), "cites no answer"),
        (with(grant.clone(), "/subject/agentId", "another"), "no longer contains"),
        (with(grant.clone(), "/revokedAt", hours_ago(0)), "was revoked"),
    ] {
        assert!(against(&[grant], &answers, &[]).contains(expected), "{expected}");
    }
}

#[test]
fn it_reads_commands_and_heeds_a_revocation_among_them() {
    let answers = [ask("docs").approved()];
    let grant = granted(ask("docs").again(), &answers);
    let issue = json!({"version": "1", "id": "issue-1", "type": "grant.issue", "grant": grant});
    let revoke = json!({
        "version": "1", "id": "revoke-1", "type": "grant.revoke", "grantId": grant["id"], "namespaceId": "shop",
        "by": grant["issuer"], "cause": "matcher_revoked", "reason": "Too eager.", "at": hours_ago(0), "auditEventId": "audit-1",
    });
    assert_eq!(against(std::slice::from_ref(&issue), &answers, &[]), "");
    assert!(against(&[issue, revoke], &answers, &[]).ends_with("Too eager."));
}
