//! What `precedent audit` makes of the gate's topic, and of its absence.

use std::fs::File;

use serde_json::{Value, json};

use crate::audit_trail::Running;
use crate::support::cluster::{AUDIT, COMMANDS, Cluster, USES};
use crate::support::decisions::{self, Made, faults, made};
use crate::support::gate::{Deciders, Gate, add_agent, approval_once, reads, request_for};
use crate::support::records::{ask, now_millis, with};
use crate::support::signing::Files;
use crate::support::wire::{clients, schema_faults};
use crate::support::{json_lines, wait_for, wait_until};

fn issue_to_the_gate(cluster: &Cluster, grant: &Made) {
    for (topic, json) in [(COMMANDS, grant.for_a_call(Made::issue)), (AUDIT, grant.for_a_call(Made::event))] {
        cluster.put(topic, None, Some(&grant.id("esc")), Some(json.as_bytes()));
    }
}

fn publish(cluster: &Cluster, record: &Value) {
    cluster.put(USES, None, record["id"].as_str(), Some(record.to_string().as_bytes()));
}

#[test]
fn uses_in_avro_are_read_and_their_export_answers_the_same() {
    let (cluster, files, grant) = (Cluster::new(), Files::new(), made(0, now_millis()));
    issue_to_the_gate(&cluster, &grant);
    publish(&cluster, &grant.used("a", grant.at));
    clients(&json!({"brokers": cluster.brokers, "steps": [{
        "do": "produce", "record": "use", "encoding": "avro-single-object", "topic": cluster.name(USES),
        "values": [["a", grant.used("a", grant.at)], ["b", grant.used("b", grant.at + 1)]],
    }]}));
    let lives = cluster.cli(&["audit", "access", "--json"]).ok().json();
    assert_eq!(lives[0]["uses"]["count"], 2);
    assert!(faults(&cluster.cli(&["audit", "verify", "--json"])).contains(&"use_too_many b".into()));

    cluster.cli(&["export", files.0.path().to_str().unwrap(), "--audit"]).ok();
    assert_eq!(decisions::audit(&files, &["access", "--json"]).ok().json(), lives);
    assert_eq!(faults(&decisions::audit(&files, &["verify", "--json"])), ["use_too_many b"]);
    assert_eq!(decisions::audit(&files, &["export"]).ok().stdout, cluster.cli(&["audit", "export"]).ok().stdout);
}

#[test]
fn a_cluster_needs_the_topic_only_once_it_has_a_gate_and_a_trail_then_finds_it() {
    let (mut cluster, files, grant) = (Cluster::new(), Files::new(), made(0, now_millis()));
    cluster.delete_topic(USES);
    let (folder, checkpoint) = (files.0.path().to_str().unwrap(), files.0.path().join("checkpoint"));
    let resume = ["audit", "export", "--checkpoint", checkpoint.to_str().unwrap()];
    wait_until("the topic to go", || {
        cluster.cli(&["audit", "verify", "--json"]).json()[0]["checked"]["uses"].is_null()
    });
    let commands = [&["audit", "access"][..], &["audit", "export"], &resume, &["export", folder, "--audit", "--force"]];
    for command in commands {
        assert_eq!(cluster.cli(command).ok().stderr, "");
    }
    cluster.cli(&["audit", "verify"]).ok();
    issue_to_the_gate(&cluster, &grant);
    for command in commands {
        let ran = cluster.cli(command);
        assert!(ran.status == 3 && ran.stderr.contains("not there to read"), "{ran:?}");
    }
    assert!(!files.0.path().join("uses.jsonl").exists());

    let [trail, log] = ["trail", "log"].map(|name| files.0.path().join(name));
    let mut follow = cluster.command(&[&resume[..], &["--follow"]].concat());
    follow.stdout(File::create(&trail).unwrap()).stderr(File::create(&log).unwrap());
    let following = Running(follow.spawn().unwrap());
    let read = |path| std::fs::read_to_string(path).unwrap();
    wait_until("the trail to start without uses", || read(&log).contains("not there to read"));
    cluster.create_topic(USES, 3, &[]);
    publish(&cluster, &grant.used("a", grant.at));
    let lines = wait_for("the use", || Some(read(&trail)).filter(|text| text.ends_with('\n')));
    assert_eq!(json_lines(&lines)[0]["id"], "a-1");
    drop(following);

    // The kill may have come between a delivery and its checkpoint.
    cluster.cli(&resume).ok();
    publish(&cluster, &grant.stopped("b", grant.at));
    assert_eq!(cluster.cli(&resume).ok().json().iter().map(|line| &line["id"]).collect::<Vec<_>>(), ["b-1"]);
    cluster.delete_topic(USES);
    wait_until("the trail to stop", || cluster.cli(&resume).status == 2);
}

#[test]
fn what_a_real_gate_records_passes() {
    let cluster = Cluster::new();
    let token = add_agent(&cluster, "ops-agent");
    cluster.answer(&ask("docs").approved());
    cluster.answer(&ask("payroll").refused());
    let (_deciders, gate) = (Deciders::start(&cluster, &[]), Gate::start(&cluster, &[]));
    let client = gate.client(&token);
    let retried = with(reads(&["docs/a", "docs/b"]), "/id", "call-17");
    let calls = [&retried, &retried, &reads(&["payroll/ann"]), &reads(&["mail/new"])];
    assert_eq!(calls.map(|call| client.outcome(call)), ["allowed", "allowed", "denied", "pending"]);
    cluster.answer(&approval_once(&request_for(&cluster, "mail/new")));
    assert_eq!(client.outcome(&with(reads(&["mail/new"]), "/wait", 30)), "allowed");

    assert_eq!(cluster.cli(&["audit", "verify", "--json"]).ok().json()[0]["checked"]["uses"], 3);
    let lives = cluster.cli(&["audit", "access", "--json"]).ok().json();
    assert_eq!(lives.iter().map(|life| &life["uses"]["count"]).collect::<Vec<_>>(), [1, 1, 1]);
    let events = cluster.cli(&["audit", "export", "--format", "ocsf"]).ok().json();
    assert_eq!(events.iter().filter(|event| event["activity_name"] == "Use Privileges").count(), 6);
    assert!(decisions::ocsf_faults(&events).iter().all(Value::is_null));
    let records = cluster.read(USES);
    assert!(schema_faults(&Vec::from_iter(records.iter().map(|record| (USES, record)))).iter().all(Value::is_null));

    // Each kind of grant that the gate asks for shows that there is a gate.
    let files = Files::new();
    cluster.cli(&["export", files.0.path().to_str().unwrap(), "--audit"]).ok();
    files.text("uses.jsonl", "");
    std::fs::remove_file(files.0.path().join("extents.json")).unwrap();
    assert!(decisions::audit(&files, &["access", "--json"]).ok().json().iter().all(|life| life["uses"]["count"] == 0));
}
