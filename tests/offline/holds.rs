//! The labelled cases, and the holds that need no policy.

use precedent::authority::Rules;
use precedent::contract::PrecedentKey;
use serde_json::{Value, json};

use crate::library::{read, verdict, verdict_of_case, with_policy};
use crate::support::records::{ANN_AND_BO_APPROVE, Ask, ask, hours_ago, now, now_millis, stamp, with};
use crate::support::signing::{Files, given_by};
use crate::support::{check, data, gist, precedent, project};

const ROLES: &str = r#"
[roles.owner]
members = [{ kind = "human", userId = "ann" }]
may_approve = [{ namespace = "files" }]
[roles.staff]
members = [{ kind = "human", userId = "bo" }, { kind = "human", userId = "cy" }]
may = [{ namespace = "files" }]
"#;

fn outcome_of(proposal: Value, answers: &[Value]) -> String {
    gist(&verdict(&proposal, answers, &Rules::default()))
}

#[test]
fn the_labelled_cases_come_out_as_labelled() {
    let cases = ["cases", "latest-word", "safe-defaults"].map(|name| data(&format!("authority/{name}.jsonl"))).concat();
    assert_eq!(cases.len(), 97);
    for case in cases {
        let verdict = verdict_of_case(&case);
        let mut codes: Vec<_> =
            verdict["holds"].as_array().into_iter().flatten().map(|hold| hold["code"].as_str()).collect();
        codes.sort_unstable();
        codes.dedup();
        assert_eq!(json!([verdict["outcome"], codes]), json!([case["outcome"], case["holds"]]), "{}", case["name"]);
    }
}

#[test]
fn questions_whose_digests_start_alike_are_told_apart() {
    let (docs, one, other) = (ask("docs"), ask("docs/3397"), ask("docs/119491"));
    let [first, second] = [&one, &other].map(|it| read::<PrecedentKey>(&it.key()).digest().0);
    assert_eq!(first[..4], second[..4], "the table finds a question by these bytes");

    let as_if_exact = with(other.allow(&one), "/proposed/capabilities", one.asked());
    assert_eq!(outcome_of(as_if_exact, &[one.approved()]), "inadmissible wider_than_request");

    let answers = [one.approved(), other.refused()];
    assert_eq!(outcome_of(ask(&format!("{}/plan", one.id)).allow(&one), &answers), "allowed");

    let taken_back_by = |it: &Ask| {
        let answers = [docs.approved(), one.refused(), with(it.approved(), "/requestId", &*one.id)];
        outcome_of(ask(&format!("{}/plan", one.id)).allow(&docs), &answers)
    };
    assert_eq!([taken_back_by(&one), taken_back_by(&other)], ["allowed", "held evidence_conflict"]);
}

#[test]
fn an_echoed_decision_never_outranks_a_human() {
    let docs = ask("docs");
    let echo = |answer| {
        with(answer, "/metadata", json!({"autoDecided": {"matcher": "m", "citedRequestIds": ["x"], "match": "exact"}}))
    };
    let answers = [docs.refused(), echo(docs.approved())];
    assert_eq!(outcome_of(docs.again(), &answers), "inadmissible allow_cites_refusal");
    let answers = [docs.approved(), echo(docs.refused()), echo(ask("docs/plan").refused())];
    assert_eq!(outcome_of(docs.again(), &answers), "allowed");
}

#[test]
fn a_tie_counts_as_a_refusal_of_what_it_overlaps() {
    let (docs, plan) = (ask("docs"), ask("docs/plan"));
    let (approval, one) = (docs.approved(), plan.approved());
    let other = with(plan.approved_for(&["read"]), "/decidedAt", one["decidedAt"].clone());
    assert_eq!(outcome_of(docs.again(), &[approval.clone(), one.clone(), one.clone()]), "allowed");
    assert_eq!(outcome_of(docs.again(), &[approval, one, other]), "held evidence_conflict");
}

#[test]
fn an_answer_from_the_future_is_not_evidence() {
    let answers = [with(ask("docs").approved(), "/decidedAt", hours_ago(-1))];
    assert_eq!(outcome_of(ask("docs/plan").allow(&ask("docs")), &answers), "held evidence_conflict");
}

