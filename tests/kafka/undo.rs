//! Reversible: rollbacks, the cascade from a changed answer, and the guards on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, CONTROL, Cluster, RESOLVED, VERDICTS};
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::records::{Ask, ask, by, hours_ago, with};
use crate::support::{Ran, gist, wait_until};

const REVOKE: &str = "grant.revoke";
const REOPEN: &str = "escalation.reopen";

/// Approves each question and has it granted again. Returns the grants' ids.
fn granted(cluster: &Cluster, asks: &[Ask]) -> Vec<Value> {
    cluster.put_all(RESOLVED, asks.iter().map(|ask| (ask.id.clone(), ask.approved())));
    let before = cluster.read(VERDICTS).len();
    cluster.propose_all(asks.iter().map(Ask::again));
    let verdicts = cluster.wait_for(VERDICTS, before + asks.len()).split_off(before);
    let grant_of = |ask: &Ask| verdicts.iter().find(|it| it["requestId"] == ask.id).unwrap()["grant"]["id"].clone();
    asks.iter().map(grant_of).inspect(|id| assert!(id.is_string())).collect()
}

fn folders(count: usize) -> Vec<Ask> {
    (0..count).map(|n| ask(&format!("docs/{n}"))).collect()
}

/// The cause of each revocation, by the answer that it names, once the service has caught up.
fn revocations(cluster: &Cluster) -> Value {
    cluster.turn();
    cluster.turn();
    let named = |it: Value| (it["answerRequestId"].as_str().unwrap_or("").to_owned(), it["cause"].clone());
    cluster.commands(REVOKE).into_iter().map(named).collect::<serde_json::Map<_, _>>().into()
}

#[test]
fn a_grant_goes_when_the_owners_latest_answer_no_longer_supports_it_and_only_then() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let asks = ["withdrawn", "refused", "narrowed", "shortened", "deleted", "widened", "relabelled", "echoed"].map(ask);
    let grants = granted(&cluster, &asks);
    cluster.answer(&ask("docs").approved());
    assert_eq!(cluster.judge(&ask("docs/plan").allow(&ask("docs"))), "allowed");

    let lead = json!({"kind": "human", "userId": "ops-lead"});
    cluster.answer(&with(asks[0].withdrawn(), "/decidedBy", lead.clone()));
    cluster.answer_as("a new key", &asks[1].refused());
    cluster.answer(&asks[2].approved_for(&["read"]));
    cluster.answer(&with(asks[3].approved(), "/constraints/maxUses", 1));
    cluster.delete_answer("deleted");
    cluster.answer(&asks[5].approved_for(&["*"]));
    cluster.answer(&with(asks[6].approved_for(&["write", "read"]), "/metadata", json!({"label": "new"})));
    let marker = json!({"matcher": "exact-v1", "citedRequestIds": ["x"], "match": "exact"});
    cluster.answer_as("an echo", &with(asks[7].refused(), "/metadata", json!({"autoDecided": marker})));
    // The owner refuses the very escalation that was just allowed.
    cluster.answer(&ask("docs/plan").refused());

    let revoked = cluster.wait_commands(REVOKE, 6);
    let expected = json!({
        "withdrawn": "answer_withdrawn", "refused": "answer_refused", "narrowed": "answer_narrowed",
        "shortened": "answer_narrowed", "deleted": "answer_deleted", "docs/plan": "overruled",
    });
    assert_eq!(revocations(&cluster), expected);
    let command = revoked.iter().find(|it| it["grantId"] == grants[0]).unwrap();
    let event = cluster.read(AUDIT).into_iter().find(|it| it["grantId"] == grants[0]).unwrap();
    assert_eq!(
        json!([command["by"], command["auditEventId"], command["namespaceId"]]),
        json!([lead, event["id"], "shop"])
    );

    // Revocation is final, and happens once.
    cluster.answer(&asks[0].approved());
    cluster.answer(&asks[1].withdrawn());
    assert_eq!((revocations(&cluster), cluster.read(COMMANDS).len()), (expected, 9 + 6));
}

#[test]
fn a_withdrawal_during_an_outage_is_acted_on_and_a_rebuild_revokes_nothing() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    granted(&cluster, &folders(5));
    instance.stop();
    cluster.answer(&ask("docs/3").withdrawn());

    let _with_no_replica = cluster.start(&[]);
    cluster.wait_commands(REVOKE, 1);
    assert_eq!(revocations(&cluster), json!({"docs/3": "answer_withdrawn"}));
}

