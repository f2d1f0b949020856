//! Answering a request.

use serde_json::{Value, json};

use crate::support::cluster::{AUDIT, COMMANDS, PROPOSALS, RESOLVED};
use crate::support::instance::Instance;
use crate::support::precedent;
use crate::support::records::{ask, hours_ago, now_millis, stamp, with};
use crate::support::review::Office;
use crate::support::signing::given_by;

#[test]
fn the_whole_loop_with_signatures() {
    let (office, docs) = (Office::new(), ask("docs"));
    let (cluster, pem) = (&office.cluster, office.files.pem("review"));
    let keys = office.files.text("keys.json", precedent(&["public-key", &pem, "--vouch-for-humans"]).ok().stdout);
    let trust = ["--trust", "signatures", "--keys", &keys];
    let _service = cluster.spawn(&trust);
    let _matcher = Instance::spawn(cluster.command(&[&["match", "--builtin", "exact"][..], &trust].concat()));
    let _review = office.start(0, &format!("key = '{pem}'"), &trust);

    let ann = office.signed_in("ann");
    ann.sees("Nothing needs you here.").inspect("inbox-empty");
    office.raise(&docs.again());
    office.raise(&docs.again());
    // Anyone who can write the topic could have written this, so it must neither close the request nor block it.
    cluster.answer(&with(docs.approved(), "/decidedAt", "2099-01-01T00:00:00Z"));
    ann.sees("Asked 2 times").sees("ops-agent asks to read and write files/docs").press("ops-agent asks to");
    ann.sees("Your answer")
        .press("Approve and remember")
        .sees("Without asking you again, ops-agent could be allowed to");
    ann.fill("Remember until", "2099-07-01").click("Approve and remember").sees("The agent has been given its grant.");

    let grant = cluster.wait_commands("grant.issue", 1).remove(0)["grant"].take();
    assert_eq!((&grant["capabilities"], &grant["metadata"]["decidedBy"]["userId"]), (&docs.asked(), &json!("ann")));
    assert!(grant["metadata"].get("autoDecided").is_none() && cluster.read(AUDIT).is_empty());
    let answer = cluster.read(RESOLVED).into_iter().find(|answer| answer["attestation"].is_string()).unwrap();
    // The browser is in Berlin.
    assert_eq!(answer["constraints"], json!({"expiresAt": "2099-07-01T22:00:00.000Z", "purposes": ["run the shop"]}));

    office.raise(&docs.again());
    assert_eq!(cluster.wait_for(AUDIT, 1)[0]["outcome"], "allowed");
    ann.click("In my name").sees("Automatically").click("Inbox").sees("Nothing needs you here.");
    ann.click("My answers").sees("2 live now").sees("1 granted automatically").click("ops-agent may read and write");
    ann.click("Withdraw this answer…").sees("2 live grants will end at once.").click("Withdraw this answer");
    let revoked = cluster.wait_commands("grant.revoke", 2);
    assert!(revoked.iter().all(|it| it["cause"] == "answer_withdrawn" && it["by"]["userId"] == "ann"), "{revoked:#?}");
    ann.sees("because its answer was withdrawn").stops_seeing("Live");
    ann.click("Inbox").sees("Nothing needs you here.");
    assert_eq!(cluster.read(COMMANDS).len(), 4);
}