#[test]
fn a_proposal_may_pin_the_version_that_it_saw() {
    let docs = ask("docs");
    let answers = [docs.approved()];
    let version = check(&[docs.again()], &answers, &[])[0]["audit"]["metadata"]["evidence"][0]["version"].clone();
    let pinned = || with(docs.again(), "/citedVersions", json!({"docs": version}));
    assert_eq!(outcome_of(pinned(), &answers), "allowed");
    let widened = [docs.approved_for(&["*"])];
    assert_eq!(outcome_of(pinned(), &widened), "held precedent_changed");
}

#[test]
fn reported_inputs_are_held_or_refused_with_their_cause() {
    for (folder, status, expected) in [
        ("unset-time-withdrawal", 2, "answers.jsonl:2: $.decidedAt: is before the year 2000"),
        ("dead-prohibition", 2, "policy.toml:6: this prohibition names the namespace \"file\""),
        ("letter-case", 0, "prohibited"),
        ("unicode-form", 0, "evidence_conflict"),
        ("asked-limits-ignored", 0, "(until 2026-10-03T12:15:00.000Z, 1 use)"),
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
        outcome_of(secret.allow(&docs), &answers.map(|it| with(it, "/key/purpose", "another")))
    };
    assert_eq!(after(&|| secret.withdrawn()), "allowed");
    assert_eq!(after(&|| by_a_service(secret.withdrawn())), "held evidence_conflict");
    assert_eq!(after(&|| by_a_service(secret.approved())), "held evidence_conflict");
}

#[test]
fn a_refusal_is_not_taken_back_by_someone_who_could_not_approve_it_or_by_a_bad_clock() {
    let (docs, secret) = (ask("docs"), ask("docs/secret"));
    let after = |change: &dyn Fn(Value) -> Value, rules: &Rules| {
        let by_ann = |answer| with(answer, "/decidedBy", json!({"kind": "human", "userId": "ann"}));
        let answers = [by_ann(docs.approved()), secret.refused(), change(by_ann(secret.approved()))];
        let for_bo = |record, at| with(record, at, json!({"kind": "human", "userId": "bo"}));
        let proposal = for_bo(secret.allow(&docs), "/request/requester");
        gist(&verdict(&proposal, &answers.map(|it| for_bo(it, "/key/requester")), rules))
            .replace(" already_answered", "")
    };
    let by = |name| move |answer| with(answer, "/decidedBy/userId", name);
    let roles = with_policy(ROLES);
    let no_roles = Rules::default();
    assert_eq!([after(&by("ann"), &no_roles), after(&by("ann"), &roles)], ["allowed"; 2]);
    for (what, verdict) in [
        ("a colleague, with no roles", after(&by("cy"), &no_roles)),
        ("the requester", after(&by("bo"), &no_roles)),
        ("someone without the role", after(&by("cy"), &roles)),
        ("another owner", after(&|answer| with(by("cy")(answer), "/key/owner/userId", "cy"), &no_roles)),
        ("another question", after(&|answer| with(answer, "/key/purpose", "another"), &no_roles)),
        ("next year", after(&|answer| with(answer, "/decidedAt", hours_ago(-9000)), &no_roles)),
    ] {
        assert_eq!(verdict, "held evidence_conflict", "{what}");
    }
}

#[test]
fn approving_a_folder_does_not_lift_a_wildcard_refusal_in_it() {
    // The first few refusals between two parties are kept in a list, and the rest in an index.
    for other_refusals in [0, 5] {
        let after = |refused: &str, asked: &str| {
            let mut answers: Vec<_> = (0..other_refusals).map(|n| ask(&format!("other/{n}")).refused()).collect();
            answers.extend([ask(refused).refused(), ask("keys").approved()]);
            outcome_of(ask(asked).allow(&ask("keys")), &answers)
        };
        assert_eq!(after("keys/*.pem", "keys/a.pem"), "held evidence_conflict");
        assert_eq!(after("keys/*/private", "keys/bo/private"), "held evidence_conflict");
        assert_eq!(after("keys/*", "keys/a.pem"), "allowed", "the owner has approved just what they had refused");
    }
}

