//! Stopping a person or an agent with one command.

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::cluster::{CONTROL, Cluster};
use crate::support::records::{ANN_AND_BO_APPROVE, Ask, ask, with};
use crate::support::signing::{Files, given_by};

const REVOKE: &str = "grant.revoke";

fn person(name: &str) -> Value {
    json!({"kind": "human", "userId": name})
}

/// Approves a question, changed by `change`, and has it granted again. Returns the grant's id.
pub fn granted(cluster: &Cluster, ask: &Ask, change: impl Fn(Value, &str) -> Value) -> Value {
    cluster.answer(&change(ask.approved(), "/key"));
    let verdict = cluster.verdict(&change(ask.again(), "/request"));
    assert_eq!(verdict["outcome"], "allowed", "{verdict}");
    verdict["grant"]["id"].clone()
}

pub fn as_it_is(record: Value, _: &str) -> Value {
    record
}

pub fn revoked(cluster: &Cluster) -> Vec<Value> {
    cluster.turn();
    cluster.turn();
    cluster.commands(REVOKE).iter().map(|command| command["grantId"].clone()).collect()
}

#[test]
fn a_suspension_ends_what_the_party_holds_owns_or_approved_until_it_is_lifted() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let set = |field: &'static str, value: Value| {
        move |record, at: &str| with(record, &format!("{at}/{field}"), value.clone())
    };
    let owned = granted(&cluster, &ask("owned"), set("namespaceId", json!("another")));
    let held = granted(&cluster, &ask("held").of("bo"), set("requester", person("Ann")));
    let for_a_group = set("owner", json!({"kind": "group", "conversationId": "ops"}));
    cluster.answer(&with(for_a_group(ask("approved").approved(), "/key"), "/decidedBy", person("ann")));
    let approved = cluster.verdict(&for_a_group(ask("approved").again(), "/request"))["grant"]["id"].clone();
    granted(&cluster, &ask("unrelated").of("bo"), as_it_is);
    cluster.answer(&ask("secret").refused());
    assert_eq!(cluster.judge(&ask("secret").deny(&ask("secret"))), "denied");

    let mistyped = cluster.cli(&["suspend", "human:anne", "--yes"]);
    assert!(mistyped.status == 2 && mistyped.stderr.contains("--in-advance"), "{mistyped:#?}");
    let preview = cluster.cli(&["suspend", "human:ann", "--dry-run"]).ok();
    assert!(preview.stdout.contains("will be suspended: 3 grants to revoke"), "{preview:#?}");
    assert_eq!(Ran::of(&mut cluster.command(&["suspend", "human:ann"]), b"n\n").status, 1);
    assert!(revoked(&cluster).is_empty());

    let done = cluster.cli(&["suspend", "human:ann", "--yes", "--by", "human:on-call", "--reason", "has left"]).ok();
    assert!(done.stdout.contains("3 grants revoked"), "{done:#?}");
    let commands = cluster.commands(REVOKE);
    for grant in [owned, held, approved] {
        let command = commands.iter().find(|command| command["grantId"] == grant).unwrap();
        let expected = json!(["party_suspended", person("on-call"), "has left"]);
        assert_eq!(json!([command["cause"], command["by"], command["reason"]]), expected);
    }
    assert_eq!(cluster.judge(&for_a_group(ask("approved").again(), "/request")), "held party_suspended");
    let request = ask("new").request();
    let directions = json!({"precedent": {"grantFor": request["requestedAt"]}});
    cluster.answer(&with(ask("new").approved(), "/metadata", directions));
    assert_eq!(revoked(&cluster).len(), 3);
    assert_eq!((cluster.commands("grant.issue").len(), cluster.commands("escalation.reopen").len()), (4, 0));

    assert_eq!(cluster.cli(&["resume", "human:anne", "--yes"]).status, 2);
    let resumed = cluster.cli(&["resume", "human:ann", "--yes"]).ok();
    assert!(resumed.stdout.contains("by human:on-call: has left"), "{resumed:#?}");
    assert_eq!(cluster.judge(&for_a_group(ask("approved").again(), "/request")), "allowed");
    assert_eq!(revoked(&cluster).len(), 3, "a grant from after the suspension stays");
    assert_eq!(cluster.commands("grant.issue").len(), 5, "an approval that was given meanwhile gets no grant");
}

#[test]
fn a_suspension_that_came_and_went_during_an_outage_still_ends_the_grants() {
    let cluster = Cluster::new();
    let mut instance = cluster.start(&[]);
    let grant = granted(&cluster, &ask("docs"), as_it_is);
    instance.stop();
    let pending = cluster.cli(&["suspend", "agent:ops-agent", "--yes", "--timeout", "1s"]);
    assert!(pending.status == 1 && pending.stdout.contains("Still pending"), "{pending:#?}");
    cluster.cli(&["resume", "agent:ops-agent", "--yes"]).ok();
    instance.restart();
    assert_eq!(cluster.wait_commands(REVOKE, 1)[0]["grantId"], grant);
}

#[test]
fn nothing_is_decided_while_the_control_topic_has_lost_a_suspension() {
    let cluster = Cluster::new();
    let instance = cluster.start(&[]);
    let suspend = || cluster.cli(&["suspend", "human:ann", "--yes", "--in-advance"]).ok();
    suspend();
    cluster.put(CONTROL, Some(0), Some("suspend/human:ann"), None);
    assert!(instance.wait_stalled("control").contains("precedent suspend"));
    suspend();
    instance.wait_ready();
}

#[test]
fn a_refusal_that_a_suspended_person_took_back_counts_again() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let _instance = cluster.start(&["--policy", &files.text("policy.toml", ANN_AND_BO_APPROVE)]);
    let (folder, pay) = (ask("hr"), ask("hr/pay"));
    cluster.answer_as("refusal", &given_by("ann", pay.refused()));
    cluster.answer_as("taken back", &given_by("bo", pay.withdrawn()));
    cluster.answer(&given_by("ann", folder.approved()));
    assert_eq!(cluster.judge(&folder.again()), "allowed");

    cluster.cli(&["suspend", "human:bo", "--yes", "--in-advance"]).ok();
    assert_eq!(cluster.wait_commands(REVOKE, 1)[0]["cause"], "overruled");
    assert_eq!(cluster.judge(&folder.again()), "held evidence_conflict");
}
