//! The library's rules for answering, with no command around them.

use std::collections::HashMap;

use precedent::authority::{Circumstances, Closed, Rules, Stale, closed, ending, human_grant, staleness};
use precedent::contract::{Answer, Cause, LedgerEntry, Proposal, Timestamp};
use precedent::decision::{Outcome, decide};
use precedent::evidence::Answers;
use precedent::review::{Choice, Reply, Review, compose};
use serde_json::Value;

use super::world::typed;
use crate::support::records::{ask, hours_ago, now_millis, with};

fn table(answers: &[Value]) -> Answers {
    answers.iter().cloned().map(typed::<Answer>).collect()
}

fn decided(proposal: Value, circumstances: &Circumstances) -> LedgerEntry {
    match decide(&typed(proposal), circumstances).outcome {
        Outcome::Decided(decision) => decision.entry,
        other => panic!("{other:?}"),
    }
}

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

/// Late enough for all that a test goes on to record.
fn soon() -> Timestamp {
    Timestamp::from_millis(now_millis() + 60_000)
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
