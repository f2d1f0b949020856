//! What agents were told by the gate, held against its records. It shares no code with the gate.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use serde_json::Value;

use super::gate::{Client, reading, reads};
use super::records::with;

/// One try at a call, as its agent saw it.
#[derive(Clone, Debug)]
pub struct Try {
    /// Its retries have the same.
    pub call_id: String,
    /// No other try has the same, so it finds this one's record.
    pub note: String,
    pub paths: Vec<String>,
    pub began: Instant,
    pub ended: Instant,
    /// Null if the gate did not reply.
    pub reply: Value,
}

impl Try {
    pub fn make(client: &Client, call_id: &str, paths: &[&str]) -> Self {
        let (note, began) = (format!("try-{:x}", fastrand::u128(..)), Instant::now());
        let reply = client.try_call(&with(with(reads(paths), "/id", call_id), "/note", &*note));
        Self {
            call_id: call_id.into(),
            note,
            paths: paths.iter().map(|&path| path.into()).collect(),
            began,
            ended: Instant::now(),
            reply: reply.map_or(Value::Null, |(_, reply)| reply),
        }
    }

    pub fn is_allowed(&self) -> bool {
        self.reply["outcome"] == "allowed"
    }
}

/// The tries that were allowed with no record that names, for each of their files, a grant issued for that file.
pub fn unrecorded<'a>(tries: &'a [Try], uses: &[Value], commands: &[Value]) -> Vec<&'a Try> {
    let records: HashMap<_, _> = allowed(uses).map(|record| (record["note"].as_str(), record)).collect();
    let grants: HashMap<_, _> =
        commands.iter().filter_map(|it| Some((it["grant"]["id"].as_str()?, &it["grant"]))).collect();
    let is_granted = |record: &Value, path: &str| {
        let mut spent = grant_ids(record).filter_map(|id| grants.get(id));
        spent.any(|grant| grant["capabilities"][0] == reading(path))
    };
    let is_recorded = |it: &Try| {
        records.get(&Some(&*it.note)).is_some_and(|record| it.paths.iter().all(|path| is_granted(record, path)))
    };
    tries.iter().filter(|it| it.is_allowed() && !is_recorded(it)).collect()
}

/// For each grant, the calls that it was spent on. A call counts again if a retry of it spent the grant again.
pub fn spenders(uses: &[Value]) -> BTreeMap<&str, BTreeSet<String>> {
    let mut spenders = BTreeMap::<_, BTreeSet<_>>::new();
    for record in allowed(uses) {
        let spender = format!("{} in {}", record["callId"], record.get("retryOf").unwrap_or(&record["id"]));
        for grant in grant_ids(record) {
            spenders.entry(grant).or_default().insert(spender.clone());
        }
    }
    spenders
}

pub fn spent_twice(uses: &[Value]) -> Vec<(&str, BTreeSet<String>)> {
    spenders(uses).into_iter().filter(|(_, calls)| calls.len() > 1).collect()
}

fn allowed(uses: &[Value]) -> impl Iterator<Item = &Value> {
    uses.iter().filter(|record| record["outcome"] == "allowed")
}

fn grant_ids(record: &Value) -> impl Iterator<Item = &str> {
    record["questions"].as_array().unwrap().iter().map(|question| question["grantId"].as_str().unwrap())
}
