//! However many answers bear on a request, it is judged within the limit on reading or refused by that limit's name.
//! `benches/micro.rs` times the same inputs.

use precedent::authority::Circumstances;
use precedent::decision::decide;
use precedent::review::ReviewedVerdict;

use crate::large_inputs::{Case, cases};

#[test]
fn each_large_input_gets_its_verdict_and_a_review_that_fits_a_record() {
    for (name, build) in cases() {
        let Case { answers, rules, proposal, now, expected } = build(100);
        let answers = answers.into_iter().collect();
        let circumstances = Circumstances::new(&answers, &rules, now);
        let verdict = decide(&proposal, &circumstances);
        assert_eq!([&[verdict.outcome.name()], &*verdict.outcome.reasons()].concat().join(" "), expected, "{name}");
        let published = precedent::contract::to_json(&ReviewedVerdict::new(&proposal, &verdict, &circumstances));
        assert!(published.len() < 900_000, "{name}: {} bytes", published.len());
    }
}
