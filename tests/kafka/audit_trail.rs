//! The ways to a SIEM or a warehouse: `precedent audit export`, and Kafka Connect.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::{Child, Command, Stdio};

use rdkafka::producer::Producer;
use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, Cluster, send};
use crate::support::decisions::{Made, made, ocsf_faults};
use crate::support::records::{ask, now_millis};
use crate::support::signing::Files;
use crate::support::{PATIENCE, Ran, free_port, json_lines, project, wait_for, wait_until};

/// Publishes a grant and its event in one transaction, which it then commits or aborts.
fn publish(cluster: &Cluster, n: usize, commits: bool) -> Made {
    let (grant, producer) = (made(n, now_millis()), cluster.begin_transaction());
    for (topic, json) in [(COMMANDS, grant.issue()), (AUDIT, grant.event())] {
        send(&producer, &cluster.name(topic), Some(0), Some(&grant.id("esc")), Some(json.as_bytes()));
    }
    if commits { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }.unwrap();
    grant
}

fn revoke(cluster: &Cluster, grant: &Made) {
    cluster.put(COMMANDS, Some(0), Some(&grant.id("esc")), Some(grant.revoke(now_millis()).as_bytes()));
}

fn ids(lines: &[Value], pointer: &str) -> Vec<String> {
    lines.iter().map(|line| line.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
}

pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn it_follows_into_a_topic_across_a_kill_and_never_shows_an_aborted_grant() {
    let (mut cluster, files) = (Cluster::new(), Files::new());
    cluster.create_topic("trail", 1, &[]);
    let (checkpoint, topic) = (files.0.path().join("checkpoint"), cluster.name("trail"));
    let mut follow =
        cluster.command(&["audit", "export", "--format", "ocsf", "--follow", "--to", &topic, "--checkpoint"]);
    follow.arg(&checkpoint);

    let first = publish(&cluster, 0, true);
    let following = Running(follow.spawn().unwrap());
    wait_until("the first checkpoint", || checkpoint.exists());
    publish(&cluster, 1, false);
    let second = publish(&cluster, 2, true);
    cluster.wait_for("trail", 2);
    drop(following);

    revoke(&cluster, &first);
    let _following = Running(follow.spawn().unwrap());
    cluster.wait_for("trail", 3);
    cluster.add_partitions(AUDIT, 4);
    let denied = made(3, now_millis());
    cluster.put(AUDIT, Some(3), None, Some(denied.denial().as_bytes()));

    let has_the_last = |events: &Vec<Value>| ids(events, "/metadata/uid").contains(&denied.id("audit"));
    let mut events = wait_for("the denial", || Some(cluster.read("trail")).filter(has_the_last));
    // The kill may have come between a delivery and its checkpoint.
    events.dedup();
    assert_eq!(
        ids(&events, "/metadata/uid"),
        [first.id("audit"), second.id("audit"), first.id("revoke"), denied.id("audit")]
    );
    assert_eq!(events[2]["privileges"], json!(["read files:/docs/0/**"]));
    assert!(ocsf_faults(&events).iter().all(Value::is_null));
}

#[test]
fn a_checkpoint_moves_only_past_what_was_delivered_and_never_over_a_gap() {
    let (mut cluster, files) = (Cluster::new(), Files::new());
    let checkpoint = files.0.path().join("checkpoint");
    let export =
        |cluster: &Cluster| cluster.command(&["audit", "export", "--checkpoint", checkpoint.to_str().unwrap()]);
    let run = |cluster: &Cluster| Ran::of(&mut export(cluster), b"");
    let first = publish(&cluster, 0, true);

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(export(&cluster).stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(2));
    assert_eq!(ids(&run(&cluster).ok().json(), "/id"), [first.id("audit")]);
    assert_eq!(run(&cluster).ok().stdout, "");
    revoke(&cluster, &first);
    assert_eq!(ids(&run(&cluster).ok().json(), "/id"), [first.id("revoke")]);

    publish(&cluster, 1, true);
    cluster.delete_records(AUDIT, 0, 3);
    let ran = run(&cluster);
    assert!(ran.status == 2 && ran.stderr.contains("would have a gap"), "{ran:?}");
    std::fs::remove_file(&checkpoint).unwrap();
    let ran = run(&cluster);
    assert!(ran.status == 3 && ran.stderr.contains("Retention has cut"), "{ran:?}");
    run(&cluster).ok();
    cluster.delete_topic(COMMANDS);
    cluster.create_topic(COMMANDS, 3, &[]);
    wait_until("the new topic", || run(&cluster).stderr.contains("for another topic"));

    for stored in ["trail.checkpoint", "trail-with-refusals.checkpoint"] {
        std::fs::copy(project("tests/data/formats/2").join(stored), &checkpoint).unwrap();
        assert!(run(&cluster).stderr.contains("for another topic"));
    }
}

#[test]
fn it_follows_refusals_and_what_denials_asked_and_repeats_neither() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let (_service, checkpoint) = (cluster.start(&[]), files.0.path().join("checkpoint"));
    let export = ["audit", "export", "--checkpoint", checkpoint.to_str().unwrap()];
    let mut follow = cluster.command(&[&export[..], &["--follow"]].concat());
    let following = Running(follow.stdout(File::create(files.0.path().join("trail")).unwrap()).spawn().unwrap());
    let trail = |count: usize| {
        let read = || std::fs::read_to_string(files.0.path().join("trail")).ok().filter(|text| text.ends_with('\n'));
        wait_for("the next lines", || read().map(|text| json_lines(&text)).filter(|lines| lines.len() == count))
    };
    for (done, question) in [(0, ask("hr")), (2, ask("mail"))] {
        cluster.answer(&question.refused());
        assert_eq!(trail(done + 1)[done]["type"], "refusal");
        assert_eq!(cluster.judge(&question.deny(&question)), "denied");
        let lines = trail(done + 2).split_off(done);
        assert_eq!(ids(&lines, "/type"), ["refusal", "denial"]);
        assert!(lines.iter().all(|line| line["asked"] == question.asked()), "{lines:?}");
    }
    drop(following);
    // The kill may have come between a delivery and its checkpoint.
    cluster.cli(&export).ok();
    cluster.delete_answer("unused");
    assert_eq!(cluster.cli(&export).ok().stdout, "");

    let folder = files.0.path().join("saved").display().to_string();
    cluster.cli(&["export", &folder, "--audit"]).ok();
    assert_eq!(cluster.cli(&["audit", "export", "--from", &folder]).ok().json(), trail(4));

    // A checkpoint that has no place among the answers gets every refusal, and nothing else again.
    let mut older: Value = serde_json::from_slice(&std::fs::read(&checkpoint).unwrap()).unwrap();
    older.as_object_mut().unwrap().remove("resolved").unwrap();
    files.lines("checkpoint", &[older]);
    assert_eq!(ids(&cluster.cli(&export).ok().json(), "/type"), ["refusal", "refusal"]);
}

