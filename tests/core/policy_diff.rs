//! The comparison of two policies, held against the judgement itself.
//!
//! That it misses nothing is shown by judging a small world under both policies. That it makes nothing up is shown by
//! judging each of its examples. `POLICY_PAIRS` sets how many pairs are tried.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use precedent::authority::{Circumstances, GrantCounts, Rules};
use precedent::contract::{Decided, Digest, EscalationId, LedgerEntry, Proposal, Timestamp, from_json};
use precedent::decision::decide;
use precedent::evidence::Answers;
use precedent::policy::{EarlierGrants, Example, Policy, PolicyDiff, Twist};
use serde::de::DeserializeOwned;
use serde_json::{Value, json, to_value};

use crate::for_seeds;

const HOUR: i64 = 3_600_000;
const NOW: i64 = 1_790_000_000_000;

fn at(millis: i64) -> String {
    Timestamp::from_millis(millis).to_string()
}

fn read<T: DeserializeOwned>(record: &Value) -> T {
    from_json(record.to_string().as_bytes()).unwrap()
}

fn with(mut object: Value, name: &str, value: impl Into<Value>) -> Value {
    object[name] = value.into();
    object
}

fn some<T>(rng: &mut Rng, count: RangeInclusive<usize>, mut item: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(count)).map(|_| item(rng)).collect()
}

