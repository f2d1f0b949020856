//! `precedent match`: a host that publishes only answers and bare requests.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, Cluster, DEAD_LETTERS, PROPOSALS, REQUESTED, VERDICTS};
use crate::support::history::{History, pick};
use crate::support::instance::{Instance, has_ended};
use crate::support::records::{ask, hours_ago, with};
use crate::support::wire::{Registry, clients};
use crate::support::{Ran, gist, json_lines, precedent, project, wait_for, wait_until};

fn start_match(cluster: &Cluster, args: &[&str]) -> Instance {
    let instance = Instance::spawn(cluster.command(&[&["match"], args].concat()));
    instance.wait_ready();
    instance
}

fn request(cluster: &Cluster, request: &Value) {
    cluster.put(REQUESTED, None, None, Some(request.to_string().as_bytes()));
}

#[test]
fn two_instances_lose_no_request_when_one_is_killed_with_some_in_hand() {
    let (cluster, scratch) = (Cluster::new(), History::new(&[], &[]));
    cluster.answer(&ask("docs").approved());
    let _service = cluster.start(&[]);
    // The first instance's program stops at its first request, so that instance has read what it will never propose.
    let stuck = format!("sh -c 'read line; touch {}; read line'", scratch.path("stuck"));
    let silent =
        r#"python3 -uc 'import json, sys; [print(json.dumps({"id": json.loads(line)["id"]})) for line in sys.stdin]'"#;
    let [mut killed, survivor] = [&*stuck, silent].map(|program| {
        start_match(&cluster, &["--builtin", "exact,within", "--exec", program, "--name", "m", "--exec-timeout", "60s"])
    });
    wait_until("both to own partitions", || {
        [&killed, &survivor].iter().all(|it| it.metric("assigned_partitions") > 0.0)
    });
    let ask_for = |range: std::ops::Range<usize>| {
        cluster.put_all(REQUESTED, range.map(|n| (n.to_string(), ask(&format!("docs/{n}")).request())));
    };
    ask_for(0..200);
    wait_until("the first to be stuck", || std::fs::exists(scratch.path("stuck")).unwrap());
    assert!(cluster.wait_commands("grant.issue", 1).len() < 200);
    killed.kill();
    ask_for(200..300);

    cluster.wait_commands("grant.issue", 300);
    survivor.wait_metric("match_request_lag", 0);
    let grants = cluster.commands("grant.issue");
    let asked: BTreeSet<_> =
        grants.iter().map(|it| it["grant"]["metadata"]["basis"]["requestId"].to_string()).collect();
    assert_eq!((grants.len(), asked.len()), (300, 300));
    assert_eq!(survivor.metric(r#"match_proposals_total{matcher="builtin-within-v1"}"#), 300.0);
}

#[test]
fn a_stop_ends_a_program_that_hangs_and_leaves_its_request_for_the_next_start() {
    let (cluster, scratch, docs) = (Cluster::new(), History::new(&[], &[]), ask("docs"));
    cluster.answer(&docs.approved());
    let hangs = format!("sh -c 'read line; echo $$ > {}; exec sleep 600'", scratch.path("pid"));
    let shared = ["--builtin", "exact", "--match-group", &cluster.name("matchers")];
    let mut matching =
        start_match(&cluster, &[&shared[..], &["--exec", &hangs, "--name", "m", "--exec-timeout", "60s"]].concat());
    request(&cluster, &docs.request());
    let pid: u32 = wait_for("it to hang", || std::fs::read_to_string(scratch.path("pid")).ok()?.trim().parse().ok());
    matching.stop();
    wait_until("the program to end", || has_ended(pid));
    let _next = start_match(&cluster, &shared);
    assert_eq!(cluster.wait_for(PROPOSALS, 1).len(), 1);
}

#[test]
fn it_sees_each_answer_at_once_resumes_where_it_stopped_and_is_rolled_back_like_any_other() {
    let cluster = Cluster::new();
    let (_service, mut matching) = (cluster.start(&[]), start_match(&cluster, &["--builtin", "exact"]));
    let verdict = |request_of: Value| {
        let before = cluster.read(VERDICTS).len();
        request(&cluster, &request_of);
        gist(&cluster.wait_for(VERDICTS, before + 1)[before])
    };
    let docs = ask("docs");
    for (answer, expected) in [(docs.refused(), "denied"), (docs.approved(), "allowed")] {
        cluster.answer(&answer);
        assert_eq!(verdict(docs.request()), expected);
    }
    matching.stop();
    matching.restart();
    cluster.cli(&["matchers", "revoke", "builtin-exact-v1", "--yes", "--reason", "a test"]).ok();
    assert_eq!(cluster.commands("grant.revoke").len(), 1);
    assert_eq!(verdict(docs.request()), "held matcher_revoked");
    matching.wait_metric("match_requests_total", 1);
    assert_eq!(cluster.records(PROPOSALS).len(), 3, "each is keyed so that it needs no rerouting");
    assert_eq!(cluster.read(AUDIT)[0]["metadata"]["autoDecided"]["matcher"], "builtin-exact-v1");
}

#[test]
fn a_bad_request_is_dead_lettered_and_goes_back_only_as_a_request() {
    let cluster = Cluster::bare(&crate::support::broker::shared());
    cluster.create_topic(PROPOSALS, 1, &[("max.message.bytes", "20000")]);
    let (cluster, scratch) = (cluster.with_topics(), History::new(&[], &[]));
    let docs = ask("docs");
    cluster.answer(&docs.approved());
    let large = with(docs.request(), "/metadata", json!({"note": "x".repeat(30_000)}));
    let stale = with(docs.request(), "/requestedAt", hours_ago(24 * 8));
    for value in [docs.again(), large, stale, docs.request()] {
        cluster.put(REQUESTED, Some(0), None, Some(value.to_string().as_bytes()));
    }
    let matching = start_match(&cluster, &["--builtin", "exact"]);
    matching.wait_metric("match_requests_total", 4);
    let count = |result| matching.metric(&format!("match_requests_total{{result=\"{result}\"}}"));
    assert_eq!(["dead_lettered", "stale", "proposed"].map(count), [2.0, 1.0, 1.0]);
    let letters = cluster.records(DEAD_LETTERS);
    assert_eq!(letters[0].headers["precedent.dlq.topic"], cluster.name(REQUESTED));
    assert!(letters[1].headers["precedent.dlq.cause"].contains("the topics take 20000"));

    // The first is a valid proposal, from someone who may write only requests.
    assert_eq!(cluster.cli(&["dead-letters", "resend", "--all"]).status, 1);
    assert_eq!(cluster.records(PROPOSALS).len(), 1);
    let renamed = scratch.file("renamed.toml", "[topics]\nrequested = 'another'");
    let unknown = cluster.cli(&["dead-letters", "resend", "0:0", "--config", &renamed]);
    assert!(unknown.status == 1 && format!("{unknown:?}").contains("neither requests nor proposals"), "{unknown:#?}");
    let mut resend = cluster.command(&["dead-letters", "resend", "0:0", "--mended", "-"]);
    Ran::of(&mut resend, docs.request().to_string().as_bytes()).ok();
    assert_eq!(cluster.wait_for(PROPOSALS, 2)[1]["marker"]["matcher"], "builtin-exact-v1");
}

#[test]
fn the_example_proposes_the_same_live_and_in_a_replay_of_the_topics_or_their_export() {
    let (cluster, scratch) = (Cluster::new(), History::new(&[], &[]));
    let example = format!("python3 {:?}", project("examples/matcher.py"));
    let matchers = ["--exec", &example, "--name", "newest-v1"];
    // Another process with other matchers takes none of its requests.
    let instances = [start_match(&cluster, &matchers), start_match(&cluster, &["--builtin", "exact"])];
    let mut rng = fastrand::Rng::with_seed(7);
    for handled in 1..=30 {
        let asked = ask(rng.choice(["docs", "docs/plan", "docs/plan/q1", "pay", "pay/may"]).unwrap());
        request(&cluster, &asked.request());
        instances.iter().for_each(|instance| instance.wait_metric("match_requests_total", handled));
        let answer = if rng.u8(..3) == 0 { asked.refused() } else { asked.approved() };
        cluster.answer_as(&handled.to_string(), &answer);
    }
    let mut live = cluster.read(PROPOSALS);
    live.retain(|proposal| proposal["marker"]["matcher"] == "newest-v1");
    live.sort_by_key(|proposal| proposal["request"]["requestedAt"].to_string());
    assert!(live.len() > 20 && live.iter().any(|proposal| proposal["proposed"]["allowed"] == false));

    let saved = scratch.path("saved.jsonl");
    let replay = [&["replay", "--json", "--save-proposals", &saved], &matchers[..]].concat();
    let report = cluster.cli(&replay).ok().json().remove(0);
    assert_eq!(json_lines(&std::fs::read_to_string(&saved).unwrap()), live);
    assert_eq!(pick(&report, &["escalations", "proposals"]), json!([30, live.len()]));

    cluster.cli(&["export", &scratch.path("export")]).ok();
    let [requests, resolved] = ["export/requests.jsonl", "export/resolved.jsonl"].map(|name| scratch.path(name));
    let of_files = precedent(&[&replay[..], &["--requests", &requests, "--resolved", &resolved]].concat());
    assert_eq!(of_files.ok().json().remove(0), report);
}

#[test]
fn it_reads_and_writes_avro_with_confluents_serializers_at_the_other_end() {
    let (cluster, registry, docs) = (Cluster::new(), Registry::stub(json!({})), ask("docs"));
    let avro = ["--registry-url", &registry.url, "--encoding", "avro"];
    let subjects = cluster.cli(&[&["schemas", "register"], &avro[..]].concat()).ok().stdout;
    assert!(subjects.contains("escalation.requested-value"), "{subjects}");
    cluster.answer(&docs.approved());
    let _instances = [cluster.start(&avro[..2]), start_match(&cluster, &[&["--builtin", "exact"], &avro[..]].concat())];
    let asked = with(docs.request(), "/metadata", json!({"ticket": 7}));
    let read = clients(&json!({"brokers": cluster.brokers, "registry": {"url": registry.url}, "steps": [
        {"do": "produce", "topic": cluster.name(REQUESTED), "record": "request", "encoding": "avro",
            "idInHeader": false, "values": [["any", asked]]},
        {"do": "consume", "topic": cluster.name(PROPOSALS), "record": "proposal", "encoding": "avro", "count": 1},
    ]}));
    assert_eq!(read[0]["request"], with(asked, "/metadata", r#"{"ticket":7}"#), "in Avro, metadata is JSON text");
    let grant = &cluster.wait_commands("grant.issue", 1)[0]["grant"];
    assert_eq!(read[0]["citedVersions"], json!({"docs": grant["metadata"]["basis"]["cited"][0]["version"]}));
}

#[test]
fn only_match_needs_the_topic_of_requests() {
    let (mut cluster, scratch) = (Cluster::new(), History::new(&[], &[]));
    cluster.delete_topic(REQUESTED);
    let matching = Instance::spawn(cluster.command(&["match", "--builtin", "exact"]));
    assert!(matching.wait_stalled("topic").contains(REQUESTED));
    let _service = cluster.start(&[]);
    assert!(cluster.cli(&["doctor"]).ok().stdout.contains("only `precedent match` needs it"));
    assert!(!cluster.cli(&["export", &scratch.path("export")]).ok().stdout.contains("requests.jsonl"));
    cluster.cli(&["topics", "create"]).ok();
    matching.wait_ready();
}
