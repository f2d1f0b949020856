//! What was decided in a person's name, and the operators' page.

use serde_json::{Value, json};

use crate::support::cluster::{COMMANDS, RESOLVED};
use crate::support::records::{ask, by};
use crate::support::review::Office;

#[test]
fn an_owner_pages_searches_and_ends_a_grant_and_an_operator_rolls_back() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (service, _review) = (cluster.spawn(&[]), office.start(0, "operators = ['ann']", &[]));
    let (docs, plan, payroll) = (ask("docs"), ask("docs/plan"), ask("payroll"));
    cluster.put_all(RESOLVED, (0..60).map(|n| (format!("{n}"), ask(&format!("folder-{n:02}")).approved())));
    [plan.approved(), docs.approved(), payroll.refused()].iter().for_each(|answer| cluster.answer(answer));
    service.wait_ready();
    let folder = ask("folder-07");
    for proposal in [plan.allow(&docs), payroll.deny(&payroll), by("other-v1", folder.again())] {
        assert!(["allowed", "denied"].contains(&&*cluster.judge(&proposal)));
    }

    let ann = office.signed_in("ann");
    ann.sees("Nothing needs you here.").click("My answers").sees("1 denied automatically").sees("folder-38");
    ann.click("Older →").sees("folder-37").click("Older →").sees("folder-00").stops_seeing("Older →");
    ann.fill("Search", "FOLDER-07 write").click("Search").sees("1 live now").stops_seeing("folder-08");
    ann.click("folder-07").click("was allowed to").click("End this grant").sees("because you ended it");
    let ended = cluster.wait_commands("grant.revoke", 1).remove(0);
    assert_eq!((&ended["cause"], &ended["by"]["userId"]), (&json!("operator_revoked"), &json!("ann")));
    ann.click("In my name").click("Live now").sees("docs/plan").stops_seeing("folder-07");

    // No grant cites this answer, but its withdrawal would overrule one. Once it is replaced, the form is stale.
    ann.open(&office.url("/withdraw?namespace=shop&request=docs%2Fplan"));
    ann.sees("1 live grant will end at once.");
    cluster.answer(&plan.approved());
    ann.click("Withdraw this answer").sees("This answer was replaced while you were looking at it.");

    ann.click("Matchers").sees("1 revoked").click("exact-v1").sees("end 1 live grant").sees("reopen 2 requests");
    ann.fill("Why", "It matches too much.").click("Roll this matcher back").sees("2 reopened");
    assert_eq!(cluster.wait_commands("escalation.reopen", 2)[0]["reason"], "It matches too much.");
    // The other has been answered since it was asked.
    ann.click("Inbox").sees("1 request").sees("Reopened").click("files/payroll").click("Approve once");
    ann.sees("The agent has been given its grant.").click("Matchers").click("exact-v1").click("Switch this matcher on");
    assert_eq!(cluster.judge(&folder.again()), "allowed");
}

#[test]
fn a_host_that_issues_its_own_grants_gets_only_the_answer() {
    let office = Office::new();
    let (service, _review) = (office.cluster.spawn(&[]), office.start(0, "issue_grants = false", &[]));
    let proposal = ask("docs").again();
    office.raise(&proposal);
    let ann = office.signed_in("ann");
    ann.click("asks to").click("Approve and remember").click("Approve and remember").sees("Approved by you");
    service.wait_ready();
    office.cluster.turn();
    assert_eq!(
        (office.cluster.read(RESOLVED)[0]["metadata"].clone(), office.cluster.read(COMMANDS)),
        (json!({"precedent": {"closes": proposal["request"]["requestedAt"]}}), Vec::<Value>::new())
    );
}
