//! Topics that the release with ledger format 1 wrote are taken over with no manual step.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, CONTROL, Cluster, LEDGER, PROPOSALS};
use crate::support::instance::Instance;
use crate::support::records::{ask, by, with};
use crate::support::signing::Files;
use crate::support::{Ran, broker, data, wait_for, wait_until};

const ISSUE: &str = "grant.issue";
const REVOKE: &str = "grant.revoke";

/// Puts the stored sample on these topics, up to the rollback of the matcher `v1`, which is ordered and not yet done.
fn restore_format_1(cluster: &Cluster) {
    // The sample names the ids of its own topics. A first start tells us ours, and its records are then replaced.
    let mut instance = cluster.start(&[]);
    let resolved_id = wait_for("the progress", || cluster.read(LEDGER).pop()?["answersSeen"].get("topicId").cloned());
    instance.stop();
    let ledger_id = cluster.read(CONTROL).last().unwrap()["ledgerTopicId"].clone();
    for (topic, file, count) in [(CONTROL, "control", 2), (LEDGER, "ledger", 4)] {
        for mut record in data(&format!("formats/1/topics/{file}.jsonl")).into_iter().take(count) {
            let ours =
                [("ledgerTopicId", &ledger_id), ("resolvedTopicId", &resolved_id), ("group", &json!(cluster.group()))];
            for (field, value) in ours {
                record["value"].get_mut(field).into_iter().for_each(|stored| *stored = value.clone());
            }
            cluster.put(topic, Some(0), record["key"].as_str(), Some(record["value"].to_string().as_bytes()));
        }
    }
}

#[test]
fn stored_decisions_stay_decided_counted_and_revocable() {
    let (cluster, files) = (Cluster::bare(&broker::shared()), Files::new());
    assert!(cluster.cli(&["topics", "create", "--partitions", "1"]).status < 2);
    ["docs", "mail", "new"].iter().for_each(|name| cluster.answer(&ask(name).approved()));
    restore_format_1(&cluster);
    let policy = files.text("policy.toml", "[reuse]\ncounted = [{ namespace = \"files\" }]\n");
    let _instance = cluster.start(&["--max-live-grants", "1", "--max-request-age", "100y", "--policy", &policy]);

    assert_eq!(cluster.wait_commands(REVOKE, 1)[0]["grantId"], "grant-b5eead92031011559bf5f89372780a7b");
    assert_eq!(cluster.judge(&by("v1", ask("new").again())), "held matcher_revoked too_many_grants");
    let stored = with(ask("mail").again(), "/request/requestedAt", "2026-12-31T07:05:06.491Z");
    assert_eq!(cluster.judge(&stored), "duplicate");
    assert_eq!(cluster.judge(&ask("new").again()), "held too_many_grants");

    cluster.answer(&ask("mail").withdrawn());
    assert_eq!(cluster.wait_commands(REVOKE, 2)[1]["grantId"], "grant-766e816e379fdaa57c52d8e4ecb5dbad");
    assert_eq!(cluster.judge(&ask("new").again()), "allowed");
}

fn previous_release(cluster: &Cluster, args: &[&str]) -> Command {
    let ours = cluster.command(args);
    let mut command = Command::new(std::env::var("PREVIOUS_BINARY").expect("scripts/test-upgrade sets this"));
    command.args(args).envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
#[ignore = "needs the previous release's binary: scripts/test-upgrade"]
fn a_rolling_upgrade_decides_nothing_twice() {
    const ESCALATIONS: usize = 600;
    let cluster = Cluster::new();
    let approval = |n: usize| ask(&format!("docs-{}", n % 5)).of(&format!("owner-{}", n % 5));
    (0..5).for_each(|n| cluster.answer(&approval(n).approved()));
    let propose = |n: usize| ask(&format!("{}/{n}", approval(n).id)).of(&approval(n).owner).allow(&approval(n));
    let proposals: Vec<_> = (0..ESCALATIONS + 2).map(propose).collect();
    let proposal = |n: usize| proposals[n].clone();
    let mut old = Instance::spawn(previous_release(&cluster, &["run"]));
    old.wait_ready();
    cluster.propose_all((0..100).map(proposal).chain([by("bad", proposal(ESCALATIONS))]));
    cluster.wait_commands(ISSUE, 101);
    Ran::of(&mut previous_release(&cluster, &["matchers", "revoke", "bad", "--yes"]), b"").ok();

    // Proposals come again and again, under any key, from before the new instance starts until the old one has stalled.
    let mut sent = 100;
    let mut send_more = || {
        sent = ESCALATIONS.min(sent + 10);
        let under_any_key = |n| (fastrand::u32(..).to_string(), proposal(n));
        cluster.put_all(PROPOSALS, (sent - 30..sent).map(under_any_key));
    };
    let new = cluster.spawn(&[]);
    wait_until("the old instance to stall beside the new one", || {
        send_more();
        old.get("/readyz").1.contains("(control)") && new.metric("assigned_partitions") > 0.0
    });
    old.stop();
    cluster.propose_all((0..ESCALATIONS).map(proposal).chain([by("bad", proposal(ESCALATIONS + 1))]));
    cluster.wait_commands(ISSUE, ESCALATIONS + 1);
    new.wait_metric("verdict_reasons_total{matcher=\"bad\"", 1);

    let distinct = |records: Vec<Value>, pointer| {
        let ids: BTreeSet<_> = records.iter().map(|it| it.pointer(pointer).unwrap().to_string()).collect();
        assert_eq!(ids.len(), records.len(), "something was done twice");
        ids
    };
    let issued = distinct(cluster.commands(ISSUE), "/grant/id");
    assert_eq!([issued.len(), distinct(cluster.read(AUDIT), "/id").len()], [ESCALATIONS + 1; 2]);
    (0..5).for_each(|n| cluster.answer(&approval(n).withdrawn()));
    assert_eq!(distinct(cluster.wait_commands(REVOKE, ESCALATIONS + 1), "/grantId"), issued);
}
