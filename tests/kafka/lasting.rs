//! A grant lasts only while it would still be allowed, and nothing that holds proposals up delays its end.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::slice::from_ref;

use serde_json::{Value, json};

use crate::support::cluster::{CONTROL, Cluster, PROPOSALS, RESOLVED, send};
use crate::support::records::{Ask, ask, by, with};
use crate::support::signing::{Files, given_by, jwk, signed};
use crate::support::wire::Registry;
use crate::support::{PATIENCE, Ran};

const REVOKE: &str = "grant.revoke";
const REOPEN: &str = "escalation.reopen";

/// Each revocation's cause and reason, by the request that its grant was for, once `count` have come and the
/// service has had time for more.
fn revoked(cluster: &Cluster, count: usize) -> BTreeMap<String, (String, String)> {
    cluster.wait_commands(REVOKE, count);
    cluster.turn();
    cluster.turn();
    let (issued, text) = (cluster.commands("grant.issue"), |it: &Value| it.as_str().unwrap().to_owned());
    let describe = |revocation: Value| {
        let grant = &issued.iter().find(|it| it["grant"]["id"] == revocation["grantId"]).unwrap()["grant"];
        (text(&grant["metadata"]["basis"]["requestId"]), (text(&revocation["cause"]), text(&revocation["reason"])))
    };
    cluster.commands(REVOKE).into_iter().map(describe).collect()
}

fn policy(approvers: &[&str], more: &str) -> String {
    let members: Vec<_> = approvers.iter().map(|name| format!("{{ kind = \"human\", userId = \"{name}\" }}")).collect();
    format!(
        "[roles.agents]\nmembers = [{{ kind = \"agent\", agentId = \"ops-agent\" }}]\nmay = [{{ namespace = \"files\" }}]\n\
         [roles.leads]\nmembers = [{}]\nmay_approve = [{{ namespace = \"files\" }}]\n{more}",
        members.join(", ")
    )
}

fn prohibition(folder: &str) -> String {
    format!("[[prohibitions]]\nname = \"no {folder}\"\non = {{ namespace = \"files\", path = [\"{folder}\"] }}\n")
}

fn each_change_revokes_just_the_grants_that_it_bears_on(while_down: bool) {
    let (cluster, files) = (Cluster::new(), Files::new());
    let keys = files.keys(&[jwk("ann", "ann"), jwk("bo", "bo"), jwk("p256-ann", "ann")]);
    let policy_file = files.text("policy.toml", policy(&["ann", "bo"], &prohibition("old")));
    let mut instance = cluster.start(&["--trust", "signatures", "--keys", &keys, "--policy", &policy_file]);
    let names =
        ["sub", "parent/child", "secret", "role", "leaked", "unsigned", "tied", "split", "sibling/a", "widened"];
    let sign = |ask: &Ask| match &*ask.id {
        "role" => signed("bo", "bo", ask.approved()),
        "leaked" => signed("p256-ann", "ann", ask.approved()),
        _ => signed("ann", "ann", ask.approved()),
    };
    let approvals = names.map(|name| sign(&ask(name)));
    for (name, approval) in names.iter().zip(&approvals) {
        cluster.put(RESOLVED, Some(0), Some(name), Some(approval.to_string().as_bytes()));
        assert_eq!(cluster.judge(&ask(name).again()), "allowed");
    }
    if while_down {
        instance.stop();
    }

    let service = json!({"kind": "service", "serviceId": "offboarding"});
    for answer in ["sub/folder", "parent", "sibling/b"].map(|name| ask(name).refused()) {
        cluster.answer(&answer);
    }
    cluster.answer_as("later", &with(ask("unsigned").withdrawn(), "/decidedBy", service));
    cluster.answer_as("tie", &with(ask("tied").withdrawn(), "/decidedAt", approvals[6]["decidedAt"].clone()));
    cluster.put(RESOLVED, Some(1), Some("split"), Some(ask("split").withdrawn().to_string().as_bytes()));
    cluster.answer_as("wider", &signed("ann", "ann", ask("widened").approved_for(&["*"])));
    files.replace("policy.toml", policy(&["ann"], &prohibition("secret")));
    files.replace("keys.json", json!({"keys": [jwk("ann", "ann"), jwk("bo", "bo")]}).to_string());
    if while_down {
        instance.restart();
    }

    let expected = [
        ("leaked", "answer_untrusted", "not signed by a listed key of human:ann"),
        ("parent/child", "overruled", "parent was refused"),
        ("role", "policy_changed", "No role of human:bo may approve"),
        ("secret", "policy_changed", "the prohibition \"no secret\""),
        ("split", "answer_in_doubt", "split is in doubt"),
        ("sub", "overruled", "sub/folder was refused"),
        ("tied", "answer_in_doubt", "tied is in doubt"),
        ("unsigned", "answer_withdrawn", "unsigned was withdrawn"),
    ];
    let found = revoked(&cluster, expected.len());
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (name, cause, reason) in expected {
        assert!(found[name].0 == cause && found[name].1.contains(reason), "{name}: {:?}", found[name]);
    }
    let live = cluster.cli(&["grants", "--state", "live", "--json"]).ok().stdout;
    let recheck = ["recheck", "-", "--trust", "signatures", "--keys", &keys, "--policy", &policy_file];
    assert_eq!(Ran::of(&mut cluster.command(&recheck), live.as_bytes()).ok().stdout.matches(": ok").count(), 2);
}

