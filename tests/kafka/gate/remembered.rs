//! Calls that the owner's earlier answers decide.

use std::collections::BTreeSet;

use serde_json::json;

use super::Shop;
use crate::support::cluster::{AUDIT, REQUESTED};
use crate::support::gate::{Gate, in_parallel, reading, reads};
use crate::support::records::{ask, with};
use crate::support::signing::Files;

fn shop_with_policy(files: &Files, policy: &str) -> Shop {
    let shop = Shop::open(&["--policy", &files.text("policy.toml", policy)]);
    shop.cluster.answer(&ask("docs").approved());
    shop
}

/// A policy that lets both matchers allow any file, with `more` for each.
fn matchers(more: &str) -> String {
    let section = |name| format!("[matchers.{name}]\nmay_allow = [{{ namespace = \"files\" }}]\n{more}\n");
    section("builtin-exact-v1") + &section("builtin-within-v1")
}

#[test]
fn a_thousand_reads_beside_a_refused_file_need_no_human_and_the_file_is_denied_with_its_note() {
    let shop = Shop::open(&["--max-live-grants", "200"]);
    shop.cluster.answer(&with(ask("docs/pay").refused(), "/metadata", json!({"note": "Ask HR for that."})));
    shop.cluster.answer(&ask("docs").approved());

    // Half of them are one file, so that equal calls meet.
    let paths = Vec::from_iter((0..1000).map(|n| format!("docs/{}", if n % 2 == 0 { 0 } else { n })));
    for reply in in_parallel(20, &paths, |path| shop.agent.call(&with(reads(&[path]), "/wait", 60))) {
        assert_eq!(reply["outcome"], "allowed", "{reply}");
    }
    let grants = BTreeSet::from_iter(shop.uses("allowed").iter().map(|it| it["questions"][0]["grantId"].to_string()));
    assert_eq!(grants.len(), 1000);
    let requests = shop.cluster.read(REQUESTED);
    assert!(
        requests.iter().all(|it| it["metadata"]["precedent"]["covered"] == true && it["constraints"]["maxUses"] == 1)
    );
    assert!(shop.cluster.count(AUDIT) >= 1000);

    let search = with(reads(&["docs"]), "/questions/0/capabilities/0/scope", "descendants");
    let mention = with(reads(&["docs/1"]), "/mentions", json!([reading("docs/PAY")]));
    for call in [reads(&["docs/pay"]), reads(&["docs/1", "docs/pay/q3"]), search, mention] {
        let reply = shop.agent.call(&call);
        let reason = reply["reason"].as_str().unwrap();
        assert!(reply["outcome"] == "denied" && reason.contains("files:/docs/pay/**"), "{reply}");
        assert!(reason.ends_with("Their note: Ask HR for that."), "{reply}");
    }
    assert_eq!((shop.uses("denied").len(), shop.cluster.count(REQUESTED)), (4, requests.len()));

    let run =
        |path| json!({"resource": {"namespace": "shell", "path": path}, "actions": ["run"], "scope": "descendants"});
    shop.cluster.answer(&with(ask("rm").refused(), "/key/capabilities", json!([run(json!(["rm"]))])));
    let reply = shop.agent.call(&json!({"questions": [{"capabilities": [run(json!(["rm", "a⟨slash⟩b"]))]}]}));
    assert!(reply["reason"].as_str().unwrap().starts_with("To run `rm a/b` "), "{reply}");

    // An approval for one use would let a mention through any number of times.
    let naming_the_file = with(reads(&["docs/1"]), "/mentions", json!([reading("docs/pay")]));
    let once = with(with(ask("docs/pay").approved(), "/requestId", "once"), "/constraints/maxUses", 1);
    shop.cluster.answer(&once);
    assert_eq!(shop.agent.outcome(&naming_the_file), "denied");

    // An approval of the very file lifts its refusal.
    shop.cluster.answer_as("later", &with(ask("docs/pay").approved(), "/requestId", "later"));
    assert_eq!([reads(&["docs/pay"]), naming_the_file].map(|call| shop.agent.outcome(&call)), ["allowed", "allowed"]);
}

