//! OpenID AuthZEN 1.0, with the cases of its certification's Basic Core, Batch Core and Discovery levels.

use serde_json::{Value, json};

use super::Shop;
use crate::support::PATIENCE;
use crate::support::cluster::{CONTROL, Cluster, REQUESTED};
use crate::support::gate::{Client, Gate, add_agent, agent_key};
use crate::support::records::{ask, now, with};
use crate::support::signing::Files;

const ONE: &str = "/access/v1/evaluation";
const MANY: &str = "/access/v1/evaluations";

/// Adds a platform that asks Ann unless a call names another owner, and returns its token.
pub(super) fn add_platform(cluster: &Cluster) -> String {
    let token = "token-of-the-platform".to_owned();
    let hash = const_hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&token));
    let ann = json!({"kind": "human", "userId": "ann"});
    let record = json!({"version": "4", "type": "agent.add", "name": "portal", "namespaceId": "shop", "owner": ann,
        "purpose": "run the shop", "isPlatform": true, "tokenHash": hash, "by": ann, "at": now()});
    cluster.put(CONTROL, Some(0), Some(&agent_key("portal")), Some(record.to_string().as_bytes()));
    token
}

/// A shop where Alice may read and write one record and read another, and Bob may only read the first.
fn with_records() -> (Shop, Client) {
    let shop = Shop::open(&[]);
    let facts = [
        ("alice", "record-1", &["read", "write"][..]),
        ("alice", "record-2", &["read"]),
        ("bob", "record-1", &["read"]),
    ];
    for (user, id, actions) in facts {
        let width = json!([{"resource": {"namespace": "record", "path": [id]}, "actions": actions, "scope": "exact"}]);
        let approval = with(ask(&format!("{user}-{id}")).approved(), "/capabilities", width.clone());
        let approval = with(approval, "/key/requester", json!({"kind": "human", "userId": user}));
        shop.cluster.answer(&with(approval, "/key/capabilities", width));
    }
    let platform = shop.gate.client(&add_platform(&shop.cluster));
    (shop, platform)
}

fn record(id: &str) -> Value {
    json!({"type": "record", "id": id})
}

fn may(user: &str, action: &str, id: &str) -> Value {
    json!({"subject": {"type": "user", "id": user}, "action": {"name": action}, "resource": record(id)})
}

fn without(mut body: Value, pointer: &str) -> Value {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    body.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(name);
    body
}

#[track_caller]
fn reply(client: &Client, route: &str, body: &Value) -> Value {
    let (status, reply) = client.post(route, body.to_string().as_bytes()).unwrap();
    assert_eq!(status, 200, "{body} {reply}");
    reply
}

#[track_caller]
fn decisions(client: &Client, body: &Value) -> Vec<bool> {
    let reply = reply(client, MANY, body);
    assert!(reply.get("decision").is_none());
    assert!(!reply.to_string().contains("not decided"), "the service was too slow: {reply}");
    reply["evaluations"].as_array().unwrap().iter().map(|it| it["decision"].as_bool().unwrap()).collect()
}

fn http() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE)).build().into()
}

#[test]
fn an_evaluation_is_a_call_that_is_spent_recorded_and_counted() {
    let (shop, platform) = with_records();
    let read = may("alice", "read", "record-1");
    let described = ["subject", "action", "resource"]
        .iter()
        .fold(read.clone(), |body, part| with(body, &format!("/{part}/properties"), json!({"owner": "cy", "tier": 2})));
    let allowed = [
        read.clone(),
        read.clone(),
        may("alice", "write", "record-1"),
        may("alice", "read", "record-2"),
        may("bob", "read", "record-1"),
        with(read.clone(), "/context", json!({"device": "till 4"})),
        with(with(read.clone(), "/wait", "long"), "/later", json!({"versions": [2]})),
        with(read, "/subject/type", "human"),
        described,
    ];
    for body in &allowed {
        assert_eq!(reply(&platform, ONE, body)["decision"], true, "{body}");
    }
    assert_eq!(shop.uses("allowed").len(), allowed.len());
    shop.gate.instance.wait_metric("gate_calls_total{outcome=\"allowed\"}", 9);

    let pending = reply(&platform, ONE, &may("bob", "write", "record-1"));
    assert_eq!((&pending["decision"], &pending["context"]["outcome"]), (&json!(false), &json!("pending")));
    assert!(pending["context"]["url"].as_str().unwrap().starts_with("https://review.example.com/requests/esc-"));
    assert_eq!(reply(&platform, ONE, &may("bob", "write", "record-1")), pending);
}

