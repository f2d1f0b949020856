//! Every proposal that is on the topic gets exactly one verdict.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::gate_checker::is_for_a_call;
use crate::support::cluster::{Cluster, PROPOSALS, Seen, VERDICTS};

#[derive(Default)]
struct Request {
    written: Vec<Seen>,
    forwarded: Vec<Seen>,
    verdicts: Vec<Seen>,
}

/// The records about each request id.
pub struct Verdicts(BTreeMap<String, Request>);

impl Verdicts {
    pub fn of(cluster: &Cluster) -> Self {
        let mut requests = BTreeMap::<_, Request>::new();
        // Verdicts first, so that the proposal of each is read too.
        for verdict in cluster.records(VERDICTS) {
            requests.entry(text(&verdict.json()["requestId"])).or_default().verdicts.push(verdict);
        }
        for proposal in cluster.records(PROPOSALS) {
            let request = requests.entry(text(&proposal.json()["request"]["id"])).or_default();
            match proposal.headers.contains_key("precedent.rerouted") {
                true => request.forwarded.push(proposal),
                false => request.written.push(proposal),
            }
        }
        Self(requests)
    }

    /// How many proposals have no verdict yet.
    pub fn lacking(&self) -> usize {
        self.0.values().map(|request| request.written.len().saturating_sub(request.verdicts.len())).sum()
    }

    /// The load `sent` this many. Its own producer may have written one again, and that is then another proposal.
    pub fn assert_one_for_each_proposal(&self, sent: usize) {
        let of_the_load = self.0.iter().filter(|(id, _)| !is_for_a_call(&id.as_str().into()));
        let written: usize = of_the_load.map(|(_, request)| request.written.len()).sum();
        println!("the topic has {written} of the load's {sent} proposals");
        assert!(written >= sent);

        let places = |records: &[Seen]| {
            Vec::from_iter(
                records.iter().map(|it| (it.partition, it.offset, it.headers.get("precedent.rerouted").cloned())),
            )
        };
        for (id, Request { written, forwarded, verdicts }) in &self.0 {
            assert_eq!(
                verdicts.len(),
                written.len(),
                "{id} was written at {:?}, forwarded at {:?} and judged at {:?}",
                places(written),
                places(forwarded),
                places(verdicts)
            );
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