#[test]
fn a_stale_control_publishes_nothing_and_each_choice_publishes_what_it_says() {
    let office = Office::new();
    let (cluster, docs) = (&office.cluster, ask("docs"));
    let rules = "[[prohibitions]]\nname = 'no secrets'\non = { namespace = 'files', path = ['vault', 'keys'] }\n\
                 [reuse]\ncounted = [{ namespace = 'files' }]";
    let policy = ["--policy", &office.files.text("policy.toml", rules)];
    let (_service, _review) = (cluster.spawn(&policy), office.start(0, "", &policy));
    let [whole, part, refused] = ["docs", "vault", "plans"].map(|path| office.raise(&ask(path).again()));
    let ann = office.signed_in("ann");
    ann.sees("3 requests").open(&office.url(&whole));

    cluster.answer(&ask("docs/payroll").refused());
    ann.click("Approve once").sees("Nothing was recorded.").sees("The answers have changed since the review");
    ann.sees("Earlier answers speak against this").inspect("request-stale");
    ann.click("Approve once").sees("This takes in a refusal that stands: read,write files/docs/payroll");
    assert_eq!(cluster.read(RESOLVED).len(), 1);
    ann.tick("Take back the refusal", true).click("Approve once").sees("Approved once by you");
    assert_eq!(cluster.wait_commands("grant.issue", 1)[0]["grant"]["constraints"]["maxUses"], 1);
    // Once is once, though this policy lets counted approvals be repeated.
    assert_eq!(cluster.judge(&docs.again()), "held approval_counted");

    ann.open(&office.url(&part));
    ann.sees("under the prohibition \"no secrets\"").sees("There is no answer to withdraw.");
    assert!(
        !ann.can_use("Approve once") && !ann.can_use("Approve and remember") && !ann.can_use("Withdraw an earlier")
    );
    let seen = ann.evaluate("document.querySelector('[name=seen]').value");
    for (more, why) in [
        (json!({}), "no secrets"),
        (json!({"part": "picked", "action0": "delete", "inside0": "notes"}), "more than was asked for"),
        (json!({"part": "picked", "action0": "read", "inside0": "../docs"}), "may not be `.` or `..`"),
    ] {
        let (status, page) = ann.post(&part, with(with(more, "/seen", seen.clone()), "/choice", "once"));
        assert!(status == 409 && page.contains(why), "{page}");
    }
    ann.tick("read", true).tick("write", false).fill("Only this place", "notes/2026");
    ann.evaluate("document.querySelectorAll('[name=action1]').forEach(box => box.checked = false)");
    ann.click("Approve this part and remember").sees("read files/vault/notes/2026 and everything in it");
    ann.click("Approve and remember").sees("Only this part:");
    let grants = cluster.wait_commands("grant.issue", 2);
    assert_eq!(grants[1]["grant"]["capabilities"], ask("vault/notes/2026").width(&["read"]));

    ann.open(&office.url(&refused));
    ann.click("Refuse")
        .fill("A note", "Ask Bo first.")
        .click("Refuse this request")
        .sees("Refused by you")
        .sees("Ask Bo first.");
    let refusal = cluster.read(RESOLVED).into_iter().find(|answer| answer["requestId"] == "plans").unwrap();
    assert_eq!((&refusal["outcome"], &refusal["metadata"]["note"]), (&json!("refused"), &json!("Ask Bo first.")));
    assert_eq!((cluster.read(RESOLVED).len(), cluster.read(COMMANDS).len()), (5, 2));
}

#[test]
fn an_agent_gains_nothing_by_dating_a_request_ahead_or_reusing_an_id() {
    let office = Office::new();
    let _processes = (office.cluster.spawn(&[]), office.start(0, "", &[]));
    let dated_ahead = |path| with(ask(path).again(), "/request/requestedAt", stamp(now_millis() + 280_000));
    let [approved, refused] = ["docs", "mail"].map(|path| office.raise(&dated_ahead(path)));
    let [first, second] = ["plans", "payroll"].map(|path| office.raise(&with(ask(path).again(), "/request/id", "one")));
    let ann = office.signed_in("ann");
    ann.sees("4 requests").open(&office.url(&approved));
    ann.click("Approve once").sees("The agent has been given its grant.").open(&office.url(&refused));
    ann.click("Refuse").click("Refuse this request").sees("Refused by you").click("Inbox").sees("2 requests");
    let (answers, now) = (office.cluster.read(RESOLVED), stamp(now_millis()));
    assert!(answers.len() == 2 && answers.iter().all(|it| it["decidedAt"].as_str() <= Some(&now)), "{answers:#?}");

    ann.open(&office.url(&first));
    ann.click("Approve once").sees("Approved once by you").open(&office.url(&second));
    ann.sees("the id of a different one").click("Earlier answers").sees("same id, but was a different question");
}

