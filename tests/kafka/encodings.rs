//! Avro and schema registries, with Python's confluent-kafka at the other end.

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, Cluster, DEAD_LETTERS, PROPOSALS, RESOLVED, VERDICTS, proposal_key};
use crate::support::records::{ask, hours_ago, now, with};
use crate::support::wire::{Registry, clients, schema_faults};
use crate::support::{Ran, check, gist, precedent, write_lines};

/// An approval with bounds and a refusal, and proposals that are allowed, denied, held and inadmissible.
fn story() -> (Vec<Value>, Vec<Value>) {
    let (docs, payroll) = (ask("docs"), ask("payroll"));
    let bounds = json!({"purposes": ["run the shop"], "notBefore": hours_ago(1), "expiresAt": hours_ago(-1),
        "delegationDepth": 0});
    let approval = with(with(docs.approved(), "/constraints", bounds), "/decidedBy", docs.key()["owner"].clone());
    let answers = vec![with(approval, "/metadata", json!({"ticket": 7})), payroll.refused()];
    let allowed = with(ask("docs/plan").allow(&docs), "/traceId", "trace-1");
    (answers, vec![allowed, payroll.deny(&payroll), ask("docs/old").deny(&docs), ask("mail").allow(&docs)])
}

fn produce(
    cluster: &Cluster,
    encoding: &str,
    id_in_header: bool,
    answers: &[Value],
    proposals: &[Value],
) -> [Value; 2] {
    let answers: Vec<_> = answers.iter().map(|it| json!([it["requestId"], it])).collect();
    let proposals: Vec<_> = proposals.iter().map(|it| json!([proposal_key(it), it])).collect();
    [(RESOLVED, "answer", answers), (PROPOSALS, "proposal", proposals)].map(|(topic, record, values)| {
        json!({"do": "produce", "topic": cluster.name(topic), "record": record, "encoding": encoding,
            "idInHeader": id_in_header, "values": values})
    })
}

/// Python writes the story in `encoding`, and reads back exactly what its JSON twin leads to.
fn python_round_trip(cluster: &Cluster, encoding: &str, registry: &Value, args: &[&str]) {
    let (answers, proposals) = story();
    let _instance = cluster.start(&[&["--encoding", encoding], args].concat());
    let mut steps = produce(cluster, encoding, args.contains(&"--config"), &answers, &proposals).to_vec();
    steps.extend([(VERDICTS, "verdict", 4), (AUDIT, "audit", 2), (COMMANDS, "command", 1)].map(|(topic, record, count)| {
        json!({"do": "consume", "topic": cluster.name(topic), "record": record, "encoding": encoding, "count": count})
    }));
    let read = clients(&json!({"brokers": cluster.brokers, "registry": registry, "steps": steps}));
    let (verdicts, events, command) = (&read[..4], &read[4..6], &read[6]);

    let mut outcomes = Vec::new();
    for proposal in proposals {
        let verdict = verdicts.iter().find(|verdict| verdict["requestId"] == proposal["request"]["id"]).unwrap();
        let decided_at = verdict["audit"]["at"].as_str().map(|at| vec!["--now", at]).unwrap_or_default();
        assert_eq!(verdict, &check(&[proposal], &answers, &decided_at)[0]);
        assert!(verdict.get("audit").is_none_or(|event| events.contains(event)));
        assert!(verdict.get("grant").is_none_or(|grant| *grant == command["grant"]));
        outcomes.push(gist(verdict));
    }
    assert_eq!(outcomes, ["allowed", "denied", "held evidence_conflict", "inadmissible wider_than_precedent"]);
}

#[test]
fn confluents_serializers_and_ours_agree_through_apicurio() {
    let registry = Registry::apicurio();
    for encoding in ["avro", "json-schema"] {
        python_round_trip(&Cluster::new(), encoding, &json!({"url": registry.url}), &["--registry-url", &registry.url]);
    }
}

#[test]
fn they_agree_with_the_schemas_guid_in_a_header() {
    let (registry, cluster) = (Registry::stub(json!({})), Cluster::new());
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(config.path(), format!("[wire.registry]\nurl = '{}'\nid_in_header = true", registry.url)).unwrap();
    python_round_trip(&cluster, "avro", &json!({"url": registry.url}), &["--config", config.path().to_str().unwrap()]);
    for topic in [PROPOSALS, COMMANDS] {
        assert!(cluster.records(topic)[0].headers["__value_schema_id"].starts_with('\u{1}'));
    }
}

#[test]
fn they_agree_on_single_object_avro_with_no_registry() {
    python_round_trip(&Cluster::new(), "avro-single-object", &Value::Null, &[]);
}

