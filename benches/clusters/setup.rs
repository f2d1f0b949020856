//! The brokers, topics and proposals that every trial starts from.

use crate::support::brokers::Brokers;
use crate::support::cluster::{Cluster, RESOLVED};
use crate::support::instance::Instance;
use crate::support::records::{Ask, ask};

/// Arguments such as `request.timeout.ms=5000` are the brokers' settings.
pub fn three_brokers() -> Brokers {
    let settings: Vec<_> = std::env::args().filter(|arg| arg.contains('=')).collect();
    Brokers::start(&settings.iter().map(String::as_str).collect::<Vec<_>>())
}

/// New topics, with an approval that backs every [`proposal`].
pub fn topics(brokers: &Brokers, partitions: usize) -> Cluster {
    let cluster = Cluster::bare(&brokers.address());
    cluster.cli(&["topics", "create", "--partitions", &partitions.to_string()]).ok();
    cluster.put_all(RESOLVED, (0..OWNERS).map(|n| (n.to_string(), folder(n).approved())));
    cluster
}

/// Enough that nobody reaches the limit on live grants.
pub const OWNERS: usize = 1000;

pub fn folder(n: usize) -> Ask {
    ask(&format!("docs-{}", n % OWNERS)).of(&format!("owner-{}", n % OWNERS))
}

pub fn proposal(n: usize) -> serde_json::Value {
    let cited = folder(n);
    ask(&format!("{}/{n}", cited.id)).of(&cited.owner).allow(&cited)
}

pub fn decided(instance: &Instance) -> f64 {
    instance.metric("verdicts_total")
}
