//! The policy file: its mistakes, shadow mode, sampling, and what no policy can do.

use std::sync::Arc;

use fastrand::Rng;
use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Answer, Proposal};
use precedent::decision::{Outcome, decide};
use precedent::evidence::Answers;
use precedent::policy::Policy;
use precedent::review::ReviewedVerdict;
use serde_json::{Value, json, to_value};

use crate::generate::{ACTIONS, SEGMENTS, allow, answer, at, for_seeds, key, permitted, pick, some};
use crate::library::read;
use crate::support::records::{ask, by, hours_ago, with};
use crate::support::signing::{Files, given_by};
use crate::support::{check, gist, precedent, project};

fn under(policy: impl AsRef<[u8]>, proposals: &[Value], answers: &[Value]) -> Vec<Value> {
    let files = Files::new();
    check(proposals, answers, &["--policy", &files.text("policy.toml", policy)])
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let files = Files::new();
    let empty = files.text("empty.jsonl", "");
    for (policy, expected) in [
        ("[adapters]\n\n[prohibition]", ":3: unknown field `prohibition`"),
        ("[matchers.v1]\nmode = \"enforce\"\nmay_alow = []", ":3: unknown field `may_alow`"),
        ("[risk_limits]\nmony = \"low\"", ":2: unknown variant `mony`"),
        ("[[prohibitions]]\nname = \"x\"\non = { namespace = \"files\", paths = [] }", ":3: unknown field `paths`"),
        (
            "[[prohibitions]]\nname = \"x\"\non = { namespace = \"files\", path = [\"hr\", \"*\"] }",
            ":3: a namespace or path has no wildcards",
        ),
        (
            "[[prohibitions]]\nname = \"x\"\non = { namespace = \"files\", path = [\"hr/pay\"] }",
            ":3: a path segment may not hold a slash",
        ),
        ("[[prohibitions]]\nname = \"x\"\non = { namespace = \"files\", actions = [] }", ":3: needs at least 1"),
        ("[[risks]]\non = { namespace = \"files\", actions = [\"del*\"] }", ":2: \"del*\" is not one action"),
        ("[[risks]]\non = { namespace = \"files\", actions = [\"a,b\"] }", ":2: \"a,b\" is not one action"),
        ("[[risks]]\non = { namespace = \"files:/hr\" }", ":2: write the path apart"),
        ("[matchers.v1]\nmode = \"enforce\"\nreview_sample = 5", ":3: a share is from 0 to 1"),
        ("\n[matchers.\"v1 \"]\nmode = \"shadow\"", ":2: the name \"v1 \" starts or ends"),
        ("[reuse]\nmax_age = \"a while\"", ":2: \"a while\" is not a length of time"),
        ("[[budgets]]\ngrants = 0\nper = \"1h\"", ":2: invalid value"),
        (
            "[adapters]\nfiles = [\"read\"]\n[[risks]]\nlevels = {}\non = { namespace = \"files\", actions = [\"raed\"] }",
            ":5: this risk names the action \"raed\"",
        ),
        (
            "[adapters]\n[[budgets]]\ngrants = 1\nper = \"1h\"\n[budgets.on]\nnamespace = \"files\"",
            ":5: this budget names the namespace \"files\"",
        ),
        (
            "[adapters]\n[[prohibitions]]\nname = \"x\"\non.namespace = \"files\"",
            ":4: this prohibition names the namespace",
        ),
        ("version = 2\n[adapters]", ":1: this release reads version 1"),
        ("# to do\n", ":1: the policy has no section"),
    ] {
        let ran = precedent(&["check", &empty, "--resolved", &empty, "--policy", &files.text("policy.toml", policy)]);
        assert!(ran.status == 2 && ran.stderr.contains(&format!("policy.toml{expected}")), "{policy}: {ran:#?}");
    }
}

