//! `precedent replay` on files: what is judged when, and how it is scored.

use serde_json::{Value, json};

use crate::support::history::{History, asked, at, decided, exported, pick};
use crate::support::records::{Ask, ask, by, with};
use crate::support::{check, gist};

const OUTCOMES: [&str; 5] = ["proposals", "allowed", "denied", "held", "inadmissible"];
const SCORES: [&str; 6] = ["answered", "agreed", "falseAllows", "falseDenies", "widerThanHuman", "unchecked"];

#[test]
fn each_decision_is_scored_against_the_first_answer_within_the_window() {
    let (docs, payroll) = (ask("docs"), ask("payroll"));
    let [agreed, refused, narrowed, late, reordered] = ["a", "b", "c", "d", "e"].map(|it| ask(&format!("docs/{it}")));
    let answers = [
        decided(0, docs.approved()),
        decided(0, payroll.refused()),
        decided(11, agreed.approved()),
        decided(12, agreed.refused()),
        decided(11, with(refused.approved(), "/metadata", json!({"autoDecided": {}}))),
        decided(12, refused.refused()),
        decided(11, narrowed.approved_for(&["read"])),
        decided(10 + 7 * 24 + 1, late.refused()),
        decided(11, reordered.approved_for(&["write", "read", "delete"])),
        decided(11, payroll.approved()),
    ];
    let allows = [&agreed, &refused, &narrowed, &late, &reordered].map(|it| it.allow(&docs));
    let rest = [payroll.deny(&payroll), ask("mail").allow(&docs), ask("docs/f").deny(&docs)];
    let proposals: Vec<_> = allows.into_iter().chain(rest).map(|it| asked(10, it)).collect();

    let report = History::new(&proposals, &answers).report(&[]);
    let figures = &report["matchers"]["exact-v1"];
    assert_eq!(pick(figures, &OUTCOMES), json!([8, 5, 1, 1, 1]));
    assert_eq!(pick(figures, &SCORES), json!([5, 2, 1, 1, 1, 1]));
    assert_eq!(
        figures["reasons"],
        json!({"held": {"evidence_conflict": 1}, "inadmissible": {"wider_than_precedent": 1}})
    );
    assert_eq!(pick(&figures["rates"]["falseAllow"], &["count", "of", "rate"]), json!([1, 4, 0.25]));
    // Eight have a proposal. Four more are known by an answer that none of those claims.
    assert_eq!(json!([report["escalations"], figures["coverage"]]), json!([12, 0.5]));
}

#[test]
fn a_verdict_sees_only_what_was_decided_before_it_whatever_the_order_of_the_files() {
    let docs = ask("docs");
    let mut answers = [decided(0, docs.approved()), decided(10, docs.refused()), decided(30, docs.approved())];
    let mut proposals = [
        by("at-the-same-instant", asked(10, docs.again())),
        by("after-the-refusal", asked(20, docs.again())),
        by("slow", with(asked(25, docs.again()), "/proposedAt", at(31))),
    ];
    let expected = ["allowed false_allow", "inadmissible allow_cites_refusal", "held already_answered"];
    assert_eq!(History::new(&proposals, &answers).rows(&[]), expected);
    answers.reverse();
    proposals.reverse();
    assert_eq!(History::new(&proposals, &answers).rows(&[]), expected);
}

#[test]
fn a_refusal_holds_whatever_the_letter_case_of_its_owner() {
    let docs = ask("docs");
    let answers = [decided(0, docs.approved()), decided(1, ask("docs/pay").of("ANN").refused())];
    let proposals = [asked(5, ask("docs/pay/q3").allow(&docs))];
    assert_eq!(gist(&check(&proposals, &answers, &["--now", &at(5)])[0]), "held evidence_conflict");
    assert_eq!(History::new(&proposals, &answers).rows(&[]), ["held evidence_conflict"]);
}

