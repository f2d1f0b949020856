//! A request at the limit on nesting goes through `match`, the service and an export.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, DEAD_LETTERS, REQUESTED};
use crate::support::instance::Instance;
use crate::support::precedent;
use crate::support::records::{ask, with};
use crate::support::signing::Files;

/// `record` with metadata that makes it this many levels deep.
fn nested(levels: usize, record: Value) -> Value {
    with(record, "/metadata", (1..levels).fold(json!(0), |inner, _| json!({"a": inner})))
}

#[test]
fn a_request_of_128_levels_is_granted_and_a_deeper_one_is_a_dead_letter() {
    for encoding in ["json", "avro-single-object"] {
        let (cluster, files) = (Cluster::new(), Files::new());
        let config = files.text("match.toml", format!("[wire]\nproposals = \"{encoding}\""));
        cluster.answer(&ask("docs").approved());
        let _service = cluster.start(&[]);
        let matching = Instance::spawn(cluster.command(&["match", "--builtin", "exact", "--config", &config]));
        matching.wait_ready();
        for levels in [128, 129] {
            cluster.put(REQUESTED, None, None, Some(nested(levels, ask("docs").request()).to_string().as_bytes()));
        }
        cluster.wait_commands("grant.issue", 1);
        crate::support::wait_until("the dead letter", || cluster.count(DEAD_LETTERS) == 1);
        let letters = cluster.cli(&["dead-letters", "list", "--json"]).stdout;
        assert!(letters.contains("128 levels"), "{letters}");

        let path = |name: &str| files.0.path().join(name).display().to_string();
        cluster.cli(&["export", &path("")]).ok();
        let ran = precedent(&["check", &path("proposals.jsonl"), "--resolved", &path("resolved.jsonl"), "--json"]);
        assert_eq!(ran.ok().json()[0]["outcome"], "allowed");
    }
}
