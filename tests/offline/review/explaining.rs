//! What `explain` shows.

use serde_json::json;

use super::{POLICY, Situation, allowed, assert_declined};
use crate::support::records::{ask, with};
use crate::support::signing::{Files, given_by};
use crate::support::{check, precedent};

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