#[test]
fn a_matcher_decides_an_escalation_once_and_blocks_no_other() {
    let docs = ask("docs");
    let proposals = [asked(5, docs.deny(&docs)), asked(5, docs.again()), asked(5, docs.again())];
    let proposals = [&proposals[..], &[by("other", asked(5, docs.again()))]].concat();
    let rows = History::new(&proposals, &[decided(0, docs.approved()), decided(6, docs.approved())]).rows(&[]);
    assert_eq!(rows, ["held evidence_conflict", "allowed agreed", "duplicate", "allowed agreed"]);
}

#[test]
fn history_that_compaction_erased_is_counted_apart_and_fails_any_threshold() {
    let (docs, plan) = (ask("docs"), ask("docs/plan"));
    let answers = [decided(0, docs.approved()), decided(2, plan.approved()), decided(11, plan.refused())];
    let proposals = [asked(1, plan.allow(&docs)), asked(10, plan.again())];
    assert_eq!(History::new(&proposals, &answers).rows(&[]), ["allowed agreed", "allowed false_allow"]);

    // The first proposal would now be scored against the answer to the second.
    let compacted = History::new(&proposals, &[answers[0].clone(), answers[2].clone()]);
    assert_eq!(compacted.rows(&[]), ["lost_history own_answer_overwritten", "lost_history cited_answer_overwritten"]);
    assert_eq!(compacted.rows(&["--until", &at(5)]), ["lost_history own_answer_overwritten"]);
    let figures = &compacted.report(&[])["matchers"]["exact-v1"];
    assert_eq!(pick(figures, &["proposals", "lostHistory", "inadmissible", "answered"]), json!([2, 2, 0, 0]));
    assert!(compacted.run(&[]).ok().stdout.starts_with("warning: History is lost: 2 of 2 proposals"));
    assert_eq!(compacted.run(&["--max-false-allow-rate", "50%"]).status, 1);
    compacted.run(&["--max-false-allow-rate", "50%", "--max-lost-history", "100%"]).ok();
}

#[test]
fn a_matcher_that_cites_the_future_gains_nothing_and_spoils_no_other() {
    let (docs, plan) = (ask("docs"), ask("docs/plan"));
    let proposals = [by("peeks", asked(1, plan.deny(&plan))), asked(1, plan.allow(&docs))];
    let rows = History::new(&proposals, &[decided(0, docs.approved()), decided(2, plan.refused())]).rows(&[]);
    assert_eq!(rows, ["lost_history cited_answer_overwritten", "allowed false_allow"]);
}

#[test]
fn a_citation_of_nothing_is_lost_history_only_if_the_topic_has_gaps() {
    let proposals = [asked(5, ask("docs").again())];
    let rows = |offset| History::new(&proposals, &[exported(offset, 9, "docs", json!({"deleted": true}))]).rows(&[]);
    assert_eq!(rows(0), ["inadmissible precedent_unavailable"]);
    assert_eq!(rows(1), ["lost_history cited_answer_erased"]);
}

#[test]
fn deletions_late_retries_and_unreadable_records_take_effect_when_they_were_written() {
    let docs = ask("docs");
    let topic = [
        exported(0, 0, "k", json!({"value": decided(0, docs.approved())})),
        exported(1, 2, "x", json!({"unreadable": {"cause": "cut short"}})),
        exported(2, 4, "x", json!({"deleted": true})),
        exported(3, 6, "k", json!({"deleted": true})),
        exported(4, 8, "k", json!({"value": decided(0, docs.approved())})),
    ];
    let proposals = [1, 3, 5, 7, 9].map(|hour| asked(hour, ask(&format!("docs/{hour}")).allow(&docs)));
    let allowed = "allowed unchecked";
    let expected = [allowed, "held evidence_unreadable", allowed, "inadmissible precedent_unavailable", allowed];
    assert_eq!(History::new(&proposals, &topic).rows(&[]), expected);

    let checked = (1..=5).map(|records| gist(&check(&proposals[4..], &topic[..records], &["--now", &at(9)])[0]));
    assert_eq!(checked.collect::<Vec<_>>(), expected.map(|it| it.trim_end_matches(" unchecked")));
}

