//! Never stale: what can go wrong between the resolved topic and a decision.

use std::fs;
use std::process::Command;

use rdkafka::producer::Producer;
use serde_json::json;

use crate::support::broker::{self, PrivateBroker};
use crate::support::cluster::{COMMANDS, CONTROL, Cluster, LEDGER, RESOLVED, VERDICTS, send};
use crate::support::instance::Instance;
use crate::support::proxy::{Fate, Proxy};
use crate::support::records::{ask, with};
use crate::support::{PATIENCE, Ran, gist, wait_until};

const UNAVAILABLE: &str = "inadmissible precedent_unavailable";
const COMPACT: (&str, &str) = ("cleanup.policy", "compact");
const PURGES_AT_ONCE: [(&str, &str); 4] =
    [COMPACT, ("segment.ms", "50"), ("min.cleanable.dirty.ratio", "0"), ("delete.retention.ms", "500")];

fn with_resolved(settings: &[(&str, &str)]) -> Cluster {
    let cluster = Cluster::bare(&broker::shared());
    cluster.create_topic(RESOLVED, 1, settings);
    cluster.with_topics()
}

#[test]
fn a_withdrawal_behind_an_open_transaction_is_waited_for_and_aborted_records_never_apply() {
    let cluster = with_resolved(&[COMPACT]);
    cluster.answer(&ask("docs").approved());
    let instance = cluster.start(&["-X", "max.poll.interval.ms=6000"]);

    let writer = cluster.begin_transaction();
    send(&writer, &cluster.name(RESOLVED), None, Some("mail"), Some(ask("mail").approved().to_string().as_bytes()));
    cluster.answer(&ask("docs").withdrawn());
    // More than one batch, so that the inbox fills and has to pause.
    cluster.propose_all((0..4500).map(|_| ask("docs").again()));
    assert!(instance.wait_stalled("replica").contains("transaction open"));
    wait_until("the wait to outlast max.poll.interval.ms", || {
        instance.metric(r#"stalled_seconds_total{reason="replica"}"#) > 8.0
    });
    assert_eq!((instance.get("/healthz").0, cluster.read(VERDICTS).len()), (200, 0));

    writer.abort_transaction(PATIENCE).unwrap();
    let verdicts = cluster.wait_for(VERDICTS, 4500);
    assert!(verdicts.len() == 4500 && verdicts.iter().all(|verdict| gist(verdict) == UNAVAILABLE));
    assert_eq!(cluster.judge(&ask("mail").again()), UNAVAILABLE);
    assert!(!instance.log().contains("partitions revoked"));
}

#[test]
fn it_becomes_ready_without_a_new_write_however_the_log_ends() {
    let cluster = with_resolved(&[("cleanup.policy", "compact,delete"), ("retention.ms", "-1")]);
    let mut instance = cluster.start(&[]);
    for commit in [true, false] {
        instance.stop();
        let writer = cluster.begin_transaction();
        let answer = if commit { ask("docs").approved() } else { ask("docs").refused() };
        send(&writer, &cluster.name(RESOLVED), None, Some("docs"), Some(answer.to_string().as_bytes()));
        if commit { writer.commit_transaction(PATIENCE) } else { writer.abort_transaction(PATIENCE) }.unwrap();
        instance.restart();
        assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    }
    instance.stop();

    // Offsets with no records at all behind them: only the end-of-partition event gets past these.
    cluster.delete_records(RESOLVED, 0, cluster.ends(RESOLVED)[0]);
    let _new = cluster.start(&[]);
    assert_eq!(cluster.judge(&ask("docs").again()), UNAVAILABLE);
}

#[test]
fn a_tombstone_purged_while_stopped_or_cut_off_is_not_missed() {
    let cluster = with_resolved(&PURGES_AT_ONCE);
    let proxy = Proxy::to(&cluster.brokers);
    ["stopped", "cut-off"].iter().for_each(|path| cluster.answer(&ask(path).approved()));
    let mut instance = cluster.start(&["--brokers", &proxy.address()]);
    let purge = |key: &str| {
        cluster.delete_answer(key);
        wait_until("the tombstone to be purged", || {
            cluster.answer(&with(ask("filler").refused(), "/requestId", fastrand::u64(..).to_string()));
            cluster.reread(RESOLVED).iter().all(|record| record.key.as_deref() != Some(key.as_bytes()))
        });
    };

    instance.stop();
    purge("stopped");
    instance.restart();
    assert_eq!(cluster.judge(&ask("stopped").again()), UNAVAILABLE);

    proxy.set(|_, _| Fate::Cut);
    instance.wait_stalled("broker");
    purge("cut-off");
    proxy.heal();
    assert_eq!(cluster.judge(&ask("cut-off").again()), UNAVAILABLE);
    assert!(instance.log().contains("a tombstone may be lost"));
}

#[test]
fn a_control_tombstone_purged_while_cut_off_is_not_missed() {
    let cluster = Cluster::bare(&broker::shared());
    cluster.create_topic(CONTROL, 1, &PURGES_AT_ONCE);
    let cluster = cluster.with_topics();
    let proxy = Proxy::to(&cluster.brokers);
    cluster.answer(&ask("docs").approved());
    let instance = cluster.start(&["--brokers", &proxy.address()]);
    cluster.put(CONTROL, None, Some("revoke/v9"), Some(br#"{"version": "2"}"#));
    instance.wait_stalled("control");

    proxy.set(|_, _| Fate::Cut);
    instance.wait_stalled("broker");
    cluster.put(CONTROL, None, Some("revoke/v9"), None);
    wait_until("the tombstone to be purged", || {
        cluster.put(CONTROL, None, Some("clock"), None);
        cluster.reread(CONTROL).iter().all(|record| record.key.as_deref() != Some(b"revoke/v9"))
    });
    proxy.heal();
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
}

#[test]
fn a_recreated_topic_is_noticed_even_when_refilled_past_the_checkpoint() {
    let mut cluster = with_resolved(&[COMPACT]);
    cluster.answer(&ask("generation/0").approved());
    let mut instance = cluster.start(&[]);
    for (generation, running) in [(1, true), (2, false)] {
        if running {
            instance.signal("STOP")
        } else {
            instance.stop()
        }
        cluster.delete_topic(RESOLVED);
        cluster.create_topic(RESOLVED, 1, &[COMPACT]);
        let (old, new) = (ask(&format!("generation/{}", generation - 1)), ask(&format!("generation/{generation}")));
        cluster.answer(&new.approved());
        cluster.put_all(RESOLVED, (0..generation * 20).map(|n| (n.to_string(), ask(&format!("filler/{n}")).refused())));
        if running {
            instance.signal("CONT")
        } else {
            instance.respawn()
        }
        assert_eq!([cluster.judge(&old.again()), cluster.judge(&new.again())], [UNAVAILABLE, "held evidence_missing"]);
        instance.wait_for_log("the topic was re-created");
        cluster.cli(&["deletions", "confirm", "--yes"]).ok();
        assert_eq!(cluster.judge(&new.again()), "allowed");
    }
}

#[test]
fn a_replica_from_another_cluster_is_rebuilt() {
    let (here, other_broker) = (with_resolved(&[COMPACT]), PrivateBroker::start(&[]));
    here.answer(&ask("docs").approved());
    let mut first = here.start(&[]);
    first.stop();

    let mut there = Cluster::bare(&other_broker.address());
    there.prefix.clone_from(&here.prefix);
    there.create_topic(RESOLVED, 1, &[COMPACT]);
    let there = there.with_topics();
    ["mail", "notes"].iter().for_each(|path| there.answer(&ask(path).approved()));
    let mut second = there.start(&[]);
    second.stop();
    fs::remove_dir_all(second.state_dir()).unwrap();
    fs::rename(first.state_dir(), second.state_dir()).unwrap();
    second.restart();
    assert_eq!([there.judge(&ask("docs").again()), there.judge(&ask("mail").again())], [UNAVAILABLE, "allowed"]);
}

#[test]
fn a_log_start_past_the_checkpoint_means_a_rebuild_not_a_jump() {
    let cluster = with_resolved(&[("cleanup.policy", "compact,delete"), ("retention.ms", "-1")]);
    cluster.answer(&ask("docs").approved());
    let mut instance = cluster.start(&[]);
    instance.stop();

    cluster.answer(&ask("docs").withdrawn());
    cluster.answer(&ask("mail").approved());
    cluster.delete_records(RESOLVED, 0, 2);
    instance.restart();
    assert_eq!([cluster.judge(&ask("docs").again()), cluster.judge(&ask("mail").again())], [UNAVAILABLE, "allowed"]);
    instance.wait_metric("replica_rebuilds_total", 1);
}

#[test]
fn while_state_may_be_deleted_by_age_or_size_nothing_is_decided_and_grants_are_still_revoked() {
    let by_age: &[_] = &[("cleanup.policy", "delete")];
    let by_size: &[_] = &[("cleanup.policy", "compact,delete"), ("retention.ms", "-1"), ("retention.bytes", "1000000")];
    for (topic, settings) in [(RESOLVED, by_age), (LEDGER, by_size), (CONTROL, by_age)] {
        let cluster = Cluster::new();
        ["docs", "mail"].into_iter().for_each(|folder| cluster.answer(&ask(folder).approved()));
        let instance = cluster.start(&[]);
        assert_eq!(cluster.judge(&ask("docs").again()), "allowed");

        cluster.configure(topic, settings);
        assert!(instance.wait_stalled("topic").contains(&format!("{topic} has cleanup.policy=")));
        cluster.propose(&ask("mail").again());
        cluster.answer(&ask("docs").withdrawn());
        cluster.wait_commands("grant.revoke", 1);
        assert_eq!(cluster.count(VERDICTS), 1);

        cluster.configure(topic, &[COMPACT]);
        cluster.wait_commands("grant.issue", 2);
    }
}

#[test]
fn a_new_partition_joins_the_freshness_check_at_once() {
    let mut cluster = with_resolved(&[COMPACT]);
    cluster.answer(&ask("docs").approved());
    let _instance = cluster.start(&[]);
    cluster.add_partitions(RESOLVED, 2);
    cluster.put(RESOLVED, Some(1), Some("later"), Some(ask("docs").withdrawn().to_string().as_bytes()));
    assert_eq!(cluster.judge(&ask("docs").again()), UNAVAILABLE);
}

#[test]
fn decisions_pause_while_only_the_resolved_topic_is_unreachable() {
    let cluster = Cluster::new();
    let proxy = Proxy::to(&cluster.brokers);
    cluster.answer(&ask("docs").approved());
    let instance = cluster.start(&["--brokers", &proxy.address()]);

    let name = cluster.name(RESOLVED);
    let names_it = move |request: &[u8]| request.windows(name.len()).any(|window| window == name.as_bytes());
    proxy.set(move |_, request| if names_it(request) { Fate::Cut } else { Fate::Pass });
    instance.wait_stalled("broker");
    cluster.propose(&ask("docs").again());
    let stalled = instance.metric("stalled_seconds_total");
    wait_until("more turns", || instance.metric("stalled_seconds_total") > stalled + 1.0);
    assert_eq!(cluster.read(VERDICTS).len(), 0);
    proxy.heal();
    cluster.wait_for(COMMANDS, 1);
    instance.wait_ready();
}

#[test]
fn one_key_on_two_partitions_grants_nothing_until_it_is_mended() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    let put = |partition, key: &str, answer: Option<&serde_json::Value>| {
        cluster.put(
            RESOLVED,
            Some(partition),
            Some(key),
            answer.map(ToString::to_string).as_deref().map(str::as_bytes),
        );
        cluster.turn();
    };
    // The approval is the later answer, so only the doubt keeps it from standing.
    let (withdrawals, approvals) =
        (["a", "b"].map(|id| ask(id).withdrawn()), ["a", "b", "c"].map(|id| ask(id).approved()));
    put(0, "a", Some(&approvals[0]));
    put(1, "a", Some(&withdrawals[0]));
    put(0, "b", Some(&withdrawals[1]));
    put(1, "b", Some(&approvals[1]));
    put(0, "c", Some(&approvals[2]));
    put(1, "c", None);
    for _ in ["live", "from sled"] {
        assert_eq!(["a", "b", "c"].map(|id| cluster.judge(&ask(id).again())), [UNAVAILABLE; 3]);
        instance.wait_metric(r#"replica_doubtful_rows{kind="doubtful"}"#, 3);
        instance.wait_for_log("a key on two partitions");
        instance.stop();
        instance.restart();
    }
    cluster.answer_as("a-again", &ask("a").approved());
    assert_eq!(cluster.judge(&ask("a").again()), "allowed");
}

#[test]
fn an_unreadable_value_stops_the_approval_before_it_and_holds_its_owners_allows() {
    let cluster = Cluster::new();
    let (docs, mail, others, payroll) = (ask("docs"), ask("mail"), ask("notes").of("bo"), ask("payroll"));
    [docs.approved(), mail.approved(), others.approved(), payroll.refused()].iter().for_each(|it| cluster.answer(it));
    let mut instance = cluster.start(&[]);
    cluster.answer(&with(docs.approved(), "/constraints", json!({"onlyOnWeekdays": true})));
    for _ in ["live", "rebuilt"] {
        let verdicts =
            [docs.again(), mail.again(), others.again(), payroll.deny(&payroll)].map(|it| cluster.judge(&it));
        assert_eq!(verdicts, [UNAVAILABLE, "held evidence_unreadable", "allowed", "denied"]);
        instance.wait_metric(r#"replica_doubtful_rows{kind="unreadable"}"#, 1);
        instance.stop();
        instance = cluster.start(&[]);
    }

    cluster.put(RESOLVED, None, Some("docs"), Some(b"not json"));
    assert_eq!(cluster.judge(&others.again()), "held evidence_unreadable");
    cluster.put(RESOLVED, None, Some("docs"), Some(b"null"));
    assert_eq!(cluster.judge(&mail.again()), "allowed");
}

#[test]
fn a_damaged_store_is_set_aside_and_rebuilt() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    let mut instance = cluster.start(&[]);
    for damaged in ["conf", "db"] {
        instance.stop();
        fs::write(instance.state_dir().join("replica").join(damaged), vec![0xa5; 100_000]).unwrap();
        instance.restart();
        assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
        // sled takes a garbled log for an empty one, and reports only the other damage.
        if damaged == "conf" {
            wait_until("the alert's metric", || instance.metric("replica_last_rebuild_timestamp_seconds") > 0.0);
        }
    }
    assert!(instance.state_dir().join("replica.damaged").is_dir());
}

#[test]
fn a_locked_unwritable_or_full_store_is_a_clear_error_and_nothing_is_wiped() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    let mut instance: Instance = cluster.start(&[]);
    let state = instance.state_dir();
    let run_in = |folder: &std::path::Path| {
        cluster.command(&["run", "--http", "127.0.0.1:0", "--state-dir", folder.to_str().unwrap()])
    };
    let refused = |mut command: Command, expected: &str| {
        let ran = Ran::of(&mut command, b"");
        assert!(ran.status == 2 && ran.stderr.contains(expected), "{ran:#?}");
    };
    refused(run_in(&state), "locked by another instance");
    refused(run_in(&state.join("lock/inside")), "can't use the state folder");
    instance.stop();

    // A limit on file size fails writes as a full disk does, and needs no privilege.
    cluster.answer(&ask("mail").approved());
    let run = run_in(&state);
    let mut full = Command::new("sh");
    full.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"]).arg(run.get_program()).args(run.get_args());
    full.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    refused(full, "File too large");

    instance.restart();
    instance.wait_for_log("resuming the replica");
    assert!(!state.join("replica.damaged").exists());
    assert_eq!(cluster.judge(&ask("mail").again()), "allowed");
}

#[test]
fn topics_create_names_a_risky_setting_and_changes_nothing() {
    let cluster = with_resolved(&[("cleanup.policy", "delete")]);
    let ran = cluster.cli(&["topics", "create"]);
    assert_eq!(
        (ran.status, ran.stdout.matches("exists").count(), ran.stdout.matches("warning").count()),
        (1, 11, 1),
        "{ran:#?}"
    );
    assert!(ran.stdout.contains("cleanup.policy=delete: a refusal can age out"));
}
