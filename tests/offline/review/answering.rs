//! What `answer` and `withdraw` record, and when they decline.

use serde_json::{Value, json};

use super::{POLICY, Situation, allowed, assert_declined};
use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::signing::{given_by, jwk, sign_py, signed};
use crate::support::{check, precedent};

#[test]
fn each_choice_becomes_its_answer() {
    let situation = Situation::new("ledger");
    let review = situation.review("human:ann");
    let said = |choice, args| {
        let answer = situation.answer(choice, &review, args).ok().json().remove(0);
        assert_eq!((&answer["key"], &answer["decidedBy"]), (&ask("ledger").key(), &review["reviewer"]));
        json!([answer["outcome"], answer["capabilities"], answer["constraints"]])
    };
    assert_eq!(said("approve", &[]), json!(["approved", ask("ledger").asked(), {"purposes": ["run the shop"]}]));
    assert_eq!(
        said("narrow", &["--max-uses", "2", "--any-purpose"]),
        json!(["approved", ask("ledger").width(&["read"]), {"maxUses": 2}])
    );
    assert_eq!(said("refuse", &[]), json!(["refused", null, null]));
    assert_eq!(said("withdraw", &[]), json!(["withdrawn", null, null]));
}

#[test]
fn a_stale_control_records_nothing_and_says_what_changed() {
    let mut situation = Situation::new("ledger");
    let review = situation.review("human:ann");
    situation.policy.push_str("# a comment\n");
    situation.answers[0]["metadata"] = json!({"label": "Ledger"});
    situation.answer("approve", &review, &[]).ok();

    situation.policy = POLICY.replace("privacy = \"low\"", "privacy = \"high\"");
    assert_declined(&situation.answer("approve", &review, &[]), "privacy high");
    situation.policy = POLICY.into();
    situation.answers.push(ask("ledger").refused());
    assert_declined(&situation.answer("approve", &review, &[]), "The latest is now ledger (cited): refused");
    situation.proposal["request"]["capabilities"] = ask("ledger").width(&["*"]);
    assert_declined(
        &situation.answer("approve", &review, &[]),
        "not the one that was reviewed. This one is * files:/ledger/**",
    );
}

#[test]
fn an_answer_cannot_replace_another_owners() {
    let mut situation = Situation::new("docs");
    situation.answers = vec![ask("docs").of("cy").refused()];
    assert_declined(&situation.answer("approve", &situation.review("human:ann"), &[]), "between other parties");
}

#[test]
fn python_verifies_what_answer_signs_and_a_wrong_key_records_nothing() {
    let mut situation = Situation::new("ledger");
    situation.answers.clear();
    let review = situation.review("human:ann");
    for name in ["ann", "p256-ann"] {
        let pem = situation.files.pem(name);
        let listed = precedent(&["public-key", &pem, "--reviewer", "human:ann"]).ok().json().remove(0);
        let trust =
            ["--trust", "signatures", "--keys", &situation.files.keys(&[listed["keys"][0].clone(), jwk("bo", "bo")])];
        let answer = |key: &[&str]| situation.answer("narrow", &review, &[&trust, key].concat());
        sign_py(&["verify", name], &answer(&["--key", &pem]).ok().stdout);
        assert_declined(&answer(&[]), "is not signed");
        assert_declined(&answer(&["--key", &situation.files.pem("bo")]), "listed key of human:ann");
    }
}

#[test]
fn an_answer_that_does_not_count_is_ignored() {
    let mut situation = Situation { answers: Vec::new(), ..Situation::new("docs") };
    let (review, pem) = (situation.review("human:ann"), situation.files.pem("ann"));
    let trust = ["--trust", "signatures", "--keys", &situation.files.keys(&[jwk("ann", "ann")]), "--key", &pem];
    for unsigned in [ask("docs").approved(), ask("docs").of("cy").approved()] {
        situation.answers = vec![with(unsigned, "/decidedAt", "2099-01-01T00:00:00Z")];
        _ = ["approve", "refuse"].map(|choice| situation.answer(choice, &review, &trust).ok());
        assert_declined(&situation.answer("withdraw", &review, &trust), "There is no answer to withdraw.");
    }
    let withdraw = |answer: Value| {
        let answers = situation.files.lines("answers.jsonl", &[answer]);
        precedent(&[&["withdraw", "docs", "--by", "human:ann", "--resolved", &answers], &trust[..]].concat())
    };
    let dated = |ahead| with(ask("docs").approved(), "/decidedAt", stamp(now_millis() + ahead));
    for (answer, why) in [(dated(0), "that counts"), (signed("ann", "ann", dated(3_600_000)), "over 5 minutes ahead")] {
        let ran = withdraw(answer);
        assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains(why), "{ran:#?}");
    }
    let soon = dated(120_000);
    let withdrawal = withdraw(signed("ann", "ann", soon.clone())).ok().json().remove(0);
    assert!(withdrawal["decidedAt"].as_str() > soon["decidedAt"].as_str());
}