#[test]
fn nobody_is_answered_for_with_the_approvals_of_another() {
    let (shop, platform) = with_records();
    shop.cluster.answer(&ask("docs").approved());
    shop.cluster.answer(&with(ask("docs/pay").refused(), "/metadata", json!({"note": "Private."})));
    let reading = |kind: &str, id: &str, path: &str| json!({"subject": {"type": kind, "id": id}, "action": {"name": "read"}, "resource": {"type": "files", "id": path}});
    let outcome = |client, body: &Value| reply(client, ONE, body)["context"]["outcome"].clone();
    assert_eq!(outcome(&shop.agent, &reading("robot", "ops-agent", "docs/plan")), "allowed");
    assert_eq!(outcome(&platform, &reading("agent", "ops-agent", "docs/plan")), "allowed");
    let refused = reply(&shop.agent, ONE, &reading("agent", "ops-agent", "docs/pay"));
    assert!(refused["decision"] == false && refused["context"]["reason"].as_str().unwrap().ends_with("Private."));

    let asked = shop.cluster.count(REQUESTED);
    for (client, body) in [
        (&shop.agent, reading("agent", "Ops-Agent", "docs/plan")),
        (&shop.agent, may("alice", "read", "record-1")),
        (&platform, reading("robot", "ops-agent", "docs/plan")),
    ] {
        let reply = reply(client, ONE, &body);
        assert!(reply["decision"] == false && reply["context"]["outcome"] == "rejected", "{reply}");
    }
    assert_eq!(shop.cluster.count(REQUESTED), asked);

    assert_eq!(outcome(&platform, &reading("service", "ops-agent", "docs/plan")), "pending");
    let owner = json!({"kind": "human", "userId": "bo"});
    let of_bo = with(reading("agent", "ops-agent", "docs/plan"), "/context", json!({"owner": owner}));
    assert_eq!(outcome(&platform, &of_bo), "pending");
    assert!(shop.cluster.read(REQUESTED).iter().any(|request| request["owner"] == owner));
    let (status, reply) = shop.agent.post(ONE, of_bo.to_string().as_bytes()).unwrap();
    assert!(status == 400 && reply["reason"].as_str().unwrap().starts_with("$.context.owner:"), "{reply}");
}

#[test]
fn a_batch_takes_defaults_keeps_its_order_and_spends_nothing_past_its_end() {
    let (shop, platform) = with_records();
    let (yes, no) = (may("alice", "read", "record-1"), may("bob", "write", "record-1"));
    let batch = |top: &Value, items: Value| with(top.clone(), "/evaluations", items);
    let both = json!([{"resource": record("record-1")}, {"resource": record("record-2"), "context": {"till": 5}}]);
    let alice = with(without(yes.clone(), "/resource"), "/context", json!({"till": 4}));
    assert_eq!(decisions(&platform, &batch(&alice, both)), [true, true]);
    let actions = json!([{"action": {"name": "read"}}, {"action": {"name": "write"}}]);
    assert_eq!(decisions(&platform, &batch(&without(no.clone(), "/action"), actions)), [true, false]);
    assert_eq!(decisions(&platform, &json!({"evaluations": [yes, no]})), [true, false]);
    for body in [yes.clone(), batch(&yes, json!([]))] {
        assert_eq!(reply(&platform, MANY, &body)["decision"], true);
    }

    // A part replaces the whole of its default, so this one has no id.
    let flawed = batch(&yes, json!([{}, {"resource": {"type": "record"}}]));
    assert_eq!(decisions(&platform, &flawed), [true, false]);
    let reason = &reply(&platform, MANY, &flawed)["evaluations"][1]["context"]["reason"];
    assert_eq!(reason, "$.evaluations[1].resource.id: is missing");

    for (semantic, items, expected) in [
        ("execute_all", json!([yes, no, yes]), &[true, false, true][..]),
        ("deny_on_first_deny", json!([yes, no, yes]), &[true, false]),
        ("permit_on_first_permit", json!([no, yes, yes]), &[false, true]),
        ("execute_all", json!(vec![&yes; 8]), &[true; 8]),
    ] {
        let before = shop.uses("allowed").len();
        let body = json!({"options": {"evaluations_semantic": semantic}, "evaluations": items});
        assert_eq!(decisions(&platform, &body), expected, "{semantic}");
        assert_eq!(shop.uses("allowed").len() - before, expected.iter().filter(|it| **it).count());
    }
}