#[test]
fn each_change_revokes_just_its_grants_at_once() {
    each_change_revokes_just_the_grants_that_it_bears_on(false);
}

#[test]
fn each_change_revokes_just_its_grants_after_an_outage() {
    each_change_revokes_just_the_grants_that_it_bears_on(true);
}

#[test]
fn a_policy_changed_in_place_holds_at_once_and_revokes_at_sighup() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let instance = cluster.start(&["--policy", &files.text("policy.toml", prohibition("old"))]);
    ["docs", "old"].iter().for_each(|name| cluster.answer(&ask(name).approved()));
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");

    files.text("policy.toml", prohibition("docs"));
    instance.wait_for_log("was changed in place");
    assert_eq!(["docs", "old"].map(|name| cluster.judge(&ask(name).again())), ["held prohibited"; 2]);
    assert!(revoked(&cluster, 0).is_empty());
    instance.signal("HUP");
    assert_eq!(revoked(&cluster, 1)["docs"].0, "policy_changed");
    assert_eq!(cluster.judge(&ask("old").again()), "allowed");
}

#[test]
fn a_denial_is_reopened_when_its_refusal_is_taken_back() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let asks = ["withdrawn", "approved", "deleted", "repeated"].map(ask);
    for ask in &asks {
        cluster.answer(&ask.refused());
        assert_eq!(cluster.judge(&ask.deny(ask)), "denied");
    }
    [asks[0].withdrawn(), asks[1].approved(), asks[3].refused()].iter().for_each(|answer| cluster.answer(answer));
    cluster.delete_answer("deleted");
    cluster.wait_commands(REOPEN, 3);
    cluster.turn();
    let cause = |it: Value| (it["escalation"]["requestId"].as_str().unwrap().to_owned(), it["cause"].clone());
    assert_eq!(
        Value::Object(cluster.commands(REOPEN).into_iter().map(cause).collect()),
        json!({"withdrawn": "answer_withdrawn", "approved": "answer_approved", "deleted": "answer_deleted"})
    );
}

/// A grant on `docs`, and one on `mail` by the matcher `bad`.
fn two_grants(cluster: &Cluster) {
    for (name, matcher) in [("docs", "exact-v1"), ("mail", "bad")] {
        cluster.put(RESOLVED, Some(0), Some(name), Some(ask(name).approved().to_string().as_bytes()));
        assert_eq!(cluster.judge(&by(matcher, ask(name).again())), "allowed");
    }
}

