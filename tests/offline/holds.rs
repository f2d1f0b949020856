//! The labelled cases, and the holds that need no policy.

use serde_json::{Value, json};

use crate::support::records::{ask, hours_ago, with};
use crate::support::{check, data, gist, project};

fn judge(proposal: Value, answers: &[Value]) -> String {
    gist(&check(&[proposal], answers, &[])[0])
}

#[test]
fn the_labelled_cases_come_out_as_labelled() {
    let (cases, policy) = (data("authority/cases.jsonl"), project("tests/data/authority/policy.toml"));
    assert_eq!(cases.len(), 48);
    for case in cases {
        let mut args = vec!["--now", case["now"].as_str().unwrap()];
        if case["policy"] == true {
            args.extend(["--policy", policy.to_str().unwrap()]);
        }
        let verdict = &check(&[case["proposal"].clone()], case["resolved"].as_array().unwrap(), &args)[0];
        let mut codes: Vec<_> =
            verdict["holds"].as_array().into_iter().flatten().map(|hold| hold["code"].as_str()).collect();
        codes.sort_unstable();
        codes.dedup();
        assert_eq!(json!([verdict["outcome"], codes]), json!([case["outcome"], case["holds"]]), "{}", case["name"]);
    }
}

#[test]
fn an_echoed_decision_never_outranks_a_human() {
    let docs = ask("docs");
    let echo = |answer| with(answer, "/metadata", json!({"autoDecided": {"matcher": "exact-v1"}}));
    let answers = [docs.refused(), echo(docs.approved())];
    assert_eq!(judge(docs.again(), &answers), "inadmissible allow_cites_refusal");
    let answers = [docs.approved(), echo(docs.refused()), echo(ask("docs/plan").refused())];
    assert_eq!(judge(docs.again(), &answers), "allowed");
}

#[test]
fn a_tie_counts_as_a_refusal_of_what_it_overlaps() {
    let (docs, plan) = (ask("docs"), ask("docs/plan"));
    let (approval, one) = (docs.approved(), plan.approved());
    let other = with(plan.approved_for(&["read"]), "/decidedAt", one["decidedAt"].clone());
    assert_eq!(judge(docs.again(), &[approval.clone(), one.clone(), one.clone()]), "allowed");
    assert_eq!(judge(docs.again(), &[approval, one, other]), "held evidence_conflict");
}

#[test]
fn an_answer_from_the_future_is_not_evidence() {
    let answers = [with(ask("docs").approved(), "/decidedAt", hours_ago(-1))];
    assert_eq!(judge(ask("docs/plan").allow(&ask("docs")), &answers), "held evidence_conflict");
}

#[test]
fn a_proposal_may_pin_the_version_that_it_saw() {
    let docs = ask("docs");
    let answers = [docs.approved()];
    let version = check(&[docs.again()], &answers, &[])[0]["audit"]["metadata"]["evidence"][0]["version"].clone();
    let pinned = || with(docs.again(), "/citedVersions", json!({"docs": version}));
    assert_eq!(judge(pinned(), &answers), "allowed");
    let widened = [docs.approved_for(&["*"])];
    assert_eq!(judge(pinned(), &widened), "held precedent_changed");
}
