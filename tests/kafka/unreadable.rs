//! What an answer that can't be read holds and ends.

use crate::support::cluster::{Cluster, RESOLVED};
use crate::support::records::{ask, with};
use crate::suspension::{as_it_is, granted, revoked};

const REVOKE: &str = "grant.revoke";

#[test]
fn an_unreadable_refusal_ends_the_grants_of_the_parties_that_it_names() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let for_another_agent = |record, at: &str| with(record, &format!("{at}/requester/agentId"), "another");
    let named = granted(&cluster, &ask("docs"), as_it_is);
    let other = granted(&cluster, &ask("mail"), for_another_agent);
    granted(&cluster, &ask("notes").of("bo"), as_it_is);
    let mistyped = |answer| with(answer, "/decidedAt", "2026-13-01T00:00:00Z");

    cluster.answer(&mistyped(ask("more").approved()));
    assert!(revoked(&cluster).is_empty());
    cluster.answer(&mistyped(ask("docs/secret").of("Ann").refused()));
    assert_eq!(cluster.wait_commands(REVOKE, 1)[0]["cause"], "answer_unreadable");
    assert_eq!(revoked(&cluster), std::slice::from_ref(&named));
    cluster.answer(&with(ask("anything").refused(), "/key/requester", "nobody"));
    cluster.wait_commands(REVOKE, 2);
    assert_eq!(revoked(&cluster).into_iter().filter(|grant| [&named, &other].contains(&grant)).count(), 2);
    assert_eq!(cluster.commands(REVOKE).len(), 2);
}

#[test]
fn an_answer_that_is_nested_too_deep_holds_only_its_own_owner() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    cluster.answer(&ask("docs").approved());
    cluster.answer(&ask("notes").of("bo").approved());
    let nested = format!("{}1{}", r#"{"a":"#.repeat(300), "}".repeat(300));
    let deep = with(ask("deep").refused(), "/metadata", "NESTED").to_string().replace(r#""NESTED""#, &nested);
    cluster.put(RESOLVED, None, Some("deep"), Some(deep.as_bytes()));
    assert_eq!(cluster.judge(&ask("docs").again()), "held evidence_unreadable");
    assert_eq!(cluster.judge(&ask("notes").of("bo").again()), "allowed");
}