#[test]
fn an_unreadable_record_revokes_the_grants_of_the_answer_that_it_names_or_replaces_and_no_others() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    granted(&cluster, &["replaced", "named", "other"].map(ask));
    cluster.put(RESOLVED, None, Some("replaced"), Some(b"{"));
    cluster.answer_as("a new key", &with(ask("named").approved(), "/decidedAt", "0001-01-01T00:00:00Z"));
    cluster.put(RESOLVED, None, Some("junk"), Some(b"{"));
    cluster.wait_commands(REVOKE, 2);
    assert_eq!(revocations(&cluster), json!({"replaced": "answer_unreadable", "named": "answer_unreadable"}));
}

#[test]
fn a_recreated_topic_revokes_nothing_and_holds_every_allow_until_an_operator_confirms() {
    let mut cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    let asks = folders(3);
    let history: Vec<_> = asks.iter().map(Ask::refused).collect();
    granted(&cluster, &asks);
    let approvals = cluster.read(RESOLVED);

    cluster.delete_topic(RESOLVED);
    let cluster = cluster.with_topics();
    instance.wait_metric("grants_awaiting_confirmation", 3);
    history.iter().for_each(|older_refusal| cluster.answer(older_refusal));
    assert_eq!(revocations(&cluster), json!({}));
    approvals.iter().chain([&ask("mail").of("bo").approved()]).for_each(|approval| cluster.answer(approval));
    instance.wait_metric("grants_awaiting_confirmation", 0);
    assert_eq!(revocations(&cluster), json!({}));

    // The approvals are back, but nothing shows that the refusals are.
    instance.restart();
    instance.wait_metric("answers_missing", 1);
    assert_eq!(cluster.judge(&ask("mail").of("bo").again()), "held evidence_missing");
    assert_eq!(cluster.cli(&["doctor"]).status, 1);
    cluster.cli(&["deletions", "confirm", "--yes"]).ok();
    instance.wait_metric("answers_missing", 0);
    assert_eq!((cluster.judge(&asks[1].again()), revocations(&cluster)), ("allowed".into(), json!({})));

    // The guard is down again, so one deletion is the owner's doing.
    cluster.delete_answer("docs/0");
    assert_eq!(cluster.wait_commands(REVOKE, 1).len(), 1);
}

#[test]
fn refusals_deleted_all_at_once_hold_their_owners_allows_though_nothing_cites_them() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    let (docs, mail) = (ask("docs"), ask("mail").of("bo"));
    [&docs, &mail].iter().for_each(|ask| cluster.answer(&ask.approved()));
    cluster.put_all(RESOLVED, folders(20).into_iter().map(|ask| (ask.id.clone(), ask.refused())));
    assert_eq!(cluster.judge(&docs.again()), "held evidence_conflict");
    instance.stop();

    cluster.put_all(RESOLVED, folders(20).into_iter().map(|ask| (ask.id, Value::Null)));
    instance.restart();
    assert_eq!([&docs, &mail].map(|ask| cluster.judge(&ask.again())), ["held evidence_missing", "allowed"]);
    instance.wait_metric("replica_rows", 2);
    cluster.cli(&["deletions", "confirm", "--yes"]).ok();
    instance.stop();
    let _with_no_replica = cluster.start(&[]);
    assert_eq!(cluster.judge(&docs.again()), "allowed");
}

#[test]
fn a_mass_deletion_waits_for_an_operator_across_a_restart_and_each_needs_its_own_confirmation() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    let asks = folders(61);
    granted(&cluster, &asks);
    let delete = |asks: &[Ask]| cluster.put_all(RESOLVED, asks.iter().map(|ask| (ask.id.clone(), Value::Null)));

    delete(&asks[..30]);
    instance.wait_metric("grants_awaiting_confirmation", 30);
    instance.stop();
    instance.restart();
    cluster.answer(&asks[60].withdrawn());
    cluster.wait_commands(REVOKE, 1);
    assert_eq!(revocations(&cluster), json!({"docs/60": "answer_withdrawn"}));

    let confirmed = cluster.cli(&["deletions", "confirm", "--yes"]).ok();
    assert!(confirmed.stdout.contains("will be undone: 30"), "{confirmed:#?}");
    assert_eq!(cluster.commands(REVOKE).len(), 31);
    delete(&asks[30..60]);
    instance.wait_metric("grants_awaiting_confirmation", 30);
    assert_eq!(revocations(&cluster).as_object().unwrap().len(), 31);
}

