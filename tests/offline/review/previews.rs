//! Over random histories and every kind of act, the preview is just what the service then publishes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use precedent::authority::{GrantRevocation, Rollback};
use precedent::contract::{Capability, CapabilityRequest, Count, EscalationId, LedgerEntry, Timestamp};
use precedent::engine::ControlRecord;
use precedent::matcher::Builtin;
use precedent::policy::Policy;
use precedent::review::{
    Act, Amendment, Asking, Choice, NextTime, Refusals, Remembered, amended, dismissal, holds_on_reuse,
    places_to_approve, places_to_refuse, refusal_from_now_on, withdrawal_of,
};
use serde_json::{Value, json};

use super::world::{Published, World, ann, typed};
use crate::support::records::{ask, with};

const PATHS: [&str; 8] = ["a", "a/x", "a/y", "a/x/1", "a/x/2", "A/y", "b/x", "b/%2e%2e"];

const POLICY: &str = "
    interpretation = { hold_new_purpose = true }
    prohibitions = [{ name = 'locked', on = { namespace = 'files', path = ['a', 'x', '2'], actions = ['write'] } }]
    [roles.all]
    members = [{ kind = 'agent', agentId = 'ops-agent' }, { kind = 'human', userId = 'ann' }]
    may = [{ namespace = 'files' }]
    may_approve = [{ namespace = 'files' }]";

fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> Option<T> {
    rng.choice(items).cloned()
}

fn some_request(rng: &mut Rng) -> Value {
    let question = ask(pick(rng, &PATHS).unwrap());
    let width = question.width(pick(rng, &[&["read"][..], &["read"], &["read", "write"]]).unwrap());
    let purpose = if rng.u8(..6) == 0 { "tidy up" } else { "run the shop" };
    // Most ids are their question's. Some are new, and a few are shared with other questions.
    let id = match rng.u8(..10) {
        0 => "shared".to_owned(),
        1..4 => rng.u64(..).to_string(),
        _ => format!(
            "{:x}",
            width.to_string().bytes().chain(purpose.bytes()).fold(0u64, |a, b| a.wrapping_mul(31) ^ u64::from(b))
        ),
    };
    with(with(with(question.key(), "/capabilities", width), "/purpose", purpose), "/id", id)
}

fn some_reply(world: &World, rng: &mut Rng) -> Option<(&'static str, Act)> {
    let (request, circumstances) = (pick(rng, &world.waiting())?, world.circumstances());
    let refusals = Refusals::inside_request(request, &ann(), &circumstances).shown;
    let take_back = Vec::from_iter(refusals.into_iter().map(|it| it.answer.request_id));
    let (kind, remembered) = match rng.u8(..8) {
        0 => ("once", Remembered::AsAsked),
        1 => ("remember", Remembered::AsAsked),
        2 => ("part", Remembered::AsAsked),
        3 | 4 => {
            ("allow more", Remembered::Place(pick(rng, &places_to_approve(&request.key(), &ann(), &circumstances))?))
        }
        5 => ("refuse", Remembered::AsAsked),
        6 => ("refuse once", Remembered::Nothing),
        _ => ("refuse more", Remembered::Place(pick(rng, &places_to_refuse(&request.key(), &ann()))?)),
    };
    let act = world.reply(request, &remembered, |reply| match kind {
        "refuse" | "refuse once" | "refuse more" => (reply.choice, reply.grant) = (Choice::Refuse, false),
        "once" => (reply.once, reply.bounds.max_uses, reply.take_back) = (true, Some(Count::LEAST), take_back),
        "part" => reply.part = Some(typed(with(json!(request.capabilities), "/0/actions", json!(["read"])))),
        _ => (reply.any_purpose, reply.take_back) = (rng.u8(..4) == 0, take_back),
    });
    Some((kind, act.ok()?))
}

/// Withdraws every approval and says no to every waiting request, as stopping an agent does.
fn stopping(world: &World) -> Act {
    let approvals = world.standing().into_iter().filter(|it| it.outcome.approval().is_some());
    let withdrawals = approvals.filter_map(|it| withdrawal_of(&it, &ann(), world.now).ok());
    let dismissals = world.waiting().into_iter().map(|it| dismissal(it, &ann(), &world.circumstances()));
    let by_id = BTreeMap::from_iter(withdrawals.chain(dismissals).map(|it| (it.request_id.clone(), it)));
    Act { answers: by_id.into_values().collect(), ..Act::default() }
}

fn some_act(world: &World, rng: &mut Rng) -> Option<(&'static str, Act, Vec<ControlRecord>)> {
    let (circumstances, (by, at, reason)) = (world.circumstances(), (ann(), world.now, String::new()));
    let answer = pick(rng, &world.standing());
    let (kind, act) = match rng.u8(..16) {
        0..3 => ("withdraw", withdrawal_of(&answer?, &by, at).ok()?.into()),
        3 => {
            let (answer, until) = (answer?, Amendment::Until(at.plus(Duration::from_secs(90 * 86_400))));
            let standing = circumstances.evidence().standing(&answer.key.namespace_id, &answer.request_id);
            (
                "amend",
                amended(standing.answer()?, pick(rng, &[until, Amendment::AnyPurpose])?, &by, None, &circumstances)
                    .ok()?
                    .into(),
            )
        }
        4 => ("refuse from now on", refusal_from_now_on(answer?.key, &by, None, &circumstances).ok()?.into()),
        5 => {
            let escalation = pick(rng, &world.decisions()).filter(|it| it.granted.is_some())?.id;
            return Some((
                "end",
                Act::default(),
                vec![ControlRecord::RevokeGrant(GrantRevocation { escalation, by, reason, at })],
            ));
        }
        6 => {
            let (id, matcher) = (
                uuid::Uuid::from_u128(rng.u128(..)),
                pick(rng, &[Builtin::Exact, Builtin::Within, Builtin::Refused])?.name(),
            );
            let enabling = ControlRecord::EnableMatcher { matcher: matcher.into(), lifts: id, by: by.clone(), at };
            let rollback = ControlRecord::RevokeMatcher(Rollback { id, matcher: matcher.into(), by, reason, at });
            return Some(("roll back", Act::default(), vec![rollback, enabling]));
        }
        7 if rng.bool() => ("stop", stopping(world)),
        _ => some_reply(world, rng)?,
    };
    Some((kind, act, Vec::new()))
}

