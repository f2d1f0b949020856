//! `precedent gate`, with the service and the matchers behind it.

mod asking;
mod authzen;
mod clients;
mod input;
mod outages;
mod racing;
mod remembered;

use serde_json::Value;

use crate::support::cluster::{Cluster, USES};
use crate::support::gate::{Client, Deciders, Gate, add_agent};

/// Everything that an agent needs.
struct Shop {
    agent: Client,
    token: String,
    gate: Gate,
    deciders: Deciders,
    cluster: Cluster,
}

impl Shop {
    /// `args` are for every process.
    fn open(args: &[&str]) -> Self {
        let cluster = Cluster::new();
        let token = add_agent(&cluster, "ops-agent");
        let deciders = Deciders::start(&cluster, args);
        let gate = Gate::start(&cluster, &[args, &["--review-url", "https://review.example.com/"]].concat());
        Self { agent: gate.client(&token), token, gate, deciders, cluster }
    }

    fn uses(&self, outcome: &str) -> Vec<Value> {
        self.cluster.read(USES).into_iter().filter(|record| record["outcome"] == outcome).collect()
    }
}
