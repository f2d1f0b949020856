//! `precedent audit verify` and `access`, and the live half of `policy diff`, on topics that the service has written.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, Cluster, LEDGER};
use crate::support::decisions::{self, faults, made};
use crate::support::records::{ask, by, hours_ago, now, now_millis, with};
use crate::support::signing::{Files, given_by};
use crate::support::{Ran, data};

const ISSUE: &str = "grant.issue";
const REVOKE: &str = "grant.revoke";

/// A policy under which Cy may answer for Ann.
const REVIEWERS: &str = r#"[roles.all]
members = [{ kind = "agent", agentId = "ops-agent" }, { kind = "human", userId = "ann" }, { kind = "human", userId = "cy" }]
may = [{ namespace = "files" }]
may_approve = [{ namespace = "files" }]"#;

fn verify(cluster: &Cluster) -> Ran {
    cluster.cli(&["audit", "verify", "--json"])
}

fn texts(records: &[Value], pointer: &str) -> BTreeSet<String> {
    records.iter().map(|it| it.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
}

#[test]
fn what_the_service_wrote_in_avro_passes_and_its_export_answers_the_same() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let policy = files.text("policy.toml", REVIEWERS);
    let _instance =
        cluster.start(&["--policy", &policy, "--encoding", "commands=avro-single-object,audit=avro-single-object"]);
    let (docs, mail, payroll) = (ask("docs"), ask("mail"), ask("payroll"));
    [given_by("cy", docs.approved()), given_by("ann", mail.approved()), payroll.refused()]
        .iter()
        .for_each(|it| cluster.answer(it));
    for proposal in [docs.again(), by("bad", mail.again()), by("bad", payroll.deny(&payroll)), mail.again()] {
        cluster.verdict(&proposal);
    }
    cluster.cli(&["matchers", "revoke", "bad", "--yes", "--by", "human:on-call"]).ok();

    let checked = verify(&cluster).ok().json()[0]["checked"].clone();
    let counts = ["grants", "denials", "revocations", "reopenings", "ledger"].map(|name| &checked[name]);
    assert_eq!(json!(counts), json!([3, 1, 1, 2, true]));
    let lives = cluster.cli(&["audit", "access", "--json"]).ok().json();
    let gist = |life: &Value| {
        json!([life["state"], life["answers"][0]["decidedBy"]["userId"], life["revocation"]["by"]["userId"]])
    };
    let expected = json!([["live", "cy", null], ["revoked", "ann", "on-call"], ["live", "ann", null]]);
    assert_eq!(lives.iter().map(gist).collect::<Value>(), expected);
    assert!(lives[0]["policyDigest"].is_string());

    cluster.cli(&["export", files.0.path().to_str().unwrap(), "--audit"]).ok();
    decisions::audit(&files, &["verify"]).ok();
    assert_eq!(decisions::audit(&files, &["access", "--json"]).ok().json(), lives);
    assert_eq!(decisions::audit(&files, &["export"]).ok().stdout, cluster.cli(&["audit", "export"]).ok().stdout);
}

