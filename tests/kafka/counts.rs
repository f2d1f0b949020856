//! The limits on how many grants an agent gets, on several instances.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::cluster::{AUDIT, Cluster, PROPOSALS, VERDICTS};
use crate::support::instance::Instance;
use crate::support::records::{ask, with};
use crate::support::signing::Files;
use crate::support::{gist, wait_until};

/// Two instances with the default limit, each with some partitions.
fn two_instances(cluster: &Cluster, args: &[&str]) -> [Instance; 2] {
    let instances = [(); 2].map(|()| {
        let mut command = cluster.command(&[&["run"], args].concat());
        command.env_remove("PRECEDENT_MAX_LIVE_GRANTS");
        Instance::spawn(command)
    });
    wait_until("the partitions to be shared", || instances.iter().all(|it| it.metric("assigned_partitions") > 0.0));
    instances
}

/// Sends the proposals under random keys, and counts their verdicts.
fn outcomes(cluster: &Cluster, proposals: Vec<Value>) -> Vec<(String, usize)> {
    let (before, count) = (cluster.read(VERDICTS).len(), proposals.len());
    cluster.put_all(PROPOSALS, proposals.into_iter().map(|proposal| (fastrand::u32(..).to_string(), proposal)));
    let mut counts = BTreeMap::new();
    cluster.wait_for(VERDICTS, before + count)[before..]
        .iter()
        .for_each(|it| *counts.entry(gist(it)).or_default() += 1);
    counts.into_iter().collect()
}

fn asks_under(folder: &str, count: usize) -> Vec<Value> {
    (0..count).map(|n| ask(&format!("{folder}/{n}")).allow(&ask(folder))).collect()
}

#[test]
fn five_hundred_asks_give_exactly_two_hundred_grants_and_a_revocation_makes_room() {
    let cluster = Cluster::new();
    let instances = two_instances(&cluster, &[]);
    cluster.answer(&ask("docs").approved());
    assert_eq!(
        outcomes(&cluster, asks_under("docs", 500)),
        [("allowed".into(), 200), ("held too_many_grants".into(), 300)]
    );
    let held =
        || instances.iter().map(|it| it.metric(r#"grant_limit_holds_total{reason="too_many_grants"}"#)).sum::<f64>();
    wait_until("the holds to be counted", || held() == 300.0);

    let grant = cluster.commands("grant.issue")[0]["grant"]["id"].clone();
    cluster.cli(&["grants", "revoke", grant.as_str().unwrap(), "--yes"]).ok();
    drop(instances);
    let _restarted = two_instances(&cluster, &[]);
    assert_eq!(
        outcomes(&cluster, asks_under("docs", 20)),
        [("allowed".into(), 1), ("held too_many_grants".into(), 19)]
    );
}

#[test]
fn a_budget_counts_the_grants_that_overlap_it_including_those_from_before_it_was_set() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let instances = two_instances(&cluster, &["--policy", &files.text("policy.toml", "[reuse]")]);
    ["docs", "mail"].iter().for_each(|name| cluster.answer(&ask(name).approved()));
    assert_eq!(outcomes(&cluster, asks_under("docs", 4)), [("allowed".into(), 4)]);
    files.replace(
        "policy.toml",
        "[[budgets]]\non = { namespace = \"files\", path = [\"docs\"] }\ngrants = 10\nper = \"1h\"",
    );
    instances.iter().for_each(|instance| instance.wait_for_log("reloaded"));
    let proposals = [asks_under("docs", 30), asks_under("mail", 30)].concat();
    assert_eq!(outcomes(&cluster, proposals), [("allowed".into(), 36), ("held over_budget".into(), 24)]);
}

#[test]
fn proposals_that_give_one_escalation_different_parties_get_one_decision() {
    let cluster = Cluster::new();
    let _instances = two_instances(&cluster, &[]);
    let owners: Vec<_> = (0..8).map(|n| ask(&format!("docs-{n}")).of(&format!("owner-{n}"))).collect();
    owners.iter().for_each(|ask| cluster.answer(&ask.approved()));
    let rivals = |n: usize| {
        let at = ask("any").again()["request"]["requestedAt"].clone();
        let named =
            move |proposal| with(with(proposal, "/request/id", format!("e{n}")), "/request/requestedAt", at.clone());
        owners.iter().map(move |ask| named(ask.again()))
    };
    assert_eq!(
        outcomes(&cluster, (0..20).flat_map(rivals).collect()),
        [("allowed".into(), 20), ("duplicate".into(), 140)]
    );
    assert_eq!(cluster.read(AUDIT).len(), 20);
}