fn withdraw_and_roll_back(cluster: &Cluster) {
    cluster.put(RESOLVED, Some(0), Some("docs"), Some(ask("docs").withdrawn().to_string().as_bytes()));
    assert_eq!(cluster.wait_commands(REVOKE, 1)[0]["cause"], "answer_withdrawn");
    cluster.cli(&["matchers", "revoke", "bad", "--yes"]).ok();
    assert_eq!(cluster.commands(REVOKE).len(), 2);
}

#[test]
fn undoing_goes_on_while_a_proposal_waits_for_the_registry() {
    let (cluster, registry) = (Cluster::new(), Registry::stub(json!({})));
    let instance = cluster.start(&["--registry-url", &registry.url]);
    two_grants(&cluster);
    registry.set_down(true);
    cluster.put(PROPOSALS, Some(0), None, Some(b"\0\0\0\0\x07{}"));
    instance.wait_stalled("registry");
    withdraw_and_roll_back(&cluster);
    instance.wait_stalled("registry");
}

#[test]
fn undoing_goes_on_while_decisions_wait_for_an_open_transaction_or_an_unreadable_order() {
    let cluster = Cluster::new();
    let instance = cluster.start(&[]);
    two_grants(&cluster);
    let writer = cluster.begin_transaction();
    send(&writer, &cluster.name(RESOLVED), Some(1), Some("pending"), None);
    cluster.put(CONTROL, None, Some("junk"), Some(b"{"));
    instance.wait_stalled("replica");
    withdraw_and_roll_back(&cluster);
    rdkafka::producer::Producer::abort_transaction(&writer, PATIENCE).unwrap();
}

#[test]
fn a_rollback_goes_on_while_the_resolved_topic_is_gone() {
    let mut cluster = Cluster::new();
    let instance = cluster.start(&[]);
    two_grants(&cluster);
    cluster.delete_topic(RESOLVED);
    instance.wait_stalled("topic");
    cluster.cli(&["matchers", "revoke", "bad", "--yes"]).ok();
    assert_eq!(cluster.commands(REVOKE).len(), 1);
}

