//! What `precedent audit` makes of the gate's records, on files.

use serde_json::{Value, json};

use crate::support::decisions::{HOUR, Made, audit, faults, made, ocsf_faults, saved};
use crate::support::history::pick;
use crate::support::records::{stamp, with};
use crate::support::signing::Files;

const T0: i64 = 1_767_225_600_000;
const MINUTE: i64 = 60_000;

/// Three grants of the gate's, of which the last is revoked after an hour, and a host's grant that has no limit.
fn grants() -> [Made; 4] {
    [0, 1, 2, 3].map(|n| made(n, T0 + n as i64))
}

fn without_uses() -> Files {
    let [once, other, revoked, hosts] = &grants();
    let of_each =
        |record| [once.for_a_call(record), other.for_a_call(record), revoked.for_a_call(record), record(hosts)];
    saved(&[&of_each(Made::issue)[..], &[revoked.revoke(T0 + HOUR)]].concat(), &of_each(Made::event))
}

fn history(uses: &[Value]) -> Files {
    let files = without_uses();
    files.lines("uses.jsonl", uses);
    files
}

fn found(uses: &[Value]) -> Vec<String> {
    let ran = audit(&history(uses), &["verify", "--json"]);
    let found = faults(&ran);
    assert_eq!(ran.status, i32::from(!found.is_empty()), "{ran:?}");
    found
}

fn retry(grant: &Made, id: &str, at: i64) -> Value {
    with(grant.used(id, at), "/retryOf", "a")
}

fn uses_listed(files: &Files) -> (i32, Value) {
    let ran = audit(files, &["access", "--json"]);
    (ran.status, ran.json().iter().map(|life| life["uses"]["count"].clone()).collect())
}

#[test]
fn verify_names_a_use_that_no_valid_grant_covered() {
    let [once, _, revoked, _] = grants();
    let changed = |pointer, value: Value| with(once.used("a", T0), pointer, value);
    for (record, kind) in [
        (made(9, T0).used("a", T0), "use_without_grant"),
        (changed("/questions/0/grantId", json!(null)), "use_without_grant"),
        (changed("/questions/0/grantId", json!(once.id("audit"))), "use_without_grant"),
        (changed("/requester/agentId", json!("other")), "use_differs_from_grant"),
        (changed("/owner/userId", json!("bo")), "use_differs_from_grant"),
        (changed("/namespaceId", json!("lab")), "use_differs_from_grant"),
        (changed("/purpose", json!("other")), "use_differs_from_grant"),
        (changed("/questions/0/capabilities/0/actions", json!(["read", "write"])), "use_wider_than_grant"),
        (changed("/questions/0/capabilities/0/resource/path", json!(["docs"])), "use_wider_than_grant"),
        (once.used("a", T0 - 6 * MINUTE), "use_before_start"),
        (once.used("a", once.expires_at + 7 * MINUTE), "use_after_expiry"),
        (revoked.used("a", T0 + HOUR + 7 * MINUTE), "use_after_revocation"),
    ] {
        assert_eq!(found(&[record]), [format!("{kind} a")]);
    }
    assert_eq!(found(&[changed("/questions", json!([]))]), ["unreadable -"]);
    for record in [
        changed("/questions/0/capabilities/0/resource/path", json!(["docs", "0", "deeper"])),
        once.used("a", T0 - 5 * MINUTE),
        once.used("a", once.expires_at + 6 * MINUTE),
        revoked.used("a", T0 + HOUR + 6 * MINUTE),
        made(9, T0).stopped("a", T0),
    ] {
        assert_eq!(found(&[record]), [""; 0]);
    }
}

#[test]
fn a_call_with_its_repeats_and_retries_is_one_use() {
    let [once, other, _, hosts] = grants();
    let first = || once.used("a", T0);
    for uses in [
        vec![first(), first()],
        vec![retry(&once, "b", T0 + MINUTE), first(), retry(&once, "c", T0 - MINUTE)],
        vec![retry(&once, "b", T0), retry(&once, "c", T0 + 2 * MINUTE)],
        vec![once.stopped("a", T0 + HOUR), retry(&once, "b", T0)],
        vec![first(), hosts.used("b", T0), hosts.used("c", T0)],
    ] {
        assert_eq!(found(&uses), [""; 0], "{uses:?}");
        assert_eq!(uses_listed(&history(&uses)).1[0], 1, "{uses:?}");
    }

    assert_eq!(found(&[once.used("b", T0 + 1), first()]), ["use_too_many b"]);
    assert_eq!(found(&[first(), with(retry(&once, "b", T0 + 1), "/retryOf", "lost")]), ["use_too_many b"]);
    assert_eq!(found(&[first(), once.used("a", T0 + 1)]), ["conflicting_records a", "use_too_many a"]);
    assert_eq!(found(&[first(), retry(&other, "b", T0)]), ["false_retry b"]);
    let narrower = with(retry(&once, "b", T0), "/questions/0/capabilities/0/scope", "exact");
    let without_id = |record| with(record, "/callId", Value::Null);
    for uses in [
        [first(), narrower],
        [without_id(first()), without_id(retry(&once, "b", T0))],
        [first(), retry(&once, "b", T0 + MINUTE + 1)],
        [once.used("a", T0 + HOUR), retry(&once, "b", T0)],
        [retry(&once, "c", T0), retry(&once, "b", T0 + HOUR)],
    ] {
        assert_eq!(found(&uses), ["use_too_many b", "false_retry b"], "{uses:?}");
    }
}

