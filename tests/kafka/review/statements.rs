//! What the page says of requests, answers and grants is so, also while the service is down.

use serde_json::json;

use crate::support::cluster::RESOLVED;
use crate::support::records::{ask, hours_ago, with};
use crate::support::review::Office;

#[test]
fn each_sentence_on_what_holds_now_and_next_time_comes_from_the_judgement() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (_service, _review) = (cluster.start(&[]), office.start(0, "", &[]));
    let answers = [
        ask("docs").approved(),
        ask("mail").approved_for(&["read"]),
        ask("site").approved(),
        ask("site/admin").withdrawn(),
    ];
    answers.iter().for_each(|it| cluster.answer(it));
    let ann = office.signed_in("ann");
    ann.click("My answers").sees("files/site").sees("Not all in force");
    let open = |proposal| {
        ann.open(&office.url(&office.raise(&proposal)));
        ann.sees("Your answer")
    };

    // No matcher runs here, so a request under a wider approval waits.
    let reading = with(ask("mail/a").again(), "/request/capabilities", ask("mail/a").width(&["read"]));
    assert!(!open(reading).text().contains("speak against") && !ann.text().contains("It said no"));
    open(ask("mail/b").again()).sees("It said no to some or all of this.").sees("Next time you are asked again.");
    open(ask("plans").again()).click("Approve only a part").tick("read", true).click("Approve this part and remember");
    ann.sees("may be given the approved part without you, and you are not asked about the rest");
    // An approval for once is then the latest word on its question, even under a wider one.
    open(ask("docs/a").again())
        .sees("Next time you are asked again.")
        .click("Approve once")
        .sees("Approved once by you");
    assert_eq!(cluster.judge(&ask("docs/a").allow(&ask("docs"))), "held evidence_conflict");
    let said = ann.sees("its grant").open(&office.url("/answer?namespace=shop&request=docs"));
    assert!(said == 200 && ann.text().contains("It is in force"));
    ann.open(&office.url("/answer?namespace=shop&request=site"));
    ann.sees("A request for all of it would not be granted without you.").sees("site/admin was withdrawn");
    ann.open(&office.url("/answer?namespace=shop&request=site%2Fadmin"));
    ann.sees("Nothing is decided on it.");

    let later = with(ask("later").again(), "/request/constraints", json!({"notBefore": hours_ago(-48)}));
    let path = office.raise(&later);
    ann.open(&office.url(&path));
    let form = json!({"choice": "once", "seen": ann.evaluate("document.querySelector('[name=seen]').value")});
    let (first, second) = (ann.post(&path, form.clone()), ann.post(&path, form));
    assert!((first.0, second.0) == (200, 200) && second.1.contains("You had answered this already."), "{second:?}");
    assert_eq!(cluster.read(RESOLVED).iter().filter(|it| it["requestId"] == "later").count(), 1);
    ann.click("In my name").sees("Not yet").sees("It starts at");

    // No link can make the page say that something was done.
    ann.open(&office.url("/?news=The+agent+is+stopped."));
    assert!(!ann.text().contains("stopped"));
}

#[test]
fn it_says_that_the_service_is_down_and_recovers_by_itself() {
    let office = Office::new();
    let (cluster, docs) = (&office.cluster, ask("docs"));
    let (mut service, _review) = (cluster.start(&[]), office.start(0, "operators = ['ann']", &[]));
    cluster.answer(&docs.approved());
    assert_eq!(cluster.judge(&docs.again()), "allowed");
    service.stop();
    let ann = office.signed_in("ann");
    ann.open(&office.url(&office.raise(&ask("plans").again())));
    ann.click("Approve once").sees("The service has not issued the agent's grant yet.");
    ann.click("My answers").click("files/docs").click("Withdraw this answer…").click("Withdraw this answer");
    assert!(!ann.sees("Ending").sees("the service has not revoked it yet").text().contains("Live"));
    ann.click("Matchers").click("exact-v1").click("Roll this matcher back").sees("Being rolled back");
    ann.sees("and may be down").inspect("service-down");

    service.respawn();
    ann.stops_seeing("may be down").stops_seeing("Being rolled back");
    ann.click("In my name").sees("Live").sees("Ended");
}

#[test]
fn times_notes_and_places_read_plainly() {
    let office = Office::new();
    let (_review, ann) = (office.start(0, "", &[]), office.signed_in("ann"));
    let note = "One\ntwo\u{3000}three 👩\u{200d}💻 ❤\u{fe0f} a\u{200d}b";
    office.cluster.answer(&with(ask("keys").refused(), "/metadata", json!({"note": note})));
    ann.open(&office.url(&office.raise(&ask("docs").again())));
    ann.click("Approve and remember").fill("Remember until", "2099-01-01").click("Approve and remember");
    // The browser is in Berlin.
    ann.click("See or withdraw")
        .sees("Until 1 Jan 2099, 23:59 CET")
        .sees("Workspace")
        .click("My answers")
        .sees("In shop");
    let text = ann.click("files/keys").text();
    assert!(text.contains("One\ntwo\u{3000}three 👩\u{200d}💻 ❤\u{fe0f} a⟦U+200D⟧b"), "{text}");
}
