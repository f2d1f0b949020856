//! Seeded random records over a world small enough that they often meet.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::records::{stamp, with};

pub const ACTIONS: [&str; 3] = ["read", "write", "*"];
pub const SEGMENTS: [&str; 2] = ["a", "b"];

/// That many milliseconds into 2026.
pub fn at(millis: i64) -> String {
    stamp(1_767_225_600_000 + millis)
}

/// Runs `case` once per seed. A failure names its seed.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng)) {
    for seed in 0..count {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "failed with seed {seed}");
    }
}

pub fn some<T>(rng: &mut Rng, count: std::ops::RangeInclusive<usize>, mut item: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(count)).map(|_| item(rng)).collect()
}

pub fn pick(rng: &mut Rng, options: &[&'static str]) -> &'static str {
    options[rng.usize(..options.len())]
}

pub fn human(name: &str) -> Value {
    json!({"kind": "human", "userId": name})
}

pub fn capability(rng: &mut Rng) -> Value {
    let owner = (rng.u8(..8) == 0).then(|| human(pick(rng, &["ann", "bo"])));
    json!({
        "resource": {"namespace": "files", "path": some(rng, 0..=2, |rng| pick(rng, &SEGMENTS)), "owner": owner},
        "actions": some(rng, 1..=2, |rng| pick(rng, &ACTIONS)),
        "scope": pick(rng, &["exact", "descendants", "descendants"]),
    })
}

pub fn key(rng: &mut Rng) -> Value {
    json!({
        "namespaceId": "shop",
        "owner": human("ann"),
        "requester": {"kind": "agent", "agentId": "ops-agent"},
        "purpose": pick(rng, &["run the shop", "check stock"]),
        "capabilities": some(rng, 1..=2, capability),
    })
}

pub fn constraints(rng: &mut Rng) -> Value {
    json!({
        "notBefore": (rng.u8(..4) == 0).then(|| at(rng.i64(0..5) * 1000)),
        "expiresAt": (rng.u8(..4) == 0).then(|| at(rng.i64(5..10) * 1000)),
        "maxUses": rng.bool().then(|| rng.u8(1..5)),
        "purposes": (rng.u8(..4) == 0).then(|| some(rng, 1..=2, |rng| pick(rng, &["run the shop", "check stock"]))),
    })
}

/// An answer dated within the first ten seconds of 2026.
pub fn answer(rng: &mut Rng, request_id: &str, outcome: &str) -> Value {
    let answer =
        json!({"outcome": outcome, "requestId": request_id, "key": key(rng), "decidedAt": at(rng.i64(0..10) * 1000)});
    match outcome {
        "approved" => {
            with(with(answer, "/capabilities", some(rng, 1..=4, capability)), "/constraints", constraints(rng))
        }
        _ => answer,
    }
}

/// A proposal to allow something, asked five seconds into 2026.
pub fn allow(rng: &mut Rng, key: Value, cited: &[&str]) -> Value {
    json!({
        "request": with(with(key, "/id", "new"), "/requestedAt", at(5000)),
        "citedRequestIds": cited,
        "proposed": {"allowed": true, "capabilities": [capability(rng)]},
        "marker": {"matcher": "exact-v1"},
    })
}

/// Every (owner, path, action) that `capabilities` permit, found by trying each one.
pub fn permitted(capabilities: &Value) -> std::collections::BTreeSet<String> {
    let steps = ["", "a/", "b/", "other/"];
    let paths = steps.iter().flat_map(|a| steps.iter().flat_map(move |b| steps.map(|c| format!("{a}{b}{c}"))));
    let mut permitted = std::collections::BTreeSet::new();
    for path in paths {
        for capability in capabilities.as_array().unwrap() {
            let resource = &capability["resource"];
            let root: String =
                resource["path"].as_array().unwrap().iter().map(|it| format!("{}/", it.as_str().unwrap())).collect();
            let reaches = if capability["scope"] == "exact" { path == root } else { path.starts_with(&root) };
            let lists =
                |action: &&str| capability["actions"].as_array().unwrap().iter().any(|it| it == action || it == "*");
            let owner = resource["owner"]["userId"].as_str().unwrap_or("ann");
            let actions = ["read", "write", "other"].into_iter().filter(lists).filter(|_| reaches);
            permitted.extend(actions.map(|action| format!("{owner} {path} {action}")));
        }
    }
    permitted
}
