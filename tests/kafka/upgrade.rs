//! Topics that earlier releases wrote open whole. `tests/data/README.md` says what each sample holds.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, CONTROL, Cluster, LEDGER, RESOLVED};
use crate::support::records::{ask, by, with};
use crate::support::{data, wait_for};

const REVOKE: &str = "grant.revoke";
const OWNERS: usize = 4;
/// The samples must never grow stale.
const FOR_EVER: [&str; 4] = ["--max-request-age", "100y", "--max-grant-lifetime", "100y"];

/// New topics with a sample's records, each on the partition that it was written to.
fn restored(sample: &str) -> Cluster {
    let cluster = Cluster::new();
    // The sample names the ids of its own topics. A first start tells us ours, and its records are then replaced.
    let mut instance = cluster.start(&[]);
    let resolved_id = wait_for("the progress", || cluster.read(LEDGER).pop()?["answersSeen"].get("topicId").cloned());
    instance.stop();
    let ledger_id = cluster.read(CONTROL).last().unwrap()["ledgerTopicId"].clone();
    let ours = [
        ("/ledgerTopicId", ledger_id),
        ("/resolvedTopicId", resolved_id.clone()),
        ("/answersSeen/topicId", resolved_id),
        ("/group", json!(cluster.group())),
    ];
    for topic in [RESOLVED, COMMANDS, AUDIT, LEDGER, CONTROL] {
        for mut record in data(&format!("releases/{sample}/{topic}.jsonl")) {
            let mut value = record["value"].take();
            for (pointer, ours) in &ours {
                value.pointer_mut(pointer).into_iter().for_each(|stored| *stored = ours.clone());
            }
            let (partition, value) =
                (record["partition"].as_i64().unwrap() as i32, (!value.is_null()).then(|| value.to_string()));
            cluster.put(topic, Some(partition), record["key"].as_str(), value.as_deref().map(str::as_bytes));
        }
    }
    cluster
}

fn grant_ids(commands: Vec<Value>, pointer: &str) -> BTreeSet<String> {
    let ids: BTreeSet<_> = commands.iter().map(|it| it.pointer(pointer).unwrap().to_string()).collect();
    assert_eq!(ids.len(), commands.len(), "something was done twice");
    ids
}

/// Its decisions stay decided and counted, its rollback stands, and every live grant can still be revoked.
fn assert_opens_whole(cluster: &Cluster) {
    let (issued, revoked_before) = (cluster.commands("grant.issue"), cluster.commands(REVOKE).len());
    let listed = cluster.cli(&["grants", "--state", "live", "--json"]).ok().json();
    assert_eq!(listed.len(), issued.len() - revoked_before);
    cluster.cli(&["audit", "verify"]).ok();

    let _instance = cluster.start(&[&FOR_EVER[..], &["--max-live-grants", "3"]].concat());
    let folder = |owner: usize| ask(&format!("docs-{owner}")).of(&format!("owner-{owner}"));
    let file = |owner: usize, name: &str| ask(&format!("docs-{owner}/{name}")).of(&format!("owner-{owner}"));
    for grant in
        issued.iter().map(|it| &it["grant"]).filter(|grant| grant["metadata"]["autoDecided"]["matcher"] == "good")
    {
        let basis = &grant["metadata"]["basis"];
        let again = with(folder(1).again(), "/request/id", basis["requestId"].clone());
        assert_eq!(cluster.judge(&with(again, "/request/requestedAt", basis["requestedAt"].clone())), "duplicate");
    }
    assert_eq!(cluster.judge(&file(1, "new").allow(&folder(1))), "held too_many_grants");
    assert_eq!(cluster.judge(&by("bad", file(1, "new").allow(&folder(1)))), "held matcher_revoked too_many_grants");
    assert_eq!(cluster.commands(REVOKE).len(), revoked_before);

    (0..OWNERS).for_each(|owner| {
        cluster.answer_as(&format!("last-{owner}"), &with(folder(owner).withdrawn(), "/requestId", folder(owner).id))
    });
    assert_eq!(grant_ids(cluster.wait_commands(REVOKE, issued.len()), "/grantId"), grant_ids(issued, "/grant/id"));
    cluster.cli(&["audit", "verify"]).ok();
}

fn assert_needs_no_migration(cluster: &Cluster) {
    let ends = || [LEDGER, CONTROL].map(|topic| cluster.ends(topic));
    let (before, ran) = (ends(), cluster.cli(&["topics", "migrate"]).ok());
    assert!(ran.stdout.contains("need no migration") && ends() == before, "{ran:#?}");
}

