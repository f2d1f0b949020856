//! An act does no more than was shown, a form grants only what was meant, and repeats are one.

use serde_json::json;

use crate::support::cluster::RESOLVED;
use crate::support::records::{ask, now_millis, stamp, with};
use crate::support::review::Office;
use crate::support::wait_until;

#[test]
fn whatever_an_act_ends_is_shown_first_stays_current_and_is_told_afterwards() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (_service, _review) = (cluster.start(&[]), office.start(0, "operators = ['ann', 'dee']", &[]));
    let (plan, site, keys) = (ask("docs/plan"), ask("site"), ask("keys"));
    [plan.approved(), site.approved(), ask("site/blog").approved()].iter().for_each(|it| cluster.answer(it));
    assert_eq!(cluster.judge(&plan.again()), "allowed");
    let ann = office.signed_in("ann");

    // Narrowing starts with what is allowed already, and leaving that out is shown first.
    ann.open(&office.url(&office.raise(&ask("docs").again())));
    ann.click("Approve only a part").sees("files/docs/plan and everything in it");
    assert_eq!(ann.evaluate("document.querySelectorAll('[name=action1]:checked').length"), 2);
    ann.evaluate("document.querySelectorAll('[name=action1]').forEach(box => box.checked = false)");
    ann.tick("read", true).click("Approve this part once").sees("1 live grant will end at once.");
    ann.sees("1 remembered approval will stop working").sees("ops-agent may read and write files/docs/plan");
    assert_eq!(cluster.read(RESOLVED).len(), 3);
    ann.inspect("part-once").click("Approve once").sees("It ends 1 live grant. It stops 1 approval from working.");
    cluster.wait_commands("grant.revoke", 1);

    ann.open(&office.url("/withdraw?namespace=shop&request=site%2Fblog"));
    ann.sees("No live grant ends.").sees("ops-agent may read and write files/site and everything in it");
    assert_eq!([cluster.judge(&site.again()), cluster.judge(&site.again())], ["allowed"; 2]);
    ann.sees("2 live grants will end at once.").click("Withdraw this answer").sees("It ends 2 live grants.");
    cluster.wait_commands("grant.revoke", 3);

    // The refused request comes back, and so does the one that was denied on it.
    ann.open(&office.url(&office.raise(&keys.again())));
    ann.click("Refuse").click("Refuse this request").sees("Refused by you");
    assert_eq!(cluster.judge(&ask("keys/a").deny(&keys)), "denied");
    ann.click("See or withdraw").click("Withdraw this answer…").sees("2 requests will come back to the inbox.");
    ann.click("Withdraw this answer").click("Inbox").sees("2 requests");

    let dee = office.signed_in("dee");
    dee.click("Matchers").click("exact-v1").sees("end 0 live grants");
    assert_eq!(cluster.judge(&ask("site/blog/a").allow(&site)), "held evidence_conflict");
    assert_eq!(cluster.judge(&ask("site/shop").allow(&site)), "allowed");
    dee.sees("end 1 live grant");
    ann.click("Matchers").click("exact-v1").click("Roll this matcher back").sees("It ends 1 live grant");
    dee.click("Roll this matcher back").sees("Nothing was recorded").sees("Somebody else rolled it back");
}

#[test]
fn a_form_that_would_grant_what_was_not_meant_is_an_error_that_keeps_what_was_typed() {
    let office = Office::new();
    let (_review, ann) = (office.start(0, "", &[]), office.signed_in("ann"));
    let width = json!([ask("docs").width(&["*"])[0], ask("mail").width(&["send"])[0]]);
    ann.open(&office.url(&office.raise(&with(ask("docs").again(), "/request/capabilities", width))));
    let typed = |field| ann.evaluate(&format!("document.getElementById('{field}').value"));

    ann.click("Approve only a part").tick("send", true).fill("Only this place", "2026").click("Approve this part once");
    ann.sees("You typed the place “2026”, but ticked no action for it.");
    ann.tick("do anything", true).fill("Or name the actions", "read").click("Approve this part and remember");
    ann.sees("would allow more than the actions that you named");
    assert_eq!([typed("inside0"), typed("named0")], ["2026", "read"]);
    assert!(office.cluster.read(RESOLVED).is_empty());
    ann.tick("do anything", false).click("Approve this part once").sees("Approved once by you");
    let approved = json!([ask("docs/2026").width(&["read"])[0], ask("mail").width(&["send"])[0]]);
    assert_eq!(office.cluster.read(RESOLVED)[0]["capabilities"], approved);
}

#[test]
fn repeats_are_one_row_one_answer_and_one_ending_and_a_tie_is_said() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (_service, _review) = (cluster.start(&[]), office.start(0, "", &[]));
    for (path, id, ahead) in
        [("docs", "a", -2), ("docs", "b", 0), ("docs", "c", 2), ("keys", "d", -2), ("keys", "e", 2)]
    {
        let proposal = with(ask(path).again(), "/request/requestedAt", stamp(now_millis() + ahead * 60_000));
        office.raise(&with(proposal, "/request/id", id));
    }
    let ann = office.signed_in("ann");
    ann.sees("Asked 3 times")
        .sees("Asked 2 times")
        .sees("2 requests")
        .click("files/docs")
        .click("Approve and remember");
    ann.sees("It also answers 2 requests").click("Approve and remember").sees("The agent has been given its grant.");
    ann.click("Next request")
        .click("Refuse")
        .click("Refuse this request")
        .click("Inbox")
        .sees("Nothing needs you here.");

    let again = || with(ask("docs").again(), "/citedRequestIds", json!(["c"]));
    assert_eq!([cluster.judge(&again()), cluster.judge(&again())], ["allowed"; 2]);
    assert_eq!(cluster.commands("grant.issue").len(), 3);
    ann.click("In my name")
        .click("Automatically")
        .sees("2 more live grants for just the same")
        .click("End all 3 grants");
    cluster.wait_commands("grant.revoke", 3);

    let (path, approval) = (office.raise(&ask("tied").again()), ask("tied").approved());
    cluster.answer_as("one", &approval);
    cluster.answer_as("other", &with(ask("tied").refused(), "/decidedAt", approval["decidedAt"].clone()));
    wait_until("the tie to be said", || office.get(0, &path, &ann.cookie()).1.contains("at the same instant"));
    ann.open(&office.url(&path));
    ann.click("Approve once").sees("The agent has been given its grant.");
}
