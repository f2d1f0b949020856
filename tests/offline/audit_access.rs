//! `precedent audit access`, on files.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::generate::{for_seeds, pick};
use crate::support::decisions::{HOUR, Made, POLICY_DIGEST, audit, made, parsed, saved};
use crate::support::records::{stamp, with};
use crate::support::signing::Files;

/// The start of 2026.
const T0: i64 = 1_767_225_600_000;

fn listed(files: &Files, args: &[&str]) -> BTreeSet<String> {
    let lives = audit(files, &[&["access", "--json"], args].concat()).ok().json();
    lives.iter().map(|life| life["grantId"].as_str().unwrap().to_owned()).collect()
}

/// A host's store at `moment`: it has applied each command that was sent by then, and skipped ids that it had seen.
fn live_in_a_store(commands: &[Value], moment: &str) -> BTreeSet<String> {
    let (mut seen, mut grants) = (BTreeSet::new(), BTreeMap::new());
    for command in commands {
        let sent = command["at"].as_str().or(command["grant"]["issuedAt"].as_str()).unwrap();
        if sent > moment || !seen.insert(command["id"].as_str()) {
            continue;
        }
        match command["type"].as_str().unwrap() {
            "grant.issue" => {
                _ = grants.insert(command["grant"]["id"].as_str().unwrap(), &command["grant"]["constraints"]);
            }
            "grant.revoke" => _ = grants.remove(command["grantId"].as_str().unwrap()),
            _ => {}
        }
    }
    let is_active = |bounds: &Value| {
        bounds["notBefore"].as_str() <= Some(moment) && bounds["expiresAt"].as_str().is_none_or(|end| moment < end)
    };
    grants.into_iter().filter(|(_, bounds)| is_active(bounds)).map(|(id, _)| id.to_owned()).collect()
}

#[test]
fn at_any_moment_it_agrees_with_a_store_that_applied_the_commands() {
    let mut sizes = BTreeSet::new();
    for_seeds(2, |rng| {
        let (mut commands, mut events, mut moments) = (Vec::new(), Vec::new(), Vec::new());
        for n in 0..60 {
            let at = T0 + rng.i64(0..100) * HOUR;
            let grant = Made { expires_at: at + rng.i64(2..40) * HOUR, ..made(n, at) };
            let issue = match rng.u8(..8) {
                0 => with(parsed(grant.issue()), "/grant/constraints/notBefore", stamp(at + HOUR)),
                1 => with(parsed(grant.issue()), "/grant/constraints", json!({})),
                _ => parsed(grant.issue()),
            };
            let revoked_at = at + rng.i64(0..50) * HOUR;
            commands.push(issue.clone());
            commands.extend(rng.bool().then(|| parsed(grant.revoke(revoked_at))));
            commands.extend((rng.u8(..5) == 0).then_some(issue));
            commands.extend((rng.u8(..5) == 0).then(|| parsed(grant.reopen(revoked_at))));
            events.push(grant.event());
            moments.extend([at, grant.expires_at, revoked_at]);
        }
        let files = saved(&commands.iter().map(Value::to_string).collect::<Vec<_>>(), &events);
        rng.shuffle(&mut moments);
        for moment in moments.iter().take(40).flat_map(|&moment| [moment - 1, moment]).map(stamp) {
            let live = live_in_a_store(&commands, &moment);
            assert_eq!(listed(&files, &["--at", &moment]), live, "at {moment}");
            sizes.insert(live.len());
        }
    });
    assert!(sizes.len() > 10, "the moments are too alike to show anything: {sizes:?}");
}

#[test]
fn each_filter_keeps_just_its_own() {
    for_seeds(1, |rng| {
        let grant = |n| Made {
            folder: pick(rng, &["hr", "HR", "mail"]),
            action: pick(rng, &["read", "write", "*"]),
            requester: pick(rng, &["a", "b"]),
            owner: pick(rng, &["ann", "bo"]),
            decider: pick(rng, &["ann", "cy"]),
            matcher: pick(rng, &["v1", "v2"]),
            ..made(n, T0 + n as i64 * HOUR)
        };
        let grants: Vec<_> = (0..50).map(grant).collect();
        let of_each = |record: fn(&Made) -> String| grants.iter().map(record).collect::<Vec<_>>();
        let files = saved(&of_each(Made::issue), &of_each(Made::event));
        let expect = |args: &[&str], keeps: &dyn Fn(&Made) -> bool| {
            let kept: BTreeSet<_> = grants.iter().filter(|it| keeps(it)).map(|it| it.id("grant")).collect();
            assert!((1..grants.len()).contains(&kept.len()), "{args:?} shows nothing");
            assert_eq!(listed(&files, args), kept, "{args:?}");
        };
        expect(&["--resource", "files:/hr"], &|it| it.folder != "mail");
        expect(&["--resource", &format!("files:/{}/7/deep/down", grants[7].folder)], &|it| it.n == 7);
        expect(&["--action", "Write"], &|it| it.action != "read");
        expect(&["--requester", "agent:a", "--matcher", "v2"], &|it| (it.requester, it.matcher) == ("a", "v2"));
        expect(&["--owner", "human:ann"], &|it| it.owner == "ann");
        expect(&["--decided-by", "human:ann"], &|it| it.decider == "ann");
        expect(&["--grant", &grants[3].id("grant"), "--namespace", "shop"], &|it| it.n == 3);
        expect(&["--since", "2026-01-02T06:00:00Z", "--until", "2026-01-02T16:00:00Z"], &|it| (7..40).contains(&it.n));
        assert!(listed(&files, &["--namespace", "lab"]).is_empty());
    });
}