#[test]
fn a_humans_own_grant_is_shown_and_held_against_their_answer() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let _instance = cluster.start(&["--policy", &files.text("policy.toml", REVIEWERS)]);
    let asking_for_a_grant = json!({"precedent": {"grantFor": now()}});
    cluster.answer(&with(given_by("cy", ask("docs").approved_for(&["read"])), "/metadata", asking_for_a_grant));
    let issue = cluster.wait_commands(ISSUE, 1).remove(0);
    cluster.answer(&ask("docs").withdrawn());
    cluster.wait_commands(REVOKE, 1);

    assert_eq!(verify(&cluster).ok().json()[0]["checked"]["grants"], 1);
    let life = cluster.cli(&["audit", "access", "--json", "--decided-by", "human:cy"]).ok().json().remove(0);
    let told = json!([life["matcher"], life["answers"][0]["decidedBy"]["userId"], life["revocation"]["cause"]]);
    assert_eq!(told, json!([null, "cy", "answer_withdrawn"]));
    let events = cluster.cli(&["audit", "export", "--format", "ocsf"]).ok().json();
    let told: Value = events.iter().map(|it| json!([it["type_uid"], it["actor"]["user"]["uid"]])).collect();
    assert_eq!(told, json!([[300501, "human:cy"], [300502, "human:ann"]]));
    assert!(decisions::ocsf_faults(&events).iter().all(Value::is_null));

    cluster.cli(&["export", files.0.path().to_str().unwrap(), "--audit"]).ok();
    std::fs::remove_file(files.0.path().join("extents.json")).unwrap();
    for (pointer, forged, kind) in [
        ("/grant/capabilities/0/actions", json!(["read", "write"]), "grant_wider_than_answer"),
        ("/grant/metadata/decidedBy/userId", json!("ann"), "grant_without_answer"),
        ("/grant/subject/agentId", json!("intruder"), "grant_without_answer"),
        ("/grant/metadata/basis/requestId", json!("never-answered"), "grant_without_answer"),
    ] {
        files.lines("commands.jsonl", &[with(issue.clone(), pointer, forged)]);
        let found = faults(&decisions::audit(&files, &["verify", "--json"]));
        assert_eq!(found, [format!("{kind} {}", issue["grant"]["id"].as_str().unwrap())], "{pointer}");
    }

    // As compaction would leave the answers.
    let answers = std::fs::read_to_string(files.0.path().join("resolved.jsonl")).unwrap();
    files.text("resolved.jsonl", answers.lines().last().unwrap());
    files.lines("commands.jsonl", &[issue]);
    assert_eq!(decisions::audit(&files, &["verify"]).status, 3);
}

#[test]
fn a_humans_grant_for_a_call_is_held_to_one_use_and_to_the_calls_end() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let _instance = cluster.start(&[]);
    let for_a_call = json!({"precedent": {"grantFor": now(), "callEndsAt": hours_ago(-1)}});
    cluster.answer(&with(ask("docs").approved(), "/metadata", for_a_call));
    let issue = cluster.wait_commands(ISSUE, 1).remove(0);
    cluster.cli(&["export", files.0.path().to_str().unwrap(), "--audit"]).ok();
    decisions::audit(&files, &["verify"]).ok();

    std::fs::remove_file(files.0.path().join("extents.json")).unwrap();
    for (limit, wider) in [("maxUses", json!(2)), ("expiresAt", json!(hours_ago(-2)))] {
        files.lines("commands.jsonl", &[with(issue.clone(), &format!("/grant/constraints/{limit}"), wider)]);
        let found = faults(&decisions::audit(&files, &["verify", "--json"]));
        assert_eq!(found, [format!("grant_wider_than_answer {}", issue["grant"]["id"].as_str().unwrap())], "{limit}");
    }
}

#[test]
fn it_passes_while_the_service_is_deciding() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    let _instance = cluster.start(&[]);
    let (mut command, is_done) = (cluster.command(&["audit", "verify", "--json"]), AtomicBool::new(false));
    let runs = std::thread::scope(|scope| {
        let verifier = scope.spawn(|| {
            let runs = [(); 5].map(|()| Ran::of(&mut command, b""));
            is_done.store(true, Ordering::SeqCst);
            runs
        });
        for n in (0..).take_while(|_| !is_done.load(Ordering::SeqCst)) {
            cluster.verdict(&ask(&format!("docs/{n}")).allow(&ask("docs")));
        }
        verifier.join().unwrap()
    });
    let counts: BTreeSet<_> = runs.into_iter().map(|ran| ran.ok().json()[0]["checked"]["grants"].as_u64()).collect();
    assert!(counts.len() > 2, "too little was decided meanwhile: {counts:?}");
}

#[test]
fn it_finds_where_the_ledger_and_the_topics_disagree() {
    let (cluster, at) = (Cluster::new(), now_millis());
    let [good, lost, unpublished, other, unrevoked, unrecorded] = [0, 1, 2, 3, 4, 5].map(|n| made(n, at));
    let put = |topic, of: &decisions::Made, json: String| {
        cluster.put(topic, None, Some(&of.id("esc")), Some(json.as_bytes()))
    };
    for grant in [&good, &lost, &other, &unrevoked, &unrecorded] {
        put(COMMANDS, grant, grant.issue());
        put(AUDIT, grant, grant.event());
    }
    for grant in [&good, &lost, &unpublished, &unrevoked, &unrecorded] {
        put(LEDGER, grant, grant.entry(None));
    }
    cluster.put(LEDGER, None, Some(&lost.id("esc")), None);
    put(LEDGER, &other, decisions::Made { action: "write", ..other.clone() }.entry(None));
    put(LEDGER, &unrevoked, unrevoked.entry(Some(at)));
    put(COMMANDS, &unrecorded, unrecorded.revoke(at));
    put(AUDIT, &good, "<html>".into());

    let ran = verify(&cluster);
    let expected = [
        "unreadable -".to_owned(),
        format!("missing_from_ledger {}", lost.id("grant")),
        format!("only_in_ledger {}", unpublished.id("esc")),
        format!("ledger_differs {}", other.id("esc")),
        format!("ledger_differs {}", unrevoked.id("esc")),
        format!("ledger_differs {}", unrecorded.id("grant")),
    ];
    assert_eq!((ran.status, BTreeSet::from_iter(faults(&ran))), (1, expected.into()));
}