#[test]
fn large_refusals_of_other_paths_hold_nothing() {
    let files = |folder: &str| -> Value { (0..64).map(|n| ask(&format!("{folder}/{n}")).asked()[0].clone()).collect() };
    let refusal = |n| with(ask(&format!("no-{n}")).refused(), "/key/capabilities", files(&format!("fin/2026/{n}")));
    let answers = [refusal(1), refusal(2), refusal(3), ask("hr").approved()];
    let proposal = with(ask("hr/all").allow(&ask("hr")), "/request/capabilities", files("hr"));
    assert_eq!(outcome_of(with(proposal, "/proposed/capabilities", files("hr")), &answers), "allowed");
}

#[test]
fn a_deny_does_not_hide_an_approval_by_citing_a_newer_refusal_of_something_else() {
    let older = with(ask("hr/x").refused(), "/key/purpose", "another");
    let answers = [older, ask("hr").approved(), ask("other").refused()];
    let deny = with(ask("hr/x").deny(&ask("hr/x")), "/citedRequestIds", json!(["hr/x", "other"]));
    assert_eq!(outcome_of(deny, &answers), "held evidence_conflict");
}

#[test]
fn a_refusal_whose_marker_cites_nothing_is_no_echo() {
    let marker = json!({"autoDecided": {"matcher": "m", "citedRequestIds": [], "match": "exact"}});
    let answers = [ask("docs").approved(), with(ask("docs/plan").refused(), "/metadata", marker)];
    assert_eq!(outcome_of(ask("docs").again(), &answers), "held evidence_conflict");
}

#[test]
fn a_refusal_or_prohibition_stops_every_other_spelling_of_its_path() {
    let rule =
        "[[prohibitions]]\nname = \"no\"\non = { namespace = \"files\", path = [\"home\", \"keys\", \"main\"] }\n";
    let rules = with_policy(rule);
    let spellings = [
        "keys./main",
        "keys/main%20",
        "%6beys/main",
        "%256beys/main",
        "keys/main::$DATA",
        "keys%2Fmain",
        "keys/%2e/main",
    ];
    for spelling in spellings.map(|spelling| ask(&format!("home/{spelling}"))) {
        let (plain, home) = (ask("home/keys/main"), ask("home"));
        for (refused, asked) in [(&plain, &spelling), (&spelling, &plain)] {
            for answers in [[refused.refused(), home.approved()], [home.approved(), refused.refused()]] {
                assert_eq!(outcome_of(asked.allow(&home), &answers), "held evidence_conflict", "{}", spelling.id);
            }
        }
        let answers = [home.approved()];
        assert_eq!(gist(&verdict(&spelling.allow(&home), &answers, &rules)), "held prohibited");
    }
    let answers = [ask("orders/order:1").refused(), ask("orders").approved()];
    assert_eq!(outcome_of(ask("orders/order:2").allow(&ask("orders")), &answers), "allowed");
}

#[test]
fn an_encoded_slash_does_not_pass_for_the_part_that_was_approved() {
    let only_the_folder = with(ask("hr").approved(), "/capabilities/0/scope", "exact");
    let everything = with(ask("all").approved(), "/capabilities/0/resource/path", json!([]));
    let answers = [everything, with(only_the_folder, "/decidedAt", now())];
    let mut proposal = ask("hr%2Fpay").allow(&ask("all"));
    for width in ["/request/capabilities/0/scope", "/proposed/capabilities/0/scope"] {
        proposal = with(proposal, width, "exact");
    }
    assert_eq!(outcome_of(proposal, &answers), "held evidence_conflict");
}