#[test]
fn a_line_tells_a_grants_whole_life() {
    let grant = Made { decider: "cy", ..made(0, T0) };
    let files = saved(&[grant.issue(), grant.revoke(T0 + HOUR)], &[grant.event()]);
    let life = audit(&files, &["access", "--json"]).ok().json().remove(0);
    for (pointer, value) in [
        ("/state", "revoked"),
        ("/requestId", "request-0"),
        ("/answers/0/requestId", "docs"),
        ("/answers/0/decidedBy/userId", "cy"),
        ("/policyDigest", POLICY_DIGEST),
        ("/liveFrom", "2026-01-01T00:00:00.000Z"),
        ("/liveUntil", "2026-01-01T01:00:00.000Z"),
        ("/revocation/cause", "answer_withdrawn"),
        ("/revocation/by/userId", "ann"),
    ] {
        assert_eq!(life.pointer(pointer).unwrap(), value, "{pointer}");
    }
    let table = audit(&files, &["access"]).ok().stdout;
    assert!(table.contains("revoked (answer_withdrawn)") && table.contains("human:cy (docs)"), "{table}");
}

#[test]
fn text_stays_text_in_a_spreadsheet_and_on_a_terminal() {
    let issue = with(parsed(made(0, T0).issue()), "/grant/metadata/basis/purpose", "=1+1;@SUM(A1),\"x\"\n-2");
    let files = saved(&[with(issue, "/grant/subject/agentId", "a\u{1b}[2J").to_string()], &[]);
    let csv = audit(&files, &["access", "--csv"]).ok().stdout;
    assert!(csv.lines().count() == 2 && csv.contains(r#","'=1+1;'@SUM(A1),""x""\n-2","#), "{csv}");
    assert!(!csv.contains('\u{1b}') && !audit(&files, &["access"]).ok().stdout.contains('\u{1b}'));
}

#[test]
fn a_list_that_may_lack_something_does_not_exit_with_0() {
    let grant = made(0, T0);
    let ran = audit(&saved(&[grant.issue(), "{\"type\": \"grant.rev".into()], &[grant.event()]), &["access", "--json"]);
    assert_eq!((ran.status, ran.json().len()), (3, 1));
    assert!(ran.stderr.contains("commands at line 2"), "{ran:?}");

    let ran = audit(&Files::new(), &["access"]);
    assert!(ran.status == 2 && ran.stderr.contains("has no commands.jsonl"), "{ran:?}");
}

#[test]
fn a_misspelt_namespace_is_named_and_never_reads_as_nobody() {
    let files = saved(&[made(0, T0).issue()], &[made(0, T0).event()]);
    for format in [&[][..], &["--json"], &["--csv"]] {
        let ran = audit(&files, &[&["access", "--resource", "file:/docs"], format].concat());
        assert!(ran.status == 2 && ran.stdout.is_empty(), "{ran:?}");
        assert!(ran.stderr.contains("namespace \"file\". Its grants are in: files"), "{ran:?}");
    }
    assert_eq!(listed(&files, &["--resource", "Files:/docs"]).len(), 1);
    // The namespace is known, though the other filters leave none of its grants.
    assert!(listed(&files, &["--resource", "files:/hr", "--owner", "human:bo"]).is_empty());
}

#[test]
fn it_shows_the_instant_that_it_used() {
    let grant = made(0, T0 + HOUR);
    let files = saved(&[grant.issue()], &[grant.event()]);
    let run = |args: &[&str]| audit(&files, &[&["access"], args].concat()).ok();
    let nobody = "No such grant was live at the instant 2026-01-01T00:00:00.000Z. For a whole day, give --since";
    assert!(run(&["--at", "2026-01-01"]).stdout.starts_with(nobody));
    let ran = run(&["--at", "2026-01-01", "--json"]);
    assert!(ran.stdout.is_empty() && ran.stderr.starts_with(nobody), "{ran:?}");
    let day = run(&["--since", "2026-01-01", "--until", "2026-01-02"]).stdout;
    assert!(day.contains("from 2026-01-01T00:00:00.000Z and before 2026-01-02T00:00:00.000Z:"), "{day}");
}

#[test]
fn the_csv_tells_excel_that_it_is_utf8() {
    let files = saved(&[Made { owner: "zoë", ..made(0, T0) }.issue()], &[]);
    let csv = audit(&files, &["access", "--csv"]).ok().stdout;
    assert!(csv.starts_with("\u{feff}grantId,") && csv.contains("human:zoë"), "{csv}");
}
