//! The gate stays closed while what it needs is away.

use super::Shop;
use crate::support::cluster::{SPENDS, USES};
use crate::support::gate::{Gate, approval_once, reads, request_for};
use crate::support::proxy::{Fate, Proxy};
use crate::support::records::{ask, with};
use crate::support::signing::Files;
use crate::support::wait_until;

/// Has the owner approve one reading of a file, and waits for its grant.
fn approve_once(shop: &Shop, path: &str) {
    let granted = shop.cluster.commands("grant.issue").len();
    assert_eq!(shop.agent.outcome(&reads(&[path])), "pending");
    shop.cluster.answer(&approval_once(&request_for(&shop.cluster, path)));
    shop.cluster.wait_commands("grant.issue", granted + 1);
}

#[test]
fn with_the_service_down_a_withdrawal_stops_a_call_that_was_approved() {
    let mut shop = Shop::open(&[]);
    shop.cluster.answer(&ask("docs").approved());
    approve_once(&shop, "kept");
    approve_once(&shop, "withdrawn");
    shop.deciders.service.stop();

    let refusal = crate::support::gate::refusal_of(&request_for(&shop.cluster, "withdrawn"));
    shop.cluster.answer(&with(refusal, "/outcome", "withdrawn"));
    assert_eq!(shop.agent.outcome(&reads(&["withdrawn"])), "pending");
    assert_eq!(shop.agent.outcome(&reads(&["kept"])), "allowed");

    let undecided = shop.agent.call_once(&reads(&["docs/plan"]));
    assert!(undecided["reason"].as_str().unwrap().starts_with("The service has not decided"), "{undecided}");
    assert_eq!((&undecided["outcome"], shop.gate.instance.metric("gate_undecided_total")), (&"pending".into(), 1.0));
    shop.deciders.service.restart();
    assert_eq!(shop.agent.outcome(&with(reads(&["docs/plan"]), "/wait", 60)), "allowed");
    assert_eq!(shop.cluster.commands("grant.issue").len(), 3, "the grant that came late is the one that was spent");
}

#[test]
fn with_kafka_away_every_call_is_denied_and_one_that_waits_is_too() {
    let shop = Shop::open(&[]);
    let proxy = Proxy::to(&shop.cluster.brokers);
    let gate = Gate::start(&shop.cluster, &["--brokers", &proxy.address()]);
    let agent = gate.client(&shop.token);
    shop.cluster.answer(&ask("docs").approved());
    approve_once(&shop, "approved");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| agent.call_once(&with(reads(&["mail"]), "/wait", 3600)));
        gate.instance.wait_metric("gate_waiting_calls", 1);
        proxy.set(|_, _| Fate::Cut);
        let replies =
            [agent.call_once(&reads(&["approved"])), agent.call_once(&reads(&["docs/plan"])), waiting.join().unwrap()];
        for reply in replies {
            assert!(reply["outcome"] == "denied" && reply["reason"].to_string().contains("is behind"), "{reply}");
        }
    });
    assert_eq!((gate.instance.get("/readyz").0, gate.instance.get("/healthz").0), (503, 200));
    proxy.heal();
    wait_until("the gate to open again", || agent.outcome(&reads(&["approved"])) == "allowed");
}

#[test]
fn a_grant_is_not_spent_again_after_the_spends_are_lost_or_damaged() {
    let mut shop = Shop::open(&[]);
    let is_judged = |shop: &Shop, path| {
        let outcome = shop.agent.outcome(&reads(&[path]));
        assert_ne!(outcome, "allowed");
        outcome == "pending"
    };
    approve_once(&shop, "a");
    assert_eq!(shop.agent.outcome(&reads(&["a"])), "allowed");
    shop.cluster.delete_topic(SPENDS);
    shop.cluster.create_topic(SPENDS, 1, &[]);
    wait_until("the gate to read the new topic", || is_judged(&shop, "a"));
    shop.gate.instance.restart();
    assert!(is_judged(&shop, "a"));

    approve_once(&shop, "b");
    shop.cluster.put(SPENDS, Some(0), None, Some(b"{"));
    assert!(is_judged(&shop, "b"));
    approve_once(&shop, "b");
    assert_eq!(shop.agent.outcome(&reads(&["b"])), "allowed");
}

#[test]
fn a_call_that_cannot_be_recorded_is_not_allowed() {
    let shop = Shop::open(&[]);
    shop.cluster.answer(&ask("docs").approved());
    shop.cluster.configure(USES, &[("max.message.bytes", "100")]);
    let call = with(reads(&["docs/plan"]), "/id", "one");
    assert!(shop.agent.call_once(&call)["reason"].to_string().contains("could not be written"));
    shop.cluster.configure(USES, &[]);
    wait_until("the retry to be allowed", || shop.agent.outcome(&call) == "allowed");
    assert_eq!(shop.cluster.commands("grant.issue").len(), 1);
}

#[test]
fn a_gate_that_lacks_the_services_prohibitions_lets_nothing_through() {
    let files = Files::new();
    let policy = "prohibitions = [{ name = 'keys', on = { namespace = 'files', path = ['keys'] } }]";
    let shop = Shop::open(&["--policy", &files.text("policy.toml", policy)]);
    shop.cluster.answer(&ask("docs").approved());
    assert_eq!(shop.agent.outcome(&reads(&["docs/a"])), "allowed");

    let without = Gate::start(&shop.cluster, &[]);
    let reply = without.client(&shop.token).call(&reads(&["docs/a"]));
    assert!(reply["outcome"] != "allowed" && reply["reason"].as_str().unwrap().contains("--policy"), "{reply}");
}
