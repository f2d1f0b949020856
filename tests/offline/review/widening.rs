//! Answering a wider place, and giving an approval anew, lift nothing that was refused or left out.

use std::time::Duration;

use precedent::contract::{Answer, Capability};
use precedent::review::{
    Amendment, Choice, NextTime, Remembered, amended, places_above, places_to_approve, withdrawal_of,
};
use serde_json::{Value, json};

use super::world::{World, ann, typed};
use crate::support::records::{ask, with};

fn place(path: &str) -> Capability {
    typed(ask(path).asked()[0].take())
}

/// Publishes an answer that is given a second from now.
fn give(world: &mut World, answer: Value) {
    world.now = world.now.plus(Duration::from_secs(1));
    world.publish(&typed::<Answer>(with(answer, "/decidedAt", world.now.to_string())).into(), &[]);
}

#[test]
fn a_wider_approval_grants_only_the_request_covers_its_repeats_and_leaves_refusals() {
    let mut world = World::new();
    give(&mut world, ask("docs/2026/pay").refused());
    let request = world.raise(ask("docs/2026/plan").request(), 0);
    let act = world.reply(&request, &Remembered::Place(place("docs")), |_| {}).unwrap();
    let issued = world.publish(&act, &[]).issued;
    let widths = Vec::from_iter(issued.iter().map(|id| &world.ledger[id].granted.as_ref().unwrap().capabilities));
    assert_eq!(widths, [&request.capabilities]);
    let allows = ["docs/2026/plan", "docs/notes", "docs/2026/pay", "docs/2026", "mail"]
        .map(|it| world.allows(ask(it).request()));
    assert_eq!(allows, [true, true, false, false, false]);
}

#[test]
fn no_place_is_offered_that_would_lift_a_refusal_and_none_is_taken_that_was_not_offered() {
    let mut world = World::new();
    give(&mut world, with(ask("docs/2026").refused(), "/key/capabilities/0/scope", "exact"));
    let request = world.raise(ask("docs/2026/may/plan").request(), 0);
    let offered = places_to_approve(&request.key(), &ann(), &world.circumstances());
    assert!(offered.starts_with(&[place("docs/2026/may"), place("docs")]), "{offered:?}");
    for path in ["docs/2026", "mail"] {
        assert!(world.reply(&request, &Remembered::Place(place(path)), |_| {}).is_err());
    }

    let order = |path: &[&str], scope| json!({"resource": {"namespace": "orders", "path": path}, "actions": ["refund"], "scope": scope});
    let above = places_above(&[typed(order(&["eu", "de", "42"], "exact"))], &ann());
    assert_eq!(json!(above), json!([order(&["eu", "de"], "descendants"), order(&["eu"], "descendants")]));
}

#[test]
fn a_no_for_this_once_closes_the_request_and_takes_back_no_refusal() {
    let mut world = World::new();
    give(&mut world, ask("keys").refused());
    for (path, outcome) in [("docs", "withdrawn"), ("keys", "refused")] {
        let request = world.raise(ask(path).request(), 0);
        let act =
            world.reply(&request, &Remembered::Nothing, |it| (it.choice, it.grant) = (Choice::Refuse, false)).unwrap();
        assert_eq!(Vec::from_iter(act.all().map(|it| it.outcome.name())), [outcome]);
        world.publish(&act, &[]);
        assert!(world.waiting().is_empty());
    }
    assert!(!world.allows(ask("docs").request()) && world.waiting().len() == 1);
}

#[test]
fn renewing_lifts_nothing_that_a_later_answer_left_out() {
    let later = [
        (ask("docs/pay").refused(), true),
        (ask("docs/pay").withdrawn(), false),
        (ask("docs/pay").approved_for(&["read"]), false),
        (with(ask("docs").refused(), "/requestId", "other"), false),
        (with(with(ask("docs").refused(), "/requestId", "other"), "/key/purpose", "tidy up"), false),
    ];
    for (answer, can_be_renewed) in later {
        let mut world = World::new();
        give(&mut world, ask("docs").approved());
        give(&mut world, answer.clone());
        world.now = world.now.plus(Duration::from_secs(1));
        let (circumstances, end) = (world.circumstances(), world.now.plus(Duration::from_secs(86_400)));
        let standing = circumstances.evidence().standing("shop", "docs");
        let renewed = amended(standing.answer().unwrap(), Amendment::Until(end), &ann(), None, &circumstances);
        assert_eq!(renewed.is_ok(), can_be_renewed, "{answer}");
        renewed.into_iter().for_each(|it| _ = world.publish(&it.into(), &[]));
        let request = with(ask("docs/pay/may").request(), "/id", "new");
        assert!(!world.allows(request), "{answer}");
    }
}

#[test]
fn a_short_approval_of_a_place_does_not_erase_its_withdrawal() {
    let mut world = World::new();
    let remember = |world: &mut World, path: &str, wider: &str, bounds: Value| {
        let request = world.raise(ask(path).request(), 0);
        let act = world.reply(&request, &Remembered::Place(place(wider)), |it| it.bounds = typed(bounds)).unwrap();
        world.publish(&act, &[]);
        act.answers.last().unwrap().clone()
    };
    let inner = remember(&mut world, "docs/hr/a", "docs/hr", json!({}));
    remember(&mut world, "docs/plan", "docs", json!({}));
    world.publish(&withdrawal_of(&inner, &ann(), world.now).unwrap().into(), &[]);

    let end = world.now.plus(Duration::from_secs(600));
    remember(&mut world, "docs/hr/b", "docs/hr", json!({"expiresAt": end}));
    assert!(world.allows(ask("docs/hr/c").request()));
    world.now = end;
    assert_eq!(["docs/hr/d", "docs/notes"].map(|it| world.allows(ask(it).request())), [false, true]);
}

#[test]
fn a_call_inside_a_refused_place_is_said_to_be_denied_next_time() {
    let mut world = World::new();
    let request = with(ask("docs/pay").request(), "/constraints", json!({"maxUses": 1}));
    let request = world.raise(with(request, "/metadata", json!({"precedent": {"call": "a"}})), 0);
    let wider = Remembered::Place(place("docs"));
    let act = world.reply(&request, &wider, |it| (it.choice, it.grant) = (Choice::Refuse, false)).unwrap();
    assert_eq!(world.effects(&act, world.control.orders()).next_time, Some(NextTime::Denied));
}