#[test]
fn owners_who_share_a_request_id_key_or_citation_are_replayed_as_on_one_table() {
    let mut chance = fastrand::Rng::with_seed(1);
    // One time in a hundred it is another owner's, so that most owners stay apart.
    let own_or_not = |chance: &mut fastrand::Rng, owner| if chance.u8(..100) == 0 { chance.u8(..60) } else { owner };
    let (mut topic, mut proposals) = (Vec::new(), Vec::new());
    for hour in 0..900 {
        let owner = chance.u8(..60);
        let mut question = || {
            let id = format!("{}-{}", own_or_not(&mut chance, owner), chance.u8(..3));
            Ask { id, ..ask(["docs", "docs/plan", "mail"][chance.usize(..3)]).of(&format!("owner-{owner}")) }
        };
        let (answered, wanted, cited) = (question(), question(), question());
        let body = match chance.u8(..10) {
            0 => json!({"deleted": true}),
            1 | 2 => json!({"value": decided(hour, answered.refused())}),
            _ => json!({"value": decided(hour, answered.approved())}),
        };
        topic.push(exported(hour, hour, &format!("{}-{}", own_or_not(&mut chance, owner), chance.u8(..4)), body));
        proposals.push(by(["one", "other"][chance.usize(..2)], asked(hour, wanted.allow(&cited))));
    }
    let replayed = |topic: &[Value]| {
        let (history, limit) = (History::new(&proposals, topic), ["--max-live-grants", "1"]);
        (history.rows(&limit), with(history.report(&limit), "/warnings", Value::Null))
    };
    let apart = replayed(&topic);
    for outcome in ["allowed", "evidence_conflict", "too_many_grants", "precedent_not_this_owner"] {
        assert!(apart.0.iter().any(|row| row.contains(outcome)), "no row has {outcome}");
    }
    // It may be anyone's, so all owners share a table. It comes too late to hold anything.
    topic.push(exported(900, 901, "x", json!({"unreadable": {"cause": "cut short"}})));
    assert_eq!(apart, replayed(&topic));
}

#[test]
fn a_damaged_export_is_refused_rather_than_read_as_a_deletion() {
    let whole = exported(0, 0, "k", json!({"value": decided(0, ask("docs").refused())}));
    for (line, cause) in [
        (with(whole.clone(), "/value", Value::Null), "exactly one of value, deleted and unreadable"),
        (with(whole.clone(), "/export", "2"), "$.export"),
        (with(whole, "/value/decidedAt", "soon"), "$.decidedAt"),
    ] {
        let ran = History::new(&[], &[line]).run(&[]);
        assert!(ran.status == 2 && ran.stderr.contains("answers.jsonl:1") && ran.stderr.contains(cause), "{ran:#?}");
    }
}

