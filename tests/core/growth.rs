//! However many answers bear on a request, it is judged within the limit on reading or refused by that limit's name.
//! `benches/micro.rs` times the same inputs.

use precedent::authority::Circumstances;
use precedent::review::{ReviewedVerdict, decide_and_review};

use crate::large_inputs::{Case, cases};

#[test]
fn each_large_input_gets_its_verdict_and_a_review_that_fits_a_record() {
    for (name, build) in cases() {
        let Case { answers, rules, proposal, now, expected } = build(100);
        let answers = answers.into_iter().collect();
        let circumstances = Circumstances::new(&answers, &rules, now);
        let (verdict, review) = decide_and_review(&proposal, &circumstances);
        assert_eq!([&[verdict.outcome.name()], &*verdict.outcome.reasons()].concat().join(" "), expected, "{name}");
        // What the verdict has read must not count against the review's own limit.
        assert!(review == ReviewedVerdict::new(&proposal, &verdict, &circumstances).review, "{name}");
        let published = precedent::contract::to_json(&ReviewedVerdict { verdict: &verdict, review });
        assert!(published.len() < 900_000, "{name}: {} bytes", published.len());
    }
}