#[test]
fn two_reviewers_on_two_replicas_give_the_agent_one_grant() {
    let office = Office::new();
    let rules = "[roles.all]\nmay = [{ namespace = 'files' }]\nmay_approve = [{ namespace = 'files' }]\nmembers = [\
        { kind = 'agent', agentId = 'ops-agent' }, { kind = 'human', userId = 'ann' }, { kind = 'human', userId = 'bo' }]";
    let (cluster, policy) = (&office.cluster, ["--policy", &office.files.text("policy.toml", rules)]);
    let _processes = (cluster.spawn(&policy), office.start(0, "", &policy), office.start(1, "", &policy));
    let [first, second] = ["docs", "plans"].map(|path| office.raise(&ask(path).again()));
    let (ann, bo) = (office.signed_in("ann"), office.signed_in("bo"));
    // A session from one replica is good on the other.
    bo.open(&office.sites[1]);
    bo.sees("2 requests").sees("For ann");
    let both_open =
        |path: &str| [(&ann, 0), (&bo, 1)].map(|(person, at)| person.open(&format!("{}{path}", office.sites[at])));

    both_open(&first);
    let seen = bo.evaluate("document.querySelector('[name=seen]').value");
    ann.click("Approve once").sees("Approved once by you");
    bo.sees("Somebody else has answered this.").stops_seeing("Approve once");
    let (status, page) = bo.post(&first, json!({"choice": "refuse", "seen": seen}));
    assert!(status == 409 && page.contains("This request was decided while you were looking at it."), "{page}");
    assert_eq!(cluster.read(RESOLVED).len(), 1);

    // At the same instant both answers may be published, and the later stands.
    both_open(&second);
    let at = ann.evaluate("Date.now() + 500");
    let click = format!("void setTimeout(() => document.querySelector('[value=once]').click(), {at} - Date.now())");
    _ = (ann.evaluate(&click), bo.evaluate(&click));
    _ = (ann.sees("The agent has been given its grant."), bo.sees("Back to the inbox"));
    bo.click("Inbox").sees("Nothing needs you here.");
    cluster.turn();
    let grants = cluster.commands("grant.issue");
    let mut requests: Vec<_> =
        grants.iter().map(|it| it["grant"]["metadata"]["basis"]["requestId"].as_str().unwrap()).collect();
    requests.sort_unstable();
    assert_eq!(requests, ["docs", "plans"]);
}

/// `bo` may approve only orders.
const ROLES: &str = "[roles.owners]\nmay = [{ namespace = 'files' }, { namespace = 'orders' }]\n\
    may_approve = [{ namespace = 'files' }, { namespace = 'orders' }]\n\
    members = [{ kind = 'agent', agentId = 'ops-agent' }, { kind = 'human', userId = 'ann' }]\n\
    [roles.sales]\nmay_approve = [{ namespace = 'orders' }]\nmembers = [{ kind = 'human', userId = 'bo' }]";

