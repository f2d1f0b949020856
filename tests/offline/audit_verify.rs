//! `precedent audit verify`, on files. tests/kafka/audit.rs has the ledger and real retention.

use serde_json::{Value, json};

use crate::support::decisions::{HOUR, Made, audit, faults, made, parsed, saved};
use crate::support::records::{now_millis, stamp, with};
use crate::support::signing::Files;
use crate::support::{Ran, project};

fn verify(files: &Files, args: &[&str]) -> Ran {
    audit(files, &[&["verify", "--json"], args].concat())
}

fn changed(record: String, pointer: &str, value: impl Into<Value>) -> String {
    with(parsed(record), pointer, value).to_string()
}

#[test]
fn it_names_each_fault_that_is_planted_and_nothing_else() {
    let at = now_millis() - HOUR;
    let [live, ended, denied, new] = [0, 1, 2, 3].map(|n| made(n, at));
    let commands = [live.issue(), ended.issue(), ended.revoke(at + 9), denied.reopen(at + 9)];
    let events = [live.event(), ended.event(), denied.denial()];
    let with_more = |more_commands: &[String], more_events: &[String]| {
        verify(&saved(&[&commands, more_commands].concat(), &[&events, more_events].concat()), &[])
    };
    let clean = with_more(&[parsed(live.issue()).to_string(), ended.revoke(at + 9)], &[live.event()]).ok().json();
    let counts = ["grants", "denials", "revocations", "reopenings"].map(|name| clean[0]["checked"][name].clone());
    assert_eq!(json!([clean[0]["result"], counts]), json!(["passed", [2, 1, 1, 1]]));

    let expect = |kind: &str, id: String, commands: &[String], events: &[String]| {
        let ran = with_more(commands, events);
        assert_eq!((ran.status, faults(&ran)), (1, vec![format!("{kind} {id}")]));
    };
    let (grant, issue) = (|| new.id("grant"), |pointer, value: Value| changed(new.issue(), pointer, value));
    expect("grant_without_event", grant(), &[new.issue()], &[]);
    expect("grant_without_event", grant(), &[new.issue()], &[new.denial()]);
    expect("grant_without_event", "mine".into(), &[changed(issue("/id", json!("x")), "/grant/id", "mine")], &[]);
    expect("event_without_grant", new.id("audit"), &[], &[new.event()]);
    expect("conflicting_records", live.id("grant"), &[Made { action: "write", ..live.clone() }.issue()], &[]);
    expect("conflicting_records", grant(), &[issue("/id", json!(live.id("issue")))], &[]);
    expect("conflicting_records", live.id("audit"), &[], &[changed(live.event(), "/traceId", "other")]);
    expect("conflicting_records", ended.id("grant"), &[ended.revoke(at + 10)], &[]);
    expect("revocation_without_issue", grant(), &[new.revoke(at)], &[]);
    expect("revocation_without_issue", grant(), &[changed(live.revoke(at), "/grantId", grant())], &[]);
    expect("conflicting_records", live.id("issue"), &[changed(live.revoke(at), "/id", live.id("issue"))], &[]);
    expect("revocation_before_issue", live.id("grant"), &[live.revoke(at - HOUR)], &[]);
    expect("revocation_before_issue", grant(), &[new.revoke(at + 9), new.issue()], &[new.event()]);
    expect("reopening_without_decision", new.id("esc"), &[new.reopen(at)], &[]);
    expect("unreadable", "-".into(), &[issue("/version", json!("2"))], &[]);
    for (pointer, wider) in [
        ("/grant/capabilities/0/actions", json!(["read", "write"])),
        ("/grant/capabilities/0/resource/path", json!(["docs"])),
        ("/grant/constraints/expiresAt", json!(stamp(new.expires_at + 1))),
        ("/grant/constraints/delegationDepth", json!(1)),
    ] {
        expect("grant_wider_than_event", grant(), &[issue(pointer, wider)], &[new.event()]);
    }
    for (pointer, other) in [("/grant/subject/agentId", json!("intruder")), ("/grant/constraints/maxUses", json!(1))] {
        expect("grant_differs_from_event", grant(), &[issue(pointer, other)], &[new.event()]);
    }
}

