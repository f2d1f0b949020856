//! Searching, paging and moving about, also across the end of a session, and under load.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::cluster::REQUESTED;
use crate::support::gate::in_parallel;
use crate::support::records::{ask, hours_ago, with};
use crate::support::review::{Office, path_of};

#[test]
fn a_search_finds_each_thing_however_it_is_typed() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (_service, _review) = (cluster.start(&[]), office.start(0, "", &[]));
    let part = with(ask("hr").approved(), "/capabilities", ask("hr/holidays").asked());
    let longer = with(ask("other").approved(), "/key/requester/agentId", "ops-agent-2");
    [part, longer, ask("docs").approved(), ask("keys").refused(), ask("caf\u{e9}").approved()]
        .iter()
        .for_each(|it| cluster.answer(it));
    let denied = with(ask("keys/ssh").deny(&ask("keys")), "/request/id", "d1");
    assert_eq!([cluster.judge(&ask("docs").again()), cluster.judge(&denied)], ["allowed", "denied"]);
    let ann = office.signed_in("ann");
    ann.click("In my name").sees("was not allowed to read").sees("was allowed to");
    for (list, words, rows) in [
        ("answers", "holidays", 1),
        ("answers", "files/docs/", 1),
        ("answers", "CAFE%CC%81", 1),
        ("answers", "ops-agent", 4),
        ("answers", "ops-agent-2", 1),
        ("decisions", "ssh", 1),
        ("decisions", "/docs/2026/plan", 1),
        ("decisions", "files/docsx/plan", 0),
    ] {
        let page = office.get(0, &format!("/{list}?q={words}"), &ann.cookie()).1;
        assert_eq!(page.matches("class=\"row\"").count(), rows, "{list} {words}");
    }
}

#[test]
fn lists_keep_their_place_and_rows_stay_under_the_pointer() {
    let office = Office::new();
    let (cluster, _review) = (&office.cluster, office.start(0, "", &[]));
    let older = Vec::from_iter(
        (0..30)
            .map(|number| with(ask(&format!("old-{number}")).again(), "/request/requestedAt", hours_ago(number + 1))),
    );
    cluster.put_all(REQUESTED, older.iter().map(|it| (path_of(it), it["request"].clone())));
    let ann = office.signed_in("ann");
    let rows =
        || ann.evaluate("[...document.querySelectorAll('.row')].map(row => row.pathname)").as_array().unwrap().clone();
    ann.sees("30 requests").fill("Search", "files").click("Search");

    let first = ann.point_at("files/old-0").sees("files/old-24").evaluate("scrollY");
    let shown = rows();
    office.raise(&ask("new").again());
    ann.sees("31 requests").sees("This list has changed.");
    assert_eq!((rows(), ann.evaluate("scrollY")), (shown.clone(), first));
    ann.click("Older →").sees("files/old-29");
    assert_eq!(BTreeSet::from_iter(shown.iter().chain(&rows()).map(Value::to_string)).len(), 30);
    assert_eq!(rows().len(), 5);

    let place = ann.url();
    assert_eq!(ann.click("files/old-27").click("← Inbox").url(), place);
    ann.click("files/old-27").click("Approve and remember").click("Approve and remember").sees("Approved by you");
    assert_eq!(ann.back().sees("Approved by you").click("Back to the inbox").url(), place);
    ann.open(&office.url(&format!("/?before=0_esc-{:032}", 0)));
    ann.sees("There is nothing older.").sees("30 requests");

    let (cookie, site) = (ann.cookie(), &office.sites[0]);
    let loads = in_parallel(40, &[(); 40], |()| ureq::get(site).header("cookie", &cookie).call().unwrap().status());
    assert!(loads.iter().all(|status| *status == 200));
    assert!(office.get(0, "/metrics", "").1.contains("precedent_review_responses_total{status=\"200\"}"));
}

#[test]
fn after_a_session_ends_they_sign_in_and_carry_on_and_an_old_tab_changes_its_name() {
    let office = Office::new();
    let _review = office.start(0, "", &[]);
    office.raise(&ask("docs").again());
    let ann = office.signed_in("ann");
    ann.sees("1 request").lose_session().fill("Search", "nowhere").click("Search").sees("Nothing here matches");

    ann.click("Inbox").click("asks to").click("Refuse").fill("A note", "Ask Bo first.").lose_session();
    ann.click("Refuse this request").sees("Your session has ended.").click("Sign in").click("Refuse this request");
    ann.sees("Refused by you").sees("Ask Bo first.");

    let bo = office.signed_in("bo");
    ann.click("My answers").sees("files/docs").take_session_of(&bo).stops_seeing("files/docs");
    assert_eq!(ann.evaluate("document.querySelector('.me span').innerText"), json!("bo"));
}