#[test]
fn avro_and_json_twins_agree_in_replay_and_export() {
    let (registry, as_json, as_avro) = (Registry::stub(json!({})), Cluster::new(), Cluster::new());
    let (mut answers, proposals) = story();
    let proposals: Vec<_> = proposals.into_iter().map(|it| with(it, "/proposedAt", now())).collect();
    answers.push(ask("docs/plan").refused());
    answers.iter().for_each(|answer| as_json.answer(answer));
    as_json.propose_all(proposals.clone());

    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let mut steps = produce(&as_avro, "avro", false, &answers, &proposals).to_vec();
    steps.extend([("answer", &answers), ("proposal", &proposals)].map(|(record, values)| {
        json!({"do": "save", "record": record, "file": file(record), "codec": "deflate", "values": values})
    }));
    clients(&json!({"brokers": as_avro.brokers, "registry": {"url": registry.url}, "steps": steps}));

    let figures = |ran: Ran| serde_json::from_str::<Value>(&ran.ok().stdout).unwrap()["matchers"].take();
    let replay =
        |proposals: &str, answers: &str| figures(precedent(&["replay", proposals, "--resolved", answers, "--json"]));
    let expected = replay(&write_lines(file("p").as_ref(), &proposals), &write_lines(file("a").as_ref(), &answers));
    let counts = ["allowed", "denied", "held", "inadmissible", "falseAllows"].map(|name| &expected["exact-v1"][name]);
    assert_eq!(json!(counts), json!([1, 1, 1, 1, 1]));
    assert_eq!(replay(&file("proposal"), &file("answer")), expected);

    let at = now();
    let verdicts = [as_json, as_avro].map(|cluster| {
        let cli = |args: &[&str]| cluster.cli(&[args, &["--registry-url", &registry.url]].concat());
        assert_eq!(figures(cli(&["replay", "--json"])), expected);
        cli(&["export", &file(""), "--force"]).ok();
        let (proposals, answers) = (file("proposals.jsonl"), file("resolved.jsonl"));
        assert_eq!(replay(&proposals, &answers), expected);
        let mut verdicts =
            precedent(&["check", &proposals, "--resolved", &answers, "--now", &at, "--json"]).ok().json();
        verdicts.sort_by_key(|verdict| verdict["requestId"].to_string());
        verdicts
    });
    assert_eq!((verdicts[0].len(), &verdicts[0]), (4, &verdicts[1]));
}

#[test]
fn revocations_and_reopenings_fit_both_schemas() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&["--encoding", "commands=avro-single-object"]);
    for (count, ask) in [(1, ask("docs")), (2, ask("mail"))] {
        cluster.answer(&ask.approved());
        assert_eq!(cluster.judge(&ask.again()), "allowed");
        assert_eq!(cluster.records(COMMANDS).len(), count);
    }
    cluster.answer(&ask("docs").withdrawn());
    cluster.turn();
    cluster.cli(&["matchers", "revoke", "exact-v1", "--yes", "--reason", "a test"]).ok();
    let step = json!({"do": "consume", "topic": cluster.name(COMMANDS), "record": "command",
        "encoding": "avro-single-object", "count": 6});
    let commands = clients(&json!({"brokers": cluster.brokers, "steps": [step]}));
    let count = |field: &str, value: &str| commands.iter().filter(|command| command[field] == value).count();
    assert_eq!([count("type", "grant.revoke"), count("type", "escalation.reopen")], [2, 2]);
    assert_eq!(count("answerRequestId", "docs"), 1);
    let faults = schema_faults(&commands.iter().map(|command| (COMMANDS, command)).collect::<Vec<_>>());
    assert_eq!(faults, vec![Value::Null; 6]);
}

#[test]
fn a_registry_that_is_down_is_waited_for_and_nothing_is_skipped() {
    let (registry, cluster) = (Registry::stub(json!({})), Cluster::new());
    let framed = |subject: &str, value: Value| {
        let prefix = registry.register(subject, &json!({"schemaType": "JSON", "schema": "{}"}));
        [prefix, value.to_string().into()].concat()
    };
    let instance = cluster.start(&["--registry-url", &registry.url, "--encoding", "audit=avro"]);
    cluster.answer(&ask("docs").approved());
    cluster.answer(&ask("mail").approved());
    let (withdrawal, cites_it) = (framed("answers", ask("docs").withdrawn()), ask("docs/a").allow(&ask("docs")));
    let unavailable = "inadmissible precedent_unavailable";

    // The registry is needed for an answer, then for a proposal, then for an output.
    let rounds = [
        (Some(withdrawal), cites_it.to_string().into(), unavailable),
        (None, framed("proposals", cites_it), unavailable),
        (None, ask("mail").again().to_string().into(), "allowed"),
    ];
    for (round, (answer, proposal, expected)) in rounds.into_iter().enumerate() {
        registry.set_down(true);
        answer.inspect(|answer| _ = cluster.put(RESOLVED, None, Some("docs"), Some(answer)));
        cluster.put(PROPOSALS, None, None, Some(&proposal));
        assert!(instance.wait_stalled("registry").contains("503 Service Unavailable"));
        assert_eq!(cluster.records(VERDICTS).len(), round);
        registry.set_down(false);
        assert_eq!(gist(&cluster.wait_for(VERDICTS, round + 1)[round]), expected);
        instance.wait_ready();
    }
    assert_eq!((cluster.records(AUDIT).len(), cluster.records(DEAD_LETTERS).len()), (1, 0));
}
