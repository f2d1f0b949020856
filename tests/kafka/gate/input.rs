//! Tokens, bad input and limits.

use serde_json::{Value, json};

use super::Shop;
use crate::support::cluster::{CONTROL, Cluster, REQUESTED};
use crate::support::gate::{Gate, add_agent, agent_key, in_parallel, reading, reads};
use crate::support::records::{ask, with};
use crate::support::signing::Files;

#[test]
fn a_token_works_from_when_it_is_added_until_it_is_removed_or_its_agent_is_suspended() {
    let shop = Shop::open(&[]);
    shop.cluster.answer(&ask("docs").approved());
    let call = reads(&["docs/plan"]);
    let (status, reply) = shop.gate.client("guessed").try_call(&call).unwrap();
    assert_eq!((status, &reply["outcome"]), (401, &json!("denied")));

    let token = add_agent(&shop.cluster, "another");
    assert_eq!(shop.gate.client(&token).outcome(&call), "pending");
    shop.cluster.put(CONTROL, Some(0), Some(&agent_key("another")), None);
    assert_eq!(shop.gate.client(&token).try_call(&call).unwrap().0, 401);

    assert_eq!(shop.agent.outcome(&call), "allowed");
    shop.cluster.cli(&["suspend", "agent:ops-agent", "--yes"]).ok();
    assert_eq!(shop.agent.call(&call)["reason"], "An operator has suspended agent:ops-agent.");
    assert!([&token, &shop.token, "guessed"].iter().all(|token| !shop.gate.instance.log().contains(token)));
}

#[test]
fn bad_input_gets_a_4xx_that_names_the_field_and_asks_nobody() {
    let cluster = Cluster::new();
    let gate = Gate::start(&cluster, &[]);
    let (agent, good) = (gate.client(&add_agent(&cluster, "ops-agent")), reads(&["docs"]));
    let set = |pointer, value: Value| with(good.clone(), pointer, value);
    let cases = [
        (json!([]), "$:"),
        (json!({}), "$.questions:"),
        (json!({"questions": []}), "$.questions:"),
        (reads(&["a"; 65]), "$.questions:"),
        (reads(&["docs/.."]), "$.questions[0].capabilities[0].resource.path[1]:"),
        (set("/wait", json!(-1)), "$.wait:"),
        (set("/wait", json!(3601)), "$.wait:"),
        (set("/wait", json!("soon")), "$.wait:"),
        (set("/id", json!(" ")), "$.id:"),
        (set("/note", json!("x".repeat(1001))), "$.note:"),
        (set("/mentions", json!(vec![reading("a"); 1001])), "$.mentions:"),
        (set("/purpose", json!("mine")), "$.purpose:"),
        (set("/owner", json!({"kind": "human", "userId": "bo"})), "$.owner:"),
        (set("/requester", json!({"kind": "agent", "agentId": "admin"})), "$.requester:"),
    ];
    for (body, field) in cases {
        let (status, reply) = agent.try_call(&body).unwrap();
        assert!(status == 400 && reply["reason"].as_str().unwrap().starts_with(field), "{field} {status} {reply}");
        assert_eq!(reply["outcome"], "denied");
    }
    assert_eq!(agent.post("/v1/calls", b"{\"questions\": \xff").unwrap().0, 400);
    assert_eq!(agent.post("/v1/calls", &vec![b' '; 256 * 1024 + 1]).unwrap().0, 413);
    assert_eq!(cluster.count(REQUESTED), 0);

    assert_eq!(agent.outcome(&set("/id", json!("one"))), "pending");
    assert_eq!(agent.try_call(&with(reads(&["mail"]), "/id", "one")).unwrap().0, 409);
}

#[test]
fn an_agent_is_told_when_it_meets_a_limit() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let token = add_agent(&cluster, "ops-agent");
    let start = |limit| Gate::start(&cluster, &["--config", &files.text("gate.toml", format!("[gate]\n{limit}\n"))]);
    let gate = start("max_waiting = 2");
    let agent = gate.client(&token);
    assert_eq!(["a", "b", "a"].map(|path| agent.outcome(&reads(&[path]))), ["pending"; 3]);
    let (status, reply) = agent.try_call(&reads(&["c"])).unwrap();
    assert!(status == 429 && reply["reason"].as_str().unwrap().starts_with("At most 2 "), "{reply}");

    let gate = start("max_calls_per_second = 1");
    let agent = gate.client(&token);
    let replies = in_parallel(20, &[(); 20], |()| agent.try_call(&reads(&["a"])).unwrap());
    assert!(replies.iter().any(|(status, reply)| *status == 429 && reply["reason"].to_string().contains("a second")));
    assert!(replies.iter().any(|(status, _)| *status == 200));
}