#[test]
fn format_1_audits_rightly_after_its_ledger_has_forgotten_and_retention_has_cut() {
    let cluster = Cluster::new();
    for (topic, file) in [(COMMANDS, "commands"), (AUDIT, "audit"), (LEDGER, "ledger")] {
        for record in data(&format!("formats/1/topics/{file}.jsonl")) {
            let value = Some(&record["value"]).filter(|value| !value.is_null()).map(Value::to_string);
            cluster.put(topic, Some(0), record["key"].as_str(), value.as_deref().map(str::as_bytes));
        }
    }
    assert_eq!(verify(&cluster).ok().json()[0]["checked"]["grants"], 3);
    let lives = cluster.cli(&["audit", "access", "--json", "--decided-by", "human:ann"]).ok().json();
    let causes: Value = lives.iter().map(|life| life["revocation"]["cause"].clone()).collect();
    assert_eq!(causes, json!(["matcher_revoked", "answer_deleted", null]));

    cluster.delete_records(COMMANDS, 0, 2);
    cluster.delete_records(AUDIT, 0, 4);
    let ran = verify(&cluster);
    let report = &ran.json()[0];
    assert_eq!(json!([ran.status, report["faults"], report["unverifiable"]]), json!([3, [], 4]));
    let cuts: Value = report["cuts"].as_array().unwrap().iter().map(|it| json!([it["log"], it["startsAt"]])).collect();
    assert_eq!(cuts, json!([["commands", 2], ["audit", 4]]));

    let files = Files::new();
    cluster.cli(&["export", files.0.path().to_str().unwrap(), "--audit"]).ok();
    let ran = decisions::audit(&files, &["verify", "--json"]);
    assert_eq!((ran.status, faults(&ran)), (3, vec![]));
}

#[test]
fn policy_diff_lists_the_grants_that_the_service_then_revokes() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let old = files.text("policy.toml", "[reuse]\ncounted = [{ namespace = \"files\" }]\n");
    let _instance = cluster.start(&["--policy", &old]);
    let counted = with(ask("tickets").approved(), "/constraints", json!({"maxUses": 2}));
    [ask("docs").approved(), ask("hr").approved(), counted].iter().for_each(|answer| cluster.answer(answer));
    let within = |path: &str| ask(path).allow(&ask(path.split('/').next().unwrap()));
    cluster.propose_all(["docs/1", "docs/2", "hr/Pay", "hr/pay/2", "hr/leave", "hr", "tickets"].map(within));
    cluster.propose(&by("retired", within("docs/3")));
    cluster.wait_commands(ISSUE, 8);
    let ended = cluster.verdict(&within("hr/pay/ended"))["grant"]["id"].as_str().unwrap().to_owned();
    cluster.cli(&["grants", "revoke", &ended, "--reason", "by hand", "--yes"]).ok();

    let new = r#"prohibitions = [{ name = "pay", on = { namespace = "files", path = ["hr", "pay"] } }]
        matchers.exact-v1 = { mode = "enforce", may_allow = [{ namespace = "files" }] }"#;
    let diff = cluster.cli(&["policy", "diff", &old, &files.text("new.toml", new), "--json"]).ok().json();
    let mut listed = texts(diff[0]["revokes"].as_array().unwrap(), "/grantId");
    assert_eq!(listed.len(), 5);

    files.replace("policy.toml", new);
    cluster.wait_commands(REVOKE, 6);
    cluster.turn();
    listed.insert(ended);
    assert_eq!(texts(&cluster.commands(REVOKE), "/grantId"), listed);
}