#[test]
fn a_request_whose_answer_would_not_fit_a_record_says_so_when_it_is_read() {
    let of_size = |segments: usize| {
        let place = |n: usize| ask(&vec![format!("{n:0>250}"); segments].join("/")).asked()[0].take();
        let request = with(ask("docs").request(), "/capabilities", Value::from_iter((0..64).map(place)));
        Situation { proposal: request, ..Situation::new("mail") }
    };
    assert_eq!(allowed(&of_size(28).review("human:ann")), ["approve", "refuse"]);
    let (large, largest) = (of_size(40), of_size(64));
    let review = large.review("human:ann");
    assert_eq!(allowed(&review), ["refuse"]);
    assert_declined(&large.answer("approve", &review, &[]), "too large to approve in one answer");
    assert_declined(&largest.answer("refuse", &largest.review("human:ann"), &[]), "too large to answer");
}

#[test]
fn every_answer_names_its_escalation_and_none_is_dated_ahead() {
    let dated = |ahead| Situation {
        proposal: with(ask("docs").request(), "/requestedAt", stamp(now_millis() + ahead)),
        ..Situation::new("docs")
    };
    let soon = dated(240_000);
    let (review, asked_at) = (soon.review("human:ann"), &soon.proposal["requestedAt"]);
    for (choice, args, field) in
        [("refuse", &[][..], "closes"), ("approve", &[], "closes"), ("approve", &["--grant"], "grantFor")]
    {
        let answer = soon.answer(choice, &review, args).ok().json().remove(0);
        assert_eq!(answer["metadata"], json!({"precedent": {field: asked_at}}));
        assert!(answer["decidedAt"].as_str() <= Some(&stamp(now_millis())));
    }
    let far = dated(3_600_000);
    assert_declined(&far.answer("refuse", &far.review("human:ann"), &[]), "over 5 minutes ahead");
}

#[test]
fn a_grant_that_takes_in_a_refusal_needs_the_choice_to_take_that_back() {
    let mut situation = Situation::new("docs");
    situation.answers = vec![given_by("ann", with(ask("docs/pay").refused(), "/decidedAt", hours_ago(1)))];
    let text = situation.run(&["explain"], &[]).ok().stdout;
    assert!(text.contains("files:/docs/pay/** (request docs/pay). To lift it"), "{text}");
    let review = situation.review("human:ann");
    let approve = |args: &[&str]| situation.answer("approve", &review, args);
    assert_declined(&approve(&["--grant"]), "refusal that stands: read,write files:/docs/pay/** (request docs/pay)");
    assert_declined(&approve(&["--take-back", "docs/pay", "--take-back", "mail"]), "No refusal of the request mail");
    let (kept, lifted) = (approve(&[]).ok(), approve(&["--grant", "--take-back", "docs/pay"]).ok());
    assert!(kept.stderr.contains("which stays") && !lifted.stderr.contains("which stays"));

    let policy = situation.files.text("policy.toml", POLICY);
    for (ran, outcome) in [(kept, "held"), (lifted, "allowed")] {
        let answers = [situation.answers.clone(), ran.json()].concat();
        assert_eq!(check(&[ask("docs").again()], &answers, &["--policy", &policy])[0]["outcome"], outcome);
    }
}

#[test]
fn a_refusal_is_taken_back_only_by_one_who_may_see_it_and_approve_all_of_it() {
    let mut situation = Situation::new("ledger/2026");
    let refused = |by, hours| given_by(by, with(ask("ledger/2026/may").refused(), "/decidedAt", hours_ago(hours)));
    for (refusal, reviewer, choice, why) in [
        (refused("ann", 1), "human:bo", "narrow", "A refusal that you may not see stands against"),
        (refused("bo", 1), "human:bo", "narrow", "Only someone who may approve all of it"),
        (refused("ann", -1), "human:ann", "approve", "It is dated ahead"),
    ] {
        situation.answers = vec![refusal];
        let ran = situation.answer(choice, &situation.review(reviewer), &["--grant", "--take-back", "ledger/2026/may"]);
        assert_declined(&ran, why);
        assert_eq!(ran.stderr.contains("2026/may"), !why.contains("may not see"), "{ran:#?}");
    }
}

#[test]
fn a_refused_command_is_refused_in_every_folder_and_with_any_further_arguments() {
    let run = |path: Value, scope| json!([{"resource": {"namespace": "shell", "path": path}, "actions": ["run"], "scope": scope}]);
    let mut situation = Situation::new("ledger");
    situation.proposal["request"]["capabilities"] = run(json!(["git", "push", "⟨in⟩⟨slash⟩app"]), "exact");
    let records = situation.answer("refuse", &situation.review("human:ann"), &[]).ok().json();
    let refusals = Vec::from_iter(records.iter().filter(|record| record["outcome"] == "refused"));
    assert_eq!((records.len(), refusals.len()), (2, 1));
    assert_eq!(refusals[0]["key"]["capabilities"], run(json!(["git", "push"]), "descendants"));
}
