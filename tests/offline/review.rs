//! `explain` and `answer`, on files, and the rules that they share with the review page.

use std::collections::HashMap;

use precedent::authority::{Circumstances, Closed, Rules, Stale, closed, ending, human_grant, staleness};
use precedent::contract::{Answer, Cause, LedgerEntry, Proposal, Timestamp};
use precedent::decision::{Outcome, decide};
use precedent::evidence::Answers;
use precedent::review::{Choice, Reply, Review, compose, going_with, withdrawal_of};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::signing::{Files, given_by, jwk, sign_py, signed};
use crate::support::{Ran, check, precedent};

const POLICY: &str = r#"
[roles.staff]
members = [{ kind = "agent", agentId = "ops-agent" }, { kind = "human", userId = "ann" }]
may = [{ namespace = "files" }]
may_approve = [{ namespace = "files" }]
[roles.readers]
members = [{ kind = "human", userId = "bo" }]
may_approve = [{ namespace = "files", path = ["ledger", "2026"], actions = ["read"] }]
[[prohibitions]]
name = "no payroll"
on = { namespace = "files", path = ["payroll"] }
[[risks]]
on = { namespace = "files", path = ["ledger"], actions = ["write"] }
levels = { irreversibility = "high", privacy = "low" }
notifies = ["The auditor"]
verify = ["The month is open"]
recovery = "Post a correction."
[[risks]]
on = { namespace = "files", path = ["backups"] }
levels = { recovery_cost = "high" }
[[risks]]
on = { namespace = "files", path = ["site"] }
levels = { propagation = "medium" }
[risk_limits]
irreversibility = "medium"
recovery_cost = "low"
"#;

/// One approved question, asked again.
struct Situation {
    files: Files,
    proposal: Value,
    answers: Vec<Value>,
    policy: String,
}

impl Situation {
    fn new(path: &str) -> Self {
        let answers = vec![given_by("ann", with(ask(path).approved(), "/decidedAt", hours_ago(1)))];
        Self { files: Files::new(), proposal: ask(path).again(), answers, policy: POLICY.into() }
    }

    fn run(&self, command: &[&str], args: &[&str]) -> Ran {
        let proposal = self.files.lines("proposal.json", std::slice::from_ref(&self.proposal));
        let (answers, policy) =
            (self.files.lines("answers.jsonl", &self.answers), self.files.text("policy.toml", &self.policy));
        precedent(&[command, &[&proposal, "--resolved", &answers, "--policy", &policy], args].concat())
    }

    fn review(&self, reviewer: &str) -> Value {
        self.run(&["explain"], &["--json", "--reviewer", reviewer]).ok().json().remove(0)["review"].take()
    }

    fn answer(&self, choice: &str, review: &Value, args: &[&str]) -> Ran {
        let reviewer = format!("human:{}", review["reviewer"]["userId"].as_str().unwrap());
        let seen = review["version"].as_str().unwrap();
        self.run(&["answer", choice], &[&["--reviewer", &reviewer, "--seen", seen], args].concat())
    }
}

