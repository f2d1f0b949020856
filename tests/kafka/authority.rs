//! The human's loop, signatures and policy, in the running service.

use std::slice::from_ref;

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, Cluster, RESOLVED};
use crate::support::records::{ask, by, with};
use crate::support::signing::{Files, given_by, jwk, signed};
use crate::support::{gist, wait_until};

#[test]
fn held_then_explained_then_answered_with_a_signature_then_decided() {
    let (cluster, files, docs) = (Cluster::new(), Files::new(), ask("docs"));
    let trust = ["--trust", "signatures", "--keys", &files.keys(&[jwk("ann", "ann"), jwk("bo", "bo")])];
    let _instance = cluster.start(&trust);
    let cli = |args: &[&str]| cluster.cli(&[args, &trust].concat());

    let altered = with(signed("ann", "ann", docs.approved_for(&["read"])), "/capabilities", docs.asked());
    for answer in [given_by("ann", docs.approved()), altered, signed("bo", "ann", docs.approved())] {
        cluster.answer(&answer);
        assert_eq!(cluster.judge(&docs.again()), "held approval_unsigned");
    }
    let held = docs.again();
    assert_eq!(cluster.judge(&held), "held approval_unsigned");
    assert!(cluster.commands("grant.issue").is_empty() && cluster.read(AUDIT).is_empty());

    let (proposal, pem) = (files.lines("proposal.json", from_ref(&held)), files.pem("ann"));
    let explain = || cli(&["explain", &proposal, "--json"]).ok().json().remove(0)["review"].take();
    let answer = |choice, review: &Value| {
        cli(&[
            "answer",
            choice,
            &proposal,
            "--reviewer",
            "human:ann",
            "--key",
            &pem,
            "--seen",
            review["version"].as_str().unwrap(),
        ])
    };
    let review = explain();
    assert_eq!(review["judgmentPoints"], json!(["evidence_conflict"]));
    assert_eq!(cluster.verdict(&held)["review"], review);
    answer("approve", &review).ok();
    assert_eq!(cluster.judge(&held), "held already_answered");

    let verdict = cluster.verdict(&docs.again());
    assert_eq!(gist(&verdict), "allowed");
    let command = files.lines("command.json", &cluster.wait_commands("grant.issue", 1));
    assert_eq!(
        cli(&["recheck", &command, "--json"]).ok().json(),
        [json!({"grantId": verdict["grant"]["id"], "ok": true, "reasons": []})]
    );

    let written = cluster.ends(RESOLVED);
    let stale = answer("withdraw", &review);
    assert!(stale.status == 1 && stale.stderr.contains("The answers have changed"), "{stale:#?}");
    assert_eq!(cluster.ends(RESOLVED), written);

    answer("withdraw", &explain()).ok();
    assert_eq!(cluster.wait_commands("grant.revoke", 1)[0]["cause"], "answer_withdrawn");
    let check = cli(&["recheck", &command]);
    assert!(check.status == 1 && check.stdout.contains("The grant was revoked at"), "{check:#?}");
}

#[test]
fn a_shadow_blocks_nobody_and_a_changed_policy_is_taken_up_unless_it_is_bad() {
    let (cluster, files, docs) = (Cluster::new(), Files::new(), ask("docs"));
    let write = |mode: &str| {
        let matcher =
            |name, mode| format!("[matchers.{name}]\nmode = \"{mode}\"\nmay_allow = [{{ namespace = \"files\" }}]\n");
        files.replace("policy.toml", matcher("exact-v1", "enforce") + &matcher("next", mode));
    };
    let policy = files.text("policy.toml", "");
    write("shadow");
    let instance = cluster.start(&["--policy", &policy]);
    cluster.answer(&docs.approved());
    let proposal = docs.again();
    let shadow = by("next", proposal.clone());
    assert_eq!([&shadow, &proposal, &shadow].map(|it| cluster.judge(it)), ["shadowed", "allowed", "shadowed"]);
    assert_eq!((cluster.commands("grant.issue").len(), cluster.read(AUDIT).len()), (1, 1));

    write("enforced");
    instance.wait_for_log("policy.toml:5: unknown variant `enforced`");
    instance.wait_metric("rules_outdated", 1);
    assert_eq!(cluster.judge(&by("next", docs.again())), "shadowed");
    write("enforce");
    instance.wait_metric("rules_outdated", 0);
    let verdict = cluster.verdict(&by("next", docs.again()));
    assert_eq!(gist(&verdict), "allowed");

    // A rollback shows in `recheck` before any instance has carried it out.
    drop(instance);
    let grant = files.lines("grant.json", from_ref(&verdict["grant"]));
    cluster.cli(&["recheck", &grant]).ok();
    cluster.cli(&["matchers", "revoke", "next", "--reason", "too eager", "--yes", "--timeout", "1s"]);
    wait_until("the rollback to show", || cluster.cli(&["recheck", &grant]).stdout.contains("next was rolled back"));
}