#[test]
fn a_budget_of_five_allows_five_calls_and_a_prohibition_asks_nobody() {
    let files = Files::new();
    let policy = "[[budgets]]\ngrants = 5\nper = \"1d\"\n\
        [[prohibitions]]\nname = \"keys\"\non = { namespace = \"files\", path = [\"docs\", \"keys\"] }\n";
    let shop = shop_with_policy(&files, policy);
    let denied = shop.agent.call(&reads(&["docs/keys/root"]));
    assert!(denied["outcome"] == "denied" && denied["reason"].as_str().unwrap().contains("\"keys\""), "{denied}");
    // A call that waits for a human spends no budget on its other parts.
    assert_eq!(shop.agent.outcome(&reads(&["docs/plan", "mail"])), "pending");

    let outcomes = [(); 8].map(|()| shop.agent.outcome(&reads(&["docs/plan"])));
    assert_eq!(outcomes, ["allowed", "allowed", "allowed", "allowed", "allowed", "pending", "pending", "pending"]);
    assert_eq!(shop.cluster.count(REQUESTED), 1 + 5 + 1);
}

#[test]
fn a_sample_sends_its_share_of_calls_to_the_owner_and_calling_again_does_not_dodge_it() {
    let files = Files::new();
    let shop = shop_with_policy(&files, &matchers("mode = \"enforce\"\nreview_sample = 0.25"));
    let calls = Vec::from_iter((0..200).map(|n| reads(&[&format!("docs/{n}")])));
    let replies = in_parallel(10, &calls, |call| shop.agent.call(call));
    let sampled = Vec::from_iter(calls.iter().zip(&replies).filter(|(_, reply)| reply["outcome"] == "pending"));
    // Over four standard deviations each way.
    assert!((22..=78).contains(&sampled.len()), "{} of 200", sampled.len());
    assert_eq!(shop.uses("allowed").len(), 200 - sampled.len());
    for (call, reply) in sampled {
        assert_eq!(shop.agent.call(call), *reply);
    }
}

#[test]
fn a_shadowed_or_rolled_back_matcher_allows_nothing() {
    let files = Files::new();
    let shadowed = shop_with_policy(&files, &matchers("mode = \"shadow\""));
    assert_eq!(shadowed.agent.outcome(&reads(&["docs/plan"])), "pending");
    drop(shadowed);

    let shop = shop_with_policy(&files, &matchers("mode = \"enforce\""));
    assert_eq!(shop.agent.outcome(&reads(&["docs/plan"])), "allowed");
    shop.cluster.cli(&["matchers", "revoke", "builtin-within-v1", "--yes", "--reason", "wrong"]).ok();
    assert_eq!(shop.agent.outcome(&reads(&["docs/plan"])), "pending");
    assert_eq!(shop.uses("allowed").len(), 1);
}

#[test]
fn a_retry_on_any_replica_spends_nothing_more_and_is_judged_afresh() {
    let shop = Shop::open(&[]);
    let other = Gate::start(&shop.cluster, &[]);
    let other = other.client(&shop.token);
    shop.cluster.answer(&ask("docs").approved());
    let call = with(reads(&["docs/a", "docs/b"]), "/id", "call-17");
    assert_eq!([shop.agent.outcome(&call), other.outcome(&call)], ["allowed", "allowed"]);
    let mut uses = shop.uses("allowed");
    uses.sort_by_key(|record| record["retryOf"].is_string());
    assert_eq!((&uses[1]["retryOf"], &uses[1]["questions"]), (&uses[0]["id"], &uses[0]["questions"]));
    assert_eq!(shop.cluster.commands("grant.issue").len(), 2);

    let third = Gate::start(&shop.cluster, &[]);
    let (status, reply) = third.client(&shop.token).try_call(&with(reads(&["docs/a"]), "/id", "call-17")).unwrap();
    assert_eq!((status, &reply["outcome"]), (409, &json!("denied")));
    shop.cluster.answer(&ask("docs").withdrawn());
    assert_eq!(other.outcome(&call), "denied");
}
