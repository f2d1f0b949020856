//! Restarts and outages.

use serde_json::{Value, json};

use crate::support::cluster::{CONTROL, Cluster, PROPOSALS, RESOLVED, send};
use crate::support::proxy::{Fate, Proxy};
use crate::support::records::ask;
use crate::support::review::Office;
use crate::support::wait_until;
use crate::support::wire::Registry;

#[test]
fn it_says_so_while_kafka_is_down_and_a_restart_loses_nothing() {
    let office = Office::new();
    let proxy = Proxy::to(&office.cluster.brokers);
    let mut review = office.start(0, "", &["--brokers", &proxy.address()]);
    office.raise(&ask("docs").again());
    let ann = office.signed_in("ann");
    ann.click("asks to").sees("Your answer");

    proxy.set(|_, _| Fate::Cut);
    ann.sees("can't be reached").inspect("kafka-down").click("Refuse").fill("A note", "Not this week.");
    ann.click("Refuse this request").sees("Nothing was recorded").inspect("not-recorded");
    proxy.heal();
    ann.sees("It has caught up.").click("Go back");
    assert_eq!(ann.evaluate("document.getElementById('note').value"), "Not this week.");

    proxy.set(|_, _| Fate::Cut);
    review.respawn();
    review.wait_for_log("starting");
    assert_eq!(ann.open(&office.url("/")), 503);
    ann.sees("will appear by itself").inspect("loading");
    assert_eq!(office.cluster.read(RESOLVED), [] as [Value; 0]);

    proxy.heal();
    ann.click("asks to").click("Approve once").sees("has not issued the agent's grant yet");
    review.stop();
    ann.sees("This page can't reach its server");
    // The answer alone carries the grant, so a service that starts only now issues it.
    let _service = office.cluster.spawn(&[]);
    review.respawn();
    ann.sees("The agent has been given its grant.").stops_seeing("can't reach its server");
}

/// Ends access in every way that the page has, while `block` keeps the proposals from being read for `reason`.
fn access_can_be_ended_while<T>(args: &[&str], reason: &str, block: impl FnOnce(&Cluster) -> T) {
    let (office, docs) = (Office::new(), ask("docs"));
    let cluster = &office.cluster;
    let mut service = cluster.start(&[]);
    cluster.answer(&docs.approved());
    assert_eq!(cluster.judge(&docs.again()), "allowed");
    service.stop();
    let mut review = office.start(0, "operators = ['ann']", args);
    let request = office.url(&office.raise(&ask("plans").again()));
    let ann = office.signed_in("ann");
    ann.click("files/plans").sees("Your answer");

    let _blocked = block(cluster);
    let notice = format!("The topic {} is behind: {reason}", cluster.name(PROPOSALS));
    ann.click("Approve once").sees("Nothing was recorded").sees(&notice);
    ann.open(&request);
    ann.sees(&notice).click("Refuse").click("Refuse this request").sees("Refused by you");
    ann.click("In my name").click("was allowed to").click("End this grant").stops_seeing("End this grant");

    // A replica that has never got to the end of the proposals does as well.
    review.stop();
    review.respawn();
    wait_until("the page", || ureq::get(office.url("/readyz")).call().is_ok());
    ann.open(&office.url("/withdraw?namespace=shop&request=docs"));
    ann.sees(&notice).click("Withdraw this answer").stops_seeing("Withdraw this answer");
    ann.click("Matchers").click("exact-v1").click("Roll this matcher back").stops_seeing("Roll this matcher back");
    ann.click("Sign out").sees("You may still be signed in with your organisation.");

    let fields = |topic, field| Vec::from_iter(cluster.read(topic).iter().map(|it| it[field].to_string()));
    let mut outcomes = fields(RESOLVED, "outcome");
    outcomes.sort();
    assert_eq!(outcomes, [r#""approved""#, r#""refused""#, r#""withdrawn""#]);
    for order in [r#""grant.revoke""#, r#""matcher.revoke""#, r#""person.sign_out""#] {
        assert!(fields(CONTROL, "type").iter().any(|it| it == order), "no {order}");
    }
}

#[test]
fn access_can_be_ended_while_a_transaction_is_open_on_the_proposals() {
    access_can_be_ended_while(&[], "reading has stopped", |cluster| {
        let writer = cluster.begin_transaction();
        send(&writer, &cluster.name(PROPOSALS), Some(0), None, Some(b"{}"));
        writer
    });
}

#[test]
fn access_can_be_ended_while_a_proposal_waits_for_the_registry() {
    let registry = Registry::stub(json!({}));
    let args = ["--registry-url", &registry.url];
    access_can_be_ended_while(&args, "a record on it waits for the schema registry", |cluster| {
        registry.set_down(true);
        cluster.put(PROPOSALS, Some(0), None, Some(b"\0\0\0\0\x07{}"));
    });
}
