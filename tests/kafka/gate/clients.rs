//! The OpenAPI file and the examples for agent frameworks, against a running gate.

use serde_json::{Value, json};

use super::Shop;
use super::authzen::add_platform;
use crate::support::Ran;
use crate::support::cluster::{Cluster, REQUESTED};
use crate::support::gate::{Gate, approval_once, refusal_of};
use crate::support::records::with;
use crate::support::wire::python;

/// Runs a script with nothing of this machine's environment, and returns what it printed.
#[track_caller]
fn run(script: &str, args: &[&str], gate: &Gate, token: &str) -> Ran {
    let home = tempfile::tempdir().unwrap();
    let mut command = python(script);
    command.args(args).current_dir(&home).env_clear().env("HOME", home.path()).env("OPENAI_API_KEY", "dummy");
    Ran::of(command.env("PRECEDENT_GATE", &gate.url).env("PRECEDENT_TOKEN", token), b"").ok()
}

#[test]
fn the_gate_does_what_its_openapi_file_says() {
    let cluster = Cluster::new();
    let token = add_platform(&cluster);
    let gate = Gate::start(&cluster, &["--review-url", "https://review.example.com"]);
    run("tests/python/fuzz_gate.py", &[], &gate, &token);
    assert!(gate.instance.metric("gate_calls_total{outcome=\"pending\"}") > 0.0);
}

/// A model that asks for one refund after another is stopped, or not, as the owner has answered.
fn refunds_need_their_owner(framework: &str) {
    let mut shop = Shop::open(&[]);
    let refund = |shop: &Shop, calls: &[Value]| {
        let calls = json!(calls).to_string();
        run("tests/python/fake_agent.py", &[framework, &calls], &shop.gate, &shop.token).json()
    };
    let was_stopped = |result: &Value, why: &str| {
        assert!(result["ran"] == json!([]) && result["told"].as_str().unwrap().contains(why), "{result}");
    };
    let small = json!({"order": "a/7", "amount": 5});
    let large = json!({"order": "a/7", "amount": 500});
    let long = json!({"order": "50% * \\ \n \u{202e}😀 ".repeat(20), "amount": 1});
    for result in refund(&shop, &[small.clone(), large.clone(), long]) {
        was_stopped(&result, "https://review.example.com/requests/esc-");
    }
    let requests = shop.cluster.read(REQUESTED);
    let request = |amount: &str| {
        let resource = json!({"namespace": "tools", "path": ["app", "refund", amount, "order=\"a⟨slash⟩7\""]});
        let asked = json!([{"resource": resource, "actions": ["call"], "scope": "exact"}]);
        requests.iter().find(|request| request["capabilities"] == asked).unwrap()
    };
    shop.cluster.answer(&approval_once(request("amount=5")));
    shop.cluster.answer(&with(refusal_of(request("amount=500")), "/metadata/note", "Too much."));
    shop.cluster.wait_commands("grant.issue", 1);

    let lookalike = json!({"order": "a⟨slash⟩7", "amount": 5});
    let too_long = json!({"order": "x".repeat(15_000), "amount": 5});
    let results = refund(&shop, &[lookalike, large, too_long, small.clone(), small.clone()]);
    was_stopped(&results[0], "The owner has been asked");
    was_stopped(&results[1], "Too much.");
    was_stopped(&results[2], "more than 64");
    assert_eq!(results[3], json!({"ran": [small], "told": "Refunded."}));
    was_stopped(&results[4], "The owner has been asked");

    shop.gate.instance.stop();
    for result in refund(&shop, &[small.clone(), small]) {
        was_stopped(&result, "The gate could not be asked");
    }
}

#[test]
fn the_langchain_middleware_runs_only_what_the_gate_allows() {
    refunds_need_their_owner("langchain");
}

#[test]
fn the_openai_agents_guardrail_runs_only_what_the_gate_allows() {
    refunds_need_their_owner("openai-agents");
}