#[test]
fn an_earlier_use_counts_though_it_is_not_asked_about() {
    let [once, ..] = grants();
    let files = history(&[once.used("a", T0), made(9, T0).used("old", T0), once.used("b", T0 + 2 * HOUR)]);
    let ran = audit(&files, &["verify", "--json", "--since", &stamp(T0 + HOUR)]);
    assert_eq!((faults(&ran), &ran.json()[0]["checked"]["uses"]), (vec!["use_too_many b".into()], &json!(1)));
}

#[test]
fn access_says_when_and_how_often_in_each_form() {
    let [once, other, _, hosts] = grants();
    let files = history(&[
        once.used("a", T0),
        other.stopped("b", T0),
        hosts.used("c", T0 + HOUR),
        hosts.used("d", T0 + MINUTE),
    ]);
    let [start, minute, hour] = [T0, T0 + MINUTE, T0 + HOUR].map(stamp);
    assert_eq!(uses_listed(&files), (0, json!([1, 0, 0, 2])));
    let lives = audit(&files, &["access", "--json"]).json();
    assert_eq!(lives[3]["uses"], json!({"count": 2, "firstAt": minute, "lastAt": hour}));
    let table = audit(&files, &["access"]).ok().stdout;
    for cell in [format!("once, at {start}"), "never".into(), format!("2 times, from {minute} to {hour}")] {
        assert!(table.contains(&cell), "{table}");
    }
    let csv = audit(&files, &["access", "--csv"]).ok().stdout;
    assert!(csv.contains(",uses,firstUsedAt,lastUsedAt") && csv.contains(&format!(",2,{minute},{hour}")), "{csv}");
    // A host does not say what it has let through.
    assert_eq!(uses_listed(&history(&[])), (0, json!([0, 0, 0, null])));
}

#[test]
fn uses_that_are_gone_never_read_as_none() {
    let (unknown, files) = (json!([null, null, null, null]), without_uses());
    assert_eq!(uses_listed(&files), (3, unknown.clone()));
    for command in ["verify", "export"] {
        let ran = audit(&files, &[command]);
        assert!(ran.status == 3 && format!("{ran:?}").contains("not there to read"), "{ran:?}");
    }
    let damaged = history(&[json!({"version": "2"})]);
    assert_eq!(uses_listed(&damaged), (3, unknown.clone()));
    assert_eq!(audit(&damaged, &["export"]).status, 3);

    let extents = |files: &Files, log: &str| {
        let cut = json!({"starts": {"0": 5}, "ends": {"0": 5}, "readTo": {"0": 5}, "records": 0});
        files.lines("extents.json", &[json!({"version": "1", "savedAt": stamp(T0 + HOUR), "logs": {log: cut}})]);
    };
    extents(&files, "uses");
    assert_eq!(audit(&files, &["access"]).status, 2);
    files.lines("uses.jsonl", &[]);
    assert_eq!((uses_listed(&files), audit(&files, &["verify"]).status), ((3, unknown), 3));

    let files = history(&[made(9, T0).used("a", T0)]);
    extents(&files, "commands");
    let ran = audit(&files, &["verify", "--json"]);
    assert_eq!((ran.status, &ran.json()[0]["unverifiable"]), (3, &json!(1)));
}

#[test]
fn the_trail_has_a_line_for_each_question_of_a_call() {
    let [once, other, ..] = grants();
    let both = json!([once.used("", 0)["questions"][0], other.used("", 0)["questions"][0]]);
    let files = history(&[with(retry(&once, "b", T0 + 9), "/questions", both), once.stopped("c", T0 + 10)]);
    let trail = audit(&files, &["export"]).ok().json();
    let line = |id: &str| trail.iter().find(|line| line["id"] == id).unwrap();
    let fields = ["type", "useId", "retryOf", "grantId", "decisionId"];
    assert_eq!(pick(line("b-1"), &fields), json!(["use", "b", "a", once.id("grant"), once.id("esc")]));
    assert_eq!(pick(line("b-2"), &fields), json!(["use", "b", "a", other.id("grant"), other.id("esc")]));
    assert_eq!(pick(line("c-1"), &["type", "reason"]), json!(["denied_use", "The owner has refused this."]));

    let events = audit(&files, &["export", "--format", "ocsf"]).ok().json();
    assert_eq!(ocsf_faults(&events), vec![Value::Null; 8]);
    let told: Value = events[4..7].iter().map(|it| pick(it, &["type_uid", "status_id"])).collect();
    assert_eq!(told, json!([[300599, 1], [300599, 1], [300599, 2]]));
    assert_eq!(events[6]["privileges"], json!(["read files:/docs/0/**"]));
}