fn allowed(review: &Value) -> Vec<&str> {
    let controls = review["controls"].as_array().unwrap();
    assert_eq!(controls.len(), 4);
    assert!(controls.iter().all(|it| (it["allowed"] == true) == (it["reasons"] == json!([]))));
    controls.iter().filter(|it| it["allowed"] == true).map(|it| it["choice"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_declined(ran: &Ran, why: &str) {
    assert!(ran.status == 1 && ran.stdout.is_empty() && ran.stderr.contains(why), "{ran:#?}");
}

#[test]
fn the_review_holds_the_layers_the_disclosure_and_the_controls() {
    let situation = Situation::new("ledger");
    let review = situation.review("human:ann");
    assert_eq!(review["judgmentPoints"], json!(["irreversible_effect"]));
    let row = |action, permission| {
        json!({"action": action, "capability": "not_configured", "permission": permission,
               "delegation": "not_configured", "approval": "passed", "validity": "passed"})
    };
    assert_eq!(
        review["layers"],
        json!([row("read files:/ledger/**", "passed"), row("write files:/ledger/**", "held")])
    );
    let expected = json!({
        "affected": ["read,write files:/ledger/**"],
        "preserved": ["every action in files but read, write", "every other path in files", "every other resource namespace"],
        "scope": "agent:ops-agent in shop, for \"run the shop\" (no limits)",
        "reversibility": ["Irreversibility is rated high.", "Post a correction."],
        "risks": {"privacy": {"level": "low"}, "irreversibility": {"level": "high", "limit": "medium"}},
        "notifications": ["The auditor"],
        "alternatives": ["Approve only read files:/ledger/**.", "Refuse."],
        "verification": ["The month is open"],
        "evidence": [review["disclosure"]["evidence"][0]],
    });
    assert_eq!(review["disclosure"], expected);
    assert_eq!(allowed(&review), ["approve", "narrow", "refuse", "withdraw"]);

    let policy = situation.files.text("policy.toml", POLICY);
    assert_eq!(check(&[situation.proposal], &situation.answers, &["--policy", &policy])[0]["review"], review);
}

#[test]
fn each_reason_has_its_judgment_point_and_omitted_evidence_is_shown() {
    assert_eq!(Situation::new("backups").review("human:ann")["judgmentPoints"], json!(["recovery_decision"]));
    assert_eq!(Situation::new("payroll").review("human:ann")["judgmentPoints"], json!(["leaves_delegated_scope"]));
    let mut situation = Situation::new("docs");
    situation.answers.extend([ask("docs/plan").refused(), ask("secret").of("cy").approved()]);
    let review = situation.review("human:ann");
    assert_eq!(review["judgmentPoints"], json!(["evidence_conflict"]));
    assert_eq!(review["disclosure"]["evidence"][1]["relation"], "overlapping_refusal");
    assert_eq!(review["disclosure"]["reversibility"], json!([]));

    situation.proposal["citedRequestIds"] = json!(["secret"]);
    assert!(!situation.review("human:ann").to_string().contains("secret"), "another owner's answer is shown");
}

#[test]
fn the_controls_depend_on_the_reviewer_and_none_is_hidden() {
    let situation = Situation::new("ledger");
    let review = situation.review("human:bo");
    assert_eq!(allowed(&review), ["narrow", "refuse"]);
    assert_eq!(review["controls"][1]["approves"]["capabilities"], ask("ledger/2026").width(&["read"]));
    let text = situation.run(&["explain"], &["--reviewer", "human:bo"]).ok().stdout;
    assert!(text.contains("not allowed: No role of human:bo may approve read,write files:/ledger/**."), "{text}");
    assert_declined(&situation.answer("approve", &review, &[]), "No role of human:bo may approve");

    assert!(
        allowed(&situation.review("human:cy")).is_empty() && allowed(&situation.review("agent:ops-agent")).is_empty()
    );
    assert_eq!(allowed(&Situation::new("payroll").review("human:ann")), ["refuse", "withdraw"]);
}

#[test]
fn a_small_decision_gets_one_line_and_text_stays_text() {
    let mut situation = Situation::new("docs");
    let line = situation.run(&["explain"], &[]).ok().stdout;
    assert!(line.starts_with("Allowed: agent:ops-agent may read,write files:/docs/** (until "), "{line}");
    assert!(line.ends_with("), by exact-v1, on human:ann's answer to docs.\n") && line.lines().count() == 1, "{line}");
    assert!(Situation::new("site").run(&["explain"], &[]).ok().stdout.contains("propagation medium"));
    situation.proposal["request"]["purpose"] = json!("x\u{1b}[2J\nChoices");
    let text = situation.run(&["explain"], &["--full"]).ok().stdout;
    assert!(text.contains(r"x\u{1b}[2J\nChoices") && !text.contains('\u{1b}'), "{text}");
}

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
fn a_first_request_is_not_said_to_leave_a_scope_that_nobody_set() {
    let files = Files::new();
    let first = files.text("proposal.json", with(ask("docs").again(), "/citedRequestIds", json!([])).to_string());
    let answers = files.text("answers.jsonl", ask("mail").approved().to_string());
    let said = precedent(&["explain", &first, "--resolved", &answers]).ok().stdout;
    assert!(said.contains("no earlier answer or rule lets it be decided automatically"), "{said}");
}

#[test]
fn a_bare_request_is_explained_and_answered() {
    let situation = Situation { proposal: ask("docs").request(), answers: Vec::new(), ..Situation::new("docs") };
    let text = situation.run(&["explain"], &[]).ok().stdout;
    assert!(text.contains("Proposed       nothing") && text.contains("(to \"run the shop\")"), "{text}");
    let explained = situation.run(&["explain"], &["--json"]).ok().json().remove(0);
    assert!(explained.get("outcome").is_none() && explained["requestId"] == "docs", "{explained}");
    let answer = situation.answer("approve", &explained["review"], &[]).ok().json().remove(0);
    assert_eq!((&answer["key"], &answer["constraints"]), (&ask("docs").key(), &json!({"purposes": ["run the shop"]})));

    let broken = Situation { proposal: with(ask("docs").request(), "/purpose", " "), ..situation };
    let ran = broken.run(&["explain"], &[]);
    assert!(ran.status == 2 && ran.stderr.contains("$.purpose: is blank"), "{ran:#?}");
}

#[test]
fn a_reviewer_sees_only_the_answers_that_they_gave() {
    let mut situation = Situation::new("ledger");
    let limited = with(situation.answers[0].clone(), "/constraints", json!({"maxUses": 7777777}));
    situation.answers = vec![limited, given_by("ann", ask("ledger/salaries").refused())];
    let shown = |situation: &Situation, reviewer| {
        [&[][..], &["--json"]].map(|json| situation.run(&["explain", "--reviewer", reviewer], json).ok().stdout)
    };
    for text in shown(&situation, "human:ann") {
        assert!(text.contains("salaries") && text.contains("7777777") && !text.contains("may not see"), "{text}");
    }
    for text in shown(&situation, "human:bo") {
        assert!(!text.contains("salaries") && !text.contains("7777777"), "{text}");
        assert!(text.contains("that you may not see speaks against") && text.contains("is rated high"), "{text}");
    }

    // An answer that they may not see still makes their review stale, and is not quoted for that.
    let review = situation.review("human:bo");
    situation.answers.push(given_by("ann", ask("ledger/bonuses").refused()));
    let stale = situation.answer("narrow", &review, &[]);
    assert_declined(&stale, "The answers have changed");
    assert!(!stale.stderr.contains("bonuses"), "{stale:#?}");

    situation.answers.push(given_by("bo", ask("ledger/2026/may").refused()));
    assert_eq!(situation.review("human:bo")["disclosure"]["evidence"][0]["requestId"], "ledger/2026/may");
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

fn typed<T: DeserializeOwned>(record: Value) -> T {
    serde_json::from_value(record).unwrap()
}

fn table(answers: &[Value]) -> Answers {
    answers.iter().cloned().map(typed::<Answer>).collect()
}

fn decided(proposal: Value, circumstances: &Circumstances) -> LedgerEntry {
    match decide(&typed(proposal), circumstances).outcome {
        Outcome::Decided(decision) => decision.entry,
        other => panic!("{other:?}"),
    }
}

/// Late enough for all that a test goes on to record.
fn approve_with_grant(proposal: &Proposal, circumstances: &Circumstances) -> Result<Answer, Vec<String>> {
    let owner = &proposal.request.owner;
    let reply = Reply {
        reviewer: owner.clone(),
        choice: Choice::Approve,
        part: None,
        seen: Review::new(proposal, &decide(proposal, circumstances), owner, circumstances).version,
        bounds: Default::default(),
        any_purpose: false,
        grant: true,
        once: false,
        take_back: Vec::new(),
        note: None,
    };
    compose(proposal, reply, None, circumstances).map(|composed| composed.answer)
}

fn soon() -> Timestamp {
    Timestamp::from_millis(now_millis() + 60_000)
}

#[test]
fn what_is_said_to_go_with_a_withdrawal_is_what_the_whole_table_ends() {
    let old = |answer| with(answer, "/decidedAt", hours_ago(1));
    let (docs, plan, site, keys) = (ask("docs"), ask("docs/plan"), ask("site"), ask("keys"));
    let before = [
        old(docs.approved()),
        old(plan.approved()),
        old(site.approved()),
        old(keys.refused()),
        old(with(keys.refused(), "/requestId", "keys-again")),
        // A "no" counts in any letter case of its parties.
        old(with(with(site.approved(), "/requestId", "SITE"), "/key/requester/agentId", "OPS-AGENT")),
    ];
    let (answers, rules, now) = (table(&before), Rules::default(), soon());
    let circumstances = Circumstances::new(&answers, &rules, now);
    let proposals = [docs.again(), plan.again(), ask("docs/notes").allow(&docs), site.again(), keys.deny(&keys)];
    let ledger = proposals.map(|proposal| decided(proposal, &circumstances));

    // It is dated after the withdrawal, which is then not the latest answer to its question.
    let ahead = with(with(keys.refused(), "/requestId", "keys-ahead"), "/decidedAt", stamp(now.millis() + 1000));
    for (later, expected) in [(vec![], [3, 2, 1, 1, 1, 1]), (vec![ahead], [3, 2, 1, 1, 0, 1])] {
        let all = [&before[..], &later].concat();
        let answers = table(&all);
        let going = before.each_ref().map(|answer| {
            let withdrawal = withdrawal_of(&typed(answer.clone()), &"human:ann".parse().unwrap(), now).unwrap();
            let going = going_with(&withdrawal, &ledger, &Circumstances::new(&answers, &rules, now));
            let mut after = table(&all);
            after.add(withdrawal);
            let after = Circumstances::new(&after, &rules, now);
            assert_eq!(going, Vec::from_iter(ledger.iter().filter(|it| ending(it, &after, false).is_some())));
            going.len()
        });
        assert_eq!(going, expected);
    }
}

#[test]
fn an_answer_that_ties_with_its_withdrawal_can_be_withdrawn() {
    // Which of the two stands depends on their digests, so several are tried.
    for question in ["a", "b", "c", "d", "e", "f"].map(ask) {
        let at = hours_ago(1);
        let answers = table(&[question.approved(), question.withdrawn()].map(|it| with(it, "/decidedAt", &*at)));
        let (rules, proposal) = (Rules::default(), typed::<Proposal>(question.again()));
        let circumstances = Circumstances::new(&answers, &rules, soon());
        let review =
            Review::new(&proposal, &decide(&proposal, &circumstances), &proposal.request.owner, &circumstances);
        let answer = review.answer(&proposal, Choice::Withdraw, &review.version, &circumstances).unwrap();
        assert_eq!((answer.outcome.name(), answer.decided_at), ("withdrawn", circumstances.now));
    }
}

#[test]
fn no_grant_is_promised_for_a_request_that_is_decided_or_may_have_been() {
    let docs = ask("docs");
    let (answers, rules) = (table(&[with(docs.approved(), "/decidedAt", hours_ago(1))]), Rules::default());
    let asked = docs.again();
    let proposal: Proposal = typed(asked.clone());
    let (request, plain) = (&proposal.request, Circumstances::new(&answers, &rules, soon()));
    let approve = |circumstances: &Circumstances| approve_with_grant(&proposal, circumstances);
    let approval = approve(&plain).unwrap();
    let approved: Answers = [approval.clone()].into_iter().collect();
    let grant_once_approved = |circumstances: &Circumstances| {
        let mut afterwards = *circumstances;
        afterwards.answers = &approved;
        human_grant(&approval, &afterwards)
    };
    let granted = grant_once_approved(&plain).unwrap();
    assert!(staleness(request, &plain).is_none() && closed(request, [], &plain).is_none());

    let [by_machine, by_human] = [decided(asked, &plain), granted].map(|entry| HashMap::from([(entry.id, entry)]));
    let mut forgotten = plain;
    forgotten.forgotten_until = Some(request.requested_at);
    let [by_machine, by_human] = [&by_machine, &by_human].map(|ledger| {
        let mut circumstances = plain;
        circumstances.ledger = Some(ledger);
        circumstances
    });
    assert_eq!(staleness(request, &forgotten), Some(Stale::Forgotten));
    assert!(matches!(closed(request, [], &by_machine), Some(Closed::ByMachine(_))));
    assert!(matches!(closed(request, [], &by_human), Some(Closed::ByHuman { answer: None, grant: Some(_) })));
    for (circumstances, why) in [(forgotten, "too old"), (by_machine, "automatically"), (by_human, "already")] {
        let reasons = approve(&circumstances).unwrap_err();
        assert!(reasons[0].contains(why), "{reasons:?}");
        assert_eq!(grant_once_approved(&circumstances), Err(reasons));
    }
}

#[test]
fn a_path_that_may_climb_gets_no_grant_beside_a_refusal_and_its_reviewer_is_told() {
    let (proposal, rules) = (typed::<Proposal>(ask("docs/%2e%2e/x").again()), Rules::default());
    let (none, refusal) = (table(&[]), typed::<Answer>(ask("other").refused()));
    let approval = approve_with_grant(&proposal, &Circumstances::new(&none, &rules, soon())).unwrap();
    let approved: Answers = [approval.clone()].into_iter().collect();
    let grant = human_grant(&approval, &Circumstances::new(&approved, &rules, soon())).unwrap();

    let both: Answers = [approval, refusal.clone()].into_iter().collect();
    let ending = ending(&grant, &Circumstances::new(&both, &rules, soon()), false).unwrap();
    assert_eq!((ending.cause, ending.answer), (Cause::Overruled, Some(refusal.request_id.clone())));
    let refused: Answers = [refusal].into_iter().collect();
    let reasons = approve_with_grant(&proposal, &Circumstances::new(&refused, &rules, soon())).unwrap_err();
    assert!(reasons[0].contains("could lead to something that is refused"), "{reasons:?}");
}
