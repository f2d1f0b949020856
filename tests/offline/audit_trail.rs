//! `precedent audit export`, on files.

use serde_json::{Value, json};

use crate::support::decisions::{HOUR, audit, made, ocsf_faults, saved};
use crate::support::history::exported;
use crate::support::records::{ask, by, stamp, with};
use crate::support::signing::{Files, given_by};

const T0: i64 = 1_767_225_600_000;

/// A grant that is revoked and reopened, a denial that is reopened, and the revocation of a grant that is not there.
fn history() -> Files {
    let (grant, denied, lost) = (made(0, T0), made(1, T0 + HOUR), made(2, T0));
    let [two, three, four] = [2, 3, 4].map(|hours| T0 + hours * HOUR);
    let commands = [denied.reopen(three), grant.issue(), grant.revoke(two), grant.reopen(two), lost.revoke(four)];
    saved(&commands, &[denied.denial(), grant.event()])
}

fn column(lines: &[Value], pointer: &str) -> Value {
    lines.iter().map(|line| line.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn the_trail_is_in_order_and_a_revocation_says_who_lost_what() {
    let trail = audit(&history(), &["export"]).ok().json();
    assert_eq!(
        column(&trail, "/type"),
        json!(["grant", "denial", "revocation", "reopening", "reopening", "revocation"])
    );
    assert_eq!(
        column(&trail[..3], "/id"),
        json!([made(0, 0).id("audit"), made(1, 0).id("audit"), made(0, 0).id("revoke")])
    );
    for field in ["decisionId", "grantId", "requester", "owner", "granted"] {
        assert!(trail[2][field] == trail[0][field] && !trail[0][field].is_null(), "{field}");
    }
    assert_eq!(json!([trail[2]["cause"], trail[2]["by"]["userId"]]), json!(["answer_withdrawn", "ann"]));
}

#[test]
fn ocsf_events_fit_ocsfs_own_schema() {
    let mut events = audit(&history(), &["export", "--format", "ocsf"]).ok().json();
    assert_eq!(column(&events, "/type_uid"), json!([300501, 300501, 300502, 300599, 300599, 300502]));
    assert_eq!(column(&events, "/status_id"), json!([1, 2, 1, 1, 1, 1]));
    assert_eq!(
        json!([events[2]["user"]["uid"], events[2]["privileges"]]),
        json!(["agent:ops-agent", ["read files:/docs/0/**"]])
    );
    assert_eq!(events[0]["time"], T0);

    // A validator that can't fail shows nothing.
    events.extend([with(events[0].clone(), "/activity_id", 7), with(events[0].clone(), "/user/nickname", "ops")]);
    let faults = ocsf_faults(&events);
    assert!(faults[..6].iter().all(Value::is_null) && faults[6..].iter().all(Value::is_string), "{faults:?}");
}

#[test]
fn it_goes_past_an_unreadable_record_only_when_told_to() {
    let grant = made(0, T0);
    let files = saved(&[grant.issue(), "not json".into()], &[grant.event()]);
    let ran = audit(&files, &["export"]);
    assert!(ran.status == 2 && ran.stderr.contains("commands at line 2"), "{ran:?}");
    let ran = audit(&files, &["export", "--skip-unreadable"]).ok();
    assert!(ran.json().len() == 1 && ran.stderr.contains("commands at line 2"), "{ran:?}");
}

#[test]
fn a_refusal_has_a_line_and_no_other_answer_has() {
    let (files, refusal) = (saved(&[], &[]), given_by("bo", ask("hr").refused()));
    let marker = json!({"autoDecided": {"matcher": "m", "citedRequestIds": ["hr"], "match": "exact"}});
    let answers = [
        ask("docs").approved(),
        exported(0, 0, "hr", json!({"value": refusal})),
        with(ask("echo").refused(), "/metadata", marker),
        exported(1, 0, "docs", json!({"deleted": true})),
        ask("mail").refused(),
    ];
    files.lines("resolved.jsonl", &answers);
    let trail = audit(&files, &["export"]).ok().json();
    assert_eq!(column(&trail, "/type"), json!(["refusal", "refusal"]));
    assert_eq!(column(&trail, "/by/userId"), json!(["bo", "ann"]));
    assert_eq!(column(&trail, "/asked"), json!([ask("hr").asked(), ask("mail").asked()]));
    assert!(trail[0]["at"] == refusal["decidedAt"] && trail[0]["id"] != trail[1]["id"], "{trail:?}");

    let events = audit(&files, &["export", "--format", "ocsf"]).ok().json();
    assert_eq!(column(&events, "/metadata/uid"), column(&trail, "/id"));
    assert_eq!(json!([events[0]["status_id"], events[0]["privileges"]]), json!([2, ["read,write files:/hr/**"]]));
    assert!(ocsf_faults(&events).iter().all(Value::is_null));

    files.lines("resolved.jsonl", &[json!({"outcome": "no"}), refusal]);
    let ran = audit(&files, &["export"]);
    assert!(ran.status == 3 && ran.json().len() == 1 && ran.stderr.contains("resolved at line 1"), "{ran:?}");
    audit(&files, &["export", "--skip-unreadable"]).ok();
}

#[test]
fn a_denial_says_what_its_own_proposal_asked_and_never_guesses() {
    let files = saved(&[], &[0, 1, 2].map(|n| made(n, T0 + n as i64).denial()));
    let ran = audit(&files, &["export"]).ok();
    assert!(ran.stderr.contains("no proposals.jsonl") && ran.stderr.contains("no resolved.jsonl"), "{ran:?}");

    let deny = |n: i64, path: &str| {
        let proposal = with(ask(path).deny(&ask("docs")), "/request/id", format!("request-{n}"));
        with(proposal, "/request/requestedAt", stamp(T0 + n - 50))
    };
    let others = [by("other", deny(0, "mail")), with(deny(0, "mail"), "/request/owner/userId", "bo")];
    let own = [deny(0, "hr"), deny(0, "hr"), deny(1, "hr"), deny(1, "mail"), deny(1, "hr")];
    files.lines("proposals.jsonl", &[&others[..], &own].concat());
    assert_eq!(column(&audit(&files, &["export"]).ok().json(), "/asked"), json!([ask("hr").asked(), null, null]));
    let events = audit(&files, &["export", "--format", "ocsf"]).ok().json();
    assert_eq!(column(&events, "/privileges"), json!([["read,write files:/hr/**"], [], []]));
}
