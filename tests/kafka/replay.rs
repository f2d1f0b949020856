//! `precedent replay` and `precedent export` on topics.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;
use serde_json::{Value, json};

use crate::support::cluster::{
    AUDIT, COMMANDS, CONTROL, Cluster, DEAD_LETTERS, LEDGER, PARTITIONS, PROPOSALS, RESOLVED, VERDICTS, send,
};
use crate::support::history::{History, asked, decided, pick};
use crate::support::records::{ask, with};
use crate::support::{PATIENCE, Ran, broker, gist, json_lines, precedent, project, wait_until};

fn report(ran: Ran) -> Value {
    ran.ok().json().remove(0)
}

/// Exports the topics, and returns the paths of the two files.
fn export(cluster: &Cluster, scratch: &History, args: &[&str]) -> [String; 2] {
    cluster.cli(&[&["export", &scratch.path("export")], args].concat()).ok();
    ["export/proposals.jsonl", "export/resolved.jsonl"].map(|name| scratch.path(name))
}

#[test]
fn files_topics_and_an_export_give_one_report_and_leave_no_trace() {
    let cluster = Cluster::new();
    let samples = ["proposals", "resolved"].map(|name| project(&format!("samples/{name}.jsonl")));
    let [proposals, answers] = samples.each_ref().map(|path| json_lines(&std::fs::read_to_string(path).unwrap()));
    cluster.propose_all(proposals);
    cluster.put_all(RESOLVED, answers.into_iter().enumerate().map(|(number, it)| (number.to_string(), it)));
    let ends =
        || [PROPOSALS, RESOLVED, COMMANDS, AUDIT, DEAD_LETTERS, LEDGER, CONTROL, VERDICTS].map(|it| cluster.ends(it));
    let before = ends();

    let options = ["--json", "--baseline", "folder-v3", "--ignore-kafka-time"];
    let of_files = |[proposals, resolved]: [&str; 2], more: &[&str]| {
        report(precedent(&[&["replay", proposals, "--resolved", resolved], &options[..], more].concat()))
    };
    let samples = samples.each_ref().map(|path| path.to_str().unwrap());
    let expected = of_files(samples, &[]);
    assert!(expected["matchers"]["folder-v3"]["falseAllows"].as_u64() > Some(0));
    assert_eq!(report(cluster.cli(&[&["replay"], &options[..]].concat())), expected);
    let scratch = History::new(&[], &[]);
    assert_eq!(of_files(export(&cluster, &scratch, &[]).each_ref().map(|it| &**it), &[]), expected);

    let august = ["--since", "2026-08-01T00:00:00Z"];
    assert_eq!(cluster.cli(&["export", &scratch.path("export")]).status, 2, "an export is replaced only on demand");
    let part = export(&cluster, &scratch, &[august[0], august[1], "--force"]);
    let expected = of_files(samples, &august);
    assert_eq!(of_files(part.each_ref().map(|it| &**it), &august), expected);
    assert_eq!(std::fs::read_to_string(&part[0]).unwrap().lines().count(), expected["proposals"]);

    assert_eq!(ends(), before);
    let observer: BaseConsumer = broker::client(&cluster.brokers).create().unwrap();
    let groups = observer.fetch_group_list(None, Duration::from_secs(30)).unwrap();
    assert!(groups.groups().iter().all(|group| !group.name().starts_with(&cluster.prefix)));
}

#[test]
fn check_on_an_export_agrees_with_the_service_and_no_proposal_counts_twice() {
    let cluster = Cluster::new();
    let [kept, deleted, split, aborted] = ["kept", "deleted", "split", "aborted"].map(ask);
    let doubted = ask("doubted").of("bob");
    [&deleted, &doubted, &aborted].iter().for_each(|it| cluster.answer(&it.approved()));
    cluster.put(RESOLVED, None, Some("kept"), Some(format!("{:#}", kept.approved()).as_bytes()));
    cluster.delete_answer("deleted");
    for partition in [0, 1] {
        cluster.put(RESOLVED, Some(partition), Some("split"), Some(split.approved().to_string().as_bytes()));
    }
    cluster.answer_as("damaged", &with(doubted.refused(), "/decidedAt", "yesterday"));
    let writer = cluster.begin_transaction();
    send(&writer, &cluster.name(RESOLVED), None, Some("aborted"), Some(aborted.refused().to_string().as_bytes()));
    writer.abort_transaction(PATIENCE).unwrap();

    // Each goes to every partition, so that some copies are sure to be rerouted.
    let instances = [cluster.start(&[]), cluster.start(&[])];
    wait_until("both to own partitions", || instances.iter().all(|it| it.metric("assigned_partitions") > 0.0));
    let proposals = [&kept, &deleted, &split, &doubted, &aborted].map(|it| it.again());
    for (proposal, partition) in proposals.iter().flat_map(|it| (0..PARTITIONS).map(move |partition| (it, partition))) {
        cluster.put(PROPOSALS, Some(partition), None, Some(proposal.to_string().as_bytes()));
    }
    cluster.put(PROPOSALS, Some(0), None, Some(b"\xff not JSON"));
    let live = cluster.wait_for(VERDICTS, 15);
    assert!(cluster.records(PROPOSALS).len() > 16, "nothing was rerouted");

    let scratch = History::new(&[], &[]);
    let [proposals, resolved] = export(&cluster, &scratch, &[]);
    let checked = precedent(&["check", &proposals, "--resolved", &resolved, "--json"]).json();
    assert_eq!((checked.len(), checked.iter().filter(|it| it["outcome"] == "invalid").count()), (16, 1));
    let unavailable = "inadmissible precedent_unavailable";
    for (id, expected) in [
        ("kept", "allowed"),
        ("deleted", unavailable),
        ("split", unavailable),
        ("doubted", "held evidence_unreadable"),
        ("aborted", "allowed"),
    ] {
        for verdicts in [&live, &checked] {
            let verdict = verdicts.iter().find(|it| it["requestId"] == id && it["outcome"] != "duplicate").unwrap();
            assert_eq!(gist(verdict), expected, "{id}");
        }
    }
    let replayed = cluster.cli(&["replay", "--json"]).json().remove(0);
    let outcomes = ["proposals", "allowed", "duplicate", "held", "inadmissible"];
    assert_eq!(
        json!([pick(&replayed["matchers"]["exact-v1"], &outcomes), replayed["invalid"]]),
        json!([[15, 2, 4, 3, 6], 1])
    );
}

#[test]
fn real_compaction_turns_a_false_allow_into_lost_history() {
    let cluster = Cluster::bare(&broker::shared());
    cluster.create_topic(RESOLVED, 1, &[("cleanup.policy", "compact"), ("min.compaction.lag.ms", "3600000")]);
    let cluster = cluster.with_topics();
    let docs = ask("docs");
    cluster.answer(&decided(0, docs.approved()));
    cluster.propose(&asked(10, docs.again()));
    cluster.answer(&decided(11, docs.refused()));
    let figures = || {
        let report = report(cluster.cli(&["replay", "--json", "--ignore-kafka-time"]));
        pick(&report["matchers"]["exact-v1"], &["falseAllows", "inadmissible", "lostHistory"])
    };
    assert_eq!(figures(), json!([1, 0, 0]));

    let eager = [("cleanup.policy", "compact"), ("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0")];
    cluster.configure(RESOLVED, &eager);
    wait_until("compaction", || {
        // Only a closed segment is compacted, and only a write closes one.
        cluster.delete_answer("filler");
        cluster.reread(RESOLVED)[0].offset > 0
    });
    assert_eq!(figures(), json!([0, 0, 1]));
}