#[test]
fn a_rollback_undoes_one_matchers_decisions_and_nothing_else() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let (docs, payroll) = (ask("docs"), ask("payroll"));
    [docs.approved(), payroll.refused()].iter().for_each(|answer| cluster.answer(answer));
    let (allow, deny) = (by("bad", docs.again()), by(" bad ", payroll.deny(&payroll)));
    let [bad, ..] = [&allow, &deny, &docs.again()].map(|proposal| cluster.verdict(proposal));

    let dry = cluster.cli(&["matchers", "revoke", "bad", "--dry-run"]).ok();
    assert!(dry.stdout.contains("1 grant to revoke and 2 escalations to reopen"), "{dry:#?}");
    assert_eq!(Ran::of(&mut cluster.command(&["matchers", "revoke", "bad"]), b"n\n").status, 1);
    assert_eq!(cluster.read(CONTROL).iter().filter(|record| !record.is_null()).count(), 1, "only the layout");

    let order = ["matchers", "revoke", "bad", "--by", "human:on-call", "--reason", "too eager"];
    let done = Ran::of(&mut cluster.command(&order), b"y\n").ok();
    assert!(done.stdout.contains("1 grant revoked, 2 escalations reopened"), "{done:#?}");
    cluster.cli(&[&order[..], &["--yes"]].concat()).ok();
    let (revoked, reopened) = (cluster.commands(REVOKE), cluster.commands(REOPEN));
    assert_eq!((revoked.len(), reopened.len()), (1, 2));
    let expected = json!({
        "version": "1", "id": revoked[0]["id"], "type": REVOKE, "grantId": bad["grant"]["id"], "namespaceId": "shop",
        "by": {"kind": "human", "userId": "on-call"}, "cause": "matcher_revoked", "reason": "too eager",
        "at": revoked[0]["at"], "auditEventId": bad["audit"]["id"],
    });
    assert_eq!(revoked[0], expected);
    assert!(reopened.iter().any(|it| it["escalation"] == bad["audit"]["metadata"]["escalation"]));
    assert_eq!(cluster.judge(&by("bad", docs.again())), "held matcher_revoked");

    let listed = cluster.cli(&["matchers", "list", "--json"]).ok().json();
    let counts =
        |it: &Value| json!([it["matcher"], it["state"], it["live"], it["revoked"], it["denied"], it["reopened"]]);
    assert_eq!(
        listed.iter().map(counts).collect::<Value>(),
        json!([["bad", "revoked", 0, 1, 1, 2], ["exact-v1", "enabled", 1, 0, 0, 0]])
    );

    // A reopened escalation belongs to its human; a new one may be decided again.
    cluster.cli(&["matchers", "enable", "bad"]).ok();
    assert_eq!([cluster.judge(&allow), cluster.judge(&by("bad", docs.again()))], ["duplicate", "allowed"]);
    assert_eq!(revocations(&cluster), json!({"": "matcher_revoked"}));
    assert_eq!(cluster.commands(REVOKE).len(), 1);
}

#[test]
fn a_matcher_revoked_and_enabled_during_an_outage_is_still_rolled_back() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    granted(&cluster, &folders(4));
    instance.stop();

    let pending = cluster.cli(&["matchers", "revoke", "exact-v1", "--yes", "--timeout", "1s"]);
    assert!(pending.status == 1 && pending.stdout.contains("Still pending: 4 grants to revoke"), "{pending:#?}");
    cluster.cli(&["matchers", "enable", "exact-v1"]).ok();
    instance.restart();
    assert_eq!((cluster.wait_commands(REVOKE, 4).len(), cluster.wait_commands(REOPEN, 4).len()), (4, 4));
    assert_eq!(cluster.judge(&ask("docs/0").again()), "allowed");
}

#[test]
fn a_rollback_under_load_with_an_instance_killed_in_it_revokes_each_grant_once() {
    let cluster = Cluster::new();
    let proxy = Proxy::to(&cluster.brokers);
    // Uncompressed, so that the proxy can see a revocation go by.
    let mut doomed = cluster.start(&["--brokers", &proxy.address(), "-X", "compression.type=none"]);
    let survivor = cluster.start(&[]);
    wait_until("the partitions to be shared", || {
        [&doomed, &survivor].iter().all(|it| it.metric("assigned_partitions") > 0.0)
    });
    // Many owners, so that both instances hold grants.
    let asks: Vec<_> = folders(30).into_iter().map(|folder| folder.clone().of(&folder.id)).collect();
    cluster.put_all(RESOLVED, asks.iter().map(|ask| (ask.id.clone(), ask.approved())));
    let proposals = || asks.iter().map(|ask| by("bad", ask.again()));
    (0..10).for_each(|_| cluster.propose_all(proposals()));
    cluster.wait_for(VERDICTS, 300);

    let revoking = AtomicBool::new(false);
    proxy.set(move |api, request| {
        let caught =
            revoking.fetch_or(request.windows(REVOKE.len()).any(|it| it == REVOKE.as_bytes()), Ordering::SeqCst);
        if caught && api == END_TXN { Fate::Delay } else { Fate::Pass }
    });
    let mut order = cluster.command(&["matchers", "revoke", "bad", "--yes", "--timeout", "80s"]);
    let mut sent = 300;
    std::thread::scope(|scope| {
        let order = scope.spawn(|| Ran::of(&mut order, b"").ok());
        scope.spawn(|| {
            proxy.wait_hit();
            doomed.kill();
        });
        wait_until("the rollback", || {
            cluster.propose_all(proposals().take(5));
            sent += 5;
            order.is_finished()
        });
    });
    let when_it_returned = cluster.records(COMMANDS);

    cluster.propose_all(proposals());
    let verdicts = cluster.wait_for(VERDICTS, sent + 30);
    assert_eq!(cluster.records(COMMANDS).len(), when_it_returned.len());
    let outcomes: BTreeSet<_> = verdicts.iter().map(gist).collect();
    assert_eq!(outcomes, ["allowed", "held matcher_revoked"].map(String::from).into());
    let mut lives = BTreeMap::<_, Vec<_>>::new();
    when_it_returned
        .iter()
        .for_each(|command| lives.entry(&command.key).or_default().push(command.json()["type"].clone()));
    assert!(lives.len() >= 300 && lives.values().all(|life| *life == ["grant.issue", REVOKE, REOPEN]), "{lives:?}");
}