/// Previews an act, carries it out, and compares. Returns the kinds of effect that it had.
fn check(world: &mut World, act: &Act, orders: &[ControlRecord]) -> Vec<&'static str> {
    let mut after = world.control.orders().clone();
    for order in orders {
        match order {
            ControlRecord::RevokeGrant(it) => _ = after.revocations.insert(it.escalation, it.clone()),
            ControlRecord::RevokeMatcher(it) => _ = after.rollbacks.insert(it.matcher.clone(), it.clone()),
            _ => {}
        }
    }
    let entries = |all: &[&LedgerEntry]| BTreeSet::from_iter(all.iter().map(|it| it.id));
    let askings = |all: &[Asking]| BTreeSet::from_iter(all.iter().map(|(id, _)| *id));
    let waiting =
        |world: &World| BTreeSet::<EscalationId>::from_iter(world.waiting().iter().map(|it| it.escalation_id()));
    let works =
        |world: &World, it: &_| holds_on_reuse(it, &world.circumstances()).is_some_and(|holds| holds.is_empty());

    let effects = world.effects(act, &after);
    let issued = effects.granted.iter().map(|it| it.id).collect();
    let promised = Published { issued, revoked: entries(&effects.ended), reopened: entries(&effects.reopened) };
    let (returning, covered, next_time) = (askings(&effects.returning), askings(&effects.covered), effects.next_time);
    let again: Vec<CapabilityRequest> = effects.again.iter().map(|(_, it)| (*it).clone()).collect();
    let (stopped, waited) = (effects.stopped, waiting(world));
    let working = Vec::from_iter(world.standing().into_iter().filter(|it| works(world, it)));

    assert_eq!(world.publish(act, orders), promised, "{act:#?}");
    if orders.is_empty() {
        assert_eq!(&waiting(world) - &waited, returning, "{act:#?}");
    }
    assert_eq!(world.run(&again).issued, covered, "{act:#?}");
    let is_granted = |world: &mut World, question: Value| {
        let id = format!("next-{}", world.requests.len());
        let request = world.raise(with(question, "/id", id), 0);
        world.run(std::slice::from_ref(&request));
        match world.ledger.get(&request.escalation_id()).map(|it| &it.granted) {
            None => NextTime::Asked,
            Some(None) => NextTime::Denied,
            Some(Some(it)) if Capability::all_within(&request.capabilities, &it.capabilities, &ann()) => {
                NextTime::Allowed
            }
            Some(Some(_)) => NextTime::AllowedInPart,
        }
    };
    assert_eq!(act.about.as_ref().map(|it| is_granted(world, json!(it))), next_time, "{act:#?}");
    for approval in working.iter().filter(|it| !works(world, it)).collect::<Vec<_>>() {
        let question =
            with(json!(approval.key), "/capabilities", json!(approval.outcome.approval().unwrap().capabilities));
        assert_eq!(
            is_granted(world, question) != NextTime::Allowed,
            stopped.contains(approval),
            "{approval:#?} {act:#?}"
        );
    }
    let sizes = [
        ("issued", promised.issued.len()),
        ("revoked", promised.revoked.len()),
        ("reopened", promised.reopened.len()),
        ("returning", returning.len()),
        ("covered", covered.len()),
        ("stopped", stopped.len()),
    ];
    sizes.into_iter().filter(|(_, size)| *size > 0).map(|(effect, _)| effect).collect()
}

/// `HISTORIES=2000` tries more.
#[test]
fn the_preview_is_what_the_service_then_publishes() {
    let mut seen = BTreeMap::<_, usize>::new();
    for seed in 0..std::env::var("HISTORIES").map_or(12, |it| it.parse().unwrap()) {
        let (mut world, mut rng) = (World::new(), Rng::with_seed(seed));
        world.rules.policy = (seed % 3 == 2).then(|| Arc::new(Policy::parse(POLICY).unwrap()));
        println!("history {seed}");
        for _ in 0..30 {
            for _ in 0..2 {
                // Hosts' clocks are up to two minutes fast or slow.
                let request = world.raise(some_request(&mut rng), pick(&mut rng, &[0, 0, 0, 120, -120]).unwrap());
                world.run(&[request]);
            }
            world.now = world.now.plus(Timestamp::TICK * 10);
            if let Some((kind, act, orders)) = some_act(&world, &mut rng) {
                check(&mut world, &act, &orders)
                    .into_iter()
                    .chain([kind])
                    .for_each(|it| *seen.entry(it).or_default() += 1);
            }
        }
    }
    println!("{seen:?}");
    assert_eq!(seen.len(), 13 + 6, "some kind of act or effect never came up: {seen:?}");
}
