//! Inputs that are within every limit on a record, and large.

use std::sync::Arc;

use precedent::authority::Rules;
use precedent::contract::{Answer, Proposal, Timestamp};
use precedent::policy::Policy;
use serde_json::{Value, from_value, json};

use crate::support::records::{ask, hours_ago, with};

pub struct Case {
    pub answers: Vec<Answer>,
    pub rules: Rules,
    pub proposal: Proposal,
    pub now: Timestamp,
    /// The outcome and its reasons.
    pub expected: &'static str,
}

/// Builds a case at this percentage of its full size.
pub type Build = fn(usize) -> Case;

pub fn cases() -> [(&'static str, Build); 10] {
    [
        ("2,048 citations of 64 capabilities with 64 actions", heavy_citations),
        ("2,048 ordinary citations", ordinary_citations),
        ("64 actions on a root under 5,000 rules", many_rules),
        ("one answer under 4,000 keys", |percent| repeated(40 * percent, |_| "docs".into())),
        ("20,000 request ids for one question at one time", |percent| repeated(200 * percent, |n| format!("id-{n}"))),
        ("20,000 echoes and approvals by a service under one request id", never_counting),
        ("2,048 citations that lift 1,500 refusals", lifted_refusals),
        ("200 refusals of 64 capabilities, actions and segments", heavy_refusals),
        ("100,000 refusals of another action beneath the grant", |percent| {
            refusals(percent, "delete", |n| json!(["docs", n]))
        }),
        ("100,000 older refusals of the parent folder", |percent| refusals(percent, "read", |_| json!([]))),
    ]
}

fn case(answers: Vec<Answer>, proposal: Value, expected: &'static str) -> Case {
    let (proposal, now) = (from_value(proposal).unwrap(), hours_ago(0).parse().unwrap());
    Case { answers, rules: Rules::default(), proposal, now, expected }
}

fn answer(json: Value) -> Answer {
    from_value(with(json, "/decidedAt", hours_ago(1))).unwrap()
}

fn copies(answer: &Answer, count: usize, id: impl Fn(usize) -> String) -> Vec<Answer> {
    (0..count).map(|n| Answer { request_id: id(n).parse().unwrap(), ..answer.clone() }).collect()
}

fn capability(path: Value, actions: Value) -> Value {
    json!({"resource": {"namespace": "files", "path": path}, "actions": actions, "scope": "descendants"})
}

/// 64 actions, of which only the last differs from one `n` to the next.
fn actions(n: usize) -> Value {
    (0..63).map(|action| format!("action-{action}")).chain([format!("last-{n}")]).collect()
}

fn citing(count: usize, width: &Value, expected: &'static str) -> Case {
    let approval =
        with(with(ask("docs").approved(), "/capabilities", width.clone()), "/key/capabilities", width.clone());
    let answers = copies(&answer(approval), count, |n| format!("id-{n}"));
    let proposal =
        with(ask("docs").again(), "/citedRequestIds", json!(Vec::from_iter(answers.iter().map(|it| &it.request_id))));
    case(
        answers,
        with(with(proposal, "/proposed/capabilities", width.clone()), "/request/capabilities", width.clone()),
        expected,
    )
}

fn heavy_citations(percent: usize) -> Case {
    citing(
        2048 * percent / 100,
        &(0..64).map(|n| capability(json!(["docs"]), actions(n))).collect(),
        "held evidence_too_large",
    )
}

fn ordinary_citations(_: usize) -> Case {
    citing(2048, &ask("docs/2026/plan").asked(), "allowed")
}

fn many_rules(percent: usize) -> Case {
    let rule = |n| {
        let (on, may) = (format!("path = [\"no-{n}\"]"), format!("path = [\"yes-{n}\"]"));
        format!(
            "[[prohibitions]]\nname = \"rule {n}\"\non = {{ namespace = \"files\", {on} }}\n\
             [[purposes.\"run the shop\".delegates]]\nnamespace = \"files\"\n{may}\n"
        )
    };
    let policy = Policy::parse(&(0..50 * percent).map(rule).collect::<String>()).unwrap();
    let case = citing(1, &json!([capability(json!([]), actions(0))]), "held outside_delegation prohibited");
    Case { rules: Rules { policy: Some(Arc::new(policy)), ..case.rules }, ..case }
}

fn repeated(count: usize, id: fn(usize) -> String) -> Case {
    let answers = copies(&answer(ask("docs").approved()), count, id);
    case(answers, with(ask("docs").again(), "/citedRequestIds", json!([id(0)])), "allowed")
}

fn never_counting(percent: usize) -> Case {
    let (mut answers, approval) = (vec![answer(ask("docs").approved())], ask("docs").approved());
    let marker = json!({"autoDecided": {"matcher": "m", "citedRequestIds": ["docs"], "match": "exact"}});
    for (field, value) in [("/metadata", marker), ("/decidedBy", json!({"kind": "service", "serviceId": "bot"}))] {
        let later: Answer = from_value(with(approval.clone(), field, value)).unwrap();
        let at = |n: usize| Timestamp::from_millis(later.decided_at.millis() - n as i64);
        answers.extend((0..100 * percent).rev().map(|n| Answer { decided_at: at(n), ..later.clone() }));
    }
    case(answers, ask("docs").again(), "allowed")
}

fn lifted_refusals(percent: usize) -> Case {
    let mut case = citing(2048, &ask("docs").asked(), "allowed");
    case.proposal.request.purpose = "another".parse().unwrap();
    let refusal = |n: usize| {
        let refusal = with(ask("docs").refused(), "/key/purpose", format!("purpose {n}"));
        from_value(with(with(refusal, "/requestId", format!("refused-{n}")), "/decidedAt", hours_ago(2))).unwrap()
    };
    case.answers.extend((0..15 * percent).map(refusal));
    case
}

fn heavy_refusals(percent: usize) -> Case {
    let refusal = |n: usize| {
        let path = |capability| (0..64).map(|depth| format!("{n}-{capability}-{depth}")).collect();
        let asked: Value = (0..64).map(|it| capability(path(it), actions(it))).collect();
        answer(with(ask(&format!("refused-{n}")).refused(), "/key/capabilities", asked))
    };
    let answers = [answer(ask("docs").approved())].into_iter().chain((0..2 * percent).map(refusal));
    case(answers.collect(), ask("docs/plan").allow(&ask("docs")), "allowed")
}

fn refusals(percent: usize, action: &str, path: fn(String) -> Value) -> Case {
    let refusal = |n: usize| {
        let asked = json!([capability(path(n.to_string()), json!([action]))]);
        let refusal = with(ask(&format!("refused-{n}")).refused(), "/key/capabilities", asked);
        answer(with(refusal, "/key/purpose", format!("purpose {n}")))
    };
    let mut answers: Vec<_> = (0..1000 * percent).map(refusal).collect();
    answers.push(from_value(ask("docs").approved()).unwrap());
    case(answers, with(ask("docs").again(), "/request/purpose", "another"), "allowed")
}