#[test]
fn an_unreadable_control_record_pauses_decisions_until_it_is_deleted() {
    let cluster = Cluster::new();
    let instance = cluster.start(&[]);
    cluster.put(CONTROL, None, Some("revoke/v9"), Some(br#"{"version": "2"}"#));
    assert!(instance.wait_stalled("control").contains("revoke/v9"));
    cluster.put(CONTROL, None, Some("revoke/v9"), None);
    cluster.turn();
}

#[test]
fn grants_lists_what_was_decided_under_each_filter() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let (docs, mail, payroll) = (ask("docs"), ask("mail").of("bo"), ask("payroll"));
    granted(&cluster, &[docs.clone(), mail.clone()]);
    cluster.answer(&payroll.refused());
    cluster.verdict(&by("other", payroll.deny(&payroll)));
    cluster.answer(&mail.withdrawn());
    cluster.wait_commands(REVOKE, 1);

    let listed = |filter: &[&str]| {
        let rows = cluster.cli(&[&["grants", "--json"], filter].concat()).ok().json();
        let ids: BTreeSet<_> = rows.iter().map(|row| row["escalation"]["requestId"].as_str().unwrap()).collect();
        Vec::from_iter(ids).join(" ")
    };
    assert_eq!(listed(&["--requester", "agent:ops-agent", "--since", &hours_ago(1)]), "docs mail payroll");
    assert_eq!(listed(&["--matcher", "other"]), "payroll");
    assert_eq!(listed(&["--owner", "human:bo", "--state", "revoked"]), "mail");
    assert_eq!(listed(&["--state", "live"]), "docs");
    assert_eq!(listed(&["--cites", "mail"]), "mail");
    assert_eq!([listed(&["--until", &hours_ago(1)]), listed(&["--requester", "agent:nobody"])], ["", ""]);
    let table = cluster.cli(&["grants"]).ok().stdout;
    assert!(table.contains("revoked (answer_withdrawn)") && table.contains("read,write files:/docs/**"), "{table}");
}

#[test]
fn a_lost_control_topic_does_not_switch_a_revoked_matcher_back_on() {
    let mut cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    granted(&cluster, &[ask("docs")]);
    cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
    instance.stop();
    cluster.delete_topic(CONTROL);
    let cluster = cluster.with_topics();

    instance.respawn();
    wait_until("the loss to be named", || {
        instance.wait_stalled("control").contains("lost the rollback of \"exact-v1\"")
    });
    cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
    assert_eq!(cluster.judge(&ask("docs").again()), "held matcher_revoked");
}

#[test]
fn the_guard_stays_up_as_answers_return_and_a_confirmation_covers_only_what_was_shown() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    let asks = folders(60);
    granted(&cluster, &asks);
    let delete = |asks: &[Ask]| cluster.put_all(RESOLVED, asks.iter().map(|ask| (ask.id.clone(), Value::Null)));
    delete(&asks[..20]);
    instance.wait_metric("grants_awaiting_confirmation", 20);
    instance.stop();

    // A new process finds only two missing, which alone would be under the limit.
    asks[2..20].iter().for_each(|ask| cluster.answer(&ask.approved()));
    instance.restart();
    instance.wait_metric("grants_awaiting_confirmation", 2);
    instance.stop();

    assert_eq!(cluster.cli(&["deletions", "confirm", "--yes", "--timeout", "1s"]).status, 1);
    delete(&asks[20..]);
    instance.restart();
    instance.wait_metric("grants_awaiting_confirmation", 42);
    assert_eq!(revocations(&cluster), json!({}));
}
