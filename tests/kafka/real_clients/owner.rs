//! The agent's owner, and the gate that asks them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, REQUESTED};
use crate::support::gate::{Deciders, Gate, approval_once};
use crate::support::records::with;
use crate::support::wait_until;

pub struct Owner {
    pub gate: Gate,
    _deciders: Deciders,
    pub cluster: Cluster,
}

impl Owner {
    pub fn new() -> Self {
        let cluster = Cluster::new();
        let deciders = Deciders::start(&cluster, &[]);
        Self { gate: Gate::start(&cluster, &[]), _deciders: deciders, cluster }
    }

    /// Makes a call, and answers each request that it waits for. Returns what the model was told, and the answers.
    pub fn answering(
        &self,
        call: impl FnOnce() -> String + Send,
        answer: impl Fn(&Value) -> Value,
    ) -> (String, Vec<Value>) {
        let mut seen = BTreeSet::from_iter(self.cluster.read(REQUESTED).iter().map(Value::to_string));
        let mut is_new = |it: &Value| it["metadata"]["precedent"]["covered"] != true && seen.insert(it.to_string());
        let mut answers = Vec::new();
        std::thread::scope(|scope| {
            let call = scope.spawn(call);
            wait_until("the call to end", || {
                if self.gate.instance.metric("gate_waiting_calls") > 0.0 {
                    let new = Vec::from_iter(self.cluster.read(REQUESTED).iter().filter(|it| is_new(it)).map(&answer));
                    new.iter().for_each(|answer| self.cluster.answer(answer));
                    answers.extend(new);
                }
                call.is_finished()
            });
            (call.join().unwrap(), answers)
        })
    }
}

pub fn remembered_approval(request: &Value) -> Value {
    let approval = with(approval_once(request), "/constraints", json!({}));
    with(approval, "/metadata/precedent", json!({"grantFor": request["requestedAt"]}))
}
