//! Calls that need their owner.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Shop;
use crate::support::cluster::{REQUESTED, VERDICTS};
use crate::support::gate::{Gate, approval_once, in_parallel, reading, reads, refusal_of, request_for};
use crate::support::records::{ask, hours_ago, now, with};
use crate::support::signing::Files;
use crate::support::{gist, wait_until};

/// The reply to a call that waits while `meanwhile` happens.
fn waiting(shop: &Shop, call: Value, meanwhile: impl FnOnce()) -> Value {
    let agent = &shop.agent;
    std::thread::scope(|scope| {
        let call = scope.spawn(|| agent.call(&with(call, "/wait", 120)));
        shop.gate.instance.wait_metric("gate_waiting_calls", 1);
        meanwhile();
        call.join().unwrap()
    })
}

#[test]
fn a_question_is_one_case_on_every_replica_and_its_one_grant_goes_to_the_next_call() {
    let shop = Shop::open(&[]);
    let second = Gate::start(&shop.cluster, &["--review-url", "https://review.example.com"]);
    let (call, agents) = (reads(&["mail"]), [shop.agent.clone(), second.client(&shop.token)]);
    let first = shop.agent.call(&call);
    assert!(first["url"].as_str().unwrap().starts_with("https://review.example.com/requests/esc-"), "{first}");
    let both = Vec::from_iter(agents.iter().cycle().take(10));
    assert!(in_parallel(10, &both, |agent| agent.call(&call)).iter().all(|reply| *reply == first));
    assert_eq!(shop.cluster.count(REQUESTED), 1);

    shop.cluster.answer(&approval_once(&request_for(&shop.cluster, "mail")));
    let replies = in_parallel(10, &both, |agent| agent.call(&call));
    let (allowed, pending): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply["outcome"] == "allowed");
    assert_eq!((allowed.len(), shop.uses("allowed").len()), (1, 1), "{replies:?}");
    assert!(pending.iter().all(|reply| reply["outcome"] == "pending" && reply["url"] != first["url"]));
    let ids = BTreeSet::from_iter(shop.cluster.read(REQUESTED).iter().map(|request| request["id"].to_string()));
    assert_eq!(ids.len(), 1);
}

#[test]
fn a_waiting_call_ends_with_the_owners_answer_or_a_wider_one() {
    let shop = Shop::open(&[]);
    let cluster = &shop.cluster;
    let approved = waiting(&shop, reads(&["a"]), || cluster.answer(&approval_once(&request_for(cluster, "a"))));
    assert_eq!(approved["outcome"], "allowed");
    let refuse = || cluster.answer(&with(refusal_of(&request_for(cluster, "b")), "/metadata/note", "Not today."));
    let refused = waiting(&shop, reads(&["b"]), refuse);
    assert!(refused["outcome"] == "denied" && refused["reason"].as_str().unwrap().ends_with("Not today."), "{refused}");

    // The request that waited is the one that is decided, so it leaves the inbox.
    let covered = waiting(&shop, reads(&["docs/plan"]), || cluster.answer(&ask("docs").approved()));
    assert_eq!(covered["outcome"], "allowed");
    let granted =
        cluster.commands("grant.issue").into_iter().find(|it| it["grant"]["metadata"]["autoDecided"].is_object());
    assert!(granted.unwrap()["grant"]["metadata"]["basis"]["requestId"].as_str().unwrap().starts_with("ask-"));

    let stopped = waiting(&shop, reads(&["c"]), || shop.gate.instance.signal("TERM"));
    assert_eq!(stopped["outcome"], "pending");
}

#[test]
fn all_of_a_calls_grants_are_spent_or_none() {
    let shop = Shop::open(&[]);
    let call = reads(&["a", "b"]);
    assert_eq!(shop.agent.outcome(&call), "pending");
    shop.cluster.answer(&approval_once(&request_for(&shop.cluster, "a")));
    shop.cluster.wait_commands("grant.issue", 1);
    assert_eq!(shop.agent.outcome(&call), "pending");
    shop.cluster.answer(&approval_once(&request_for(&shop.cluster, "b")));
    assert_eq!([shop.agent.outcome(&call), shop.agent.outcome(&reads(&["a"]))], ["allowed", "pending"]);

    let both = json!({"questions": [{"capabilities": [call["questions"][0]["capabilities"][0], call["questions"][1]["capabilities"][0]]}]});
    let approve_part = || {
        let requests = shop.cluster.read(REQUESTED);
        let request = requests.iter().find(|request| request["capabilities"][1].is_object()).unwrap();
        shop.cluster.answer(&with(approval_once(request), "/capabilities", json!([request["capabilities"][0]])));
    };
    let reply = waiting(&shop, both, approve_part);
    assert!(reply["outcome"] == "denied" && reply["reason"].as_str().unwrap().contains("only a part"), "{reply}");
}

#[test]
fn approving_once_does_not_erase_the_answer_that_keeps_a_wider_approval_out() {
    let shop = Shop::open(&[]);
    let (cluster, call) = (&shop.cluster, reads(&["docs/pay"]));
    assert_eq!(shop.agent.outcome(&call), "pending");
    let withdrawal = with(refusal_of(&request_for(cluster, "docs/pay")), "/outcome", "withdrawn");
    cluster.answer(&with(ask("docs").approved(), "/decidedAt", hours_ago(1)));
    cluster.answer(&withdrawal);

    for _ in 0..2 {
        assert_eq!(shop.agent.outcome(&call), "pending");
        let requests = cluster.read(REQUESTED).into_iter().filter(|request| request["id"] != withdrawal["requestId"]);
        cluster.answer(&approval_once(&requests.max_by_key(|request| request["requestedAt"].to_string()).unwrap()));
        assert_eq!(shop.agent.outcome(&call), "allowed");
    }
    assert_eq!([shop.agent.outcome(&call), shop.agent.outcome(&reads(&["docs/plan"]))], ["pending", "allowed"]);
}

#[test]
fn a_call_that_is_only_partly_approved_stays_with_its_owner_until_all_of_it_is() {
    let shop = Shop::open(&[]);
    let (cluster, both) = (&shop.cluster, json!(["read", "write"]));
    let call = with(reads(&["docs/plan"]), "/questions/0/capabilities/0/actions", both);
    assert_eq!(shop.agent.outcome(&call), "pending");
    let approval = with(refusal_of(&cluster.read(REQUESTED)[0]), "/outcome", "approved");
    cluster.answer(&with(with(approval, "/capabilities", json!([reading("docs/plan")])), "/constraints", json!({})));

    assert_eq!(shop.agent.outcome(&call), "pending");
    let is_held = |verdict: &Value| gist(verdict) == "held grant_unusable";
    wait_until("the part to be held", || cluster.read(VERDICTS).iter().any(is_held));
    assert_eq!(cluster.commands("grant.issue").len(), 0);
    cluster.answer(&with(ask("docs").approved(), "/decidedAt", now()));
    assert_eq!(shop.agent.outcome(&call), "allowed");
    assert_eq!(cluster.commands("grant.issue").len(), 1);
}

#[test]
fn calls_that_arrive_together_keep_to_the_limit_on_waiting_requests() {
    let files = Files::new();
    let shop = Shop::open(&["--config", &files.text("config.toml", "gate.max_waiting = 3\n")]);
    let paths = Vec::from_iter((0..40).map(|n| format!("mail/{n}")));
    in_parallel(paths.len(), &paths, |path| shop.agent.call(&reads(&[path])));
    assert_eq!(shop.cluster.count(REQUESTED), 3);
}