fn pick(rng: &mut Rng, options: &[&'static str]) -> &'static str {
    options[rng.usize(..options.len())]
}

fn pattern(rng: &mut Rng) -> String {
    let path = some(rng, 0..=2, |rng| pick(rng, &["a", "a", "a", "a", "A", "A", "b", "b", "a%2Fb"]));
    let actions = pick(
        rng,
        &[
            "",
            "",
            r#", actions = ["read"]"#,
            r#", actions = ["Read"]"#,
            r#", actions = ["write"]"#,
            r#", actions = ["read", "write"]"#,
        ],
    );
    format!(
        r#"{{ namespace = "{}", path = {path:?}{actions} }}"#,
        pick(rng, &["files", "files", "files", "files", "Files"])
    )
}

/// Patterns that permit, the first of them often wide, so that several sections still leave something permitted.
fn patterns(rng: &mut Rng) -> String {
    let wide = rng.bool().then(|| r#"{ namespace = "files" }"#.to_owned());
    format!("[{}]", wide.into_iter().chain(some(rng, 0..=2, pattern)).collect::<Vec<_>>().join(", "))
}

fn section(rng: &mut Rng, which: usize) -> String {
    let several = |rng: &mut Rng, one: &dyn Fn(&mut Rng) -> String| some(rng, 1..=2, one).concat();
    let role = |rng: &mut Rng, name: &str| {
        let members = pick(rng, &["BOT, ANN", "BOT, ANN", "BOT", "ANN"]);
        let members = members
            .replace("BOT", r#"{ kind = "agent", agentId = "bot" }"#)
            .replace("ANN", r#"{ kind = "human", userId = "ann" }"#);
        format!("[roles.{name}]\nmembers = [{members}]\nmay = {}\nmay_approve = {}\n", patterns(rng), patterns(rng))
    };
    match which {
        _ if rng.u8(..5) < 2 => String::new(),
        0 => format!(
            "[adapters]\nfiles = {}\n",
            pick(rng, &[r#"["*"]"#, r#"["read", "write"]"#, r#"["Read", "write"]"#])
        ),
        1 => role(rng, "x") + &if rng.bool() { role(rng, "y") } else { String::new() },
        2 => format!("[purposes.{}]\ndelegates = {}\n", pick(rng, &["p", "p", "q"]), patterns(rng)),
        3 => format!(
            "[matchers.m]\nmode = \"{}\"\nmay_allow = {}\nmay_deny = {}\nreview_sample = {}\n",
            pick(rng, &["enforce", "enforce", "enforce", "enforce", "shadow"]),
            patterns(rng),
            rng.bool(),
            pick(rng, &["0.0", "0.0", "0.0", "0.3", "0.6", "1.0"])
        ),
        4 => format!("[interpretation]\nhold_new_purpose = {}\n", rng.bool()),
        5 => several(rng, &|rng| format!("[[prohibitions]]\nname = \"no\"\non = {}\n", pattern(rng))),
        6 => several(rng, &|rng| {
            format!("[[risks]]\non = {}\nlevels = {{ money = \"{}\" }}\n", pattern(rng), pick(rng, &["low", "high"]))
        }),
        7 => format!("[risk_limits]\nmoney = \"{}\"\n", pick(rng, &["none", "low", "high"])),
        8 => format!(
            "[reuse]\ncounted = {}\n{}\n",
            patterns(rng),
            pick(rng, &["", "max_age = \"1d\"", "max_age = \"2d\""])
        ),
        _ => several(rng, &|rng| {
            let on = if rng.bool() { format!("on = {}", pattern(rng)) } else { String::new() };
            format!("[[budgets]]\n{on}\ngrants = {}\nper = \"{}\"\n", rng.u8(1..=3), pick(rng, &["1h", "2h"]))
        }),
    }
}

/// A proposal, the answer that it cites, and the requester's earlier grants.
struct Trial {
    proposal: Proposal,
    answers: Answers,
    earlier: Vec<LedgerEntry>,
}

impl Trial {
    /// `draw` tells apart escalations that differ only in whether a sample takes them.
    fn of(example: &Example, capabilities: &Value, draw: i64) -> Self {
        let Example { requester, purpose, matcher, outcome, answered_by, twist, .. } = example;
        let someone_else = "human:someone-else".parse().unwrap();
        let owner = if matches!(twist, Some(Twist::OtherOwner)) { &someone_else } else { answered_by };
        let key = json!({"namespaceId": "shop", "owner": owner, "requester": requester, "purpose": purpose, "capabilities": capabilities});
        let mut answer = json!({"outcome": "refused", "requestId": "earlier", "key": key, "decidedBy": answered_by, "decidedAt": at(NOW - HOUR)});
        let mut proposed = json!({"allowed": false});
        if *outcome == Decided::Allowed {
            answer = with(
                with(with(answer, "outcome", "approved"), "capabilities", capabilities.clone()),
                "constraints",
                json!({}),
            );
            proposed = json!({"allowed": true, "capabilities": capabilities});
        }
        let (mut earlier, mut answers) = (Vec::new(), Answers::default());
        match twist {
            None | Some(Twist::Sampled | Twist::OtherOwner) => {}
            Some(Twist::CountedApproval) => answer["constraints"]["maxUses"] = json!(1),
            Some(Twist::OtherPurpose) => answer["key"]["purpose"] = json!("something else"),
            Some(Twist::OldApproval { older_than }) => {
                answer["decidedAt"] = json!(at(NOW - older_than.as_millis() as i64 - 1))
            }
            Some(Twist::UnrelatedRefusal) => {
                answer["key"]["capabilities"][0]["resource"]["namespace"] = json!("elsewhere")
            }
            Some(Twist::TakenBack { by, question }) => {
                let key = with(key.clone(), "capabilities", json!(question));
                let key = with(key, "purpose", "another question");
                answers.add(read(&json!({"outcome": "refused", "requestId": "other", "key": key, "decidedBy": answered_by, "decidedAt": at(NOW - 2000)})));
                answers.add(read(&json!({
                    "outcome": "approved", "requestId": "other", "key": key, "decidedBy": by, "decidedAt": at(NOW - 1500),
                    "capabilities": question, "constraints": {},
                })));
            }
            Some(Twist::Spent { earlier: grants, within }) => {
                for grant in grants.iter().flat_map(|it| std::iter::repeat_n(&it.capability, it.count)) {
                    earlier.push(read(&json!({
                        "version": "2", "id": EscalationId::MIN, "namespaceId": "shop", "owner": answered_by,
                        "requester": requester, "decidedAt": at(NOW - within.as_millis() as i64 + 1),
                        "autoDecided": {"matcher": "m", "citedRequestIds": ["earlier"], "match": "exact"},
                        "basis": {"requestId": "r", "requestedAt": at(0), "purpose": "p", "keyDigest": Digest::of(b""), "cited": []},
                        "granted": {"capabilities": [grant], "constraints": {}},
                    })));
                }
            }
        }
        let request = with(with(key, "id", "asked"), "requestedAt", at(NOW - draw));
        let proposal = json!({"request": request, "citedRequestIds": ["earlier"], "proposed": proposed, "marker": {"matcher": matcher}});
        answers.add(read(&answer));
        Self { proposal: read(&proposal), answers, earlier }
    }

    fn is_decided(&self, rules: &Rules) -> bool {
        let (now, mut counts): (Timestamp, _) = (at(NOW).parse().unwrap(), GrantCounts::default());
        self.earlier.iter().for_each(|entry| counts.add(rules, entry));
        let mut circumstances = Circumstances::new(&self.answers, rules, now);
        circumstances.earlier_grants = Some(&counts);
        decide(&self.proposal, &circumstances).outcome.is_decided()
    }
}

fn capability(rng: &mut Rng) -> Value {
    let path = some(rng, 0..=3, |rng| pick(rng, &["a", "a", "A", "b", "B", "c"]));
    json!({
        "resource": {"namespace": pick(rng, &["files", "files", "files", "files", "files", "Files", "mail"]), "path": path},
        "actions": some(rng, 1..=2, |rng| pick(rng, &["read", "read", "write", "write", "Read", "move", "*"])),
        "scope": pick(rng, &["exact", "exact", "descendants"]),
    })
}

/// Any proposal of the small world, with wider capabilities and more names than an example ever has.
fn trial(rng: &mut Rng) -> Trial {
    let hours = |rng: &mut Rng, options: [u64; 2]| Duration::from_secs(3600 * options[rng.usize(..2)]);
    let outcome = if rng.u8(..10) == 0 { Decided::Denied } else { Decided::Allowed };
    let capabilities = some(rng, 1..=1, capability).into_iter().chain((rng.u8(..8) == 0).then(|| capability(rng)));
    let capabilities: Vec<_> = capabilities.collect();
    let twist = match rng.u8(..8) {
        0..4 if outcome == Decided::Denied => Some(Twist::UnrelatedRefusal),
        _ if outcome == Decided::Denied => None,
        0 => Some(Twist::CountedApproval),
        1 => Some(Twist::OtherPurpose),
        2 => Some(Twist::OldApproval { older_than: hours(rng, [24, 48]) }),
        3 | 4 => {
            let grants = |rng: &mut Rng| EarlierGrants { count: rng.usize(1..=2), capability: read(&capability(rng)) };
            Some(Twist::Spent { earlier: some(rng, 1..=2, grants), within: hours(rng, [1, 2]) })
        }
        5 => {
            let question = capabilities.iter().take(rng.usize(..2)).cloned().chain([capability(rng)]);
            let by = pick(rng, &["human:ann", "human:ann", "human:bo"]).parse().unwrap();
            Some(Twist::TakenBack { by, question: question.map(|asked| read(&asked)).collect() })
        }
        6 => Some(Twist::OtherOwner),
        _ => None,
    };
    let example = Example {
        requester: pick(rng, &["agent:bot", "agent:bot", "agent:bot", "human:ann", "agent:stray"]).parse().unwrap(),
        purpose: pick(rng, &["p", "p", "p", "q", "r"]).parse().unwrap(),
        capability: read(&capabilities[0]),
        matcher: pick(rng, &["m", "m", "m", "m", "n"]).parse().unwrap(),
        outcome,
        answered_by: pick(rng, &["human:ann", "human:ann", "human:ann", "human:bo"]).parse().unwrap(),
        twist,
    };
    Trial::of(&example, &json!(capabilities), rng.i64(0..1000))
}

#[test]
fn it_reports_no_loosening_just_when_there_is_none() {
    let pairs = std::env::var("POLICY_PAIRS").map_or(1000, |pairs| pairs.parse().unwrap());
    let world = some(&mut Rng::with_seed(0), 20_000..=20_000, trial);
    let mut seen = BTreeMap::<String, usize>::new();
    for_seeds(0..pairs, |rng| {
        let mut sections: Vec<_> = (0..10).map(|which| section(rng, which)).collect();
        let old_text = if rng.u8(..20) == 0 { String::new() } else { sections.concat() };
        some(rng, 1..=2, |rng| rng.usize(..10)).into_iter().for_each(|which| sections[which] = section(rng, which));
        let texts = [old_text, sections.concat()];
        let policies =
            texts.each_ref().map(|text| (!text.is_empty()).then(|| Policy::parse(text).map(Arc::new)).transpose());
        let ([Ok(old), Ok(new)], true) = (policies, texts[0] != texts[1]) else { return };
        let diff = PolicyDiff::between(old.as_deref(), new.as_deref());
        let [old, new] = [old, new].map(|policy| Rules { policy, ..Rules::default() });
        let context = texts.join("\n-- became --\n");

        for (differences, loose, strict) in [(&diff.loosened, &new, &old), (&diff.tightened, &old, &new)] {
            let tells_apart = |trial: &Trial| trial.is_decided(loose) && !trial.is_decided(strict);
            if differences.is_empty() {
                let missed = world.iter().skip(rng.usize(..25)).step_by(25).find(|trial| tells_apart(trial));
                assert!(missed.is_none(), "missed {:?}\n{context}", missed.map(|it| &it.proposal));
                *seen.entry("nothing".into()).or_default() += 1;
            }
            for difference in differences {
                let example = &difference.example;
                let mut draws = (0..100).map(|draw| Trial::of(example, &json!([example.capability]), draw));
                assert!(draws.any(|trial| tells_apart(&trial)), "made up {difference:?}\n{context}");
                let twist = to_value(&example.twist).unwrap()["kind"].as_str().map(str::to_owned);
                *seen.entry(twist.unwrap_or(difference.section.into())).or_default() += 1;
            }
        }
    });
    println!("{seen:?}");
    assert_eq!(seen.len(), 15, "some kind of difference never came up: {seen:?}");
}