#[test]
fn an_export_that_was_cut_short_is_named_as_such() {
    let history = History::new(&[], &[]);
    history.file("answers.jsonl", r#"{"export":"1","partition":0,"offset":0,"value":{"outcome":"ref"#);
    let ran = history.run(&[]);
    assert!(ran.status == 2 && ran.stderr.contains("not valid JSON"), "{ran:#?}");
}

#[test]
fn a_proposal_is_judged_at_its_kafka_time_unless_told_otherwise() {
    let docs = ask("docs");
    let backfilled = [exported(0, 1000, "k", json!({"value": asked(1, docs.again())}))];
    let history = History::new(&backfilled, &[decided(0, docs.approved())]);
    assert_eq!(history.rows(&[]), ["held request_stale"]);
    assert!(history.run(&[]).ok().stdout.contains("pass --ignore-kafka-time"));
    assert_eq!(history.rows(&["--ignore-kafka-time"]), ["allowed unchecked"]);
}

#[test]
fn a_period_selects_escalations_and_keeps_all_the_evidence() {
    let docs = ask("docs");
    let answers = [0, 11, 21, 31].map(|hour| decided(hour, docs.approved()));
    let history = History::new(&[10, 20, 30].map(|hour| asked(hour, docs.again())), &answers);
    let report = history.report(&["--since", &at(11), "--until", &at(21)]);
    assert_eq!(
        json!([report["escalations"], report["proposals"], report["matchers"]["exact-v1"]["agreed"]]),
        json!([1, 1, 1])
    );
}

#[test]
fn the_yardstick_also_faces_escalations_that_no_matcher_spoke_to() {
    let docs = ask("docs");
    let answers = [docs.approved(), docs.approved(), docs.refused(), docs.approved()];
    let answers: Vec<_> = answers.into_iter().zip([0, 11, 21, 31]).map(|(it, hour)| decided(hour, it)).collect();
    let report = History::new(&[asked(10, docs.again())], &answers).report(&["--baseline", "exact-match"]);
    assert_eq!(pick(&report["yardstick"], &SCORES), json!([3, 1, 1, 1, 0, 0]));
    assert_eq!(pick(&report["comparisons"]["exact-v1"], &["same", "lost"]), json!([1, 2]));
}

/// Owners refuse `shared`, `fixed` and `new`, and approve the others.
fn two_generations() -> History {
    let (docs, payroll) = (ask("docs"), ask("payroll"));
    let file = |name: &str| ask(&format!("docs/{name}"));
    // The refusal is of writing, so it backs a deny of `flipped` and leaves room to allow reading it.
    let refusal = with(payroll.refused(), "/key/capabilities", file("flipped/salaries").width(&["write"]));
    let mut answers = vec![decided(-1, docs.approved()), decided(0, refusal)];
    answers.extend(["shared", "fixed", "new"].map(|name| decided(2, file(name).refused())));
    answers.extend(["flipped", "gained"].map(|name| decided(2, file(name).approved())));
    let old = [file("shared").allow(&docs), file("fixed").allow(&docs), file("flipped").deny(&payroll)];
    let read = |it: Ask| with(it.allow(&docs), "/proposed/capabilities", it.width(&["read"]));
    let new = ["shared", "new", "flipped", "gained"].map(|name| by("v4", read(file(name))));
    let proposals: Vec<_> = old.map(|it| by("v3", it)).into_iter().chain(new).map(|it| asked(1, it)).collect();
    History::new(&proposals, &answers)
}

#[test]
fn a_baseline_is_compared_on_the_same_escalations() {
    let report = two_generations().report(&["--baseline", "v3"]);
    let comparison = &report["comparisons"]["v4"];
    assert_eq!(pick(comparison, &["newlyDecided", "lost", "flipped", "same"]), json!([2, 1, 1, 1]));
    assert_eq!(comparison["falseAllows"], json!({"shared": 1, "fixed": 1, "new": 1}));
    assert_eq!(comparison["errors"], json!({"shared": 1, "fixed": 2, "new": 1}));
    assert_eq!(report["comparisons"].get("v3"), None);
}

#[test]
fn two_policies_are_compared_and_a_shadow_matcher_is_judged_as_if_enforced() {
    let history = two_generations();
    let shadow = "[matchers.v4]\nmode = 'shadow'\nmay_allow = [{ namespace = 'files' }]\n";
    let strict =
        format!("{shadow}[[prohibitions]]\nname = 'no'\non = {{ namespace = 'files', path = ['docs', 'new'] }}");
    let (old, new) = (history.file("old.toml", shadow), history.file("new.toml", &strict));
    let report = history.report(&["--matcher", "v4", "--policy", &new, "--baseline-policy", &old]);
    assert_eq!(pick(&report["matchers"]["v4"], &OUTCOMES), json!([4, 3, 0, 1, 0]));
    let comparison = &report["comparisons"]["v4"];
    assert_eq!(pick(comparison, &["newlyDecided", "lost", "same"]), json!([0, 1, 3]));
    assert_eq!(comparison["falseAllows"], json!({"shared": 1, "fixed": 1, "new": 0}));
    assert_eq!(comparison["underBaselinePolicy"]["allowed"], 4);

    let first = history.report(&["--matcher", "v4", "--policy", &new, "--baseline-policy", "none"]);
    assert_eq!(pick(&first["comparisons"]["v4"], &["newlyDecided", "lost", "same"]), json!([0, 1, 3]));
}

#[test]
fn a_live_matcher_is_scored_on_the_sample_that_the_service_left_to_humans() {
    let docs = ask("docs");
    let files: Vec<_> = (0..200).map(|number| ask(&format!("docs/{number}"))).collect();
    let proposals: Vec<_> = files.iter().map(|file| asked(1, file.allow(&docs))).collect();
    let mut answers = vec![decided(0, docs.approved())];
    let settings = History::new(&[], &[]);
    let policy = "[matchers.exact-v1]\nmode = 'enforce'\nmay_allow = [{ namespace = 'files' }]\nreview_sample = 0.2";
    let policy = settings.file("policy.toml", policy);

    let verdicts = check(&proposals, &answers, &["--policy", &policy, "--now", &at(1)]);
    let sample: Vec<_> = files.iter().zip(&verdicts).filter(|(_, it)| gist(it) == "held sampled_for_review").collect();
    let reviews =
        sample.iter().enumerate().map(|(index, (it, _))| if index < 3 { it.refused() } else { it.approved() });
    answers.extend(reviews.map(|it| decided(2, it)));

    let report = History::new(&proposals, &answers).report(&["--policy", &policy]);
    let (figures, size) = (&report["matchers"]["exact-v1"], sample.len());
    assert_eq!(pick(figures, &["held", "answered", "unchecked"]), json!([size, 0, 200 - size]));
    assert_eq!(pick(&figures["sampled"], &SCORES), json!([size, size - 3, 3, 0, 0, 0]));
    assert_eq!(pick(&figures["rates"]["falseAllow"], &["count", "of"]), json!([3, size]));
}

#[test]
fn thresholds_set_the_exit_status() {
    let history = two_generations();
    for (args, status) in [
        ("", 0),
        // Two of v4's four allows are false: 50%, and up to 85%. The baseline's 100% is not held against it.
        ("--max-false-allow-rate 86%", 0),
        ("--max-false-allow-rate 0.5", 1),
        ("--max-false-allow-rate 0.5 --observed-rates", 0),
        ("--max-false-allow-rate 49% --observed-rates", 1),
        ("--max-false-deny-rate 0", 0),
        ("--max-false-deny-rate 0 --matcher v3", 1),
        ("--min-coverage 57%", 0),
        ("--min-coverage 58%", 1),
        ("--max-new-errors 1", 0),
        ("--max-new-errors 0", 1),
        ("--max-false-allow-rate 1", 2),
        ("--matcher v5", 2),
    ] {
        let ran = history.run(&["--baseline", "v3"].into_iter().chain(args.split_whitespace()).collect::<Vec<_>>());
        assert_eq!(ran.status, status, "{args}: {ran:#?}");
    }
}

#[test]
fn a_threshold_is_not_met_by_a_lack_of_evidence() {
    let docs = ask("docs");
    let (answers, limit) = ([decided(0, docs.approved())], ["--max-false-allow-rate", "50%", "--observed-rates"]);
    assert_eq!(History::new(&[asked(1, docs.again())], &answers).run(&limit).status, 1);
    assert_eq!(History::new(&[], &answers).run(&limit).status, 1);
}

#[test]
fn an_invalid_proposal_is_named_and_the_rest_are_scored() {
    let docs = ask("docs");
    let proposals = [asked(1, docs.again()), with(asked(2, docs.again()), "/score", 0.9)];
    let ran = History::new(&proposals, &[decided(0, docs.approved())]).run(&["--json"]);
    assert_eq!((ran.status, pick(&ran.json()[0], &["invalid", "proposals"])), (1, json!([1, 1])));
    assert!(ran.stdout.contains("proposals.jsonl:2: $.score"), "{}", ran.stdout);
}