#[test]
fn a_path_that_may_climb_is_granted_only_as_its_human_read_it_and_where_nothing_is_refused() {
    let (public, climbing) = (ask("api/public"), ask("api/public/x%2f%2E%2e/admin"));
    let answers = [public.approved()];
    assert_eq!(outcome_of(climbing.allow(&public), &answers), "held ambiguous_path");
    let exact_match = with(public.again(), "/proposed/capabilities", climbing.asked());
    assert_eq!(outcome_of(exact_match, &answers), "held ambiguous_path");
    let answers = [climbing.approved()];
    assert_eq!(outcome_of(climbing.again(), &answers), "allowed");
    let answers = [climbing.approved(), ask("api/admin").refused()];
    assert_eq!(outcome_of(climbing.again(), &answers), "held ambiguous_path");
}

#[test]
fn bounds_that_the_request_and_the_approval_do_not_share_hold_it() {
    let answers = [with(ask("docs").approved(), "/constraints/purposes", json!(["run the shop"]))];
    let asking = |bounds| outcome_of(with(ask("docs").again(), "/request/constraints", bounds), &answers);
    assert_eq!(asking(json!({"purposes": ["another"]})), "held grant_unusable");
    assert_eq!(asking(json!({"notBefore": hours_ago(-48)})), "held grant_unusable");
    assert_eq!(asking(json!({"notBefore": hours_ago(1), "maxUses": 2})), "allowed");
}

#[test]
fn an_answer_that_names_its_escalation_closes_that_one_and_no_later_one() {
    let minutes = |minutes: i64| stamp(now_millis() + minutes * 60_000);
    let asked_at = |at: &str| with(ask("docs").deny(&ask("docs")), "/request/requestedAt", at);
    for (named, later) in [(minutes(2), minutes(3)), (minutes(-2), minutes(-1))] {
        let answers = [with(ask("docs").refused(), "/metadata", json!({"precedent": {"closes": named}}))];
        assert_eq!(outcome_of(asked_at(&named), &answers), "held already_answered");
        assert_eq!(outcome_of(asked_at(&later), &answers), "denied");
    }
}

#[test]
fn an_approval_that_does_not_count_answers_no_request() {
    let next_century = with(ask("docs/plan").approved(), "/decidedAt", "2099-01-01T00:00:00Z");
    let by_a_service = with(next_century, "/decidedBy", json!({"kind": "service", "serviceId": "sync"}));
    let answers = [ask("docs").approved(), by_a_service];
    assert_eq!(outcome_of(ask("docs/plan").allow(&ask("docs")), &answers), "allowed");
}

#[test]
fn only_someone_who_may_approve_can_put_a_later_answer_over_a_refusal_of_this_very_question() {
    let pay = ask("hr/pay");
    let elsewhere = |answer, id| with(answer, "/requestId", id);
    let (agent, intern) = (json!({"kind": "agent", "agentId": "ops-agent"}), json!({"kind": "human", "userId": "cy"}));
    let after = |between: &dyn Fn() -> Value| {
        let answers = [elsewhere(pay.refused(), "no"), between(), with(pay.approved(), "/key/purpose", "another")];
        outcome_of(pay.again(), &answers)
    };
    for id in ["no", "another id"] {
        assert_eq!(
            after(&|| with(elsewhere(pay.withdrawn(), id), "/decidedBy", agent.clone())),
            "held evidence_conflict"
        );
        assert_eq!(
            after(&|| with(elsewhere(pay.approved(), id), "/decidedBy", intern.clone())),
            "held evidence_conflict"
        );
    }
    assert_eq!(after(&|| elsewhere(pay.withdrawn(), "no")), "allowed");
}

#[test]
fn an_approval_from_someone_without_the_role_closes_nothing() {
    let (files, docs) = (Files::new(), ask("docs"));
    let policy = files.text("policy.toml", ANN_AND_BO_APPROVE);
    let (proposal, refusal) =
        (with(ask("docs/plan").deny(&docs), "/request/requestedAt", hours_ago(1)), docs.refused());
    let answered_by = |name| {
        let part = with(ask("other").approved(), "/requestId", proposal["request"]["id"].clone());
        let answers = [refusal.clone(), with(given_by(name, part), "/decidedAt", now())];
        gist(&check(std::slice::from_ref(&proposal), &answers, &["--policy", &policy])[0])
    };
    assert_eq!([answered_by("cy"), answered_by("bo")], ["denied", "held already_answered"]);
}