#[test]
fn a_bad_request_gets_a_400_that_names_the_field_and_asks_nobody() {
    let cluster = Cluster::new();
    let gate = Gate::start(&cluster, &[]);
    let (platform, good) = (gate.client(&add_platform(&cluster)), may("alice", "read", "record-1"));
    let rejects = |route, body: Value, field: &str| {
        let (status, reply) = platform.post(route, body.to_string().as_bytes()).unwrap();
        assert!(status == 400 && reply["reason"].as_str().unwrap().starts_with(field), "{field} {status} {reply}");
    };
    let named = |pointer: &str| format!("${}:", pointer.replace('/', "."));
    for route in [ONE, MANY] {
        for pointer in
            "/subject /action /resource /subject/type /subject/id /action/name /resource/type /resource/id".split(' ')
        {
            rejects(route, without(good.clone(), pointer), &named(pointer));
        }
        for (pointer, value) in [
            ("/subject", json!("alice")),
            ("/subject", json!(["user", "alice"])),
            ("/subject/id", json!("alice ")),
            ("/action/name", json!(7)),
            ("/resource/id", json!("a/../b")),
            ("/resource/id", json!("/a")),
            ("/resource/id", json!(["a"; 65].join("/"))),
            ("/context", json!("late")),
        ] {
            rejects(route, with(good.clone(), pointer, value), &named(pointer));
        }
        assert_eq!([&b""[..], b"{\"subject\":"].map(|body| platform.post(route, body).unwrap().0), [400; 2]);
    }
    rejects(MANY, json!({"evaluations": [good, without(good.clone(), "/resource")]}), "$.evaluations[1].resource:");
    let nobody = with(good.clone(), "/subject/type", "robot");
    assert_eq!(decisions(&platform, &json!({"evaluations": vec![nobody; 64]})), [false; 64]);
    rejects(MANY, json!({"evaluations": vec![&good; 65]}), "$.evaluations:");
    rejects(MANY, json!({"evaluations": [good], "resource": record("..")}), "$.resource.id:");
    let unknown = json!({"evaluations": [good], "options": {"evaluations_semantic": "some"}});
    rejects(MANY, unknown, "$.options.evaluations_semantic:");
    assert_eq!(cluster.count(REQUESTED), 0);
}

#[test]
fn the_endpoints_can_be_discovered_and_every_reply_has_the_requests_id() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let token = add_agent(&cluster, "alice");
    let gate =
        Gate::start(&cluster, &["--config", &files.text("gate.toml", "[gate]\nurl = 'https://gate.example.com/'")]);
    let mut found = http().get(format!("{}/.well-known/authzen-configuration", gate.url)).call().unwrap();
    assert!(found.status() == 200 && found.headers()["content-type"] == "application/json");
    let expected = json!({
        "policy_decision_point": "https://gate.example.com",
        "access_evaluation_endpoint": format!("https://gate.example.com{ONE}"),
        "access_evaluations_endpoint": format!("https://gate.example.com{MANY}"),
    });
    assert_eq!(serde_json::from_slice::<Value>(&found.body_mut().read_to_vec().unwrap()).unwrap(), expected);

    for route in [ONE, MANY] {
        for (token, content_type, status) in [
            (&*token, "application/json; charset=utf-8", 200),
            (&token, "text/plain", 400),
            ("guessed", "application/json", 401),
        ] {
            let request = http().post(format!("{}{route}", gate.url)).content_type(content_type);
            let request = request.header("authorization", format!("Bearer {token}")).header("x-request-id", "till-4");
            let response = request.send(may("alice", "read", "record-1").to_string()).unwrap();
            assert_eq!(response.status(), status);
            assert_eq!(response.headers()["x-request-id"], "till-4");
            assert_eq!(response.headers()["content-type"], "application/json");
        }
    }
}