#[test]
fn one_grant_is_revoked_and_one_answer_withdrawn_by_their_ids_alone() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    two_grants(&cluster);
    let group = json!({"kind": "group", "conversationId": "hr"});
    let again = || with(ask("hr/pay").again(), "/request/owner", group.clone());
    cluster.answer(&given_by("bo", with(ask("hr/pay").approved(), "/key/owner", group.clone())));
    let grant = cluster.verdict(&again())["grant"]["id"].as_str().unwrap().to_owned();
    let listed = |filter: &[&str]| {
        let rows = cluster.cli(&[&["grants", "--json"], filter].concat()).ok().json();
        rows.iter().map(|row| row["escalation"]["requestId"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    for filter in [["--resource", "files:/HR"], ["--resource", "files:/hr/pay/2026"], ["--decided-by", "human:bo"]] {
        assert_eq!(listed(&filter), "hr/pay");
    }
    assert_eq!(listed(&["--decided-by", "human:ann", "--since", "1d"]), "docs mail");
    assert_eq!([listed(&["--since", "2999-12-01"]), listed(&["--until", "1h"])], ["", ""]);

    cluster.cli(&["grants", "revoke", &grant, "--yes", "--reason", "A mistake."]).ok();
    assert!(cluster.cli(&["grants", "revoke", &grant, "--yes"]).ok().stdout.contains("revoked already"));
    assert_eq!(cluster.cli(&["grants", "revoke", &format!("grant-{:032}", 0), "--yes"]).status, 2);
    assert_eq!(cluster.cli(&["withdraw", "dcos"]).status, 2);
    cluster.cli(&["withdraw", "docs", "--by", "human:ann"]).ok();
    let found = revoked(&cluster, 2);
    assert_eq!((found.len(), &*found["docs"].0), (2, "answer_withdrawn"));
    assert_eq!(found["hr/pay"], ("operator_revoked".into(), "A mistake.".into()));
}

#[test]
fn a_rollback_never_reports_a_success_that_it_has_not_had() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    cluster.answer(&ask("docs").approved());
    assert_eq!(cluster.judge(&by("bad-v2", ask("docs").again())), "allowed");
    for verb in [&["revoke", "bad_v2", "--yes"][..], &["enable", "bad_v2"]] {
        let mistyped = cluster.cli(&[&["matchers"], verb].concat());
        assert!(mistyped.status == 2 && mistyped.stderr.contains("Did you mean \"bad-v2\"?"), "{mistyped:#?}");
    }
    cluster.cli(&["matchers", "revoke", "next", "--yes", "--in-advance"]).ok();
    let builtin = cluster.cli(&["matchers", "revoke", "builtin-within-v1", "--yes"]).ok();
    assert!(builtin.stdout.contains("If you also run builtin-exact-v1"), "{builtin:#?}");
    assert_eq!(cluster.judge(&by("next", ask("docs").again())), "held matcher_revoked");

    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let mut order = cluster.command(&["matchers", "revoke", "bad-v2", "--yes"]);
    assert!(order.stdin(Stdio::null()).stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap().success());
    assert_eq!(cluster.commands(REVOKE).len(), 1);
}

#[test]
fn recheck_fails_while_an_order_is_unreadable_and_doctor_says_how_to_delete_an_unreadable_answer() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let _instance = cluster.start(&[]);
    cluster.answer(&ask("docs").approved());
    let grant = files.lines("grant.json", from_ref(&cluster.verdict(&ask("docs").again())["grant"]));
    cluster.put(CONTROL, None, Some("revoke/v9"), Some(b"{"));
    let ran = cluster.cli(&["recheck", &grant]);
    assert!(ran.status == 1 && ran.stdout.contains("revoke/v9"), "{ran:#?}");
    cluster.put(CONTROL, None, Some("revoke/v9"), None);
    cluster.cli(&["recheck", &grant]).ok();

    cluster.put(RESOLVED, Some(2), Some("the junk"), Some(b"{"));
    assert_eq!(cluster.judge(&ask("docs").again()), "held evidence_unreadable");
    let report = cluster.cli(&["doctor"]).stdout;
    assert!(report.contains("the record with key \"the junk\" is unreadable"), "{report}");
    let command = report.lines().find_map(|line| line.split_once("is deleted: precedent ")).unwrap().1;
    cluster.cli(&command.split(' ').collect::<Vec<_>>()).ok();
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    assert_eq!(cluster.cli(&command.split(' ').collect::<Vec<_>>()).status, 2);
}

#[test]
fn a_withdrawal_passes_an_answer_on_another_partition_that_waits_for_the_registry() {
    let (cluster, registry) = (Cluster::new(), Registry::stub(json!({})));
    let instance = cluster.start(&["--registry-url", &registry.url]);
    two_grants(&cluster);
    let prefix = registry.register("answers-value", &json!({"schemaType": "JSON", "schema": "{}"}));
    registry.set_down(true);
    let framed = [prefix, ask("logs").approved().to_string().into_bytes()].concat();
    cluster.put(RESOLVED, Some(1), Some("logs"), Some(&framed));
    cluster.put(RESOLVED, Some(1), Some("behind"), Some(ask("logs/secret").refused().to_string().as_bytes()));
    instance.wait_stalled("registry");
    withdraw_and_roll_back(&cluster);

    registry.set_down(false);
    assert_eq!(cluster.judge(&ask("logs/open").allow(&ask("logs"))), "allowed");
    assert_eq!(cluster.judge(&ask("logs").again()), "held evidence_conflict", "the record behind it was read too");
}