#[test]
fn an_instance_changes_nothing_until_the_first_releases_topics_are_migrated() {
    let cluster = restored("0.1.0");
    let stored = || {
        (cluster.ends(LEDGER), cluster.ends(COMMANDS), cluster.read(CONTROL).iter().filter(|it| !it.is_null()).count())
    };
    let (before, mut instance) = (stored(), cluster.spawn(&FOR_EVER));
    assert!(instance.wait_stalled("ledger").contains("precedent topics migrate"));
    assert!(cluster.cli(&["doctor", "--quick"]).stdout.contains("precedent topics migrate"));
    assert_eq!(stored(), before);

    let ran = cluster.cli(&["topics", "migrate"]).ok();
    assert!(ran.stdout.contains("17 decisions moved"), "{ran:#?}");
    instance.wait_ready();
    instance.stop();
    assert_needs_no_migration(&cluster);
    assert_opens_whole(&cluster);
}

#[test]
fn the_second_releases_topics_need_no_migration() {
    let cluster = restored("0.2.0");
    assert_needs_no_migration(&cluster);
    assert_opens_whole(&cluster);
}

#[test]
fn topics_that_both_releases_wrote_are_migrated() {
    let cluster = restored("0.1.0-then-0.2.0");
    cluster.cli(&["topics", "migrate"]).ok();
    assert_opens_whole(&cluster);
}

#[test]
fn a_migration_that_was_killed_is_finished_by_the_next() {
    // What a whole run writes, in order. A killed one has written only the start of that.
    let whole = restored("0.1.0");
    let (ledger_before, control_before) = (whole.count(LEDGER), whole.count(CONTROL));
    whole.cli(&["topics", "migrate"]).ok();
    let (departures, arrivals): (Vec<_>, Vec<_>) =
        whole.records(LEDGER).split_off(ledger_before).into_iter().partition(|record| record.value.is_none());
    assert!(departures.len() > 2 && whole.read(CONTROL)[control_before]["inherits"] == true);
    let written = [arrivals, departures].concat();

    for killed_after in [3, written.len() - 2] {
        let cluster = restored("0.1.0");
        for record in &written[..killed_after] {
            let key = record.key.as_deref().map(|key| str::from_utf8(key).unwrap());
            cluster.put(LEDGER, Some(record.partition), key, record.value.as_deref());
        }
        cluster.cli(&["topics", "migrate"]).ok();
        assert_opens_whole(&cluster);
    }
}

#[test]
fn old_decisions_are_noticed_under_a_new_layout_and_not_moved_beside_a_running_instance() {
    let cluster = restored("0.1.0");
    cluster.put(CONTROL, Some(0), Some("layout"), None);
    let mut instance = cluster.spawn(&FOR_EVER);
    assert_eq!(instance.wait_exit(), 2);
    assert!(instance.log().contains("precedent topics migrate"));

    let running = Cluster::new();
    let _instance = running.start(&[]);
    let old =
        data("releases/0.1.0/precedent.ledger.jsonl").into_iter().find(|it| it["value"]["basis"].is_object()).unwrap();
    running.put(LEDGER, Some(0), old["key"].as_str(), Some(old["value"].to_string().as_bytes()));
    let refused = running.cli(&["topics", "migrate"]);
    assert!(refused.status == 2 && refused.stderr.contains("still has members"), "{refused:#?}");
}

#[test]
fn answers_that_were_lost_under_the_first_release_still_wait_for_an_operator() {
    let cluster = restored("0.1.0");
    let progress =
        cluster.read(LEDGER).into_iter().rfind(|it| it["version"] == "1" && it["rollbacksDone"].is_object()).unwrap();
    cluster.put(
        LEDGER,
        Some(0),
        Some("progress/0"),
        Some(with(progress, "/awaitingConfirmation", 1).to_string().as_bytes()),
    );
    cluster.cli(&["topics", "migrate"]).ok();
    let _instance = cluster.start(&FOR_EVER);
    let folder = ask("docs-1").of("owner-1");
    assert_eq!(cluster.judge(&folder.again()), "held evidence_missing");
    cluster.cli(&["deletions", "confirm", "--yes"]).ok();
    assert_eq!(cluster.judge(&folder.again()), "allowed");
}