#[test]
fn the_example_reads_alike_however_it_was_saved() {
    let text = std::fs::read_to_string(project("config/policy.toml")).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let answers = [given_by("ann", ask("help").approved())];
    for saved in [text.clone().into_bytes(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        assert_eq!(
            gist(&under(saved, &[ask("help").again()], &answers)[0]),
            "held outside_delegation role_not_permitted"
        );
    }
}

#[test]
fn actions_are_judged_one_by_one_and_a_star_needs_a_rule_for_all() {
    let policy = r#"[purposes."run the shop"]
        delegates = [{ namespace = "files", actions = ["read"] }, { namespace = "files", path = ["docs"], actions = ["write"] }]"#;
    let (docs, logs) = (ask("docs"), ask("logs"));
    let answers = [docs.approved_for(&["*"]), logs.approved()];
    let star = with(docs.again(), "/proposed/capabilities", docs.width(&["*"]));
    let verdicts = under(policy, &[docs.again(), logs.again(), star], &answers);
    assert_eq!(
        verdicts.iter().map(gist).collect::<Vec<_>>(),
        ["allowed", "held outside_delegation", "held outside_delegation"]
    );
    assert_eq!(
        verdicts[0]["audit"]["metadata"]["policyDigest"],
        precedent::contract::Digest::of(policy.as_bytes()).to_string()
    );
    assert_eq!(
        verdicts[1]["holds"][0]["message"],
        "The purpose \"run the shop\" does not delegate write files:/logs/**."
    );
}

#[test]
fn a_shadow_matcher_says_what_it_would_do_and_has_no_records() {
    let policy = "[matchers.exact-v1]\nmode = \"shadow\"\nmay_allow = [{ namespace = \"files\" }]";
    let (docs, logs) = (ask("docs"), ask("logs"));
    let answers = [docs.approved(), logs.refused()];
    let verdicts = under(policy, &[by(" exact-v1", docs.again()), logs.deny(&logs), logs.again()], &answers);
    let seen: Vec<_> = verdicts.iter().map(|it| json!([gist(it), it["wouldBe"], it["grant"], it["audit"]])).collect();
    let expected = [
        json!(["shadowed", "allowed", null, null]),
        json!(["shadowed outside_delegation", "held", null, null]),
        json!(["inadmissible allow_cites_refusal", null, null, null]),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn the_sample_is_its_share_and_proposing_again_does_not_dodge_it() {
    let matcher = |name| {
        format!(
            "[matchers.{name}]\nmode = \"enforce\"\nmay_allow = [{{ namespace = \"files\" }}]\nreview_sample = 0.25\n"
        )
    };
    let rules = rules(&(matcher("exact-v1") + &matcher("other")));
    let answers: Answers = [read::<Answer>(&with(ask("docs").approved(), "/decidedAt", at(0)))].into_iter().collect();
    let circumstances = Circumstances::new(&answers, &rules, at(5000).parse().unwrap());
    let mut sampled = 0;
    for millis in 1..=1000 {
        let first = with(ask("docs").again(), "/request/requestedAt", at(millis));
        let second = by("other", with(first.clone(), "/proposed/capabilities", ask("docs").width(&["read"])));
        let [first, second] = [first, second].map(|it| read::<Proposal>(&it));
        let reasons = decide(&first, &circumstances).outcome.reasons();
        assert_eq!(reasons, decide(&second, &circumstances).outcome.reasons());
        assert!(reasons.is_empty() || reasons == ["sampled_for_review"]);
        sampled += reasons.len();
    }
    assert!((200..300).contains(&sampled), "{sampled}");
}

#[test]
fn a_new_purpose_is_held_only_if_policy_says_so() {
    let answers = [ask("docs").approved()];
    let similar = ask("docs/plan").allow(&ask("docs"));
    let proposals = [with(similar.clone(), "/request/purpose", "train a model"), similar];
    let outcomes = |hold| under(format!("[interpretation]\nhold_new_purpose = {hold}"), &proposals, &answers);
    assert_eq!(outcomes(false).iter().map(gist).collect::<Vec<_>>(), ["allowed", "allowed"]);
    let verdicts = outcomes(true);
    assert_eq!(verdicts.iter().map(gist).collect::<Vec<_>>(), ["held new_interpretation", "allowed"]);
    assert_eq!(verdicts[0]["review"]["judgmentPoints"], json!(["new_interpretation"]));
}

#[test]
fn a_counted_approval_is_repeated_only_where_policy_says_and_an_old_one_not_at_all() {
    let counted = |name| with(with(ask(name).approved(), "/constraints/maxUses", 3), "/decidedAt", hours_ago(48));
    let (answers, proposals) = (["docs", "logs"].map(counted), ["docs", "logs"].map(|name| ask(name).again()));
    let policy =
        |age| format!("[reuse]\ncounted = [{{ namespace = \"files\", path = [\"docs\"] }}]\nmax_age = \"{age}\"");
    let verdicts = under(policy("3d"), &proposals, &answers);
    assert_eq!(verdicts.iter().map(gist).collect::<Vec<_>>(), ["allowed", "held approval_counted"]);
    assert_eq!(verdicts[0]["grant"]["constraints"]["maxUses"], 3);
    assert_eq!(gist(&under(policy("1d"), &proposals, &answers)[0]), "held answer_too_old");
}

#[test]
fn a_prohibition_ignores_letter_case_and_unicode_form_and_a_permission_does_not() {
    let policy =
        "[[prohibitions]]\nname = \"no\"\non = { namespace = \"FILES\", path = [\"Straße\"], actions = [\"Read\"] }";
    let names = ["STRASSE", "ｓｔｒａｓｓｅ", "stra\u{200b}ße", "strase"];
    let judge =
        |name| gist(&under(policy, &[ask(name).again()], &[with(ask(name).approved(), "/decidedAt", hours_ago(1))])[0]);
    assert_eq!(names.map(judge), ["held prohibited", "held prohibited", "held prohibited", "allowed"]);
    let policy = "[purposes.\"run the shop\"]\ndelegates = [{ namespace = \"files\", path = [\"docs\"] }]";
    let answers = [ask("Docs").approved()];
    assert_eq!(gist(&under(policy, &[ask("Docs").again()], &answers)[0]), "held outside_delegation");
}

fn rules(policy: &str) -> Rules {
    Rules { policy: Some(Arc::new(Policy::parse(policy).unwrap())), ..Rules::default() }
}

/// A policy, and what it prohibits as capabilities.
fn any_policy(rng: &mut Rng) -> (String, Value) {
    let parts =
        |rng: &mut Rng| (some(rng, 0..=2, |rng| pick(rng, &SEGMENTS)), some(rng, 1..=2, |rng| pick(rng, &ACTIONS)));
    let write = |(path, actions): &(Vec<_>, Vec<_>)| {
        format!("{{ namespace = \"files\", path = {path:?}, actions = {actions:?} }}")
    };
    let patterns = |rng: &mut Rng| format!("[{}]", some(rng, 0..=5, |rng| write(&parts(rng))).join(", "));
    let level = |rng: &mut Rng| pick(rng, &["none", "low", "medium", "high"]);
    let members = r#"[{ kind = "agent", agentId = "ops-agent" }, { kind = "human", userId = "ann" }]"#;
    let sections = [
        format!("[roles.staff]\nmembers = {members}\nmay = {}\nmay_approve = {}", patterns(rng), patterns(rng)),
        format!("[purposes.\"run the shop\"]\ndelegates = {}", patterns(rng)),
        format!(
            "[matchers.exact-v1]\nmode = {:?}\nmay_allow = {}\nmay_deny = {}\nreview_sample = {}",
            pick(rng, &["enforce", "shadow"]),
            patterns(rng),
            rng.bool(),
            rng.f32()
        ),
        format!("[[risks]]\non = {}\nlevels = {{ money = {:?} }}", write(&parts(rng)), level(rng)),
        format!("[interpretation]\nhold_new_purpose = {}", rng.bool()),
    ];
    let mut sections: Vec<_> = sections.into_iter().filter(|_| rng.u8(..3) == 0).collect();
    sections.push(format!("[risk_limits]\nmoney = {:?}", level(rng)));
    let prohibited = some(rng, 0..=1, parts);
    sections.extend(prohibited.iter().map(|it| format!("[[prohibitions]]\nname = \"no\"\non = {}", write(it))));
    // Adapters must have every action that a rule names, so they go with no such rule.
    if !sections.iter().any(|section| section.starts_with("[[")) && rng.bool() {
        sections.push(format!("[adapters]\nfiles = {:?}", some(rng, 0..=3, |rng| pick(rng, &ACTIONS))));
    }
    let as_capability = |(path, actions): &(Vec<_>, Vec<_>), owner| json!({"resource": {"path": path, "owner": {"userId": owner}}, "actions": actions, "scope": "descendants"});
    (
        sections.join("\n"),
        prohibited.iter().flat_map(|it| ["ann", "bo"].map(|owner| as_capability(it, owner))).collect(),
    )
}

#[test]
fn no_policy_widens_a_grant_or_admits_what_admission_refused() {
    let (mut kept, mut stopped, mut narrowed) = (0, 0, 0);
    for_seeds(4000, |rng| {
        let outcome = pick(rng, &["approved", "approved", "approved", "refused"]);
        let mut cited = with(given_by("ann", answer(rng, "a1", outcome)), "/decidedAt", at(0));
        cited.pointer_mut("/constraints/maxUses").map(Value::take);
        let question = if rng.bool() { cited["key"].clone() } else { key(rng) };
        let mut proposal = allow(rng, question, &["a1"]);
        if rng.u8(..5) == 0 {
            proposal["proposed"] = json!({"allowed": false});
        }
        let answers: Answers = [read::<Answer>(&cited)].into_iter().collect();
        let judge =
            |rules: &Rules| decide(&read(&proposal), &Circumstances::new(&answers, rules, at(5000).parse().unwrap()));
        let (policy, prohibited) = any_policy(rng);
        let (free, bound) = (judge(&Rules::default()), judge(&rules(&policy)));

        assert_eq!(bound.admission, free.admission);
        match (&free.outcome, &bound.outcome) {
            (Outcome::Decided(free), Outcome::Decided(bound)) => {
                assert_eq!(bound.grant, free.grant);
                let width = bound.grant.as_ref().map_or(json!([]), |grant| to_value(&grant.capabilities).unwrap());
                assert!(permitted(&width).is_disjoint(&permitted(&prohibited)));
                kept += 1;
            }
            // `may_deny` lets a deny cite a refusal of something else.
            (_, Outcome::Decided(bound)) if bound.grant.is_none() && policy.contains("may_deny = true") => {}
            (_, Outcome::Decided(_)) => panic!("only the policy let it be decided"),
            (Outcome::Inadmissible(_), _) => assert_eq!(bound.outcome, free.outcome),
            (Outcome::Decided(_), _) => stopped += 1,
            _ => {}
        }
        // Nor does it offer a reviewer more than was asked, or anything prohibited.
        let rules = rules(&policy);
        let review = ReviewedVerdict::new(
            &read(&proposal),
            &bound,
            &Circumstances::new(&answers, &rules, at(5000).parse().unwrap()),
        )
        .review;
        for control in review.iter().flat_map(|review| &review.controls).filter(|control| control.allowed) {
            let Some(offer) = &control.approves else { continue };
            let offered = permitted(&to_value(&offer.capabilities).unwrap());
            assert!(offered.is_subset(&permitted(&proposal["request"]["capabilities"])));
            assert!(offered.is_disjoint(&permitted(&prohibited)));
            narrowed += usize::from(control.choice.to_string() == "narrow");
        }
    });
    assert!(kept > 200 && stopped > 200 && narrowed > 200, "too few to prove anything: {kept}, {stopped}, {narrowed}");
}
