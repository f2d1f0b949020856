//! Proposals in; grants, audit events and dead letters out.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, Cluster, DEAD_LETTERS, PROPOSALS, RESOLVED, VERDICTS};
use crate::support::records::{ask, hours_ago, with};
use crate::support::{broker, check, gist, wait_until};

#[test]
fn exactly_the_expected_grants_and_audit_events_come_out() {
    let cluster = Cluster::new();
    let (docs, plan, payroll) = (ask("docs"), ask("docs/plan"), ask("payroll"));
    let until = hours_ago(-2);
    let approval = with(docs.approved(), "/constraints", json!({"expiresAt": until, "delegationDepth": 2}));
    let answers = [with(approval, "/decidedBy", json!({"kind": "human", "userId": "ann"})), payroll.refused()];
    answers.iter().for_each(|answer| cluster.answer(answer));
    let proposals = [
        with(docs.again(), "/traceId", "trace-1"),
        plan.allow(&docs),
        payroll.deny(&payroll),
        payroll.allow(&docs),
        plan.deny(&docs),
    ];
    // Written before the group exists: a new one starts at the earliest proposal.
    cluster.propose_all(proposals.clone());
    let instance = cluster.start(&[]);
    cluster.wait_for(VERDICTS, proposals.len());

    let (commands, events) = (cluster.records(COMMANDS), cluster.records(AUDIT));
    assert_eq!((commands.len(), events.len()), (2, 3));
    let event_of = |id: &str| events.iter().find(|it| it.json()["metadata"]["escalation"]["requestId"] == id).unwrap();
    let event = event_of("docs").json();
    let escalation = event["metadata"]["escalation"]["id"].as_str().unwrap();
    let hex = escalation.strip_prefix("esc-").unwrap();
    let command = commands.iter().find(|it| it.key.as_deref() == Some(escalation.as_bytes())).unwrap().json();
    assert_eq!(event_of("docs").key.as_deref(), Some(escalation.as_bytes()));

    let (key, requested_at) = (docs.key(), &proposals[0]["request"]["requestedAt"]);
    let marker = json!({"matcher": "exact-v1", "citedRequestIds": ["docs"], "match": "exact"});
    let constraints = json!({"expiresAt": until, "delegationDepth": 0});
    let offline = &check(&proposals[..1], &answers, &[])[0];
    let (version, decided_at) = (&offline["audit"]["metadata"]["evidence"][0]["version"], &answers[0]["decidedAt"]);
    let grant = json!({
        "id": format!("grant-{hex}"), "namespaceId": "shop", "subject": key["requester"], "issuer": key["owner"],
        "capabilities": docs.asked(), "constraints": constraints, "issuedAt": event["at"],
        "metadata": {"autoDecided": marker, "basis": {
            "requestId": "docs", "requestedAt": requested_at, "purpose": "run the shop", "keyDigest": offline["keyDigest"],
            "lastAnsweredAt": decided_at, "cited": [{"version": version, "decidedAt": decided_at}],
        }},
    });
    assert_eq!(command, json!({"version": "1", "id": format!("issue-{hex}"), "type": "grant.issue", "grant": grant}));
    let expected = json!({
        "version": "1", "id": format!("audit-{hex}"), "at": event["at"], "traceId": "trace-1", "namespaceId": "shop",
        "actor": {"kind": "service", "serviceId": "precedent"}, "authority": key["owner"], "owner": key["owner"],
        "purpose": "run the shop", "type": "escalation.auto_decided", "outcome": "allowed", "grantId": grant["id"],
        "metadata": {
            "autoDecided": marker,
            "escalation": {"id": escalation, "requestId": "docs", "requester": key["requester"], "requestedAt": requested_at},
            "granted": {"capabilities": docs.asked(), "constraints": constraints},
            "evidence": [{"requestId": "docs", "version": version, "decidedBy": key["owner"], "decidedAt": decided_at}],
        },
    });
    assert_eq!(event, expected);

    let (narrowed, denied) = (event_of("docs/plan").json(), event_of("payroll").json());
    let narrowed_grant =
        commands.iter().map(|it| it.json()).find(|it| it["grant"]["id"] == narrowed["grantId"]).unwrap();
    assert_eq!(
        json!([narrowed["reason"], narrowed_grant["grant"]["capabilities"]]),
        json!(["auto_allow_narrowed", plan.asked()])
    );
    assert_eq!(json!([denied["outcome"], denied["grantId"]]), json!(["denied", null]));
    instance.wait_metric("verdicts_total", 5);
    assert_eq!(instance.metric(r#"verdicts_total{matcher="exact-v1",outcome="held"}"#), 1.0);
}

#[test]
fn a_bad_proposal_is_dead_lettered_with_its_field_and_cause_and_the_next_proceeds() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    let _instance = cluster.start(&[]);
    let scored = with(ask("docs").again(), "/score", 0.9).to_string();
    let good = ask("docs").again().to_string();
    for value in [Some(scored.as_bytes()), Some(b"\xff\xfe"), None, Some(good.as_bytes())] {
        cluster.put(PROPOSALS, Some(1), Some("theirs"), value);
    }
    cluster.wait_for(COMMANDS, 1);
    let letters = cluster.records(DEAD_LETTERS);
    assert_eq!(letters.len(), 3);
    assert_eq!(
        (letters[0].key.as_deref(), letters[0].value.as_deref()),
        (Some(&b"theirs"[..]), Some(scored.as_bytes()))
    );
    let header = |name: &str| &*letters[0].headers[&format!("precedent.dlq.{name}")];
    assert_eq!(["topic", "partition", "offset", "field"].map(header), [&cluster.name(PROPOSALS), "1", "0", "$.score"]);
    assert!(header("cause").starts_with("unknown field `score`"));
}

#[test]
fn a_restart_resumes_from_sled() {
    let cluster = Cluster::new();
    cluster.put_all(RESOLVED, (0..500).map(|n| (n.to_string(), ask(&format!("docs/{n}")).approved())));
    let mut instance = cluster.start(&[]);
    instance.wait_metric("replica_records_total", 500);
    instance.stop();
    assert_eq!(instance.state_dir().metadata().unwrap().mode() & 0o777, 0o700, "others can read the answers");

    cluster.answer_as("7", &ask("docs/7").withdrawn());
    instance.restart();
    assert_eq!(cluster.judge(&ask("docs/499").again()), "allowed");
    assert_eq!(cluster.judge(&ask("docs/7").again()), "inadmissible precedent_unavailable");
    instance.wait_metric("replica_records_total", 1);
    assert_eq!((instance.metric("replica_rows"), instance.metric("replica_rebuilds_total")), (500.0, 0.0));
}

#[test]
fn a_replica_built_from_a_compacted_log_gives_the_same_verdicts() {
    let cluster = Cluster::bare(&broker::shared());
    cluster.create_topic(
        RESOLVED,
        1,
        &[("cleanup.policy", "compact"), ("segment.ms", "50"), ("min.cleanable.dirty.ratio", "0")],
    );
    let cluster = cluster.with_topics();
    let mut live = cluster.start(&[]);
    let asks = ["kept", "narrowed", "refused", "withdrawn", "deleted", "restored"].map(ask);
    asks.iter().for_each(|ask| cluster.answer(&ask.approved()));
    cluster.answer(&asks[1].approved_for(&["read"]));
    cluster.answer(&asks[2].refused());
    cluster.answer(&asks[3].withdrawn());
    cluster.delete_answer("deleted");
    cluster.delete_answer("restored");
    cluster.answer(&asks[5].approved());
    let verdicts = || -> Vec<Value> { asks.iter().map(|ask| cluster.verdict(&ask.again())).collect() };
    let before = verdicts();
    let gists: Vec<_> = before.iter().map(gist).collect();
    let unavailable = "inadmissible precedent_unavailable";
    assert_eq!(
        gists,
        [
            "allowed",
            "inadmissible wider_than_precedent",
            "inadmissible allow_cites_refusal",
            unavailable,
            unavailable,
            "allowed"
        ]
    );
    live.stop();

    wait_until("compaction", || {
        // The active segment is never compacted, so each write here closes one.
        cluster.answer(&ask("filler").refused());
        cluster.reread(RESOLVED).iter().filter(|it| it.key.as_deref() != Some(b"filler")).count() == asks.len()
    });
    let _rebuilt = cluster.start(&[]);
    for (before, after) in before.iter().zip(verdicts()) {
        assert_eq!((&before["outcome"], &before["admission"]), (&after["outcome"], &after["admission"]));
    }
}
