//! Allowing more than was asked, answering many at once, and keeping approvals up.

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, REQUESTED, RESOLVED};
use crate::support::gate::{Deciders, reading};
use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::review::Office;

/// A request to read one file, from a host whose clock is this many minutes ahead.
fn file(path: &str, ahead: i64) -> Value {
    let proposal = with(ask(path).again(), "/request/capabilities", json!([reading(path)]));
    let proposal = with(proposal, "/request/metadata", json!({"ticket": path}));
    with(proposal, "/request/requestedAt", stamp(now_millis() + ahead * 60_000))
}

#[test]
fn fifteen_files_of_a_folder_take_two_clicks_and_what_is_forbidden_there_stays() {
    let office = Office::new();
    let rules = "[[prohibitions]]\nname = 'no keys'\non = { namespace = 'files', path = ['docs', 'keys'] }";
    let (cluster, policy) = (&office.cluster, ["--policy", &office.files.text("policy.toml", rules)]);
    let _processes = (Deciders::start(cluster, &policy), office.start(0, "", &policy));
    cluster.answer(&ask("docs/pay").refused());
    for number in 0..15 {
        office.raise(&file(&format!("docs/file-{number}"), [0, 2, -2][number % 3]));
    }
    office.raise(&file("mail/one", 0));
    let ann = office.signed_in("ann");
    ann.sees("15 requests of ops-agent would fit one approval: read files/docs and everything in it")
        .inspect("inbox-group");
    assert_eq!(ann.click("Inbox").evaluate("document.title"), "(16) Inbox · precedent");

    let clicks = ann.clicks_for(|| {
        ann.click("Allow that…")
            .sees("It covers 14 other waiting requests")
            .sees("stays refused")
            .sees("files/docs/pay");
        ann.sees("the prohibition no keys, and stays prohibited").inspect("allow-more").click("Approve and remember");
    });
    assert_eq!(clicks, 2);
    ann.sees("It covers 14 other waiting requests").sees("It is remembered that ops-agent may read files/docs and");
    let grants = cluster.wait_commands("grant.issue", 15);
    assert!(grants.iter().all(|it| it["grant"]["capabilities"][0]["scope"] == "exact"), "{grants:#?}");
    assert!(cluster.read(REQUESTED).iter().all(|it| it["metadata"]["ticket"] == it["id"]));
    let wider =
        cluster.read(RESOLVED).into_iter().find(|it| it["capabilities"] == ask("docs").width(&["read"])).unwrap();
    assert!(
        wider["key"]["capabilities"] == wider["capabilities"] && wider["metadata"]["precedent"]["grantFor"].is_null()
    );
    let end = wider["constraints"]["expiresAt"].as_str().unwrap();
    assert!(*hours_ago(-89 * 24) < *end && *end < *hours_ago(-92 * 24), "{end}");
    ann.back().sees("Approved by you").stops_seeing("Approve and remember");
    ann.click("Inbox").sees("files/mail/one").stops_seeing("files/docs");

    // The file that was answered is covered like the others.
    for number in 0..15 {
        office.raise(&file(&format!("docs/file-{number}"), 3));
    }
    cluster.wait_for(AUDIT, 14 + 15);
    for (path, verdict) in [("docs/pay/may", "held evidence_conflict"), ("docs/keys/a", "held prohibited")] {
        let proposal = with(file(path, 0), "/proposed/capabilities", json!([reading(path)]));
        assert_eq!(cluster.judge(&with(proposal, "/citedRequestIds", json!([wider["requestId"]]))), verdict);
    }
}

#[test]
fn several_are_ticked_and_answered_by_keyboard_and_an_answer_leads_on() {
    let office = Office::new();
    let _processes = (office.cluster.spawn(&[]), office.start(0, "", &[]));
    _ = ["docs", "mail", "plans", "site"].map(|path| office.raise(&ask(path).again()));
    let ann = office.signed_in("ann");
    ann.sees("files/docs").sees("4 requests").press("tick ops-agent asks to read and write files/plans");
    ann.press("tick ops-agent asks to read and write files/docs").press("Answer the ticked requests");
    ann.sees("Your answer to all 2").inspect("several").press("Approve once").sees("You have answered 2 requests.");
    ann.press("Next request").sees("files/site").sees("Your answer").press("Approve once").sees("Approved once by you");
    let granted = office.cluster.wait_commands("grant.issue", 3);
    assert!(granted.iter().all(|it| it["grant"]["capabilities"] != ask("mail").asked()));
    ann.press("Next request").sees("files/mail");
}

#[test]
fn a_request_that_differs_only_in_its_reason_says_so_and_approvals_are_renewed() {
    let office = Office::new();
    let cluster = &office.cluster;
    let _processes = (Deciders::start(cluster, &[]), office.start(0, "", &[]));
    let given = |path, days_left: i64| {
        let limits = json!({"purposes": ["run the shop"], "expiresAt": hours_ago(-24 * days_left)});
        with(with(ask(path).approved(), "/constraints", limits), "/decidedAt", hours_ago(24 * 20))
    };
    [given("docs", 5), given("idle", 60), given("site", 5), ask("site/admin").withdrawn()]
        .iter()
        .for_each(|it| cluster.answer(it));
    office.raise(&with(ask("docs/plan").again(), "/request/purpose", "write the newsletter"));
    let ann = office.signed_in("ann");
    ann.click("asks to").sees("This waits only because its reason is different.").inspect("another-reason");
    ann.click("Allow any reason…")
        .sees("It covers 1 other waiting request")
        .inspect("any-reason")
        .click("Allow any reason");
    assert_eq!(cluster.wait_for(AUDIT, 1)[0]["outcome"], "allowed");

    ann.sees("It was last used just now").click("My answers").click("To renew or drop");
    ann.sees("Runs out soon").sees("Unused").sees("Last used just now").inspect("answers-due");
    assert!(!ann.click("files/site").sees("It runs out soon").text().contains("Renew"));
    cluster.answer(&ask("docs/pay").refused());
    let preview = ann.click("← My answers").click("files/docs").click("Renew…").inspect("renew").text();
    assert!(!preview.contains("stop working"), "{preview}");
    let renewed = ann.click("Renew it").sees("A request for all of it would not be granted without you");
    assert!(!renewed.text().contains("from working"));
    assert!(!ann.click("← My answers").sees("files/idle").text().contains("files/docs"));
    assert!(cluster.commands("grant.revoke").is_empty());
}