#[test]
fn echoes_do_not_hide_a_mass_deletion_and_other_answers_do_not_delay_its_confirmation() {
    let cluster = Cluster::new();
    let instance = cluster.start(&[]);
    let put = |key: &str, answer: Option<Value>| {
        cluster.put(RESOLVED, Some(0), Some(key), answer.map(|it| it.to_string()).as_ref().map(String::as_bytes));
    };
    let marker = json!({"autoDecided": {"matcher": "m", "citedRequestIds": ["x"], "match": "exact"}});
    let asks: Vec<_> = (0..13).map(|n| ask(&format!("docs/{n}"))).collect();
    for ask in &asks {
        put(&ask.id, Some(ask.approved()));
        assert_eq!(cluster.judge(&ask.again()), "allowed");
        put(&format!("echo-{}", ask.id), Some(with(ask.approved(), "/metadata", marker.clone())));
    }
    asks[1..].iter().for_each(|ask| put(&ask.id, None));
    instance.wait_metric("grants_awaiting_confirmation", 12);
    assert!(cluster.commands(REVOKE).is_empty());

    let mut confirm = cluster.command(&["deletions", "confirm", "--yes"]);
    std::thread::scope(|scope| {
        let confirming = scope.spawn(|| Ran::of(&mut confirm, b"").ok());
        while !confirming.is_finished() {
            put("unrelated", Some(ask("mail").refused()));
        }
        assert!(confirming.join().unwrap().stdout.contains("back since: 12"));
    });
    assert_eq!(cluster.commands(REVOKE).len(), 12);
}

#[test]
fn settings_that_cannot_read_the_answers_neither_revoke_their_grants_nor_delete_them() {
    let (cluster, registry) = (Cluster::new(), Registry::stub(json!({})));
    let prefix = registry.register("answers-value", &json!({"schemaType": "JSON", "schema": "{}"}));
    let mut instance = cluster.start(&["--registry-url", &registry.url]);
    for ask in (0..14).map(|n| ask(&format!("docs/{n}")).of(&format!("owner-{n}"))) {
        let framed = [&prefix, ask.approved().to_string().as_bytes()].concat();
        cluster.put(RESOLVED, Some(0), Some(&ask.id), Some(&framed));
        assert_eq!(cluster.judge(&ask.again()), "allowed");
    }
    instance.stop();
    cluster.start(&[]).wait_metric("grants_awaiting_confirmation", 14);
    assert!(cluster.commands(REVOKE).is_empty());
    let refused = cluster.cli(&["delete-unreadable", "--partition", "0", "--offset", "0"]);
    assert!(refused.status == 2 && refused.stderr.contains("may be a good answer"), "{refused:#?}");
}

#[test]
fn the_command_that_doctor_prints_deletes_an_unreadable_answer() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    cluster.answer(&ask("docs").approved());
    cluster.put(RESOLVED, Some(1), Some("junk"), Some(b"{"));
    assert_eq!(cluster.judge(&ask("docs").again()), "held evidence_unreadable");
    let found = cluster.cli(&["doctor"]).stdout;
    let printed = found.lines().find_map(|line| line.split_once("deleted: precedent ")).unwrap().1;
    assert!(found.contains("junk"), "{found}");
    crate::support::precedent(&Vec::from_iter(printed.split(' ').map(|word| word.trim_matches('\'')))).ok();
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
}

#[test]
fn recheck_fails_a_grant_whose_id_the_ledger_does_not_know() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let _instance = cluster.start(&[]);
    two_grants(&cluster);
    let grant = cluster.commands("grant.issue")[0]["grant"].clone();
    let recheck = |grant: &Value| cluster.cli(&["recheck", &files.text("grant.json", grant.to_string())]).status;
    assert_eq!([recheck(&grant), recheck(&with(grant.clone(), "/id", "the-hosts-own"))], [0, 1]);
}