#[test]
fn it_names_what_should_not_be_live_at_the_host() {
    let at = now_millis() - HOUR;
    let [good, revoked, widened, unissued] = [0, 1, 2, 3].map(|n| made(n, at));
    let expired = made(4, at - 24 * HOUR);
    let issued = [&good, &revoked, &widened, &expired];
    let commands: Vec<_> = issued.map(Made::issue).into_iter().chain([revoked.revoke(at + 9)]).collect();
    let files = saved(&commands, &issued.map(Made::event));
    let held = |grant: &Made| with(parsed(grant.issue())["grant"].clone(), "/row", 7);
    let list = [
        held(&good),
        held(&revoked),
        with(held(&widened), "/constraints", json!({})),
        held(&unissued),
        json!({"id": expired.id("grant")}),
        json!({"id": "ticket-17"}),
    ];
    let named = |kind: &str, grant: &Made| format!("live_but_{kind} {}", grant.id("grant"));
    let mut expected = vec![
        named("revoked", &revoked),
        named("expired", &expired),
        named("never_issued", &unissued),
        named("wider", &widened),
    ];
    let ran = verify(&files, &["--live", &files.lines("live.jsonl", &list)]);
    assert_eq!((ran.status, &faults(&ran)), (1, &expected));
    assert_eq!(ran.json()[0]["checked"]["hostsOwnGrants"], 1);

    expected.pop();
    let ids = list.map(|grant| grant["id"].as_str().unwrap().to_owned());
    for text in [ids.join("\r\n"), json!(ids).to_string()] {
        assert_eq!(faults(&verify(&files, &["--live", &files.text("ids", text)])), expected);
    }
    verify(&files, &["--live", &files.lines("ended", &[with(held(&revoked), "/revokedAt", stamp(at + 20))])]).ok();
    let ran = verify(&files, &["--live", &files.text("table.csv", format!("{},ops-agent\n", revoked.id("grant")))]);
    assert!(ran.status == 2 && ran.stderr.contains("table.csv:1"), "{ran:?}");
    assert_eq!(verify(&files, &["--live", &files.text("empty", "")]).status, 2);
}