#[test]
fn a_role_that_covers_a_part_shows_none_of_the_owners_answers() {
    let office = Office::new();
    let (cluster, policy) = (&office.cluster, ["--policy", &office.files.text("policy.toml", ROLES)]);
    let _review = office.start(0, "", &policy);
    let order = json!({"resource": {"namespace": "orders", "path": ["42"]}, "actions": ["read"], "scope": "exact"});
    let mut proposal = with(ask("hr").again(), "/request/capabilities", json!([order, ask("hr").asked()[0]]));
    proposal["citedRequestIds"] = json!(["old"]);
    cluster.answer(&given_by("ann", with(ask("hr").approved(), "/requestId", "old")));
    cluster
        .answer(&given_by("ann", with(ask("hr/layoffs").refused(), "/metadata", json!({"note": "Not before May."}))));
    cluster.put(PROPOSALS, None, None, Some(proposal.to_string().as_bytes()));
    let (ann, bo) = (office.signed_in("ann"), office.signed_in("bo"));

    ann.click("asks to").sees("Take back the refusal").sees("files/hr/layoffs").sees("Not before May.");
    bo.click("asks to").sees("An earlier answer that you may not see speaks against this.");
    bo.sees("A refusal that you may not see stands against some of this.");
    let whole_page = || bo.evaluate("document.documentElement.outerHTML").to_string();
    let page = whole_page();
    assert!(page.contains("Something that you may not see speaks against the proposal."), "{page}");
    assert!(!page.contains("layoffs") && !page.contains("Not before May"), "{page}");

    ann.click("Refuse").fill("A note", "Bo must not know.").click("Refuse this request");
    ann.sees("1 remembered approval will stop working")
        .click("Refuse")
        .sees("Refused by you")
        .sees("Bo must not know.");
    bo.sees("Somebody else has answered this.");
    assert!(!whole_page().contains("Bo must not know"));
}

#[test]
fn a_request_too_large_to_approve_whole_says_so_and_can_be_approved_in_part() {
    let office = Office::new();
    let _processes = (office.cluster.spawn(&[]), office.start(0, "", &[]));
    let place = |n: usize| ask(&vec![format!("{n:0>250}"); 40].join("/")).asked()[0].take();
    let path = office.raise(&with(ask("docs").again(), "/request/capabilities", Value::from_iter((0..64).map(place))));
    let ann = office.signed_in("ann");
    ann.click("asks to").sees("This is too large to approve in one answer.");
    assert!(!ann.can_use("Approve once"));
    let seen = ann.evaluate("document.querySelector('[name=seen]').value");
    assert_eq!(ann.post(&path, json!({"seen": seen, "choice": "once", "part": "picked", "action3": "read"})).0, 200);
    let grant = office.cluster.wait_commands("grant.issue", 1).remove(0)["grant"].take();
    assert_eq!(grant["capabilities"], json!([with(place(3), "/actions", json!(["read"]))]));
}

#[test]
fn a_signed_page_takes_back_only_the_refusals_that_were_shown_and_that_the_part_takes_in() {
    let office = Office::new();
    let (cluster, pem) = (&office.cluster, office.files.pem("review"));
    let keys = office.files.text("keys.json", precedent(&["public-key", &pem, "--vouch-for-humans"]).ok().stdout);
    let trust = ["--trust", "signatures", "--keys", &keys];
    let _processes = (cluster.spawn(&trust), office.start(0, &format!("key = '{pem}'"), &trust));
    ["docs/hr/pay", "docs/legal"].into_iter().for_each(|path| cluster.answer(&ask(path).refused()));
    let path = office.raise(&ask("docs").again());
    let ann = office.signed_in("ann");
    ann.click("asks to").sees("Take back the 2 refusals");

    // This one is older than those that the review's version covers.
    cluster.answer(&with(ask("docs/board").refused(), "/decidedAt", hours_ago(1)));
    ann.tick("Take back the 2 refusals", true)
        .click("Approve once")
        .sees("refusal that stands: read,write files/docs/board");
    assert_eq!(cluster.read(RESOLVED).len(), 3);

    ann.open(&office.url(&path));
    ann.click("Approve only a part")
        .tick("read", true)
        .fill("Only this place", "hr")
        .tick("Withdraw any refusal", true);
    ann.click("Approve this part and remember").sees("This also takes back the refusal to").inspect("remember-refusal");
    ann.click("Approve and remember").sees("The agent has been given its grant.");
    let withdrawn = cluster.read(RESOLVED).into_iter().filter(|it| it["outcome"] == "withdrawn");
    assert_eq!(Vec::from_iter(withdrawn.map(|mut it| it["requestId"].take())), ["docs/hr/pay"]);
}
