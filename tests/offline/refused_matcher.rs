//! The built-in matcher `refused`, with the judgement of what it proposes.

use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Answer, Timestamp};
use precedent::decision::decide;
use precedent::matcher::Builtin;
use serde_json::{Value, from_value};

use crate::support::records::{ask, now_millis, with};

/// The outcome of its proposal for a request for `path` with a new purpose, if it makes one.
fn outcome(path: &str, answers: &[Value]) -> Option<&'static str> {
    let answers = answers.iter().map(|answer| from_value::<Answer>(answer.clone()).unwrap()).collect();
    let request = from_value(with(with(ask(path).request(), "/purpose", "new"), "/id", "new")).unwrap();
    let rules = Rules::default();
    let proposal = Builtin::Refused.propose(&request, &answers, &rules)?;
    Some(decide(&proposal, &Circumstances::new(&answers, &rules, Timestamp::from_millis(now_millis()))).outcome.name())
}

#[test]
fn it_denies_what_lies_wholly_inside_a_standing_refusal_whatever_the_purpose() {
    let mut answers: Vec<_> = (0..9).map(|n| ask(&format!("other/{n}")).refused()).collect();
    for answers in [vec![ask("secrets").refused()], {
        answers.push(ask("secrets").refused());
        answers
    }] {
        assert_eq!([outcome("secrets/a", &answers), outcome("secrets", &answers)], [Some("denied"); 2]);
    }
}

#[test]
fn it_leaves_everything_else_to_the_human() {
    let secrets = ask("secrets");
    assert_eq!(outcome("secrets", &[ask("secrets/a").refused()]), None, "only a part was refused");
    assert_eq!(outcome("secrets/a", &[with(secrets.refused(), "/key/capabilities", secrets.width(&["write"]))]), None);
    assert_eq!(outcome("secrets/a", &[with(secrets.refused(), "/key/requester/agentId", "another")]), None);
    assert_eq!(outcome("secrets/a", &[ask("secrets/*.pem").refused()]), None);
    assert_eq!(outcome("secrets/a", &[secrets.refused(), secrets.withdrawn()]), None);
    assert_eq!(outcome("secrets/a", &[secrets.refused(), ask("secrets/a").approved()]), Some("held"));
}