#[test]
fn a_hosts_list_is_recognised_in_its_usual_forms_and_does_not_pass_unread() {
    let at = now_millis() - HOUR;
    let [good, revoked] = [0, 1].map(|n| made(n, at));
    let files = saved(&[good.issue(), revoked.issue(), revoked.revoke(at + 9)], &[good.event(), revoked.event()]);
    let against = |list: &[Value]| verify(&files, &["--live", &files.lines("live.jsonl", list)]);
    let kinds = |list: &[Value]| {
        faults(&against(list)).iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let (command, id, held) = (parsed(revoked.issue()), revoked.id("grant"), parsed(good.issue())["grant"].clone());
    for row in [json!({"id": "17", "grant": command["grant"]}), command, json!(id.to_uppercase()), json!(id[6..])] {
        assert_eq!(kinds(&[row]), ["live_but_revoked"]);
    }
    for changed in [with(held.clone(), "/namespaceId", "lab"), with(held.clone(), "/issuer/userId", "bo")] {
        assert_eq!(kinds(&[changed, held.clone()]), ["live_but_wider"]);
    }
    let own = json!({"id": "17", "metadata": {"autoDecided": false}});
    assert_eq!([against(&[own.clone(), held]).status, against(&[own]).status], [0, 3]);
}

#[test]
fn it_does_not_pass_what_it_had_no_way_to_look_at() {
    let grant = made(0, now_millis() - HOUR);
    let files = exported(&[(grant.at, grant.issue())], &[(grant.at, grant.event())], 0, [1, 1]);
    assert_eq!([verify(&saved(&[], &[]), &[]).status, verify(&files, &["--since", "2999-01-01"]).status], [2, 2]);
    assert_eq!([audit(&files, &["access", "--since", "1h"]).status, audit(&files, &["access"]).status], [3, 0]);
    assert!(audit(&files, &["access", "--resource", "docs"]).stderr.contains("files:/docs"));

    // Neither of these revocations may hide the grant.
    for revocation in [grant.revoke(grant.at - HOUR), changed(grant.revoke(grant.at), "/id", grant.id("issue"))] {
        let files = saved(&[grant.issue(), revocation], &[grant.event()]);
        assert_eq!(audit(&files, &["access", "--at", "1min", "--json"]).json().len(), 1);
    }
}

/// An export of one partition, whose commands start at `start` and, like its events, were saved up to `ends`.
fn exported(commands: &[(i64, String)], events: &[(i64, String)], start: usize, ends: [usize; 2]) -> Files {
    let lines = |records: &[(i64, String)], start: usize| -> Vec<_> {
        let line = |(offset, (at, value)): (usize, &(i64, String))| {
            format!(r#"{{"export":"1","partition":0,"offset":{offset},"timestamp":"{}","value":{value}}}"#, stamp(*at))
        };
        records.iter().enumerate().skip(start).map(line).collect()
    };
    let files = saved(&lines(commands, start), &lines(events, 0));
    let extent = |start: usize, end: usize, read: usize| json!({"starts": {"0": start}, "ends": {"0": end}, "readTo": {"0": read}, "records": read - start});
    let logs = json!({"commands": extent(start, ends[0], commands.len()), "audit": extent(0, ends[1], events.len())});
    files.lines("extents.json", &[json!({"version": "1", "savedAt": stamp(now_millis()), "logs": logs})]);
    files
}

#[test]
fn what_retention_has_cut_is_neither_a_fault_nor_a_pass() {
    let grants = [0, 1, 2].map(|n| made(n, now_millis() - (100 - 40 * n as i64) * HOUR));
    let of_each = |record: fn(&Made) -> String| grants.each_ref().map(|it| (it.at, record(it)));
    let (commands, events) = (of_each(Made::issue), of_each(Made::event));

    let cut = exported(&commands, &events, 1, [3, 3]);
    let ran = verify(&cut, &[]);
    let report = &ran.json()[0];
    assert_eq!(
        json!([ran.status, report["result"], report["unverifiable"], report["faults"]]),
        json!([3, "incomplete", 1, []])
    );
    assert_eq!(
        report["cuts"],
        json!([{"log": "commands", "partition": 0, "startsAt": 1, "wholeFrom": stamp(grants[1].at)}])
    );
    verify(&cut, &["--since", "50h"]).ok();

    // The event is all that is left of the first grant.
    let ran = audit(&cut, &["access", "--json"]);
    let states: Vec<_> = ran.json().iter().map(|life| life["state"].clone()).collect();
    assert_eq!(json!([ran.status, states]), json!([3, ["unknown", "expired", "live"]]));
    assert_eq!(audit(&cut, &["access", "--at", "1h"]).status, 0);
    assert_eq!(audit(&cut, &["export"]).status, 3);

    let lacking_the_last = exported(&commands[..2], &events, 1, [2, 3]);
    assert_eq!(faults(&verify(&lacking_the_last, &[])), [format!("event_without_grant {}", grants[2].id("audit"))]);
}

#[test]
fn a_transaction_that_began_during_the_export_is_no_fault() {
    let [first, second] = [0, 1].map(|n| made(n, now_millis()));
    let (commands, events) = ([(first.at, first.issue()), (second.at, second.issue())], [(first.at, first.event())]);
    verify(&exported(&commands, &events, 0, [1, 1]), &[]).ok();
    assert_eq!(verify(&exported(&commands, &events, 0, [2, 1]), &[]).status, 1);
}

#[test]
fn a_file_that_has_lost_its_end_does_not_pass_for_whole() {
    let grant = made(0, now_millis());
    let files = exported(
        &[(grant.at, grant.issue()), (grant.at, grant.revoke(grant.at))],
        &[(grant.at, grant.event())],
        0,
        [2, 1],
    );
    let whole = std::fs::read_to_string(files.0.path().join("commands.jsonl")).unwrap();
    files.text("commands.jsonl", whole.lines().next().unwrap());
    let ran = verify(&files, &[]);
    assert!(ran.status == 1 && ran.stdout.contains("ends after 1 records, and 2 were saved"), "{ran:?}");
    assert_eq!([audit(&files, &["access"]).status, audit(&files, &["export"]).status], [3, 2]);
}

#[test]
fn a_stored_export_still_opens() {
    let folder = project("tests/data/formats/2/export");
    let run = |args: &[&str]| {
        crate::support::precedent(&[&["audit"], args, &["--from", folder.to_str().unwrap()]].concat()).ok().json()
    };
    assert_eq!(run(&["verify", "--json"])[0]["checked"]["grants"], 3);
    assert_eq!([run(&["access", "--json"]).len(), run(&["export"]).len()], [3, 8]);
}