#[test]
fn the_connect_recipe_copies_only_committed_records() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let first = publish(&cluster, 0, true);
    publish(&cluster, 1, false);
    let last = publish(&cluster, 2, true);
    revoke(&cluster, &first);

    // The second connector lacks the recipe's isolation level, to show that it is what keeps the aborted grant out.
    let recipe = std::fs::read_to_string(project("examples/connect/warehouse.json")).unwrap();
    let connectors = ["recipe", "careless"].map(|name| {
        let mut connector: Value = serde_json::from_str(&recipe).unwrap();
        connector["name"] = cluster.name(name).into();
        let config = connector["config"].as_object_mut().unwrap();
        config["connector.class"] = "TableSink".into();
        config["topics"] = config["topics"]
            .as_str()
            .unwrap()
            .split(',')
            .map(|it| cluster.name(it))
            .collect::<Vec<_>>()
            .join(",")
            .into();
        config.insert("file".into(), files.text(name, "").into());
        config.retain(|setting, _| name == "recipe" || !setting.ends_with("isolation.level"));
        files.lines(&format!("{name}.json"), &[connector])
    });
    let worker = [
        format!("bootstrap.servers={}", cluster.brokers),
        format!("listeners=http://127.0.0.1:{}", free_port()),
        format!("offset.storage.file.filename={}", files.0.path().join("offsets").display()),
        "key.converter=org.apache.kafka.connect.json.JsonConverter".into(),
        "value.converter=org.apache.kafka.connect.json.JsonConverter".into(),
        "plugin.discovery=service_load".into(),
    ];
    let jars = Ran::of(Command::new(project("scripts/kafka")).arg("--fetch"), b"").ok().stdout;
    let class_path = format!("{}/*:{}", jars.trim(), files.0.path().display());
    let mut compile = Command::new("javac");
    compile.args(["-proc:none", "-cp", &class_path, "-d"]).arg(files.0.path());
    Ran::of(compile.arg(project("tests/java/TableSink.java")), b"").ok();
    std::fs::create_dir_all(files.0.path().join("META-INF/services")).unwrap();
    files.text("META-INF/services/org.apache.kafka.connect.sink.SinkConnector", "TableSink");
    let mut connect = Command::new("java");
    connect.args(["-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", &class_path]);
    connect
        .args(["org.apache.kafka.connect.cli.ConnectStandalone", &files.text("worker.properties", worker.join("\n"))]);
    let log = files.0.path().join("log");
    let mut connect = Running(connect.args(connectors).stderr(File::create(&log).unwrap()).spawn().unwrap());

    let [copied, careless] = ["recipe", "careless"].map(|name| {
        wait_for("the last records", || {
            assert!(connect.0.try_wait().unwrap().is_none(), "{}", std::fs::read_to_string(&log).unwrap());
            let text = std::fs::read_to_string(files.0.path().join(name)).ok().filter(|text| text.ends_with('\n'))?;
            let rows = json_lines(&text);
            assert!(rows.iter().all(|row| row["kafka_topic"].is_string() && row["kafka_offset"].is_number()));
            let copied = BTreeSet::from_iter(ids(&json_lines(&ids(&rows, "/record").join("\n")), "/id"));
            (copied.contains(&last.id("audit")) && copied.contains(&first.id("revoke"))).then_some(copied)
        })
    });
    let committed = [first.id("issue"), first.id("audit"), last.id("issue"), last.id("audit"), first.id("revoke")];
    assert_eq!(copied, committed.into());
    assert!(careless.contains(&made(1, 0).id("issue")));
}
