//! The labelled cases, and the holds that need no policy.

use serde_json::{Value, json};

use crate::support::records::{ask, hours_ago, with};
use crate::support::{check, data, gist, precedent, project};

fn judge(proposal: Value, answers: &[Value]) -> String {
    gist(&check(&[proposal], answers, &[])[0])
}

#[test]
fn the_labelled_cases_come_out_as_labelled() {
    let (cases, policy) = (
        [data("authority/cases.jsonl"), data("authority/latest-word.jsonl")].concat(),
        project("tests/data/authority/policy.toml"),
    );
    assert_eq!(cases.len(), 85);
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
    let echo = |answer| {
        with(answer, "/metadata", json!({"autoDecided": {"matcher": "m", "citedRequestIds": ["x"], "match": "exact"}}))
    };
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

#[test]
fn reported_inputs_are_held_or_refused_with_their_cause() {
    for (folder, status, expected) in [
        ("unset-time-withdrawal", 2, "answers.jsonl:2: $.decidedAt: is before the year 2000"),
        ("dead-prohibition", 2, "policy.toml:6: this prohibition names the namespace \"file\""),
        ("letter-case", 0, "prohibited"),
        ("unicode-form", 0, "evidence_conflict"),
    ] {
        let file = |name| project("tests/data/reports").join(folder).join(name).to_str().unwrap().to_owned();
        let [proposals, answers, policy] = ["proposals.jsonl", "answers.jsonl", "policy.toml"].map(file);
        let mut args = vec!["check", &proposals, "--resolved", &answers, "--now", "2026-10-03T12:00:00Z"];
        args.extend(std::path::Path::new(&policy).exists().then_some(["--policy", &policy]).into_iter().flatten());
        let ran = precedent(&args);
        assert!(ran.status == status && (ran.stdout.clone() + &ran.stderr).contains(expected), "{ran:#?}");
    }
}

#[test]
fn a_grant_ends_with_its_lifetime_or_its_approval_and_admission_does_not_change() {
    let approval = |end: Option<&str>| {
        with(with(ask("docs").approved(), "/decidedAt", "2026-10-01T00:00:00Z"), "/constraints/expiresAt", end)
    };
    let proposal = [with(ask("docs").again(), "/request/requestedAt", "2026-10-03T12:00:00Z")];
    for (approved_until, args, granted_until) in [
        (None, &[][..], "2026-10-04T12:00:00.000Z"),
        (None, &["--max-grant-lifetime", "1h"], "2026-10-03T13:00:00.000Z"),
        (Some("2026-10-03T18:00:00.000Z"), &[], "2026-10-03T18:00:00.000Z"),
    ] {
        let verdict =
            &check(&proposal, &[approval(approved_until)], &[&["--now", "2026-10-03T12:00:00Z"], args].concat())[0];
        let ends = ["/grant", "/audit/metadata/granted", "/admission/decision"]
            .map(|at| verdict.pointer(at).unwrap()["constraints"]["expiresAt"].as_str());
        assert_eq!(ends, [Some(granted_until), Some(granted_until), approved_until]);
    }
}

#[test]
fn only_a_human_takes_a_refusal_back() {
    let (docs, secret) = (ask("docs"), ask("docs/secret"));
    let by_a_service = |answer| with(answer, "/decidedBy", json!({"kind": "service", "serviceId": "cleanup"}));
    let after = |taken_back: &dyn Fn() -> Value| {
        let answers = [secret.refused(), taken_back(), docs.approved()];
        judge(secret.allow(&docs), &answers.map(|it| with(it, "/key/purpose", "another")))
    };
    assert_eq!(after(&|| secret.withdrawn()), "allowed");
    assert_eq!(after(&|| by_a_service(secret.withdrawn())), "held evidence_conflict");
    assert_eq!(after(&|| by_a_service(secret.approved())), "held evidence_conflict");
}
